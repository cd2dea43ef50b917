//! WGSL's built-in functions on bits, and those that pack numbers into words.

use super::{item::Item, number::Num};
use crate::ir::Unary;
use naga::{MathFunction as F, Scalar, ScalarKind};

pub fn call<'a>(function: F, arguments: &[Item<'a>]) -> Option<Item<'a>> {
    let normalised =
        |low: f64, scale: f64| move |x: Num<'a>| (x.clamp(low, 1.0) * scale + 0.5).unary(Unary::Floor).to(Scalar::I32);
    let denormalised = |scale: f64| move |x: Num<'a>| (x.to(Scalar::F32) / scale).max(-1.0);
    Some(match (function, arguments) {
        (F::CountTrailingZeros, [x]) => x.map(trailing_zeros),
        (F::FirstTrailingBit, [x]) => x.map(|x| x.eq(0).select(x.like(u64::MAX), trailing_zeros(x))),
        (F::FirstLeadingBit, [x]) => x.map(|x| {
            let magnitude = if x.is_signed() { x ^ (x >> (x.width() - 1)) } else { x };
            x.like(x.width() - 1) - magnitude.unary(Unary::LeadingZeros)
        }),
        (F::ReverseBits, [x]) => x.map(reversed),
        (F::ExtractBits, [x, offset, count]) => x.map(|x| {
            let (offset, count) = clamped_field(x, offset.scalar(), count.scalar());
            count.eq(0).select(x.like(0), field(x, offset, count))
        }),
        (F::InsertBits, [x, new, offset, count]) => Item::zip([x, new], &|[x, new]| {
            let (offset, count) = clamped_field(x, offset.scalar(), count.scalar());
            let mask = ((x.as_unsigned().like(u64::MAX) >> (count.like(x.width()) - count)) << offset).cast(x.scalar);
            count.eq(0).select(x, (x & !mask) | ((new << offset) & mask))
        }),
        (F::Pack4x8snorm, [v]) => pack(&v.map(normalised(-1.0, 127.0))),
        (F::Pack4x8unorm, [v]) => pack(&v.map(normalised(0.0, 255.0))),
        (F::Pack2x16snorm, [v]) => pack(&v.map(normalised(-1.0, 32767.0))),
        (F::Pack2x16unorm, [v]) => pack(&v.map(normalised(0.0, 65535.0))),
        (F::Pack2x16float, [v]) => pack(&v.map(|x| x.convert_by(Unary::ToHalf, Scalar::U32))),
        (F::Pack4xI8 | F::Pack4xU8, [v]) => pack(v),
        (F::Pack4xI8Clamp, [v]) => pack(&v.map(|x| x.clamp(-128.0, 127.0))),
        (F::Pack4xU8Clamp, [v]) => pack(&v.map(|x| x.min(255))),
        (F::Unpack4x8snorm, [word]) => unpack(word, Scalar::I32, 4).map(denormalised(127.0)),
        (F::Unpack4x8unorm, [word]) => unpack(word, Scalar::U32, 4).map(denormalised(255.0)),
        (F::Unpack2x16snorm, [word]) => unpack(word, Scalar::I32, 2).map(denormalised(32767.0)),
        (F::Unpack2x16unorm, [word]) => unpack(word, Scalar::U32, 2).map(denormalised(65535.0)),
        (F::Unpack2x16float, [word]) => {
            unpack(word, Scalar::U32, 2).map(|x| x.convert_by(Unary::FromHalf, Scalar::F32))
        }
        (F::Unpack4xI8, [word]) => unpack(word, Scalar::I32, 4),
        (F::Unpack4xU8, [word]) => unpack(word, Scalar::U32, 4),
        (F::Dot4I8Packed, [a, b]) => Item::Scalar(unpack(a, Scalar::I32, 4).dot(&unpack(b, Scalar::I32, 4))),
        (F::Dot4U8Packed, [a, b]) => Item::Scalar(unpack(a, Scalar::U32, 4).dot(&unpack(b, Scalar::U32, 4))),
        _ => return None,
    })
}

/// `bitcast`, which may also join or split components, as between `vec2<f16>` and `u32`.
pub fn bitcast<'a>(item: &Item<'a>, target: Scalar) -> Item<'a> {
    let unsigned = Scalar { kind: ScalarKind::Uint, width: target.width.max(4) };
    let words = item
        .map(|x| if x.scalar == Scalar::F16 { x.convert_by(Unary::ToHalf, Scalar::U32) } else { x.as_unsigned() })
        .numbers();
    let (from, to) = (u64::from(item.numbers()[0].scalar.width) * 8, u64::from(target.width) * 8);
    let pieces: Vec<_> = if from <= to {
        let join = |group: &[Num<'a>]| {
            (0..).zip(group).map(|(i, x)| x.to(unsigned) << (i * from)).collect::<Item>().reduce(|a, b| a | b)
        };
        words.chunks((to / from) as usize).map(join).collect()
    } else {
        let split = |word: Num<'a>| (0..from / to).map(move |i| ((word >> (i * to)) & ((1 << to) - 1)).to(unsigned));
        words.into_iter().flat_map(split).collect()
    };
    let finish =
        |x: Num<'a>| x.convert_by(if target == Scalar::F16 { Unary::FromHalf } else { Unary::Bitcast }, target);
    match pieces[..] {
        [only] => Item::Scalar(finish(only)),
        _ => pieces.into_iter().map(finish).collect(),
    }
}

fn trailing_zeros(x: Num) -> Num {
    (!x & (x - 1)).unary(Unary::CountOnes)
}

/// Swaps neighbouring bits, then pairs, then nibbles, and so on.
fn reversed(x: Num) -> Num {
    let swapped = (0..x.width().ilog2()).fold(x.as_unsigned(), |bits, step| {
        let distance = 1u64 << step;
        let mask = u64::MAX / ((1 << distance) + 1);
        ((bits >> distance) & mask) | ((bits & mask) << distance)
    });
    swapped.cast(x.scalar)
}

fn clamped_field<'a>(x: Num, offset: Num<'a>, count: Num<'a>) -> (Num<'a>, Num<'a>) {
    let offset = offset.min(x.width());
    (offset, count.min(offset.like(x.width()) - offset))
}

/// At least one bit, extended by the sign if `x` has one.
fn field<'a>(x: Num<'a>, offset: Num<'a>, count: Num<'a>) -> Num<'a> {
    let rest = count.like(x.width()) - count;
    (x << (rest - offset)) >> rest
}

fn pack<'a>(vector: &Item<'a>) -> Item<'a> {
    let width = 32 / vector.parts().len() as u64;
    let placed = (0..).zip(vector.numbers()).map(|(i, x)| (x.as_unsigned() & ((1 << width) - 1)) << (i * width));
    Item::Scalar(placed.collect::<Item>().reduce(|a, b| a | b))
}

fn unpack<'a>(word: &Item<'a>, scalar: Scalar, count: u64) -> Item<'a> {
    let (word, width) = (word.scalar(), 32 / count);
    (0..count).map(|i| field(word.cast(scalar), word.like(i * width), word.like(width))).collect()
}
