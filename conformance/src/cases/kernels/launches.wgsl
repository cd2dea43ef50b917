struct Ids { global: vec3u, local: vec3u, group: vec3u, groups: vec3u, extra: vec4u }
struct Settings { gain: f32, shift: vec3i, pick: u32, rows: array<vec4i, 3> }

@group(0) @binding(0) var<uniform> extent: vec4u;
@group(0) @binding(1) var<storage, read_write> ids: array<Ids>;
@group(0) @binding(2) var<uniform> term: u32;
@group(0) @binding(3) var<storage, read_write> values: array<u32>;
// Declared out of order: arguments follow the numbers.
@group(1) @binding(7) var<storage, read_write> sums: array<vec4i>;
@group(1) @binding(2) var<uniform> lookup: array<vec4i, 4>;
@group(1) @binding(0) var<uniform> settings: Settings;

struct Position {
    @builtin(local_invocation_id) local: vec3u,
    @builtin(workgroup_id) group: vec3u,
}

@compute @workgroup_size(3, 2, 2)
fn builtin_ids(
    @builtin(global_invocation_id) id: vec3u,
    position: Position,
    @builtin(local_invocation_index) index: u32,
    @builtin(num_workgroups) groups: vec3u,
) {
    let at = (id.z * extent.y + id.y) * extent.x + id.x;
    ids[at].global = id;
    ids[at].local = position.local;
    ids[at].group = position.group;
    ids[at].groups = groups;
    ids[at].extra += vec4(index, 1, 0, 0);
}

// Adds, so that a workgroup that runs twice shows.
@compute @workgroup_size(1)
fn many_workgroups(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    values[group.y * groups.x + group.x] += id.x + 3 * id.y + 5 * groups.x + 7 * groups.y + groups.z;
}

@compute @workgroup_size(32)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) { values[id.x] = values[id.x] * 3 + term; }
}

@compute @workgroup_size(5)
fn uniforms(@builtin(local_invocation_index) i: u32) {
    let own = vec4(settings.shift, i32(settings.gain));
    sums[term * 5 + i] = own + settings.rows[(settings.pick + i) % 3] * lookup[i % 4];
}

override LANES: u32 = 4;
override offset: i32;
@id(7) override gain: f32 = 1.5;
override negate = false;
override DOUBLE = LANES * 2;
var<workgroup> staged: array<i32, LANES>;

@compute @workgroup_size(LANES)
fn overrides(@builtin(local_invocation_index) i: u32) {
    staged[i] = i32(f32(values[i]) * gain) + offset;
    workgroupBarrier();
    let mirrored = staged[LANES - 1 - i];
    values[i] = u32(select(mirrored, -mirrored, negate)) + DOUBLE;
}
