@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

// The benchmark writes out a step such as `p = p * t + 0.5f;` for each further coefficient.
@compute @workgroup_size(256)
fn polynomial(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < n {
        let t = x[i];
        var p = 1.0;
        HORNER_STEPS
        y[i] = p;
    }
}
