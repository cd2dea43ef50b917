override GROUP: u32;

@group(0) @binding(0) var<storage, read> steps: array<u32>;
@group(0) @binding(1) var<storage, read_write> sums: array<u32>;

// `SALT` is declared ahead of this text.
@compute @workgroup_size(GROUP)
fn add(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&sums) {
        sums[id.x] += steps[id.x] ^ SALT;
    }
}
