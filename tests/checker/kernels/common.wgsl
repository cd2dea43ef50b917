// Appended to each of the other files. Every entry point is launched on 2 workgroups, with `count` at 100.
// A comment such as `// !race` marks each line that must be reported, and no other may be.

struct Particle { position: vec3f, mass: f32, history: array<f32, 4> }
struct List { length: u32, items: array<u32> }
struct Lookup { rows: array<vec4u, 4> }
struct Ids {
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u,
}

@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<uniform> lookup: Lookup;
// A runtime array has 128 elements. `numbers` counts from 0 up, and so does `reals`. The others are zero.
@group(0) @binding(2) var<storage> numbers: array<u32>;
@group(0) @binding(3) var<storage> reals: array<f32>;
@group(0) @binding(4) var<storage, read_write> out: array<u32>;
@group(0) @binding(5) var<storage, read_write> results: array<f32>;
@group(0) @binding(6) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(7) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(8) var<storage, read_write> list: List;
@group(0) @binding(9) var<storage, read_write> quads: array<vec4f>;

var<workgroup> tile: array<u32, 64>;
var<workgroup> grid: array<array<u32, 8>, 8>;
var<workgroup> flag: u32;
var<workgroup> tally: atomic<u32>;
