@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

// The top 24 bits of a hash of the index, which an f32 holds exactly.
@compute @workgroup_size(256)
fn hash(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < n {
        var h = i;
        for (var k = 0u; k < 16u; k++) {
            h = (h ^ (h >> 15u)) * 0x9e3779b1u;
        }
        y[i] = f32(h >> 8u);
    }
}
