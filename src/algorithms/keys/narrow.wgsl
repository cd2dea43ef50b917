// Keys of 32 bits.

import package::sizes::{IS_FLOAT, IS_SIGNED};

alias Key = u32;
const KEY_WORDS = 1u;
const SIGN = 0x80000000u;
// A key whose ordinal has every bit set.
const LAST = ~(IS_SIGNED * SIGN);

fn word_of(key: Key, word: u32) -> u32 { return key; }
fn is_nan(key: Key) -> bool { return IS_FLOAT == 1u && (key & ~SIGN) > 0x7f800000u; }

fn ordinal(key: Key) -> Key {
    if IS_FLOAT == 0u { return key ^ (IS_SIGNED * SIGN); }
    // A negative number is its magnitude below the middle, so both zeros are the middle.
    return select(select(key | SIGN, 0u - key, key >= SIGN), ~0u, is_nan(key));
}
