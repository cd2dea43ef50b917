@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

// The arguments of `sin` stay below pi, where WGSL bounds its error.
@compute @workgroup_size(256)
fn transcendental(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < n {
        var sum = 0.0;
        for (var k = 1u; k <= 4u; k++) {
            let t = 0.5 * f32(k) * x[i];
            sum += exp(-t) + log(1.0 + t) * sin(t);
        }
        y[i] = sum;
    }
}
