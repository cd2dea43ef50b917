struct Inner { direction: vec3u, tail: u32 }
// In words: first 0, inner 4..8, sized 8, pair 12..14, aligned 16, points 20..23 and 24..27, last 28; 32 in all.
struct Outer {
    first: u32,
    inner: Inner,
    @size(12) sized: u32,
    pair: vec2u,
    @align(32) aligned: u32,
    points: array<vec3u, 2>,
    last: u32,
}
struct List { count: u32, scale: u32, items: array<vec3u> }

@group(0) @binding(0) var<storage> originals: array<Outer>;
@group(0) @binding(1) var<storage, read_write> edited: array<Outer>;
@group(0) @binding(2) var<storage, read_write> copied: array<Outer>;

@compute @workgroup_size(4)
fn structs(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= arrayLength(&originals) { return; }
    let whole = originals[i];
    copied[i] = whole;
    let to = &edited[i];
    (*to).first = whole.first + 1;
    (*to).inner.tail = whole.inner.tail + 7;
    // Storing a vec3 leaves the word after it alone.
    (*to).inner.direction = originals[i].inner.direction + vec3(4, 5, 6);
    (*to).sized = whole.sized + 8;
    (*to).pair = whole.pair + vec2(12, 13);
    (*to).aligned = originals[i].aligned + 16;
    (*to).points[i % 2] = whole.points[i % 2] + 20 + 4 * (i % 2) + vec3(0, 1, 2);
    for (var k = 0u; k < 3; k++) {
        (*to).points[1 - i % 2][k] = originals[i].points[1 - i % 2][k] + 24 - 4 * (i % 2) + k;
    }
    (*to).last = whole.last + 28;
}

// The names are also words of C.
@group(0) @binding(3) var<storage> constant: List;
@group(0) @binding(4) var<storage, read_write> global: List;

@compute @workgroup_size(4)
fn kernel(@builtin(global_invocation_id) id: vec3u) {
    if id.x == 0 {
        global.count = arrayLength(&constant.items);
        global.scale = arrayLength(&global.items);
    }
    if id.x < arrayLength(&constant.items) { global.items[id.x] = constant.items[id.x].zyx * constant.scale; }
}

struct Fenced { before: vec4u, inside: array<u32, 4>, after: vec4u }

@group(0) @binding(5) var<storage> strays: array<u32>;
@group(0) @binding(6) var<storage, read_write> victim: array<u32>;
@group(0) @binding(7) var<storage, read_write> fenced: Fenced;
@group(0) @binding(8) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(9) var<storage, read_write> seen: array<u32>;
var<workgroup> scratch: array<u32, 4>;

// One invocation, as stray stores may all land on the same element.
@diagnostic(off, devpick.out_of_bounds)
@compute @workgroup_size(1)
fn stray_indices() {
    var own: array<u32, 4>;
    var vector: vec4u;
    for (var k = 0u; k < arrayLength(&strays); k++) {
        let at = strays[k];
        seen[k] = victim[at] | victim[i32(at)] | fenced.inside[at] | own[at] | scratch[at] | vector[at];
        victim[at] = 1;
        victim[i32(at)] = 1;
        fenced.inside[at] = 1;
        own[at] = 1;
        scratch[at] = 1;
        vector[at] = 1;
        atomicOr(&counters[at], 1u);
    }
}
