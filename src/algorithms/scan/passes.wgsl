import devpick::workgroup;
import package::sizes::RUNS;
import package::tile::{load_tile, store_tile};
import package::tree::{before_tile, tree};

@compute @workgroup_size(RUNS)
fn total_tiles(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    let total = workgroup::sum(load_tile(tile.x, lane), lane);
    if lane == 0u { tree[tile.x] = total; }
}

@compute @workgroup_size(RUNS)
fn scan(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    store_tile(tile.x, lane, before_tile(tile.x), load_tile(tile.x, lane));
}
