// Each invocation draws one block of Philox, whose index is the counter's first word.

import package::draw::{Number, draw};
import package::sizes::{LANES, PER_BLOCK};

const TILE = LANES * PER_BLOCK;

@group(0) @binding(0) var<uniform> devpick_seed: vec2u;
// The counter's second word, which is there for `Sequence::set`.
@group(0) @binding(1) var<uniform> random_stream: u32;
@group(0) @binding(2) var<storage, read_write> values: array<Number>;

// So that neighbouring lanes store neighbouring elements.
var<workgroup> staged: array<Number, TILE>;

@compute @workgroup_size(LANES)
fn fill_random(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    let numbers = draw(devpick_seed, vec4u(tile.x * LANES + lane, random_stream, 0u, 0u));
    for (var at = 0u; at < PER_BLOCK; at++) { staged[lane * PER_BLOCK + at] = numbers[at]; }
    workgroupBarrier();
    for (var row = 0u; row < PER_BLOCK; row++) {
        let at = tile.x * TILE + row * LANES + lane;
        if at < arrayLength(&values) { values[at] = staged[row * LANES + lane]; }
    }
}
