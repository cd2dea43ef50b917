@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> a: array<f32>;

// `x` holds every x, then every y, z and mass. `a` gets the accelerations in the same way.
@compute @workgroup_size(256)
fn nbody(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < n {
        let own = vec3f(x[i], x[i + n], x[i + 2u * n]);
        var sum = vec3f(0.0);
        for (var j = 0u; j < n; j++) {
            let d = vec3f(x[j], x[j + n], x[j + 2u * n]) - own;
            let inverse = inverseSqrt(dot(d, d) + 0.01);
            sum += d * (x[j + 3u * n] * inverse * inverse * inverse);
        }
        a[i] = sum.x;
        a[i + n] = sum.y;
        a[i + 2u * n] = sum.z;
    }
}
