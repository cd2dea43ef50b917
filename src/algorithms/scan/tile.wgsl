// A tile that a workgroup shares, with a run for each lane. Neighbouring lanes load neighbouring elements, and take
// their runs from workgroup memory. A run's length is odd, so that they meet in no bank.

import devpick::workgroup;
import package::data::{Number, count, load, store};
import package::sizes::{RUN, RUNS};

const TILE = RUNS * RUN;

@group(0) @binding(2) var<uniform> devpick_is_exclusive: u32;

var<workgroup> staged: array<Number, TILE>;

// Returns the total of this lane's run.
fn load_tile(tile: u32, lane: u32) -> Number {
    // By way of an array, so that compilers write the loop out, and all of its loads are under way at once.
    var own: array<Number, RUN>;
    if tile < count() / TILE {
        for (var row = 0u; row < RUN; row++) { own[row] = load(tile * TILE + lane + row * RUNS); }
    } else {
        for (var row = 0u; row < RUN; row++) {
            if lane + row * RUNS < count() % TILE { own[row] = load(tile * TILE + lane + row * RUNS); }
        }
    }
    for (var row = 0u; row < RUN; row++) { staged[row * RUNS + lane] = own[row]; }
    workgroupBarrier();
    var total = Number();
    for (var at = 0u; at < RUN; at++) { total += staged[lane * RUN + at]; }
    return total;
}

fn store_tile(tile: u32, lane: u32, before_tile: Number, run_total: Number) {
    let before_run = workgroup::exclusive_scan_from(before_tile, run_total, lane);
    var total = Number();
    for (var at = 0u; at < RUN; at++) {
        let next = total + staged[lane * RUN + at];
        staged[lane * RUN + at] = before_run + select(next, total, devpick_is_exclusive == 1u);
        total = next;
    }
    workgroupBarrier();
    if tile < count() / TILE {
        for (var row = 0u; row < RUN; row++) { store(tile * TILE + lane + row * RUNS, staged[row * RUNS + lane]); }
    } else {
        for (var at = lane; at < count() % TILE; at += RUNS) { store(tile * TILE + at, staged[at]); }
    }
}
