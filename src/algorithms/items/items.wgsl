import package::sizes::{LANES, WORDS};

@group(0) @binding(0) var<storage> source: array<array<u32, WORDS>>;
@group(0) @binding(1) var<storage> indices: array<u32>;
@group(0) @binding(2) var<storage, read_write> gathered: array<array<u32, WORDS>>;
@group(0) @binding(3) var<storage, read_write> numbered: array<u32>;

@compute @workgroup_size(LANES)
fn gather(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&indices) { gathered[id.x] = source[indices[id.x]]; }
}

@compute @workgroup_size(LANES)
fn number(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&numbered) { numbered[id.x] = id.x; }
}
