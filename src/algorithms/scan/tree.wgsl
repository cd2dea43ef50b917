// The Fenwick tree over the tiles, as earlier launches leave it.

import package::data::Number;

@group(0) @binding(3) var<storage, read_write> tree: array<Number>;

fn before_tile(tile: u32) -> Number {
    var total = Number();
    for (var end = 0u; end < tile;) {
        end += 1u << firstLeadingBit(tile - end);
        total += tree[min(end - 1u, arrayLength(&tree) - 1u)];
    }
    return total;
}
