//! A hash that is the same in every process and release, for naming things on disk. It resists no attacker.

/// FNV-1a in 128 bits, as 32 hexadecimal digits.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    const BASIS: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    let hash = bytes.as_ref().iter().fold(BASIS, |hash, &byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME));
    format!("{hash:032x}")
}

#[test]
fn matches_the_published_value() {
    assert_eq!(digest("a"), "d228cb696f1a8caf78912b704e4a8964");
}
