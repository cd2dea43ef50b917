@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

var<workgroup> tile_a: array<array<f32, 16>, 16>;
var<workgroup> tile_b: array<array<f32, 16>, 16>;

// Square, row-major matrices whose side is a multiple of 16.
@compute @workgroup_size(16, 16)
fn matmul(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) lane: vec3u) {
    var sum = 0.0;
    for (var start = 0u; start < n; start += 16u) {
        tile_a[lane.y][lane.x] = a[id.y * n + start + lane.x];
        tile_b[lane.y][lane.x] = b[(start + lane.y) * n + id.x];
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) {
            sum += tile_a[lane.y][k] * tile_b[k][lane.x];
        }
        workgroupBarrier();
    }
    c[id.y * n + id.x] = sum;
}
