// Sorts a tile by one digit in workgroup memory, so that it leaves in runs of neighbouring elements.
//
// A stable sort must know how many earlier keys have a key's digit. Lanes find that out in teams of 16, each with a
// stretch of the tile and a counter for each digit. A lane adds 1 to the counter's lower half, and its own bit to the
// upper half, so the change from before to after shows which of the team had that digit. It needs no subgroups.

import devpick::workgroup;
import package::digits::{DIGITS, digit_of, keys, sorted_keys, sorted_values, values};
import package::keys::{Key, LAST, word_of};
import package::sizes::{HAS_VALUES, ITEMS, LANES, TEAM};

const TILE = LANES * ITEMS;
const TEAMS = LANES / TEAM;

var<workgroup> counters: array<array<atomic<u32>, DIGITS>, TEAMS>;
// The sorted keys, and then their values.
var<workgroup> staged: array<Key, TILE>;
// From a key's place in the sorted tile to that in the output, by digit.
var<workgroup> shifts: array<u32, DIGITS>;

var<private> own_keys: array<Key, ITEMS>;
var<private> own_values: array<u32, ITEMS>;
var<private> places: array<u32, ITEMS>;

fn length_of(tile: u32) -> u32 { return arrayLength(&keys) - tile * TILE; }

fn source_of(item: u32, lane: u32) -> u32 { return lane / TEAM * (TEAM * ITEMS) + lane % TEAM + item * TEAM; }

// The last tile is padded with keys that sort last, so they change the place of no other.
fn key_at(tile: u32, at: u32) -> Key {
    return select(LAST, keys[min(tile * TILE + at, arrayLength(&keys) - 1u)], at < length_of(tile));
}

// Returns how many of the tile's keys have the digit `lane`.
fn count_tile(tile: u32, lane: u32) -> u32 {
    for (var item = 0u; item < ITEMS; item++) { own_keys[item] = key_at(tile, source_of(item, lane)); }
    for (var item = 0u; item < ITEMS; item++) {
        atomicAdd(&counters[lane / TEAM][digit_of(own_keys[item])], 1u);
        // Nothing reads this. It costs less than the zeroing that it spares.
        staged[item * LANES + lane] = own_keys[item];
    }
    workgroupBarrier();
    var total = 0u;
    if lane < DIGITS {
        for (var team = 0u; team < TEAMS; team++) { total += atomicLoad(&counters[team][lane]); }
    }
    return total;
}

// Returns where the digit `lane` starts in the sorted tile.
fn sort_tile(tile: u32, lane: u32, count: u32) -> u32 {
    let start = workgroup::exclusive_scan(count, lane);
    if lane < DIGITS {
        var total = start;
        for (var team = 0u; team < TEAMS; team++) {
            let own = atomicLoad(&counters[team][lane]);
            atomicStore(&counters[team][lane], total);
            total += own;
        }
    }
    workgroupBarrier();
    let own_bit = 0x10000u << (lane % TEAM);
    for (var item = 0u; item < ITEMS; item++) {
        let counter = &counters[lane / TEAM][digit_of(own_keys[item])];
        let before = atomicLoad(counter);
        workgroupBarrier();
        atomicAdd(counter, own_bit + 1u);
        workgroupBarrier();
        places[item] = (before & 0xffffu) + countOneBits((atomicLoad(counter) - before) & (own_bit - 0x10000u));
        staged[places[item]] = own_keys[item];
    }
    var mixed = 0u;
    for (var item = 0u; item < ITEMS * HAS_VALUES; item++) {
        own_values[item] = values[min(tile * TILE + source_of(item, lane), arrayLength(&values) - 1u)];
        mixed ^= own_values[item];
    }
    // Nor this. A compiler would otherwise put off each load until its use, and wait for them one by one.
    if lane < DIGITS { shifts[lane] = mixed; }
    return start;
}

// `shift` is that of the digit `lane`.
fn store_tile(tile: u32, lane: u32, shift: u32) {
    if lane < DIGITS { shifts[lane] = shift; }
    workgroupBarrier();
    var targets: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let at = item * LANES + lane;
        let key = staged[at];
        let to = select(~0u, shifts[digit_of(key)] + at, at < length_of(tile));
        if to < arrayLength(&sorted_keys) { sorted_keys[to] = key; }
        targets[item] = to;
    }
    if HAS_VALUES == 0u { return; }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) { staged[places[item]] = Key(own_values[item]); }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        let value = word_of(staged[item * LANES + lane], 0u);
        let at = targets[item];
        if at < arrayLength(&sorted_values) { sorted_values[at] = value; }
    }
}
