@group(0) @binding(0) var<storage, read_write> values: array<f32>;

var<workgroup> exchange: array<f32, 8>;

@compute @workgroup_size(8)
fn health_check(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    exchange[lane] = values[id.x];
    workgroupBarrier();
    let mirrored = exchange[7u - lane];
    values[id.x] = sqrt(mirrored) + sin(mirrored) + f32((id.x * 2654435761u) >> 28u);
}
