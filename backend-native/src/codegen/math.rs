//! Sine, cosine, exponential and logarithm on vectors of `f32`, inline and within a few ulp.

use super::Emitter;
use super::lanes::{Lanes, Vectors};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use devpick_wgsl::ir::{Binary, Math, Type};
use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E};

/// 1.5 * 2^23. Adding it rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f32 = 12_582_912.0;
/// Pi as a sum of parts so short that their multiples are exact, up to `LARGEST_ANGLE`.
const PI_PARTS: [f32; 4] = [3.140625, 9.670_257_6e-4, 6.277_114e-7, 1.215_420_1e-10];
const LARGEST_ANGLE: f32 = 10_000.0;
const LN_2_PARTS: [f32; 2] = [0.693_359_4, -2.121_944_4e-4];

impl Emitter<'_> {
    pub(super) fn floats(&mut self, value: f32) -> cl::Value {
        self.vector_constant(types::F32X4, |_| value.to_bits().into())
    }

    pub(super) fn words(&mut self, value: u32) -> cl::Value {
        self.vector_constant(types::I32X4, |_| value.into())
    }

    pub(super) fn math(&mut self, function: Math, ty: Type, x: &Lanes) -> Lanes {
        match (function, ty) {
            (Math::Rsqrt, _) => {
                let one =
                    Lanes::Uniform(if ty == Type::F32 { ins!(self, f32const(1.0)) } else { ins!(self, f64const(1.0)) });
                self.zip(ty, [&one, x], |emitter, [one, x]| ins!(emitter, fdiv(one, ins!(emitter, sqrt(x)))))
            }
            (Math::Sin | Math::Cos, Type::F32) if !matches!(x, Lanes::Uniform(_)) => self.sine_or_cosine(function, x),
            (Math::Exp | Math::Exp2, Type::F32) => {
                self.by_vectors(ty, x, |emitter, x| emitter.exponential(x, function == Math::Exp2))
            }
            (Math::Log | Math::Log2, Type::F32) => {
                self.by_vectors(ty, x, |emitter, x| emitter.logarithm(x, function == Math::Log2))
            }
            _ => self.scalar_only(&[x], ty, ty, |emitter, x| emitter.call_unary(function, ty, x)),
        }
    }

    /// `c[0] + x * (c[1] + …)`
    fn polynomial(&mut self, x: cl::Value, coefficients: &[f32]) -> cl::Value {
        let coefficients: Vec<_> = coefficients.iter().rev().map(|&coefficient| self.floats(coefficient)).collect();
        coefficients[1..].iter().fold(coefficients[0], |sum, &coefficient| self.multiply_add(sum, x, coefficient))
    }

    /// `x - multiple * sum(parts)`
    fn reduce(&mut self, x: cl::Value, multiple: cl::Value, parts: &[f32]) -> cl::Value {
        parts.iter().fold(x, |rest, &part| {
            let part = self.floats(-part);
            self.multiply_add(multiple, part, rest)
        })
    }

    fn sine_or_cosine(&mut self, function: Math, x: &Lanes) -> Lanes {
        let vectors = self.vectors(x, Type::F32);
        let mut is_large = self.words(0);
        for &vector in &vectors {
            is_large = ins!(
                self,
                bor(
                    is_large,
                    ins!(self, fcmp(FloatCC::GreaterThan, ins!(self, fabs(vector)), self.floats(LARGEST_ANGLE)))
                )
            );
        }
        let all_small =
            ins!(self, icmp(cl::condcodes::IntCC::Equal, ins!(self, vhigh_bits(types::I32, is_large)), self.int(0)));
        let inline = |emitter: &mut Self| -> Vectors {
            vectors.iter().map(|&x| emitter.sine(x, function == Math::Cos)).collect()
        };
        // A lane's result must not depend on its neighbours, so only the large angles take the library's.
        let with_library = |emitter: &mut Self| {
            let exact = emitter
                .scalar_only(&[x], Type::F32, Type::F32, |emitter, x| emitter.call_unary(function, Type::F32, x));
            let both = emitter.vectors(&exact, Type::F32).into_iter().zip(inline(emitter));
            let pick = |(&x, (exact, near))| {
                let is_large =
                    ins!(emitter, fcmp(FloatCC::GreaterThan, ins!(emitter, fabs(x)), emitter.floats(LARGEST_ANGLE)));
                emitter.choose(is_large, exact, near)
            };
            vectors.iter().zip(both).map(pick).collect()
        };
        Lanes::Varying(self.usually(all_small, inline, with_library))
    }

    /// Steps by half turns to within a quarter turn of a zero, and uses the Taylor series there.
    fn sine(&mut self, x: cl::Value, is_cosine: bool) -> cl::Value {
        let shift = self.floats(if is_cosine { 0.5 } else { 0.0 });
        let turns = self.floats(FRAC_1_PI);
        let rounded = ins!(self, fadd(self.multiply_add(x, turns, shift), self.floats(ROUNDER)));
        let half_turns = ins!(self, fsub(ins!(self, fsub(rounded, self.floats(ROUNDER))), shift));
        let r = self.reduce(x, half_turns, &PI_PARTS);
        let square = ins!(self, fmul(r, r));
        let series =
            [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0, 1.0 / 6_227_020_800.0];
        let (tail, cube) = (self.polynomial(square, &series), ins!(self, fmul(r, square)));
        let sign = ins!(self, ishl(self.cast(types::I32X4, rounded), self.int(31)));
        ins!(self, bxor(self.multiply_add(cube, tail, r), self.cast(types::F32X4, sign)))
    }

    fn exponential(&mut self, x: cl::Value, is_base_two: bool) -> cl::Value {
        let (lowest, highest) = (self.floats(-170.0), self.floats(170.0));
        // In this order, a NaN gets through.
        let x = self.instruction(Binary::Max, lowest, x);
        let x = self.instruction(Binary::Min, highest, x);
        let doublings = if is_base_two { x } else { ins!(self, fmul(x, self.floats(LOG2_E))) };
        let rounded = ins!(self, fadd(doublings, self.floats(ROUNDER)));
        let whole = ins!(self, fsub(rounded, self.floats(ROUNDER)));
        let r = if is_base_two {
            ins!(self, fmul(ins!(self, fsub(x, whole)), self.floats(LN_2)))
        } else {
            self.reduce(x, whole, &LN_2_PARTS)
        };
        let series =
            self.polynomial(r, &[1.0, 1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0]);
        // Two factors, since one power of two cannot reach infinity or the subnormals.
        let exponent = ins!(self, isub(self.cast(types::I32X4, rounded), self.words(ROUNDER.to_bits())));
        let half = ins!(self, sshr(exponent, self.int(1)));
        [half, ins!(self, isub(exponent, half))].into_iter().fold(series, |product, exponent| {
            let power = ins!(self, ishl(ins!(self, iadd(exponent, self.words(127))), self.int(23)));
            ins!(self, fmul(product, self.cast(types::F32X4, power)))
        })
    }

    /// `x = m * 2^e` with `m` near 1, and `ln m = 2 atanh((m - 1) / (m + 1))`.
    fn logarithm(&mut self, x: cl::Value, is_base_two: bool) -> cl::Value {
        let is_tiny = ins!(self, fcmp(FloatCC::LessThan, x, self.floats(f32::MIN_POSITIVE)));
        let enlarged = ins!(self, fmul(x, self.floats(2f32.powi(24))));
        let normal = self.choose(is_tiny, enlarged, x);
        let bits = self.cast(types::I32X4, normal);
        let exponent = ins!(self, sshr(ins!(self, isub(bits, self.words(FRAC_1_SQRT_2.to_bits()))), self.int(23)));
        let mantissa = ins!(self, isub(bits, ins!(self, ishl(exponent, self.int(23)))));
        let (m, one) = (self.cast(types::F32X4, mantissa), self.floats(1.0));
        let exponent = ins!(
            self,
            fcvt_from_sint(types::F32X4, ins!(self, isub(exponent, ins!(self, band(is_tiny, self.words(24))))))
        );
        let s = ins!(self, fdiv(ins!(self, fsub(m, one)), ins!(self, fadd(m, one))));
        let square = ins!(self, fmul(s, s));
        let ln_m = ins!(self, fmul(s, self.polynomial(square, &[2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0])));
        let factor = self.floats(if is_base_two { LOG2_E } else { LN_2 });
        let result = if is_base_two {
            self.multiply_add(ln_m, factor, exponent)
        } else {
            self.multiply_add(exponent, factor, ln_m)
        };

        // On ARM, Cranelift has no comparison of vectors that holds for both a NaN and a negative number.
        let in_domain = ins!(self, fcmp(FloatCC::GreaterThanOrEqual, x, self.floats(0.0)));
        let nan = self.floats(f32::NAN);
        let result = self.choose(in_domain, result, nan);
        let specials = [(f32::INFINITY, f32::INFINITY), (0.0, f32::NEG_INFINITY)];
        specials.into_iter().fold(result, |result, (operand, value)| {
            let (applies, value) = (ins!(self, fcmp(FloatCC::Equal, x, self.floats(operand))), self.floats(value));
            self.choose(applies, value, result)
        })
    }
}
