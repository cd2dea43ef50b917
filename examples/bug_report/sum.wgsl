@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> total: atomic<u32>;
var<workgroup> parts: array<u32, 4>;

@compute @workgroup_size(128)
fn sum(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_id) subgroup: u32) {
    var value = 0u;
    if id.x < arrayLength(&values) { value = values[id.x]; }
    parts[subgroup] = subgroupAdd(value);
    workgroupBarrier();
    if id.x % 128 == 0 { atomicAdd(&total, parts[0] + parts[1] + parts[2] + parts[3]); }
}
