//! Integer operators and builtins, at the values where C's meaning differs from WGSL's.

use super::table::Table;
use crate::check::Outcome;
use devpick::{Context, Platform};

const EDGES: [i32; 11] = [0, 1, -1, 2, -7, 31, 32, 45, 0x1234_5678, i32::MAX, i32::MIN];

macro_rules! operators {
    ($table:ident, $type:ident) => {
        $table.each("a + b", |a, b, _| a.wrapping_add(b));
        $table.each("a - b", |a, b, _| a.wrapping_sub(b));
        $table.each("a * b + c", |a, b, c| a.wrapping_mul(b).wrapping_add(c));
        $table.each("a / b", |a, b, _| a.checked_div(b).unwrap_or(a));
        $table.each("a % b", |a, b, _| a.checked_rem(b).unwrap_or(0));
        $table.each("a << #u32(b)", |a, b, _| a.wrapping_shl(b as u32));
        $table.each("a >> #u32(b)", |a, b, _| a.wrapping_shr(b as u32));
        $table.each("(a & b) | (~a ^ c)", |a, b, c| (a & b) | (!a ^ c));
        $table.each("a == b", |a, b, _| a == b);
        $table.each("(a < b) != (b >= c)", |a, b, c| (a < b) != (b >= c));
        $table.each("!(a <= b) | ((b > c) & (a != c))", |a, b, c| (a > b) | ((b > c) & (a != c)));
        // A compiler that assumes no overflow folds these two.
        $table.each("a + 1 > a", |a, _, _| a != $type::MAX);
        $table.each("a * 2 / 2", |a, _, _| a.wrapping_mul(2) / 2);
        $table.each("min(a, b)", |a, b, _| a.min(b));
        $table.each("max(a, b)", |a, b, _| a.max(b));
        $table.each("clamp(a, b, c)", |a, b, c| a.max(b).min(c));
        $table.each("select(a, b, b < c)", |a, b, c| if b < c { b } else { a });
        $table.each("#bool(a)", |a, _, _| a != 0);
        $table.check("vec2(a, c) / b", |a, b, c| [a, c].map(|x| x.checked_div(b).unwrap_or(x)));
        $table.check("a % vec2(b, c)", |a, b, c| [b, c].map(|x| a.checked_rem(x).unwrap_or(0)));
        $table.check("dot(vec2(a, b), vec2(b, c))", |a, b, c| a.wrapping_add(c).wrapping_mul(b));
        $table.check("all(vec2(a, b) < vec2(c))", |a, b, c| a < c && b < c);
        $table.check("any(vec3(a, b, c) == vec3(b, c, a))", |a, b, c| a == b || b == c || c == a);
        $table.check("select(vec2(a, b), vec2(c), a < b)", |a, b, c| if a < b { [c, c] } else { [a, b] });
    };
}

pub fn unsigned<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = Table::of_pairs(&EDGES.map(i32::cast_unsigned));
    operators!(table, u32);
    table.each("abs(a)", |a, _, _| a);
    table.each("#i32(a) < #i32()", |a, _, _| a.cast_signed() < 0);
    table.each("#f32(a & #u32(0xffffff00))", |a, _, _| (a & 0xffff_ff00) as f32);
    table.run(context)
}

pub fn signed<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = Table::of_pairs(&EDGES);
    operators!(table, i32);
    table.each("-a", |a, _, _| a.wrapping_neg());
    table.each("abs(a)", |a, _, _| a.wrapping_abs());
    table.each("abs(a) < #i32()", |a, _, _| a == i32::MIN);
    table.each("sign(a)", |a, _, _| a.signum());
    table.each("#i32(a < b)", |a, b, _| i32::from(a < b));
    table.each("#f32(a >> #u32(8))", |a, _, _| (a >> 8) as f32);
    table.run(context)
}

/// The positions that `extractBits` and `insertBits` touch: a start, and a count that is cut to fit.
fn field(offset: u32, count: u32) -> (u32, u32) {
    (offset.min(32), count.min(32 - offset.min(32)))
}

fn extract(value: u32, offset: u32, count: u32, signed: bool) -> u32 {
    match field(offset, count) {
        (_, 0) => 0,
        (offset, count) if signed => ((value << (32 - offset - count)).cast_signed() >> (32 - count)).cast_unsigned(),
        (offset, count) => value << (32 - offset - count) >> (32 - count),
    }
}

fn insert(into: u32, bits: u32, offset: u32, count: u32) -> u32 {
    let (offset, count) = field(offset, count);
    let mask = (((1_u64 << count) - 1) << offset) as u32;
    (into & !mask) | (bits.wrapping_shl(offset) & mask)
}

pub fn bits<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table =
        Table::<u32>::of_pairs(&[0, 1, 5, 12, 31, 32, 200, 0x7f80_01fe, 0x8000_0000, 0xdead_beef, !0 - 99, !0]);
    let leading = |a: u32| a.checked_ilog2().unwrap_or(!0);
    let trailing = |a: u32| if a == 0 { !0 } else { a.trailing_zeros() };
    for operand in ["a", "#i32(a)"] {
        table.each(&format!("countOneBits({operand})"), |a, _, _| a.count_ones());
        table.each(&format!("countLeadingZeros({operand})"), |a, _, _| a.leading_zeros());
        table.each(&format!("countTrailingZeros({operand})"), |a, _, _| a.trailing_zeros());
        table.each(&format!("reverseBits({operand})"), |a, _, _| a.reverse_bits());
        table.each(&format!("firstTrailingBit({operand})"), |a, _, _| trailing(a));
    }
    table.each("firstLeadingBit(a)", |a, _, _| leading(a));
    table.each("firstLeadingBit(#i32(a))", |a, _, _| leading(if a >> 31 == 1 { !a } else { a }));
    for (scalar, signed) in [("u32", false), ("i32", true)] {
        table.check(&format!("extractBits({scalar}(c), a, b)"), |a, b, c| extract(c, a, b, signed));
        table.check(&format!("extractBits(vec2<{scalar}>(vec2(c, ~c)), a, b)"), |a, b, c| {
            [c, !c].map(|value| extract(value, a, b, signed))
        });
        table.check(&format!("insertBits({scalar}(c), {scalar}(~c), a, b)"), |a, b, c| insert(c, !c, a, b));
    }
    table.check("insertBits(vec2(c, a), vec2(b, c), a, b)", |a, b, c| [insert(c, b, a, b), insert(a, c, a, b)]);

    let unsigned_bytes = |a: u32| a.to_le_bytes().map(i32::from);
    let signed_bytes = |a: u32| a.to_le_bytes().map(|byte| i32::from(byte.cast_signed()));
    let dot = |a: [i32; 4], b: [i32; 4]| a.iter().zip(b).map(|(a, b)| a * b).sum::<i32>();
    let pack = |a, b, c, byte: fn(u32) -> u8| u32::from_le_bytes([a, b, c, b].map(byte));
    table.check("unpack4xU8(a)", |a, _, _| unsigned_bytes(a));
    table.check("unpack4xI8(a)", |a, _, _| signed_bytes(a));
    table.check("dot4U8Packed(a, b)", |a, b, _| dot(unsigned_bytes(a), unsigned_bytes(b)));
    table.check("dot4I8Packed(a, b)", |a, b, _| dot(signed_bytes(a), signed_bytes(b)));
    table.check("pack4xU8(vec4(a, b, c, b))", |a, b, c| pack(a, b, c, |x| x as u8));
    table.check("pack4xI8(vec4i(vec4(a, b, c, b)))", |a, b, c| pack(a, b, c, |x| x as u8));
    table.check("pack4xU8Clamp(vec4(a, b, c, b))", |a, b, c| pack(a, b, c, |x| x.min(255) as u8));
    table.check("pack4xI8Clamp(vec4i(vec4(a, b, c, b)))", |a, b, c| {
        pack(a, b, c, |x| x.cast_signed().clamp(-128, 127) as u8)
    });
    table.run(context)
}
