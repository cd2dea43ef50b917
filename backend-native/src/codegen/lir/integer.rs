//! Integer operations that no instruction of the target does, in terms of those that some do.

use super::{Num, Op};
use crate::codegen::InstructionSet::{Avx2, Baseline};
use devpick_wgsl::ir::{Binary, Type, Unary};

const LOW_WORD: u64 = u32::MAX as u64;

impl Num<'_> {
    /// `None` if the target has the operation.
    pub(super) fn spelt_out(self, op: Binary, b: Self) -> Option<Self> {
        use Binary::*;
        let (a, is_vector, is_long) = (self, !self.is_scalar(), self.ty == Type::I64);
        Some(match op {
            Rem if a.ty.is_float() => a.float_remainder(b),
            _ if a.ty.is_float() => return None,
            Ne if a.ty == Type::Bool => a ^ b,
            Eq if a.ty == Type::Bool => !(a ^ b),
            MulHigh => a.multiply_high(b),
            Div => a.quotient(b),
            Rem if let Some(bits) = b.known().filter(|bits| bits.is_power_of_two()) => a & (bits - 1),
            Rem => a - a / b * b,
            SignedDiv => (a.magnitude() / b.magnitude()).with_sign_of(a ^ b),
            SignedRem => (a.magnitude() % b.magnitude()).with_sign_of(a),
            Min | Max | SignedMin | SignedMax if is_long || !is_vector => {
                let is_less = a.binary(if matches!(op, Min | Max) { Lt } else { SignedLt }, b);
                if matches!(op, Min | SignedMin) { is_less.select(a, b) } else { is_less.select(b, a) }
            }
            _ if !is_vector || a.is_for(Baseline) => return None,
            Mul if is_long => a.multiply_low(b) + (((a >> 32).multiply_low(b) + a.multiply_low(b >> 32)) << 32),
            _ if !a.is_for(Avx2) => return None,
            SignedShr if is_long => {
                let signs = a.binary(SignedLt, 0).select(a.like(u64::MAX), 0);
                ((a ^ signs) >> b) ^ signs
            }
            Ne => !a.equals(b),
            SignedLe => !b.binary(SignedLt, a),
            Le if !is_long => a.min(b).equals(a),
            Le => !b.lt(a),
            Lt => (a ^ a.sign_bit()).binary(SignedLt, b ^ a.sign_bit()),
            _ => return None,
        })
    }

    fn magnitude(self) -> Self {
        self.with_sign_of(self)
    }

    /// Negated where `other` is negative.
    fn with_sign_of(self, other: Self) -> Self {
        let signs = other.binary(Binary::SignedShr, u64::from(self.ty.bits() - 1));
        (self ^ signs) - signs
    }

    fn multiply_low(self, b: Self) -> Self {
        self.then(Op::MultiplyLow(self.reg, b.reg))
    }

    /// The upper 32 bits of the product of 32-bit integers.
    fn multiply_high(self, factor: Self) -> Self {
        let (long, other) = (self.retyped(Type::I64), factor.retyped(Type::I64));
        // The factors of the even lanes and of the odd ones, each in the low word of a pair.
        let [even, odd] = factor.known().map_or_else(|| [other, other >> 32], |bits| [long.like(bits); 2]);
        let high = match self.is_scalar() {
            true => (long * even) >> 32,
            false => (long.multiply_low(even) >> 32) | ((long >> 32).multiply_low(odd) & !LOW_WORD),
        };
        high.retyped(Type::I32)
    }

    fn quotient(self, divisor: Self) -> Self {
        match divisor.known() {
            Some(bits) if bits.is_power_of_two() => self >> u64::from(bits.ilog2()),
            // Granlund and Montgomery's way: the reciprocal has 33 bits, of which the first is added apart.
            Some(bits @ 3..) if self.ty == Type::I32 => {
                let shift = u64::from(bits.ilog2());
                let high = self.multiply_high(self.like((((2 << shift) - bits) << 32) / bits + 1));
                (((self - high) >> 1) + high) >> shift
            }
            // A divisor may be zero where the kernel would not have come.
            _ if self.is_scalar() => self.then(Op::Binary(Binary::Div, self.ty, self.reg, divisor.max(1).reg)),
            _ if self.ty == Type::I64 => self.library_quotient(divisor),
            // Half a unit keeps the product clear of whole numbers, by far more than a double's error.
            _ => {
                let [a, b] = [self, divisor].map(|it| it.widen(Unary::FromUnsigned, Type::F64));
                let quotients = [0, 1].map(|half| (a[half] + 0.5) * (b[half].like(1.0) / b[half]));
                Self::narrow(quotients, Unary::ToUnsigned, Type::I32)
            }
        }
    }

    /// Adds neighbouring bits, then pairs, and so on.
    pub fn count_ones(self) -> Self {
        let pairs = self - ((self >> 1) & (u64::MAX / 3));
        let nibbles = (pairs & (u64::MAX / 5)) + ((pairs >> 2) & (u64::MAX / 5));
        let bytes = (nibbles + (nibbles >> 4)) & (u64::MAX / 17);
        (3..self.ty.bits().ilog2()).fold(bytes, |sums, step| sums + (sums >> (1u64 << step))) & 0xff
    }

    pub fn leading_zeros(self) -> Self {
        (!(0..self.ty.bits().ilog2()).fold(self, |smeared, step| smeared | (smeared >> (1u64 << step)))).count_ones()
    }
}
