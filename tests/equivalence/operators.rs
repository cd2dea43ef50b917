//! Each operator's WGSL beside its meaning. Values travel as `u32`, and conditions as 0 or 1.

pub struct Operator {
    /// `$a` and `$b` are numbers, `$i` and `$j` the same as `i32`, and `$p` a condition, which comes third.
    pub wgsl: &'static str,
    pub apply: fn(u32, u32, bool) -> u32,
    /// What `$b` may be as a literal. WGSL refuses a constant zero divisor, for one.
    pub literals: &'static [u32],
}

pub const EDGES: &[u32] = &[0, 1, 2, 3, 4, 7, 8, 16, 31, 64, 255, 0x7fff_ffff, 0x8000_0000, 0xffff_fffd, u32::MAX];
const DIVISORS: &[u32] = &[1, 2, 3, 4, 7, 8, 16, 24, 0x8000_0000, u32::MAX];
const SHIFTS: &[u32] = &[0, 1, 2, 3, 5, 16, 30, 31];

const fn op(wgsl: &'static str, literals: &'static [u32], apply: fn(u32, u32, bool) -> u32) -> Operator {
    Operator { wgsl, apply, literals }
}

pub const ADD: Operator = op("($a + $b)", EDGES, |a, b, _| a.wrapping_add(b));
pub const SUBTRACT: Operator = op("($b - $a)", EDGES, |a, b, _| b.wrapping_sub(a));
pub const MULTIPLY: Operator = op("($a * $b)", EDGES, |a, b, _| a.wrapping_mul(b));
pub const REMAINDER: Operator = op("($a % $b)", DIVISORS, |a, b, _| a.checked_rem(b).unwrap_or(0));
pub const AND: Operator = op("($a & $b)", EDGES, |a, b, _| a & b);
pub const MIN: Operator = op("min($a, $b)", EDGES, |a, b, _| a.min(b));
pub const LESS: Operator = op("($a < $b)", EDGES, |a, b, _| (a < b).into());
const AT_LEAST: Operator = op("($a >= $b)", EDGES, |a, b, _| (a >= b).into());
const SIGNED_AT_MOST: Operator = op("($i <= $j)", EDGES, |a, b, _| (a as i32 <= b as i32).into());
const AT_MOST: Operator = op("($a <= $b)", EDGES, |a, b, _| (a <= b).into());
pub const GUARDS: [&Operator; 5] = [&LESS, &AT_MOST, &AT_MOST, &AT_LEAST, &SIGNED_AT_MOST];

#[rustfmt::skip]
pub const NUMBERS: &[Operator] = &[
    // Twice, since an analysis of strides and ranges reasons about these.
    ADD, SUBTRACT, MULTIPLY, REMAINDER, AND, MIN, ADD, SUBTRACT, MULTIPLY, REMAINDER, AND, MIN,
    op("($a - $b)", EDGES, |a, b, _| a.wrapping_sub(b)),
    op("($a / $b)", DIVISORS, |a, b, _| a.checked_div(b).unwrap_or(a)),
    op("($a | $b)", EDGES, |a, b, _| a | b),
    op("($a ^ $b)", EDGES, |a, b, _| a ^ b),
    op("(~$a)", &[], |a, _, _| !a),
    op("($a << $b)", SHIFTS, |a, b, _| a.wrapping_shl(b)),
    op("($a >> $b)", SHIFTS, |a, b, _| a.wrapping_shr(b)),
    op("max($a, $b)", EDGES, |a, b, _| a.max(b)),
    op("select($a, $b, $p)", EDGES, |a, b, p| if p { b } else { a }),
    op("u32($p)", &[], |_, _, p| p.into()),
    op("u32($i / $j)", DIVISORS, |a, b, _| (a as i32).checked_div(b as i32).map_or(a, |it| it as u32)),
    op("u32($i % $j)", DIVISORS, |a, b, _| (a as i32).checked_rem(b as i32).unwrap_or(0) as u32),
    op("u32($i * $j)", EDGES, |a, b, _| a.wrapping_mul(b)),
    op("u32($i >> $b)", SHIFTS, |a, b, _| (a as i32).wrapping_shr(b) as u32),
    op("u32(-$i)", &[], |a, _, _| a.wrapping_neg()),
    op("u32(abs($i))", &[], |a, _, _| (a as i32).unsigned_abs()),
    op("u32(sign($i))", &[], |a, _, _| (a as i32).signum() as u32),
    op("u32(min($i, $j))", EDGES, |a, b, _| (a as i32).min(b as i32) as u32),
    op("u32(clamp($i, -3, 20))", &[], |a, _, _| (a as i32).clamp(-3, 20) as u32),
    op("countOneBits($a)", &[], |a, _, _| a.count_ones()),
    op("countLeadingZeros($a)", &[], |a, _, _| a.leading_zeros()),
    op("countTrailingZeros($a)", &[], |a, _, _| a.trailing_zeros()),
    op("firstLeadingBit($a)", &[], |a, _, _| a.checked_ilog2().unwrap_or(u32::MAX)),
    op("reverseBits($a)", &[], |a, _, _| a.reverse_bits()),
    op("extractBits($a, $b & 15u, 9u)", EDGES, |a, b, _| (a >> (b & 15)) & 511),
    op("insertBits($a, $b, 4u, 8u)", EDGES, |a, b, _| (a & !0xff0) | ((b & 255) << 4)),
    // Small enough to be exact, fused or not.
    op("u32(f32($a & 255u) * f32($b & 255u) + 0.5)", EDGES, |a, b, _| (a & 255) * (b & 255)),
    op("u32(i32(floor(f32($i >> 16u) * 0.25)))", &[], |a, _, _| (a as i32 >> 18) as u32),
    op("u32(abs(f32($a & 4095u) - f32($b & 4095u)))", EDGES, |a, b, _| (a & 4095).abs_diff(b & 4095)),
    op("bitcast<u32>(max(f32($a >> 8u), 2.0))", &[], |a, _, _| ((a >> 8).max(2) as f32).to_bits()),
    op("dot(vec2u($a, 3u), vec2u(5u, $b))", EDGES, |a, b, _| a.wrapping_mul(5).wrapping_add(b.wrapping_mul(3))),
    op("(vec4u($a) + vec4u(1u, 2u, 3u, 4u)).wzyx[$b & 3u]", EDGES, |a, b, _| a.wrapping_add(4 - (b & 3))),
];

#[rustfmt::skip]
pub const CONDITIONS: &[Operator] = &[
    LESS, LESS, AT_LEAST, SIGNED_AT_MOST,
    op("($a == $b)", EDGES, |a, b, _| (a == b).into()),
    op("(($a & 1u) == 0u)", &[], |a, _, _| (a & 1 == 0).into()),
    op("(($a % 3u) != 0u)", &[], |a, _, _| (a % 3 != 0).into()),
    op("(f32($a & 15u) > f32($b & 15u))", EDGES, |a, b, _| (a & 15 > b & 15).into()),
    op("any((vec2u($a, $b) & vec2u(3u)) == vec2u(1u))", EDGES, |a, b, _| (a & 3 == 1 || b & 3 == 1).into()),
    op("($p && ($a != $b))", EDGES, |a, b, p| (p && a != b).into()),
    op("(!$p || ($a > $b))", EDGES, |a, b, p| (!p || a > b).into()),
];

/// Each result is exact, or is rounded by a conversion alone.
#[rustfmt::skip]
pub const HALVES: &[Operator] = &[
    op("u32(f16($a & 31u) * f16($b & 63u) + 3h)", EDGES, |a, b, _| (a & 31) * (b & 63) + 3),
    op("u32(abs(f16($a & 1023u) - f16($b & 1023u)) * 0.25h)", EDGES, |a, b, _| (a & 1023).abs_diff(b & 1023) / 4),
    op("u32(dot(vec2h(f16($a & 15u), 2h), vec2h(3h, f16($b & 15u))))", EDGES, |a, b, _| 3 * (a & 15) + 2 * (b & 15)),
    op("u32(f32(f16(f32(($a & 1023u) + 1024u) + 0.25)) * 4.0)", &[], |a, _, _| 4 * ((a & 1023) + 1024)),
    op("u32(frexp(f16(($a & 1023u) + 1u)).exp)", &[], |a, _, _| ((a & 1023) + 1).ilog2() + 1),
];

#[rustfmt::skip]
pub const LONGS: &[Operator] = &[
    op("u32((u64($a) * u64($b)) >> 32u)", EDGES, |a, b, _| ((u64::from(a) * u64::from(b)) >> 32) as u32),
    op("u32((i64($i) * i64($j)) >> 29u)", EDGES, |a, b, _| ((i64::from(a as i32) * i64::from(b as i32)) >> 29) as u32),
    op("u32(((u64($a) << 17u) + 5lu) / (u64($b) + 3lu))", EDGES, |a, b, _| (((u64::from(a) << 17) + 5) / (u64::from(b) + 3)) as u32),
    op("u32((i64($i) << 20u) % (i64($b) + 1li))", EDGES, |a, b, _| ((i64::from(a as i32) << 20) % (i64::from(b) + 1)) as u32),
    op("u32((u64($a) << ($b & 63u)) >> 24u)", EDGES, |a, b, _| ((u64::from(a) << (b & 63)) >> 24) as u32),
    op("u32(max(i64($i) - i64($b), -9li) >> 1u)", EDGES, |a, b, _| ((i64::from(a as i32) - i64::from(b)).max(-9) >> 1) as u32),
];

#[rustfmt::skip]
pub const DOUBLES: &[Operator] = &[
    op("u32(f64($a) * 0.5lf + f64($b >> 2u))", EDGES, |a, b, _| a / 2 + (b >> 2)),
    op("u32(i32(trunc(f64($i) * 0.125lf)))", &[], |a, _, _| (a as i32 / 8) as u32),
    op("u32(round(f64($a) * 0.25lf))", &[], |a, _, _| (f64::from(a) / 4.0).round_ties_even() as u32),
    op("u32(f64($a) % f64(($b & 4095u) + 1u))", EDGES, |a, b, _| a % ((b & 4095) + 1)),
    op("u32(f64(f32(f64(($a >> 9u) | 8388608u) + 0.25lf)) * 4.0lf)", &[], |a, _, _| 4 * (a >> 9 | 1 << 23)),
    op("u32(max(f64($a), f64($b) * 0.5lf))", EDGES, |a, b, _| a.max(b / 2)),
];

/// Each has a subgroup operation of the same name.
pub const ATOMICS: &[Operator] = &[
    op("atomicAdd", &[], |a, b, _| a.wrapping_add(b)),
    op("atomicMax", &[], |a, b, _| a.max(b)),
    op("atomicXor", &[], |a, b, _| a ^ b),
    op("atomicOr", &[], |a, b, _| a | b),
];
