@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

// The first 32 samples are also the taps. `filter` is a reserved word.
@compute @workgroup_size(256)
fn fir(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < n {
        var s = 0.0;
        for (var k = 0u; k < 32u; k++) {
            s += x[i + k] * x[k];
        }
        y[i] = s;
    }
}
