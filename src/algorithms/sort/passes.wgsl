import package::digits::{DIGITS, digit_of};
import package::keys::Key;
import package::sizes::{ITEMS, LANES};
import package::tile::{count_tile, key_at, sort_tile, store_tile};

// By digit and then by tile: how many keys there are, and after a scan where they go.
@group(0) @binding(5) var<storage, read_write> table: array<u32>;

var<workgroup> counts: array<atomic<u32>, DIGITS>;

fn entry_of(digit: u32, tile: u32) -> u32 { return digit * (arrayLength(&table) / DIGITS) + tile; }

@compute @workgroup_size(LANES)
fn count_digits(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    var own: array<Key, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) { own[item] = key_at(tile.x, item * LANES + lane); }
    for (var item = 0u; item < ITEMS; item++) { atomicAdd(&counts[digit_of(own[item])], 1u); }
    workgroupBarrier();
    if lane < DIGITS { table[entry_of(lane, tile.x)] = atomicLoad(&counts[lane]); }
}

@compute @workgroup_size(LANES)
fn sort(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    let destination = table[entry_of(lane % DIGITS, tile.x)];
    store_tile(tile.x, lane, destination - sort_tile(tile.x, lane, count_tile(tile.x, lane)));
}
