// The whole scan in one launch. Each tile publishes its node of the Fenwick tree, and waits for those that it needs.
//
// The usual look-back adds whichever totals happen to be ready, so its floats differ from run to run. These do not,
// and no chain of waits is longer than the tree is high. Tiles are dealt out in the order in which workgroups start,
// so a tile waits only for ones that are running.

import devpick::workgroup;
import package::data::Number;
import package::sizes::{PARTS, RUNS};
import package::tile::{load_tile, store_tile};

alias Bits = u32;
const LEVELS = 32u;
// An atomic orders nothing but itself, so each 16 bits of a node travel with their own flag.
const IS_READY = 0x10000u;

struct Board { tickets: atomic<u32>, @align(16) nodes: array<array<atomic<u32>, PARTS>> }

@group(0) @binding(3) var<storage, read_write> board: Board;

var<workgroup> ticket: u32;
var<workgroup> blocks: array<Number, LEVELS>;

fn publish(node: u32, total: Number) {
    for (var part = 0u; part < PARTS; part++) {
        atomicStore(&board.nodes[node][part], (u32(bitcast<Bits>(total) >> (16u * part)) & 0xffffu) | IS_READY);
    }
}

fn wait_for(node: u32) -> Number {
    var bits: Bits;
    loop {
        var flags = IS_READY;
        bits = Bits();
        for (var part = 0u; part < PARTS; part++) {
            let word = atomicLoad(&board.nodes[node][part]);
            flags &= word;
            bits |= Bits(word & 0xffffu) << (16u * part);
        }
        if flags != 0u { break; }
    }
    return bitcast<Number>(bits);
}

// Each set bit of `levels` stands for a block of tiles before this one.
fn fetch_blocks(tile: u32, levels: u32, lane: u32) {
    if lane < LEVELS && ((levels >> lane) & 1u) == 1u { blocks[lane] = wait_for(((tile >> lane) << lane) - 1u); }
    workgroupBarrier();
}

@compute @workgroup_size(RUNS)
fn scan(@builtin(local_invocation_index) lane: u32) {
    if lane == 0u { ticket = atomicAdd(&board.tickets, 1u); }
    let tile = workgroupUniformLoad(&ticket);
    // The blocks that are part of this tile's own node. Nothing else may delay that, or each tile would wait in turn.
    let children = tile & ~(tile + 1u);
    let run_total = load_tile(tile, lane);
    var node = workgroup::sum(run_total, lane);
    fetch_blocks(tile, children, lane);
    if lane == 0u {
        for (var level = 0u; level < countOneBits(children); level++) { node = blocks[level] + node; }
        publish(tile, node);
    }
    fetch_blocks(tile, tile ^ children, lane);
    var before = Number();
    for (var levels = tile; levels != 0u; levels ^= 1u << firstLeadingBit(levels)) {
        before += blocks[firstLeadingBit(levels)];
    }
    store_tile(tile, lane, before, run_total);
}
