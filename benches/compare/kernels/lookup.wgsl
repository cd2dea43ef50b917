@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> table: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

// Each entry of the table decides which is read next.
@compute @workgroup_size(256)
fn lookup(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < n {
        var entry = i / 4096u;
        for (var k = 0u; k < 16u; k++) {
            entry = table[(entry + i) % 4096u];
        }
        y[i] = f32(entry);
    }
}
