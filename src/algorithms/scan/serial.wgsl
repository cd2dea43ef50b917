// One invocation for each tile. The first kernel keeps the tile's part of the Fenwick tree for the second.

import package::data::{Number, count, load, store};
import package::sizes::{IS_EXCLUSIVE, RUN, RUNS};
import package::tree::{before_tile, tree};

const TILE = RUNS * RUN;

@group(0) @binding(4) var<uniform> devpick_tiles: vec2u;
@group(0) @binding(5) var<storage, read_write> nodes: array<array<Number, RUNS>>;

fn total_of(first: u32, len: u32) -> Number {
    var total = Number();
    for (var at = 0u; at < len; at++) { total += load(first + at); }
    return total;
}

fn scan_run(first: u32, len: u32, before: Number) {
    var total = Number();
    for (var at = 0u; at < len; at++) {
        let next = total + load(first + at);
        store(first + at, before + select(next, total, IS_EXCLUSIVE == 1u));
        total = next;
    }
}

@compute @workgroup_size(1)
fn total_tiles(@builtin(workgroup_id) group: vec3u) {
    let tile = devpick_tiles.x + group.x;
    let left = count() - tile * TILE;
    let own = &nodes[group.x];
    for (var run = 0u; run < RUNS; run++) {
        let first = tile * TILE + run * RUN;
        // A constant length lets the loop be written out.
        if left >= TILE { own[run] = total_of(first, RUN); } else { own[run] = total_of(first, min(RUN, left - min(left, run * RUN))); }
    }
    for (var half = 1u; half < RUNS; half *= 2u) {
        for (var node = 2u * half - 1u; node < RUNS; node += 2u * half) { own[node] = own[node - half] + own[node]; }
    }
    tree[tile] = own[RUNS - 1u];
}

@compute @workgroup_size(1)
fn scan(@builtin(workgroup_id) group: vec3u) {
    let tile = devpick_tiles.x + group.x;
    let left = count() - tile * TILE;
    let own = &nodes[group.x];
    var before = before_tile(tile);
    for (var run = 0u; run < RUNS; run++) {
        // Each node is replaced by the sum of all before its run, once the run after it has used it.
        let node = own[run];
        own[run] = before;
        let first = tile * TILE + run * RUN;
        if left >= TILE { scan_run(first, RUN, before); } else { scan_run(first, min(RUN, left - min(left, run * RUN)), before); }
        before = own[run & (run + 1u)] + node;
    }
}
