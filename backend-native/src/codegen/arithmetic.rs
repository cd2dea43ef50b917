//! Operations on values. Most of Cranelift's instructions take scalars and vectors alike.

use super::Emitter;
use super::lanes::{Lanes, Vectors, vector_type};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as cl, InstBuilder};
use devpick_wgsl::ir::{Binary, Op, Type, Unary, Value};

impl Emitter<'_> {
    pub(super) fn compute(&mut self, value: Value) -> Lanes {
        let (ty, op) = (self.program[value].ty, self.program[value].op);
        let operands: Vec<_> = op.operands().into_iter().map(|operand| self.value(operand)).collect();
        match (op, &operands[..]) {
            (Op::Get(var), _) => self.get(var),
            (Op::Select(..), [condition, accept, reject]) => self.select(condition, accept, reject, ty),
            (Op::Fma(..), [a, b, c]) => self.zip(ty, [a, b, c], |emitter, [a, b, c]| emitter.multiply_add(a, b, c)),
            (Op::Unary(op, operand), [a]) => self.unary(op, self.program[operand].ty, ty, a),
            // A bound that is known to be a number needs no test for NaN.
            (Op::Binary(op @ (Binary::Min | Binary::Max), left, right), [a, b])
                if let Some(bound) = [left, right].into_iter().position(|operand| self.is_number(operand)) =>
            {
                self.zip(ty, if bound == 0 { [b, a] } else { [a, b] }, |emitter, [x, bound]| {
                    emitter.bounded(op, x, bound)
                })
            }
            (Op::Binary(op, left, right), [a, b]) => {
                if op == Binary::Mul && ty.is_float() && self.has_fma && self.use_counts[value.0] == 1 {
                    self.products.insert(value, [a.clone(), b.clone()]);
                }
                self.fused(op, ty, [(left, a), (right, b)])
                    .unwrap_or_else(|| self.binary(op, self.program[left].ty, a, b))
            }
            _ => unreachable!("no statement computes {op:?}"),
        }
    }

    fn is_number(&self, value: Value) -> bool {
        self.program.constant(value).is_some_and(|bits| match self.program[value].ty {
            Type::F32 => !f32::from_bits(bits as u32).is_nan(),
            Type::F64 => !f64::from_bits(bits).is_nan(),
            _ => false,
        })
    }

    /// The minimum or maximum of floats, or `bound` if either is NaN. Cranelift's `fmin` is slow, and gives NaN.
    fn bounded(&mut self, op: Binary, x: cl::Value, bound: cl::Value) -> cl::Value {
        let (low, high) = if op == Binary::Min { (x, bound) } else { (bound, x) };
        let prefers_x = ins!(self, fcmp(FloatCC::LessThan, low, high));
        self.choose(prefers_x, x, bound)
    }

    /// Applies `f` to scalars if every operand is uniform, and otherwise to each vector.
    pub(super) fn zip<const N: usize>(
        &mut self,
        ty: Type,
        operands: [&Lanes; N],
        f: impl Fn(&mut Self, [cl::Value; N]) -> cl::Value,
    ) -> Lanes {
        if operands.iter().all(|lanes| matches!(lanes, Lanes::Uniform(_))) {
            let scalars = operands.map(|lanes| self.first_of(lanes));
            return Lanes::Uniform(f(self, scalars));
        }
        let vectors = operands.map(|lanes| self.vectors(lanes, ty));
        Lanes::Varying((0..vectors[0].len()).map(|index| f(self, vectors.each_ref().map(|each| each[index]))).collect())
    }

    /// Applies `f`, which takes only scalars, once if every operand is uniform, and otherwise in each lane.
    pub(super) fn scalar_only(
        &mut self,
        operands: &[&Lanes],
        from: Type,
        to: Type,
        f: impl FnOnce(&mut Self, &[cl::Value]) -> cl::Value,
    ) -> Lanes {
        if operands.iter().all(|lanes| matches!(lanes, Lanes::Uniform(_))) {
            let scalars: Vec<_> = operands.iter().map(|lanes| self.first_of(lanes)).collect();
            return Lanes::Uniform(f(self, &scalars));
        }
        let operands: Vec<_> = operands.iter().map(|&lanes| (lanes.clone(), from)).collect();
        self.lane_by_lane(&operands, &[to], |emitter, scalars| Vectors::from_elem(f(emitter, scalars), 1)).remove(0)
    }

    pub(super) fn multiply_add(&mut self, a: cl::Value, b: cl::Value, c: cl::Value) -> cl::Value {
        if self.has_fma { ins!(self, fma(a, b, c)) } else { ins!(self, fadd(ins!(self, fmul(a, b)), c)) }
    }

    fn fused(&mut self, op: Binary, ty: Type, [left, right]: [(Value, &Lanes); 2]) -> Option<Lanes> {
        let subtracts = [Binary::Add, Binary::Sub].iter().position(|&each| each == op)? == 1;
        let on_left = self.products.get(&left.0).map(|factors| (factors.clone(), right.1, [false, subtracts]));
        let on_right = || self.products.get(&right.0).map(|factors| (factors.clone(), left.1, [subtracts, false]));
        let ([a, b], addend, negated) = on_left.or_else(on_right)?;
        Some(self.zip(ty, [&a, &b, addend], |emitter, [a, b, c]| {
            let [a, c] =
                [(a, negated[0]), (c, negated[1])].map(|(x, negated)| if negated { ins!(emitter, fneg(x)) } else { x });
            ins!(emitter, fma(a, b, c))
        }))
    }

    fn unary(&mut self, op: Unary, from: Type, to: Type, a: &Lanes) -> Lanes {
        match op {
            Unary::Not if to == Type::Bool => {
                let truth = Lanes::Uniform(ins!(self, iconst(cl::types::I8, 1)));
                self.binary(Binary::Xor, to, a, &truth)
            }
            Unary::Not => self.zip(to, [a], |emitter, [x]| ins!(emitter, bnot(x))),
            Unary::Negate => self.zip(to, [a], |emitter, [x]| ins!(emitter, fneg(x))),
            Unary::Abs => self.zip(to, [a], |emitter, [x]| ins!(emitter, fabs(x))),
            Unary::Floor => self.zip(to, [a], |emitter, [x]| ins!(emitter, floor(x))),
            Unary::Ceil => self.zip(to, [a], |emitter, [x]| ins!(emitter, ceil(x))),
            Unary::Trunc => self.zip(to, [a], |emitter, [x]| ins!(emitter, trunc(x))),
            Unary::Round => self.zip(to, [a], |emitter, [x]| ins!(emitter, nearest(x))),
            Unary::Sqrt => self.zip(to, [a], |emitter, [x]| ins!(emitter, sqrt(x))),
            Unary::Math(function) => self.math(function, to, a),
            Unary::LeadingZeros => self.scalar_only(&[a], to, to, |emitter, x| ins!(emitter, clz(x[0]))),
            Unary::CountOnes => self.scalar_only(&[a], to, to, |emitter, x| ins!(emitter, popcnt(x[0]))),
            _ => self.convert(op, from, to, a),
        }
    }

    /// `ty` is that of the operands.
    pub(super) fn binary(&mut self, op: Binary, ty: Type, a: &Lanes, b: &Lanes) -> Lanes {
        use Binary::*;
        let instruction = |emitter: &mut Self, [a, b]: [cl::Value; 2]| emitter.instruction(op, a, b);
        match (op, a, b) {
            (Pow | Atan2, ..) => self.scalar_only(&[a, b], ty, ty, |emitter, x| emitter.call_binary(op, ty, x)),
            (Rem, ..) if ty.is_float() => self.remainder(ty, a, b),
            (_, &Lanes::Uniform(a), &Lanes::Uniform(b)) => Lanes::Uniform(self.instruction(op, a, b)),
            (Add | Sub, &Lanes::Ramp(a), &Lanes::Uniform(b)) | (Add, &Lanes::Uniform(a), &Lanes::Ramp(b)) => {
                Lanes::Ramp(self.instruction(op, a, b))
            }
            (Eq, ..) if ty == Type::Bool => {
                let differ = self.binary(Xor, ty, a, b);
                self.unary(Unary::Not, ty, ty, &differ)
            }
            _ if ty == Type::Bool => {
                let op = if op == Ne { Xor } else { op };
                let (bits, other_bits) = (self.bits(a), self.bits(b));
                let masks = self.zip(ty, [a, b], |emitter, [a, b]| emitter.instruction(op, a, b));
                Lanes::Flags(self.instruction(op, bits, other_bits), self.vectors(&masks, ty))
            }
            _ if op.is_comparison() => {
                let masks = self.zip(ty, [a, b], instruction);
                let masks = self.vectors(&masks, ty);
                let masks = if ty.bits() == 64 { self.narrow(&masks) } else { masks };
                self.flags_from_masks(masks)
            }
            (Shl | Shr | SignedShr, _, &Lanes::Uniform(amount)) => {
                self.zip(ty, [a], |emitter, [a]| emitter.instruction(op, a, amount))
            }
            (Div | SignedDiv, ..) if ty == Type::I32 => self.divide(a, b, op == SignedDiv),
            (Rem | SignedRem, ..) if ty == Type::I32 => {
                let quotient = self.divide(a, b, op == SignedRem);
                let whole = self.binary(Mul, ty, &quotient, b);
                self.binary(Sub, ty, a, &whole)
            }
            (Shl | Shr | SignedShr | Div | SignedDiv | Rem | SignedRem, ..) if !ty.is_float() => {
                self.scalar_only(&[a, b], ty, ty, |emitter, x| emitter.instruction(op, x[0], x[1]))
            }
            _ => self.zip(ty, [a, b], instruction),
        }
    }

    /// `|a| - q * |b|` is the exact remainder if it is fused, and lies in `0..|b|`. The library has the other cases.
    fn remainder(&mut self, ty: Type, a: &Lanes, b: &Lanes) -> Lanes {
        let library =
            |emitter: &mut Self| emitter.scalar_only(&[a, b], ty, ty, |it, x| it.call_binary(Binary::Rem, ty, x));
        if !self.has_fma || matches!((a, b), (Lanes::Uniform(_), Lanes::Uniform(_))) {
            return library(self);
        }
        let (mut all_fit, mut results) = (ins!(self, iconst(cl::types::I8, 1)), Vectors::new());
        for (a, b) in self.vectors(a, ty).into_iter().zip(self.vectors(b, ty)) {
            let (x, y) = (ins!(self, fabs(a)), ins!(self, fabs(b)));
            let rest = ins!(self, fma(ins!(self, fneg(ins!(self, trunc(ins!(self, fdiv(x, y)))))), y, x));
            let size = ins!(self, fabs(rest));
            let (is_positive, is_less) =
                (self.instruction(Binary::Eq, rest, size), self.instruction(Binary::Lt, rest, y));
            all_fit = ins!(self, band(all_fit, ins!(self, vall_true(ins!(self, band(is_positive, is_less))))));
            results.push(ins!(self, bor(size, ins!(self, bxor(a, x)))));
        }
        let exact = |emitter: &mut Self| {
            let lanes = library(emitter);
            emitter.vectors(&lanes, ty)
        };
        Lanes::Varying(self.usually(all_fit, |_| results, exact))
    }

    /// No processor divides vectors of integers, but a double holds any 32-bit quotient exactly.
    fn divide(&mut self, a: &Lanes, b: &Lanes, signed: bool) -> Lanes {
        let (there, back) =
            if signed { (Unary::FromSigned, Unary::ToSigned) } else { (Unary::FromUnsigned, Unary::ToUnsigned) };
        let [a, b] = [a, b].map(|lanes| self.convert(there, Type::I32, Type::F64, lanes));
        let quotient = self.binary(Binary::Div, Type::F64, &a, &b);
        self.convert(back, Type::F64, Type::I32, &quotient)
    }

    /// The one instruction, or the few, for two scalars or two vectors.
    pub(super) fn instruction(&mut self, op: Binary, a: cl::Value, b: cl::Value) -> cl::Value {
        use Binary::*;
        let ty = self.type_of(a);
        let is_float = ty.lane_type().is_float();
        let (integer, float) = match op {
            Eq => (IntCC::Equal, FloatCC::Equal),
            Ne => (IntCC::NotEqual, FloatCC::NotEqual),
            Lt | Min => (IntCC::UnsignedLessThan, FloatCC::LessThan),
            Le => (IntCC::UnsignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Max => (IntCC::UnsignedGreaterThan, FloatCC::GreaterThan),
            SignedLe => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            SignedMax => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            _ => (IntCC::SignedLessThan, FloatCC::LessThan),
        };
        let compare = |emitter: &mut Self| {
            if is_float { ins!(emitter, fcmp(float, a, b)) } else { ins!(emitter, icmp(integer, a, b)) }
        };
        match op {
            _ if op.is_comparison() => compare(self),
            Add if is_float => ins!(self, fadd(a, b)),
            Sub if is_float => ins!(self, fsub(a, b)),
            Mul if is_float => ins!(self, fmul(a, b)),
            Div if is_float => ins!(self, fdiv(a, b)),
            Add => ins!(self, iadd(a, b)),
            Sub => ins!(self, isub(a, b)),
            Mul => ins!(self, imul(a, b)),
            Div => ins!(self, udiv(a, b)),
            Rem => ins!(self, urem(a, b)),
            SignedDiv => ins!(self, sdiv(a, b)),
            SignedRem => ins!(self, srem(a, b)),
            And => ins!(self, band(a, b)),
            Or => ins!(self, bor(a, b)),
            Xor => ins!(self, bxor(a, b)),
            Shl => ins!(self, ishl(a, b)),
            Shr => ins!(self, ushr(a, b)),
            SignedShr => ins!(self, sshr(a, b)),
            Min if ty == vector_type(Type::I32) => ins!(self, umin(a, b)),
            Max if ty == vector_type(Type::I32) => ins!(self, umax(a, b)),
            SignedMin if ty == vector_type(Type::I32) => ins!(self, smin(a, b)),
            SignedMax if ty == vector_type(Type::I32) => ins!(self, smax(a, b)),
            Min | Max if is_float => {
                let (is_number, bounded) = (ins!(self, fcmp(FloatCC::Ordered, b, b)), self.bounded(op, a, b));
                self.choose(is_number, bounded, a)
            }
            // The other minima and maxima.
            _ => {
                let prefers_a = compare(self);
                self.choose(prefers_a, a, b)
            }
        }
    }

    /// Selects between scalars or vectors by the result of a comparison.
    pub(super) fn choose(&mut self, condition: cl::Value, a: cl::Value, b: cl::Value) -> cl::Value {
        match self.type_of(a) {
            ty if ty.is_vector() => ins!(self, bitselect(self.cast(ty, condition), a, b)),
            _ => ins!(self, select(condition, a, b)),
        }
    }
}
