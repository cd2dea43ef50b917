// The first least element, where a NaN is less than any number.

import package::keys::{KEY_WORDS, Key, is_nan, ordinal, word_of};

alias Element = Key;
struct Value { index: u32, low: u32, high: u32 }

// Every bit to reverse the order, or none.
@group(0) @binding(4) var<uniform> devpick_parameter: u32;

fn map(x: Element, i: u32) -> Value {
    let place = select(ordinal(x) ^ Key(devpick_parameter), Key(), is_nan(x));
    return Value(i, word_of(place, 0u), select(0u, word_of(place, 1u), KEY_WORDS == 2u));
}

fn combine(a: Value, b: Value) -> Value {
    var takes_b = (b.low < a.low) | ((b.low == a.low) & (b.index < a.index));
    var high = 0u;
    if KEY_WORDS == 2u {
        takes_b = select(b.high < a.high, takes_b, b.high == a.high);
        high = min(a.high, b.high);
    }
    return Value(select(a.index, b.index, takes_b), select(a.low, b.low, takes_b), high);
}
