// The whole scan in one launch. Each tile publishes its total, and waits for those that it needs.
//
// The usual look-back adds whichever totals happen to be ready, so its floats differ from run to run. Here a tile
// always fetches the same ones, and builds the Fenwick tree's blocks from them. A tile's number is taken as digits: it
// needs the totals of the tiles before it in its group, of the groups before that in its group of groups, and so on.
// The last tile of a group publishes that group's total, so no chain of waits is longer than there are digits.
//
// Tiles are dealt out in the order in which workgroups start, so a tile waits only for ones that are running.

import devpick::workgroup;
import package::data::Number;
import package::sizes::{PARTS, RUNS};
import package::tile::{load_tile, store_tile};

alias Bits = u32;
// Those of a digit.
const BITS = 5u;
const GROUP = 1u << BITS;
// An atomic orders nothing but itself, so each 16 bits of a total travel with their own flag.
const IS_READY = 0x10000u;

// The totals of tiles take the first half, those of groups the next quarter, and so on.
struct Board { tickets: atomic<u32>, @align(16) totals: array<array<atomic<u32>, PARTS>> }

@group(0) @binding(3) var<storage, read_write> board: Board;

var<workgroup> ticket: u32;
// For each digit, the tree of its group.
var<workgroup> blocks: array<Number, RUNS>;

fn place_of(level: u32, index: u32) -> u32 {
    let len = arrayLength(&board.totals);
    return min(len - (len >> level) + index, len - 1u);
}

fn publish(level: u32, tile: u32, total: Number) {
    for (var part = 0u; part < PARTS; part++) {
        let half = u32(bitcast<Bits>(total) >> (16u * part)) & 0xffffu;
        atomicStore(&board.totals[place_of(level, tile >> (BITS * level))][part], half | IS_READY);
    }
}

fn wait_for(place: u32) -> Number {
    var bits: Bits;
    for (var flags = 0u; flags == 0u;) {
        flags = IS_READY;
        bits = Bits();
        for (var part = 0u; part < PARTS; part++) {
            let word = atomicLoad(&board.totals[place][part]);
            flags &= word;
            bits |= Bits(word & 0xffffu) << (16u * part);
        }
    }
    return bitcast<Number>(bits);
}

// Fills `blocks` for a range of levels. A lane has one total of one level.
fn fetch_blocks(tile: u32, first_level: u32, last_level: u32, lane: u32) {
    let level = lane / GROUP;
    let own = tile >> min(BITS * level, 31u);
    let is_wanted = level >= first_level && level <= last_level && lane % GROUP < own % GROUP;
    if is_wanted { blocks[lane] = wait_for(place_of(level, own - own % GROUP + lane % GROUP)); }
    for (var bit = 0u; bit < BITS; bit++) {
        workgroupBarrier();
        if is_wanted && (lane + 1u) % (2u << bit) == 0u { blocks[lane] = blocks[lane ^ (1u << bit)] + blocks[lane]; }
    }
    workgroupBarrier();
}

// The block of tiles before this one that a set bit of its number stands for.
fn block_of(tile: u32, bit: u32) -> Number {
    return blocks[bit / BITS % (RUNS / GROUP) * GROUP + (((tile >> bit) << (bit % BITS)) - 1u) % GROUP];
}

@compute @workgroup_size(RUNS)
fn scan(@builtin(local_invocation_index) lane: u32) {
    // This spares the kernel the zeroing of all its workgroup memory.
    blocks[lane] = Number();
    if lane == 0u { ticket = atomicAdd(&board.tickets, 1u); }
    let tile = workgroupUniformLoad(&ticket);
    let run_total = load_tile(tile, lane);
    var total = workgroup::sum(run_total, lane);
    if lane == 0u { publish(0u, tile, total); }
    // Nothing else may delay the total of a group, or each would wait for the one before.
    let groups_ended = countTrailingZeros(~tile) / BITS;
    for (var level = 0u; level <= groups_ended; level++) {
        fetch_blocks(tile, level, select(level, ~0u, level == groups_ended), lane);
        if lane == 0u && level < groups_ended {
            for (var bit = 0u; bit < BITS; bit++) { total = block_of(tile, level * BITS + bit) + total; }
            publish(level + 1u, tile, total);
        }
    }
    var before = Number();
    for (var bits = tile; bits != 0u; bits ^= 1u << firstLeadingBit(bits)) {
        before += block_of(tile, firstLeadingBit(bits));
    }
    store_tile(tile, lane, before, run_total);
}
