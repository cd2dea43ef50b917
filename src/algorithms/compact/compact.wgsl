import devpick::workgroup;
import package::sizes::{LANES, RUN, WORDS};

const TILE = LANES * RUN;

@group(0) @binding(0) var<storage> flags: array<u32>;
// By tile: how many elements it keeps, and after a scan where they end.
@group(0) @binding(1) var<storage, read_write> ends: array<u32>;
@group(0) @binding(2) var<storage> source: array<array<u32, WORDS>>;
@group(0) @binding(3) var<storage, read_write> kept: array<array<u32, WORDS>>;

// The tile's flags, and later the index of each element that it keeps.
var<workgroup> staged: array<u32, TILE>;

fn is_kept(tile: u32, at: u32) -> u32 {
    let flag = flags[min(tile * TILE + at, arrayLength(&flags) - 1u)];
    return u32((flag != 0u) & (at < arrayLength(&flags) - tile * TILE));
}

fn start_of(tile: u32) -> u32 { return select(ends[max(tile, 1u) - 1u], 0u, tile == 0u); }

// How many of the tile's elements have room.
fn room_for(tile: u32) -> u32 { return min(ends[tile], arrayLength(&kept)) - min(start_of(tile), arrayLength(&kept)); }

@compute @workgroup_size(LANES)
fn count_flags(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    var count = 0u;
    for (var row = 0u; row < RUN; row++) { count += is_kept(tile.x, row * LANES + lane); }
    count = workgroup::sum(count, lane);
    if lane == 0u { ends[tile.x] = count; }
}

@compute @workgroup_size(LANES)
fn compact(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    for (var row = 0u; row < RUN; row++) { staged[row * LANES + lane] = is_kept(tile.x, row * LANES + lane); }
    workgroupBarrier();
    var own = 0u;
    for (var at = 0u; at < RUN; at++) { own |= staged[lane * RUN + at] << at; }
    var place = workgroup::exclusive_scan(countOneBits(own), lane);
    for (; own != 0u; own &= own - 1u) {
        staged[place] = tile.x * TILE + lane * RUN + firstTrailingBit(own);
        place++;
    }
    workgroupBarrier();
    let start = start_of(tile.x);
    let count = room_for(tile.x);
    for (var at = lane; at < count; at += LANES) { kept[start + at] = source[staged[at]]; }
}

// Each element is written, and the next overwrites it unless it is kept: a CPU cannot predict a branch on the flags.
@compute @workgroup_size(1)
fn compact_in_order(@builtin(workgroup_id) tile: vec3u) {
    var place = start_of(tile.x);
    let end = place + room_for(tile.x);
    for (var at = tile.x * TILE; place < end; at++) {
        kept[place] = source[at];
        place += u32(flags[at] != 0u);
    }
}
