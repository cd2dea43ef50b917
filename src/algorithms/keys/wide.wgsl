// Keys of 64 bits, with the low word first.

import package::sizes::{IS_FLOAT, IS_SIGNED};

alias Key = vec2u;
const KEY_WORDS = 2u;
const SIGN = 0x80000000u;
// A key whose ordinal has every bit set.
const LAST = Key(~0u, ~(IS_SIGNED * SIGN));

fn word_of(key: Key, word: u32) -> u32 { return select(key.x, key.y, word == 1u); }
fn is_nan(key: Key) -> bool { return IS_FLOAT == 1u && ((key.y & ~SIGN) | min(key.x, 1u)) > 0x7ff00000u; }

fn ordinal(key: Key) -> Key {
    if IS_FLOAT == 0u { return Key(key.x, key.y ^ (IS_SIGNED * SIGN)); }
    // A negative number is its magnitude below the middle, so both zeros are the middle.
    let negated = Key(0u - key.x, 0u - key.y - min(key.x, 1u));
    return select(select(Key(key.x, key.y | SIGN), negated, key.y >= SIGN), Key(~0u), is_nan(key));
}
