alias real = f32;

struct Table { scale: real, entries: array<real> }

override LANES: u32;
override ANGLE: real;
override SLOPE = 2 * sin(ANGLE) / pow(ANGLE, 2);

@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
@group(0) @binding(1) var<storage, read> table: Table;
@group(0) @binding(2) var<storage, read_write> values: array<real>;

@compute @workgroup_size(LANES) fn tally() { atomicAdd(&count, 1); }

@compute @workgroup_size(1)
fn look_up(@builtin(global_invocation_id) id: vec3u) {
    values[id.x] = SLOPE * table.scale * table.entries[u32(values[id.x])];
}
