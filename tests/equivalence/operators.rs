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

pub const ATOMICS: &[Operator] = &[
    op("atomicAdd", &[], |a, b, _| a.wrapping_add(b)),
    op("atomicMax", &[], |a, b, _| a.max(b)),
    op("atomicXor", &[], |a, b, _| a ^ b),
    op("atomicOr", &[], |a, b, _| a | b),
];
