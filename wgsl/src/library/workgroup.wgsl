// Reductions and scans over a workgroup of any size. Every invocation must make the call, with its local index.
//
// The values become a Fenwick tree: node i covers the block that ends at i, and is as long as the lowest set bit of
// i + 1. The first n values are then the blocks that the bits of n stand for. That fixes the order of every addition,
// whatever the device's subgroups are, and needs none.

import devpick::entry::devpick_invocations as INVOCATIONS;

const SUM = 0u;
const MIN = 1u;
const MAX = 2u;

var<workgroup> nodes: array<Number, INVOCATIONS>;

fn combine(operation: u32, a: Number, b: Number) -> Number {
    if operation == SUM { return a + b; }
    return select(a, b, is_nan(b) | (!is_nan(a) & select(b > a, b < a, operation == MIN)));
}

fn build_tree(operation: u32, value: Number, index: u32) {
    var node = value;
    nodes[index] = node;
    workgroupBarrier();
    for (var level = 0u; level < firstLeadingBit(INVOCATIONS); level++) {
        let half = 1u << level;
        if ((index + 1u) & (2u * half - 1u)) == 0u {
            node = combine(operation, nodes[index - half], node);
            nodes[index] = node;
        }
        workgroupBarrier();
    }
}

fn longest_block() -> u32 { return 1u << firstLeadingBit(INVOCATIONS); }

fn reduce(operation: u32, value: Number, index: u32) -> Number {
    build_tree(operation, value, index);
    var total = workgroupUniformLoad(&nodes[longest_block() - 1u]);
    for (var end = longest_block(); end < INVOCATIONS;) {
        end += 1u << firstLeadingBit(INVOCATIONS - end);
        total = combine(operation, total, workgroupUniformLoad(&nodes[end - 1u]));
    }
    return total;
}

fn sum(value: Number, index: u32) -> Number { return reduce(SUM, value, index); }
fn min(value: Number, index: u32) -> Number { return reduce(MIN, value, index); }
fn max(value: Number, index: u32) -> Number { return reduce(MAX, value, index); }

fn exclusive_scan_from(start: Number, value: Number, index: u32) -> Number {
    build_tree(SUM, value, index);
    var total = start;
    for (var block = longest_block(); block > 0u; block /= 2u) {
        if (index & block) != 0u { total += nodes[(index & ~(block - 1u)) - 1u]; }
    }
    workgroupBarrier();
    return total;
}

fn exclusive_scan(value: Number, index: u32) -> Number { return exclusive_scan_from(Number(), value, index); }
fn inclusive_scan(value: Number, index: u32) -> Number { return exclusive_scan(value, index) + value; }
