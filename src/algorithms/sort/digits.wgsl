// What every kernel of a pass shares.

import package::keys::{Key, ordinal, word_of};
import package::sizes::BITS;

const DIGITS = 1u << BITS;

@group(0) @binding(0) var<uniform> devpick_pass: u32;
@group(0) @binding(1) var<storage> keys: array<Key>;
@group(0) @binding(2) var<storage> values: array<u32>;
@group(0) @binding(3) var<storage, read_write> sorted_keys: array<Key>;
@group(0) @binding(4) var<storage, read_write> sorted_values: array<u32>;

fn digit_in(key: Key, place: u32) -> u32 {
    return (word_of(ordinal(key), place * BITS / 32u) >> (place * BITS % 32u)) & (DIGITS - 1u);
}

fn digit_of(key: Key) -> u32 { return digit_in(key, devpick_pass); }
