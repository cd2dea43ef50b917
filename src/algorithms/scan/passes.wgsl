// One launch totals the tiles, and a later one scans them.
//
// Where workgroup memory is scarce, a whole tile in it would leave room for too few workgroups. So a lane keeps its run
// in registers, and teams of lanes take turns with the memory that sorts their neighbouring loads into runs.

import devpick::workgroup;
import package::data::{Number, count, load, store};
import package::sizes::{RUN, RUNS};
import package::tree::{before_tile, tree};

const TILE = RUNS * RUN;
const TEAM = max(RUNS / 4u, 32u);
// The stores of each lane, when all of them store the sums of one team.
const ROWS = (TEAM * RUN + RUNS - 1u) / RUNS;

@group(0) @binding(2) var<uniform> devpick_is_exclusive: u32;

var<workgroup> staged: array<Number, TEAM * RUN>;
var<private> own: array<Number, RUN>;

// Where in its tile a lane loads.
fn place_of(row: u32, lane: u32) -> u32 { return lane / TEAM * (TEAM * RUN) + lane % TEAM + row * TEAM; }

// Returns the total of this lane's run.
fn load_run(tile: u32, lane: u32) -> Number {
    if tile < count() / TILE {
        for (var row = 0u; row < RUN; row++) { own[row] = load(tile * TILE + place_of(row, lane)); }
    } else {
        for (var row = 0u; row < RUN; row++) {
            if place_of(row, lane) < count() % TILE { own[row] = load(tile * TILE + place_of(row, lane)); }
        }
    }
    for (var team = 0u; team < RUNS / TEAM; team++) {
        if lane / TEAM == team {
            for (var row = 0u; row < RUN; row++) { staged[row * TEAM + lane % TEAM] = own[row]; }
        }
        workgroupBarrier();
        if lane / TEAM == team {
            for (var at = 0u; at < RUN; at++) { own[at] = staged[lane % TEAM * RUN + at]; }
        }
        workgroupBarrier();
    }
    var total = Number();
    for (var at = 0u; at < RUN; at++) { total += own[at]; }
    return total;
}

@compute @workgroup_size(RUNS)
fn total_tiles(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    let total = workgroup::sum(load_run(tile.x, lane), lane);
    if lane == 0u { tree[tile.x] = total; }
}

@compute @workgroup_size(RUNS)
fn scan(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let tile = group.x;
    let before_run = workgroup::exclusive_scan_from(before_tile(tile), load_run(tile, lane), lane);
    // In place, a lane overwrites what others have loaded.
    storageBarrier();
    let len = select(count() % TILE, TILE, tile < count() / TILE);
    for (var team = 0u; team < RUNS / TEAM; team++) {
        if lane / TEAM == team {
            var total = Number();
            for (var at = 0u; at < RUN; at++) {
                let next = total + own[at];
                staged[lane % TEAM * RUN + at] = before_run + select(next, total, devpick_is_exclusive == 1u);
                total = next;
            }
        }
        workgroupBarrier();
        for (var row = 0u; row < ROWS; row++) {
            let at = row * RUNS + lane;
            let place = team * TEAM * RUN + at;
            if at < TEAM * RUN && place < len { store(tile * TILE + place, staged[at]); }
        }
        workgroupBarrier();
    }
}
