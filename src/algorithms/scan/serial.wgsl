// One invocation for each tile, and one launch for each batch of tiles that fits the caches. A launch scans its batch
// and totals the next one, run by run. Its reads from memory then overlap its writes, and no element is fetched twice.

import package::data::{Number, count, load, store};
import package::sizes::{IS_EXCLUSIVE, IS_FLOAT, RUN, RUNS};
import package::tree::{before_tile, tree};

const TILE = RUNS * RUN;

// The first tile to scan, and the first to total. Those past the end are empty.
@group(0) @binding(4) var<uniform> devpick_tiles: vec2u;
// The Fenwick tree of the runs, for each tile of the batch that was totalled last.
@group(0) @binding(5) var<storage, read_write> nodes: array<array<Number, RUNS>>;

var<workgroup> before_runs: array<Number, RUNS>;

// That of a run of a tile that is not whole. The others are constant, so their loops are written out and unchecked.
fn length_of(tile: u32, run: u32) -> u32 {
    return clamp(select(0u, count() % TILE, tile == count() / TILE), run * RUN, run * RUN + RUN) - run * RUN;
}

fn total_of(first: u32, len: u32) -> Number {
    var total = Number();
    for (var at = 0u; at < len; at++) { total += load(first + at); }
    return total;
}

fn scan_run(first: u32, len: u32, before: Number) {
    // Integers may be added in any order, and this one saves an addition for each.
    let offset = select(Number(), before, IS_FLOAT == 1u);
    var total = select(before, Number(), IS_FLOAT == 1u);
    for (var at = 0u; at < len; at++) {
        let next = total + load(first + at);
        store(first + at, offset + select(next, total, IS_EXCLUSIVE == 1u));
        total = next;
    }
}

@compute @workgroup_size(1)
fn scan(@builtin(workgroup_id) group: vec3u) {
    let tile = devpick_tiles.x + group.x;
    let next = devpick_tiles.y + group.x;
    let own = &nodes[group.x];
    var before = Number();
    if tile < arrayLength(&tree) { before = before_tile(tile); }
    for (var run = 0u; run < RUNS; run++) {
        if tile < count() / TILE {
            scan_run(tile * TILE + run * RUN, RUN, before);
        } else {
            scan_run(tile * TILE + run * RUN, length_of(tile, run), before);
        }
        before_runs[run] = before;
        before = before_runs[run & (run + 1u)] + own[run];
        if next < count() / TILE {
            own[run] = total_of(next * TILE + run * RUN, RUN);
        } else {
            own[run] = total_of(next * TILE + run * RUN, length_of(next, run));
        }
    }
    if next >= arrayLength(&tree) { return; }
    for (var half = 1u; half < RUNS; half *= 2u) {
        for (var node = 2u * half - 1u; node < RUNS; node += 2u * half) { own[node] = own[node - half] + own[node]; }
    }
    tree[next] = own[RUNS - 1u];
}
