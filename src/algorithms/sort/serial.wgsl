// One invocation for each block of keys, which it counts and later deals out in order.

import package::digits::{DIGITS, digit_of, keys, sorted_keys, sorted_values, values};
import package::sizes::HAS_VALUES;

// By digit and then by block: how many keys there are, and after a scan where they go.
@group(0) @binding(5) var<storage, read_write> table: array<u32>;
@group(0) @binding(6) var<uniform> devpick_block: u32;

var<workgroup> counters: array<u32, DIGITS>;

fn entry_of(digit: u32, block: u32) -> u32 { return digit * (arrayLength(&table) / DIGITS) + block; }

fn end_of(block: u32) -> u32 {
    let first = block * devpick_block;
    return min(first + min(devpick_block, arrayLength(&keys) - first), arrayLength(&keys));
}

@compute @workgroup_size(1)
fn count_digits(@builtin(workgroup_id) block: vec3u) {
    let end = end_of(block.x);
    for (var at = block.x * devpick_block; at < end; at++) { counters[digit_of(keys[at])]++; }
    for (var digit = 0u; digit < DIGITS; digit++) { table[entry_of(digit, block.x)] = counters[digit]; }
}

@compute @workgroup_size(1)
fn sort(@builtin(workgroup_id) block: vec3u) {
    for (var digit = 0u; digit < DIGITS; digit++) { counters[digit] = table[entry_of(digit, block.x)]; }
    let end = end_of(block.x);
    for (var at = block.x * devpick_block; at < end; at++) {
        let key = keys[at];
        let place = counters[digit_of(key)];
        counters[digit_of(key)] = place + 1u;
        sorted_keys[place] = key;
        if HAS_VALUES == 1u { sorted_values[place] = values[at]; }
    }
}
