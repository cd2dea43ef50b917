//! The IR's arithmetic, on bits. Floats of both widths are worked in `f64`, and the caller drops any surplus bits.

use devpick_wgsl::ir::{Binary, Math, Type, Unary};
use half::f16;

fn float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

fn rounded(ty: Type, number: f64) -> u64 {
    if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
}

fn signed(ty: Type, bits: u64) -> i64 {
    (bits as i64) << (64 - ty.bits()) >> (64 - ty.bits())
}

pub fn fma(ty: Type, operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|bits| float(ty, bits));
    rounded(ty, a.mul_add(b, c))
}

pub fn unary(op: Unary, from: Type, to: Type, a: u64) -> u64 {
    let (x, round) = (float(from, a), |number| rounded(to, number));
    match op {
        Unary::Not => !a,
        Unary::Negate => round(-x),
        Unary::Abs => round(x.abs()),
        Unary::Floor => round(x.floor()),
        Unary::Ceil => round(x.ceil()),
        Unary::Trunc => round(x.trunc()),
        Unary::Round => round(x.round_ties_even()),
        Unary::Sqrt => round(x.sqrt()),
        Unary::Math(function) => round(math(function, x)),
        Unary::LeadingZeros => (a.leading_zeros() - (64 - from.bits())).into(),
        Unary::CountOnes => a.count_ones().into(),
        Unary::Resize if to.is_float() => round(x),
        Unary::Resize | Unary::Bitcast => a,
        Unary::SignExtend => signed(from, a) as u64,
        // By way of an f64, a 64-bit integer would be rounded twice.
        Unary::FromSigned if to == Type::F32 => round((signed(from, a) as f32).into()),
        Unary::FromUnsigned if to == Type::F32 => round((a as f32).into()),
        Unary::FromSigned => round(signed(from, a) as f64),
        Unary::FromUnsigned => round(a as f64),
        Unary::ToSigned => x as i64 as u64,
        Unary::ToUnsigned => x as u64,
        Unary::FromHalf => round(f16::from_bits(a as u16).into()),
        Unary::ToHalf => f16::from_f64(x).to_bits().into(),
    }
}

fn math(function: Math, x: f64) -> f64 {
    match function {
        Math::Sin => x.sin(),
        Math::Cos => x.cos(),
        Math::Tan => x.tan(),
        Math::Asin => x.asin(),
        Math::Acos => x.acos(),
        Math::Atan => x.atan(),
        Math::Sinh => x.sinh(),
        Math::Cosh => x.cosh(),
        Math::Tanh => x.tanh(),
        Math::Asinh => x.asinh(),
        Math::Acosh => x.acosh(),
        Math::Atanh => x.atanh(),
        Math::Exp => x.exp(),
        Math::Exp2 => x.exp2(),
        Math::Log => x.ln(),
        Math::Log2 => x.log2(),
        Math::Rsqrt => x.sqrt().recip(),
    }
}

/// `ty` is that of the operands.
pub fn binary(op: Binary, ty: Type, a: u64, b: u64) -> u64 {
    if !ty.is_float() {
        return op.evaluate(ty, a, b).expect("the IR has no undefined case");
    }
    let (x, y, round) = (float(ty, a), float(ty, b), |number| rounded(ty, number));
    match op {
        Binary::Add => round(x + y),
        Binary::Sub => round(x - y),
        Binary::Mul => round(x * y),
        Binary::Div => round(x / y),
        Binary::Min => round(x.min(y)),
        Binary::Max => round(x.max(y)),
        Binary::Pow => round(x.powf(y)),
        Binary::Atan2 => round(x.atan2(y)),
        Binary::Eq => (x == y).into(),
        Binary::Ne => (x != y).into(),
        Binary::Lt => (x < y).into(),
        Binary::Le => (x <= y).into(),
        _ => unreachable!("{op:?} is not for floats"),
    }
}
