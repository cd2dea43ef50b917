// One launch counts the digits of every pass. A pass is then one launch, in which each tile learns where its keys go
// by looking back at those before it. That is the scheme of Adinets and Merrill's Onesweep (2022).

import devpick::workgroup;
import package::digits::{DIGITS, devpick_pass, digit_in, keys};
import package::keys::{Key, LAST};
import package::sizes::{COUNTED_ROWS, LANES, PASSES};
import package::tile::{count_tile, sort_tile, store_tile};

struct Table {
    tickets: array<atomic<u32>, PASSES>,
    totals: array<array<atomic<u32>, DIGITS>, PASSES>,
    // By tile and digit: a number of 30 bits, under a tag that says what it is.
    @align(128) notes: array<array<atomic<u32>, DIGITS>>,
}

@group(0) @binding(5) var<storage, read_write> table: Table;

var<workgroup> counts: array<array<atomic<u32>, DIGITS>, PASSES>;
var<workgroup> ticket: u32;

// The tags move on by two with each pass, so the last notes of one are blank to the next.
const BLANK = 0u;
// The count of this tile alone.
const COUNT = 1u;
// Where the next tile's keys go.
const END = 2u;

// The notes that a lane asks for at once.
const WINDOW = 4u;

fn tagged(tag: u32, number: u32) -> u32 { return ((2u * devpick_pass + tag) << 30u) | number; }
fn tag_of(note: u32) -> u32 { return ((note >> 30u) - 2u * devpick_pass) & 3u; }

@compute @workgroup_size(LANES)
fn count_digits(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = group.x * COUNTED_ROWS * LANES;
    for (var band = 0u; band < COUNTED_ROWS && first + band * LANES < arrayLength(&keys); band += 8u) {
        var own: array<Key, 8>;
        for (var row = 0u; row < 8u; row++) {
            let at = first + (band + row) * LANES + lane;
            // Nothing depends on the total of the last digit.
            own[row] = select(LAST, keys[min(at, arrayLength(&keys) - 1u)], at < arrayLength(&keys));
        }
        for (var row = 0u; row < 8u; row++) {
            for (var place = 0u; place < PASSES; place++) { atomicAdd(&counts[place][digit_in(own[row], place)], 1u); }
        }
    }
    workgroupBarrier();
    for (var place = 0u; place < PASSES; place++) {
        if lane < DIGITS { atomicAdd(&table.totals[place][lane], atomicLoad(&counts[place][lane])); }
    }
}

// The first tile only ever posts its end, so this stops there.
fn look_back(tile: u32, digit: u32) -> u32 {
    var total = 0u;
    var other = tile - 1u;
    loop {
        var notes: array<u32, WINDOW>;
        for (var back = 0u; back < WINDOW; back++) {
            notes[back] = atomicLoad(&table.notes[other - min(back, other)][digit]);
        }
        for (var back = 0u; back < WINDOW; back++) {
            let note = notes[back];
            if tag_of(note) == BLANK { break; }
            total += note & 0x3fffffffu;
            if tag_of(note) == END { return total; }
            other--;
        }
    }
    return total;
}

@compute @workgroup_size(LANES)
fn sort(@builtin(local_invocation_index) lane: u32) {
    // Tiles are dealt out in the order in which workgroups start, so a tile waits only for ones that are running.
    if lane == 0u { ticket = atomicAdd(&table.tickets[devpick_pass], 1u); }
    let tile = workgroupUniformLoad(&ticket);
    let count = count_tile(tile, lane);
    if tile > 0u && lane < DIGITS { atomicStore(&table.notes[tile][lane], tagged(COUNT, count)); }
    let start = sort_tile(tile, lane, count);
    var destination = 0u;
    if tile == 0u {
        destination = workgroup::exclusive_scan(atomicLoad(&table.totals[devpick_pass][lane % DIGITS]), lane);
    }
    if lane < DIGITS {
        if tile > 0u { destination = look_back(tile, lane); }
        atomicStore(&table.notes[tile][lane], tagged(END, destination + count));
    }
    store_tile(tile, lane, destination - start);
}
