// Each workgroup combines a tile of 64 rows and 256 columns: first each column in pairs of neighbouring rows, then the
// columns by halves. That is a balanced tree whose shape does not depend on the number of lanes.

import package::sizes::{IS_CPU, LANES};
import package::identity::devpick_identity;
import package::operation::{Value, combine};
import package::terms::{count, term};

const COLUMNS = 256u;
const BAND = 8u * COLUMNS;
const TILE = 8u * BAND;

@group(0) @binding(1) var<storage, read_write> totals: array<Value>;

var<workgroup> columns: array<Value, COLUMNS>;

// The load has no condition, so that those of a band are all under way at once.
fn one(at: u32, is_whole: bool) -> Value {
    if is_whole { return term(at); }
    var value = term(min(at, count() - 1u));
    if at >= count() { value = devpick_identity; }
    return value;
}

fn two(at: u32, is_whole: bool) -> Value { return combine(one(at, is_whole), one(at + COLUMNS, is_whole)); }
fn four(at: u32, is_whole: bool) -> Value { return combine(two(at, is_whole), two(at + 2u * COLUMNS, is_whole)); }
fn eight(at: u32, is_whole: bool) -> Value { return combine(four(at, is_whole), four(at + 4u * COLUMNS, is_whole)); }

fn column_total(first: u32, column: u32, is_whole: bool) -> Value {
    // The totals of one, two and four bands that wait for their right halves.
    var ones: Value;
    var twos: Value;
    var fours: Value;
    var value: Value;
    for (var band = 0u; band < 8u; band++) {
        // A CPU then finishes a band before it starts the next, and so reads memory in order.
        if IS_CPU == 1u { workgroupBarrier(); }
        value = devpick_identity;
        if is_whole || first + band * BAND < count() { value = eight(first + band * BAND + column, is_whole); }
        if (band & 1u) == 0u { ones = value; } else { value = combine(ones, value); }
        if (band & 3u) == 1u { twos = value; }
        if (band & 3u) == 3u { value = combine(twos, value); }
        if band == 3u { fours = value; }
    }
    return combine(fours, value);
}

@compute @workgroup_size(LANES)
fn reduce(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    for (var start = 0u; start < COLUMNS; start += LANES) {
        // Only the last tile has to test its indices.
        if tile.x < count() / TILE {
            columns[start + lane] = column_total(tile.x * TILE, start + lane, true);
        } else {
            columns[start + lane] = column_total(tile.x * TILE, start + lane, false);
        }
    }
    workgroupBarrier();
    for (var half = COLUMNS / 2u; half > 0u; half /= 2u) {
        for (var start = 0u; start < COLUMNS / 2u; start += LANES) {
            let at = start + lane;
            if at < half { columns[at] = combine(columns[at], columns[at + half]); }
        }
        workgroupBarrier();
    }
    if lane == 0u { totals[tile.x] = columns[0]; }
}
