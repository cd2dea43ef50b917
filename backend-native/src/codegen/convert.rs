//! Conversions between types.

use super::Emitter;
use super::lanes::{Lanes, Vectors, scalar_type, vector_type};
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use devpick_wgsl::ir::{Type, Unary};

/// 1.5 * 2^52. Added to a whole number of up to 32 bits, it leaves that number in the low bits of the double.
const WHOLE_NUMBER_BIAS: u64 = 0x4338_0000_0000_0000;

impl Emitter<'_> {
    pub(super) fn convert(&mut self, op: Unary, from: Type, to: Type, a: &Lanes) -> Lanes {
        if matches!(op, Unary::FromHalf | Unary::ToHalf) {
            return self.by_vectors(
                from,
                a,
                if op == Unary::FromHalf { Self::half_to_float } else { Self::float_to_half },
            );
        }
        let has_vector_form =
            matches!(op, Unary::Bitcast | Unary::Resize | Unary::SignExtend) || (from != Type::I64 && to != Type::I64);
        if matches!(a, Lanes::Uniform(_)) || !has_vector_form {
            return self.scalar_only(&[a], from, to, |emitter, x| emitter.convert_one(op, scalar_type(to), x[0]));
        }
        let vectors = self.vectors(a, from);
        Lanes::Varying(match (from, to) {
            (Type::I32, Type::I64) => self.widen(&vectors, op == Unary::SignExtend),
            (Type::I64, Type::I32) => self.narrow(&vectors),
            (Type::F32, Type::F64) => {
                let halves = |vector| [vector, self.shuffle(types::F32X4, [vector; 2], [2, 3, 2, 3])];
                let halves: Vectors = vectors.into_iter().flat_map(halves).collect();
                halves.into_iter().map(|half| ins!(self, fvpromote_low(half))).collect()
            }
            (Type::F64, Type::F32) => {
                let halves: Vectors = vectors.into_iter().map(|vector| ins!(self, fvdemote(vector))).collect();
                halves.as_chunks().0.iter().map(|&pair| self.shuffle(types::F32X4, pair, [0, 1, 4, 5])).collect()
            }
            (Type::I32, Type::F64) => {
                let bias = self.vector_constant(types::I64X2, |_| WHOLE_NUMBER_BIAS);
                let wide = self.widen(&vectors, op == Unary::FromSigned);
                let unbias = |vector| {
                    let biased = ins!(self, iadd(vector, bias));
                    ins!(self, fsub(self.cast(types::F64X2, biased), self.cast(types::F64X2, bias)))
                };
                wide.into_iter().map(unbias).collect()
            }
            (Type::F64, Type::I32) => {
                let bias = self.vector_constant(types::F64X2, |_| WHOLE_NUMBER_BIAS);
                let biased: Vectors =
                    vectors.into_iter().map(|vector| ins!(self, fadd(ins!(self, trunc(vector)), bias))).collect();
                self.narrow(&biased)
            }
            _ => vectors.into_iter().map(|vector| self.convert_one(op, vector_type(to), vector)).collect(),
        })
    }

    fn convert_one(&mut self, op: Unary, to: cl::Type, x: cl::Value) -> cl::Value {
        match op {
            Unary::FromSigned => ins!(self, fcvt_from_sint(to, x)),
            Unary::FromUnsigned => ins!(self, fcvt_from_uint(to, x)),
            Unary::ToSigned => ins!(self, fcvt_to_sint_sat(to, x)),
            Unary::ToUnsigned => ins!(self, fcvt_to_uint_sat(to, x)),
            Unary::SignExtend => ins!(self, sextend(to, x)),
            Unary::Resize => match to {
                types::F64 => ins!(self, fpromote(to, x)),
                types::F32 => ins!(self, fdemote(to, x)),
                types::I64 => ins!(self, uextend(to, x)),
                _ => ins!(self, ireduce(to, x)),
            },
            _ => self.cast(to, x),
        }
    }

    /// Applies `f`, which takes only vectors, to a value that may be uniform.
    pub(super) fn by_vectors(&mut self, ty: Type, a: &Lanes, f: impl Fn(&mut Self, cl::Value) -> cl::Value) -> Lanes {
        let vectors = self.vectors(a, ty);
        match a {
            Lanes::Uniform(_) => Lanes::Uniform(ins!(self, extractlane(f(self, vectors[0]), 0))),
            _ => Lanes::Varying(vectors.into_iter().map(|vector| f(self, vector)).collect()),
        }
    }

    /// Moves the fields into place and corrects the exponent by multiplying, which also normalises subnormals.
    fn half_to_float(&mut self, half: cl::Value) -> cl::Value {
        let magnitude = ins!(self, ishl(ins!(self, band(half, self.words(0x7fff))), self.int(13)));
        let sign = ins!(self, ishl(ins!(self, band(half, self.words(0x8000))), self.int(16)));
        let scaled = ins!(self, fmul(self.cast(types::F32X4, magnitude), self.floats(2f32.powi(112))));
        let is_special = ins!(self, fcmp(cl::condcodes::FloatCC::GreaterThanOrEqual, scaled, self.floats(65536.0)));
        let high_bits = ins!(self, bor(sign, ins!(self, band(is_special, self.words(0x7f80_0000)))));
        ins!(self, bor(scaled, self.cast(types::F32X4, high_bits)))
    }

    /// Lets the adder round: beside a power of two 2^13 times larger, just the bits that an f16 keeps survive.
    fn float_to_half(&mut self, x: cl::Value) -> cl::Value {
        let bits = self.cast(types::I32X4, x);
        let magnitude = ins!(self, band(bits, self.words(0x7fff_ffff)));
        let finite = ins!(self, umin(magnitude, self.words(65536f32.to_bits())));
        let exponent =
            ins!(self, umax(ins!(self, band(finite, self.words(0x7f80_0000))), self.words(2f32.powi(-14).to_bits())));
        let rounder = ins!(self, iadd(exponent, self.words(13 << 23)));
        let sum = ins!(self, fadd(self.cast(types::F32X4, finite), self.cast(types::F32X4, rounder)));
        let steps = ins!(self, isub(self.cast(types::I32X4, sum), rounder));
        let start = ins!(self, ushr(ins!(self, isub(exponent, self.words(2f32.powi(-14).to_bits()))), self.int(13)));
        let is_nan = ins!(self, icmp(cl::condcodes::IntCC::SignedGreaterThan, magnitude, self.words(0x7f80_0000)));
        let sign = ins!(self, band(ins!(self, ushr(bits, self.int(16))), self.words(0x8000)));
        ins!(
            self,
            bor(ins!(self, iadd(start, steps)), ins!(self, bor(sign, ins!(self, band(is_nan, self.words(0x200))))))
        )
    }
}
