//! Conversions between types. A vector of 32-bit lanes corresponds to two of 64-bit lanes.

use super::{Class, Half, Num, Op, Rounding};
use crate::codegen::InstructionSet::Avx2;
use devpick_wgsl::ir::{Binary, Type, Unary};

/// 1.5 * 2^52. Added to a whole number of up to 32 bits, it leaves that number in the low bits of the double.
const WHOLE_NUMBER_BIAS: u64 = 0x4338_0000_0000_0000;
const HALVES: [Half; 2] = [Half::Low, Half::High];

impl Num<'_> {
    /// Of a vector, between types of one width.
    pub fn convert(self, op: Unary, to: Type) -> Self {
        let (is_signed, from) = (matches!(op, Unary::FromSigned | Unary::ToSigned), self.reg);
        let converted = match (op, to) {
            (Unary::FromHalf, _) => self.half_to_float(),
            (Unary::ToHalf, _) => self.float_to_half(),
            (Unary::FromSigned | Unary::FromUnsigned, Type::F64) => {
                let high = self.binary(if is_signed { Binary::SignedShr } else { Binary::Shr }, 32);
                high.small_to_double().mul_add(2f64.powi(32), (self & u64::from(u32::MAX)).small_to_double())
            }
            (Unary::FromUnsigned, _) if self.is_for(Avx2) => {
                let [high, low] = [self >> 16, self & 0xffff].map(|half| half.convert(Unary::FromSigned, to));
                high.mul_add(65_536.0, low)
            }
            (Unary::FromSigned | Unary::FromUnsigned, _) => self.then(Op::ToFloat { is_signed, from }),
            (Unary::ToSigned | Unary::ToUnsigned, Type::I64) => self.library_integer(is_signed),
            // What is too large for a signed integer converts to the sign bit alone.
            (Unary::ToUnsigned, _) if self.is_for(Avx2) => {
                let [small, excess] = [self, self - 2f64.powi(31)].map(|it| it.convert(Unary::ToSigned, to));
                small | (excess & small.binary(Binary::SignedShr, 31))
            }
            (Unary::ToSigned | Unary::ToUnsigned, _) => self.then(Op::ToInteger { is_signed, from }),
            _ => self,
        };
        converted.retyped(to)
    }

    /// From 64-bit integers that fit 33 bits with their sign.
    fn small_to_double(self) -> Self {
        let biased = (self + WHOLE_NUMBER_BIAS).retyped(Type::F64);
        biased - WHOLE_NUMBER_BIAS
    }

    /// Of a vector or a mask, from lanes of 32 bits to 64.
    pub fn widen(self, op: Unary, to: Type) -> [Self; 2] {
        let is_signed = matches!(op, Unary::SignExtend | Unary::FromSigned);
        let extended = |half| match self.known() {
            Some(_) if to == Type::Bool => self,
            Some(bits) => self.retyped(Type::I64).like(if is_signed { self.ty.signed(bits) as u64 } else { bits }),
            None => self.then(Op::Extend { is_signed, half, from: self.reg }).retyped(Type::I64),
        };
        HALVES.map(|half| match (self.ty, to) {
            (Type::F32, _) => self.then(Op::Promote(half, self.reg)).retyped(Type::F64).convert(op, to),
            (_, Type::F64) => extended(half).small_to_double(),
            _ => extended(half).retyped(to),
        })
    }

    /// The other way.
    pub fn narrow(pair: [Self; 2], op: Unary, to: Type) -> Self {
        let [low, high] = pair.map(|it| match (it.ty, to) {
            (Type::I64, Type::F32) => it.rounded_to_odd(op == Unary::FromSigned).convert(op, Type::F64),
            (Type::F64, Type::I32) => it.round(Rounding::TowardsZero) + WHOLE_NUMBER_BIAS,
            _ => it,
        });
        low.then(if to == Type::F32 { Op::Demote(low.reg, high.reg) } else { Op::Pick(Half::Low, low.reg, high.reg) })
            .retyped(to)
    }

    /// Folds the bits that a double would round away into the one above, so that rounding twice is as rounding once.
    fn rounded_to_odd(self, is_signed: bool) -> Self {
        let is_exact = (self + (u64::from(is_signed) << 53)).lt(1 << (53 + u32::from(is_signed)));
        is_exact.select(self, (self | ((self & 0x7ff) + 0x7ff)) & !0x7ff)
    }

    /// The lanes of two vectors, dealt out in turn.
    pub fn unzip([a, b]: [Self; 2]) -> [Self; 2] {
        HALVES.map(|half| a.then(Op::Pick(half, a.reg, b.reg)))
    }

    /// The inverse of [`Num::unzip`].
    pub fn zip([a, b]: [Self; 2]) -> [Self; 2] {
        HALVES.map(|half| a.then(Op::Zip(half, a.reg, b.reg)))
    }

    /// A mask as a vector of zeros and ones.
    pub fn to_numbers(self) -> Self {
        self.select(self.code.number(Class::Vector, Type::I32, 1), 0)
    }

    /// Moves the fields into place and corrects the exponent by multiplying, which also normalises subnormals.
    fn half_to_float(self) -> Self {
        let scaled = ((self & 0x7fff) << 13).retyped(Type::F32) * 2f64.powi(112);
        scaled.lt(65_536.0).select(scaled, scaled | 0x7f80_0000) | ((self & 0x8000) << 16)
    }

    /// Lets the adder round: beside a power of two 2^13 times larger, just the bits that an f16 keeps survive.
    fn float_to_half(self) -> Self {
        let (bits, least_normal) = (self.integers(), u64::from(2f32.powi(-14).to_bits()));
        let finite = bits.abs().min(u64::from(65_536f32.to_bits()));
        let exponent = (finite & 0x7f80_0000).max(least_normal);
        let rounder = exponent + (13 << 23);
        let steps = (finite.retyped(Type::F32) + rounder).integers() - rounder;
        let half = (((exponent - least_normal) >> 13) + steps) | ((bits >> 16) & 0x8000);
        self.equals(self).select(half, half | 0x200)
    }
}
