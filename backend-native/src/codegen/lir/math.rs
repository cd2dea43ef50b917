//! Exponentials, logarithms and what is built from them, on vectors of either float, within a few ulp.
//!
//! Each function moves its argument into a short interval, and sums a Taylor series there. Infinities, NaN and zeros
//! give what C gives. The arguments that would need more than that go to the [library](super::library).

use super::{Num, Op, Rounding, Signs};
use crate::codegen::InstructionSet::{Avx2, Avx512, Baseline};
use devpick_wgsl::ir::{Binary, Math, Type, Unary};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// ln 2 as a part so short that its multiples are exact, and the rest.
const LN_2_PARTS: [[f64; 2]; 2] =
    [[0.693_115_234_375, 3.194_618_494_530_941_5e-5], [0.693_147_180_558_298_7, 1.646_594_958_289_708_2e-12]];
/// Squares of smaller numbers fit either float.
const LARGEST_SQUARED: f64 = 1e18;

#[derive(Clone, Copy, PartialEq)]
enum Base {
    E,
    Two,
}

pub(super) fn inverse_factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product::<f64>().recip()
}

impl<'a> Num<'a> {
    pub fn math(self, function: Math) -> Self {
        let (x, size) = (self, self.abs());
        let library = || x.library_math(function);
        match function {
            Math::Rsqrt => x.inverse_root(),
            _ if x.needs_library() => library(),
            Math::Exp => x.exponential(Base::E, 0.0),
            Math::Exp2 => x.exponential(Base::Two, 0.0),
            Math::Log => x.logarithm(Base::E),
            Math::Log2 => x.logarithm(Base::Two),
            Math::Cosh | Math::Sinh => {
                let rising = size.exponential(Base::E, -1.0);
                let falling = x.like(0.25) / rising;
                if function == Math::Cosh {
                    return rising + falling;
                }
                let series = size.odd_series((1..x.by_precision([6, 10])).map(|n| inverse_factorial(2 * n + 1)));
                size.lt(1.0).select(series, rising - falling).signed_as(x)
            }
            Math::Tanh => {
                let grown = (x.like(20.0).min(size) * 2.0).exp_minus_one();
                (grown / (grown + 2.0)).signed_as(x)
            }
            Math::Asinh => {
                let excess = size + size * size / (size.mul_add(size, 1.0).sqrt() + 1.0);
                Self::inline_if(size.lt(LARGEST_SQUARED), excess.log_one_plus().signed_as(x), library)
            }
            Math::Acosh => {
                let above = x - 1.0;
                let inline = (above + above.mul_add(above, above + above).sqrt()).log_one_plus();
                Self::inline_if(x.like(1.0).le(x) & x.lt(LARGEST_SQUARED), inline, library)
            }
            Math::Atanh => {
                let inline = ((size + size) / (x.like(1.0) - size)).log_one_plus() * 0.5;
                Self::inline_if(size.lt(1.0), inline.signed_as(x), library)
            }
            Math::Sin | Math::Cos | Math::Tan => x.periodic(function),
            Math::Atan => x.atan2(x.like(1.0)),
            Math::Asin | Math::Acos => {
                let one = x.like(1.0);
                let square =
                    if x.code.target.has_fma() { x.fused(Signs::MinusProduct, x, one) } else { (one - x) * (one + x) };
                if function == Math::Asin { x.atan2(square.sqrt()) } else { square.sqrt().atan2(x) }
            }
        }
    }

    /// Doubles stay within their 4 ulp only with fused operations.
    pub(super) fn needs_library(self) -> bool {
        self.ty == Type::F64 && !self.code.target.has_fma()
    }

    pub(super) fn by_precision<T: Copy>(self, choices: [T; 2]) -> T {
        choices[usize::from(self.ty == Type::F64)]
    }

    /// Negated where `other` has its sign bit set.
    pub(super) fn signed_as(self, other: Self) -> Self {
        self ^ (other & self.sign_bit())
    }

    /// `c[0] + x * (c[1] + …)`
    fn polynomial(self, coefficients: impl DoubleEndedIterator<Item = f64>) -> Self {
        coefficients.rev().map(|it| self.like(it)).reduce(|sum, it| sum.mul_add(self, it)).unwrap_or(self.like(0.0))
    }

    /// `x + c[0] * x^3 + c[1] * x^5 + …`
    pub(super) fn odd_series(self, coefficients: impl DoubleEndedIterator<Item = f64>) -> Self {
        let square = self * self;
        (self * square).mul_add(square.polynomial(coefficients), self)
    }

    /// Added to a float, it rounds that to a whole number, and leaves the number in the low bits of the sum.
    pub(super) fn rounder(self) -> f64 {
        1.5 * 2f64.powi(self.fraction_bits() as i32)
    }

    /// `self - multiple * sum(parts)`
    pub(super) fn reduced(self, multiple: Self, parts: &[f64]) -> Self {
        parts.iter().fold(self, |rest, &part| multiple.mul_add(-part, rest))
    }

    /// One step of Newton's method from the processor's estimate, or of Halley's from AVX2's rougher one.
    fn inverse_root(self) -> Self {
        if self.ty == Type::F64 || self.is_for(Baseline) {
            return self.like(1.0) / self.sqrt();
        }
        let estimate = self.then(Op::EstimateRsqrt(self.reg));
        // Zero and infinity make the error NaN, though their estimates are right. `min` makes it harmless.
        let error = (self * estimate).fused(Signs::MinusProduct, estimate, self.like(1.0)).min(1.0);
        let weight = if self.is_for(Avx2) { error.mul_add(0.375, 0.5) } else { self.like(0.5) };
        (estimate * weight).mul_add(error, estimate)
    }

    /// `n` and `r` such that the power is `2^n * e^r`, or `2^n * 2^r`. The first has the rounder added.
    fn split_power(self, base: Base) -> (Self, Self) {
        let rounded = if base == Base::Two { self + self.rounder() } else { self.mul_add(LOG2_E, self.rounder()) };
        let whole = rounded - self.rounder();
        (rounded, if base == Base::Two { self - whole } else { self.reduced(whole, &self.by_precision(LN_2_PARTS)) })
    }

    /// The power, times `2^doublings`.
    fn exponential(self, base: Base, doublings: f64) -> Self {
        self.exponential_to(self.by_precision([7, 13]), base, doublings)
    }

    fn exponential_to(self, degree: u32, base: Base, doublings: f64) -> Self {
        let limit = self.by_precision([170.0, 1100.0]);
        // In this order, a NaN gets through.
        let (rounded, rest) = self.like(limit).min(self.like(-limit).max(self)).split_power(base);
        let unit = if base == Base::Two { LN_2 } else { 1.0 };
        let series = rest.polynomial((0..=degree).map(|n| unit.powi(n as i32) * inverse_factorial(n)));
        let rounded = if doublings == 0.0 { rounded } else { rounded + doublings };
        if self.is_for(Avx512) {
            return self.then(Op::Scale(self.ty, series.reg, (rounded - self.rounder()).reg));
        }
        // Two factors, since one power of two cannot reach infinity or the subnormals.
        let half = rounded.integers() >> 1;
        series * self.power_of_two(half) * self.power_of_two(rounded.integers() - half)
    }

    /// Of the signed number in the low bits of `exponent`.
    fn power_of_two(self, exponent: Self) -> Self {
        ((exponent << u64::from(self.fraction_bits())) + self.like(1.0)).retyped(self.ty)
    }

    /// For arguments whose power is a normal number.
    fn exp_minus_one(self) -> Self {
        let (rounded, rest) = self.split_power(Base::E);
        let tail = rest.polynomial((2..=self.by_precision([8, 14])).map(inverse_factorial));
        let power = self.power_of_two(rounded.integers());
        (rest * rest).mul_add(tail, rest).mul_add(power, power - 1.0)
    }

    /// `e` and `ln m` where a normal number is `m * 2^e`, with `m` near 1 and `ln m = 2 atanh((m - 1) / (m + 1))`.
    fn split_logarithm(self, terms: u32) -> (Self, Self) {
        let (bits, shift) = (self.integers(), u64::from(self.fraction_bits()));
        let [one, least, rounder] = [1.0, FRAC_1_SQRT_2, self.rounder()].map(|it| self.like(it).integers());
        let moved = bits + (one - least);
        let excess = ((moved & ((1 << shift) - 1)) + least).retyped(self.ty) - 1.0;
        let exponent = ((moved >> shift) | rounder).retyped(self.ty) - (rounder | (one >> shift));
        let ratio = excess / (excess + 2.0);
        let square = ratio * ratio;
        let tail = square.polynomial((1..=terms).map(|n| 2.0 / f64::from(2 * n + 1)));
        // Twice the ratio is `excess - ratio * excess`, in which its rounding counts for little.
        (exponent, ratio.mul_add(square.fused(Signs::MinusAddend, tail, excess), excess))
    }

    /// Of a positive, normal and finite number, less so many halvings.
    fn plain_logarithm(self, base: Base, halvings: Option<Self>) -> Self {
        let (exponent, of_rest) = self.split_logarithm(self.by_precision([4, 10]));
        let exponent = halvings.map_or(exponent, |halvings| exponent - halvings);
        let [short, rest] = self.by_precision(LN_2_PARTS);
        match base {
            Base::Two => of_rest.mul_add(LOG2_E, exponent),
            Base::E => exponent.mul_add(short, exponent.mul_add(rest, of_rest)),
        }
    }

    fn logarithm(self, base: Base) -> Self {
        let least_normal = self.like(1 << self.fraction_bits());
        let infinity = self.like(f64::INFINITY);
        let is_plain = (self.integers() - least_normal).lt(infinity.integers() - least_normal);
        let any = || {
            let (is_tiny, halvings) = (self.lt(least_normal), 64.0);
            let normal = is_tiny.select(self * 2f64.powf(halvings), self);
            self.with_special_logarithms(normal.plain_logarithm(base, Some(is_tiny.select(self.like(halvings), 0.0))))
        };
        is_plain.in_every_lane(self.integers().ty, || self.plain_logarithm(base, None), any)
    }

    fn with_special_logarithms(self, plain: Self) -> Self {
        let outside = self.equals(0.0).select(self.like(f64::NEG_INFINITY), f64::NAN);
        self.gt(0.0).select(self.lt(f64::INFINITY).select(plain, self), outside)
    }

    /// For finite arguments from zero up. The quotient makes up for the rounding of the sum.
    fn log_one_plus(self) -> Self {
        let sum = self + 1.0;
        sum.plain_logarithm(Base::E, None) + (self - (sum - 1.0)) / sum
    }

    /// Floats are computed as doubles, to about 36 bits, so that a power that a float can hold comes out exact.
    pub fn pow(self, exponent: Self) -> Self {
        if self.ty == Type::F64 {
            return self.library_binary(Binary::Pow, exponent);
        }
        let (size, one) = (self.abs(), self.like(1.0));
        let [bases, exponents] = [size, exponent].map(|it| it.widen(Unary::Resize, Type::F64));
        let powers = [0, 1].map(|half| {
            let (whole, of_rest) = bases[half].split_logarithm(7);
            let doublings = bases[half].with_special_logarithms(of_rest.mul_add(LOG2_E, whole)) * exponents[half];
            doublings.exponential_to(9, Base::Two, 0.0)
        });
        let power =
            (size.equals(one) | exponent.equals(0.0)).select(one, Self::narrow(powers, Unary::Resize, Type::F32));
        let is_whole = |it: Self| it.round(Rounding::TowardsZero).equals(it);
        let signed = (is_whole(exponent) & !is_whole(exponent * 0.5)).select(power.signed_as(self), power);
        (self.lt(0.0) & size.lt(f64::INFINITY) & !is_whole(exponent)).select(self.like(f64::NAN), signed)
    }
}
