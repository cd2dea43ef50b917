// Makes nodes of the Fenwick tree of the totals of a range of tiles. The nodes before that range are complete.

import package::sizes::LANES;
import package::tree::tree;

@group(0) @binding(4) var<uniform> devpick_tiles: vec2u;

@compute @workgroup_size(LANES)
fn join_tiles(@builtin(local_invocation_index) lane: u32) {
    let last = arrayLength(&tree) - 1u;
    for (var half = 1u; 2u * half <= devpick_tiles.y; half *= 2u) {
        let size = 2u * half;
        for (var block = devpick_tiles.x / size + 1u + lane; block <= devpick_tiles.y / size; block += LANES) {
            let node = min(block * size - 1u, last);
            tree[node] = tree[min(node - half, last)] + tree[node];
        }
        storageBarrier();
    }
}
