//! Operations on values, in the cheapest form that their operands allow.

use super::Emitter;
use super::lanes::{Lanes, Shape, narrow, widen};
use crate::codegen::lir::{Num, Rounding, Signs};
use devpick_wgsl::ir::{Binary, Math, Op, Type, Unary, Value};

impl<'a> Emitter<'a> {
    pub(super) fn compute(&mut self, value: Value) -> Lanes<'a> {
        let (program, batch) = (self.program, self.batch);
        let (ty, op) = (program[value].ty, program[value].op);
        let operands: Vec<_> = op.operands().into_iter().map(|operand| self.value(operand)).collect();
        match (op, &operands[..]) {
            (Op::Get(var), _) => self.get(var),
            (Op::Select(..), [condition, accept, reject]) => self.select(condition, accept, reject),
            (Op::Fma(..), [a, b, c]) => batch.map([a, b, c], |[a, b, c]| a.mul_add(b, c)),
            (Op::Unary(op, _), [a]) => self.unary(op, ty, a),
            (Op::Binary(Binary::Div, _, _), [a, b]) if ty == Type::F32 => {
                batch.map([a, b], |[a, b]| match b.root_of() {
                    Some(square) if a == a.like(1.0) => square.math(Math::Rsqrt),
                    _ => a / b,
                })
            }
            (Op::Binary(op, left, right), [a, b]) => {
                if op == Binary::Mul && ty.is_float() && self.use_counts[value.0] == 1 {
                    self.products.insert(value, [a.clone(), b.clone()]);
                }
                self.fused(op, [(left, a), (right, b)]).unwrap_or_else(|| self.binary(op, a, b))
            }
            _ => unreachable!("no statement computes {op:?}"),
        }
    }

    fn fused(&self, op: Binary, [left, right]: [(Value, &Lanes<'a>); 2]) -> Option<Lanes<'a>> {
        let signs = match op {
            Binary::Add => [Signs::Plain; 2],
            Binary::Sub => [Signs::MinusAddend, Signs::MinusProduct],
            _ => return None,
        };
        let mut sides = [(left.0, right.1, signs[0]), (right.0, left.1, signs[1])].into_iter();
        let ([a, b], addend, signs) =
            sides.find_map(|(product, addend, signs)| Some((self.products.get(&product)?, addend, signs)))?;
        Some(self.batch.map([a, b, addend], |[a, b, c]| a.fused(signs, b, c)))
    }

    fn select(&self, condition: &Lanes<'a>, accept: &Lanes<'a>, reject: &Lanes<'a>) -> Lanes<'a> {
        let batch = self.batch;
        if let (&Lanes::Rows { step, .. }, &Lanes::Rows { step: other, .. }) = (accept, reject)
            && step == other
            && condition.is_scalar_in_rows()
        {
            return batch.by_rows([condition, accept, reject], step, |[it, accept, reject]| it.select(accept, reject));
        }
        // The arm that does not vary is likely for an edge.
        let guess = accept.shape().zip(reject.shape()).and_then(|(a, b)| moving(a, b));
        let parts = batch.blend(&batch.vectors(condition), batch.vectors(accept), batch.vectors(reject));
        Lanes::Vectors { parts, guess }
    }

    fn unary(&self, op: Unary, to: Type, a: &Lanes<'a>) -> Lanes<'a> {
        let (batch, from) = (self.batch, a.ty());
        let each = |f: &dyn Fn(Num<'a>) -> Num<'a>| batch.map([a], |[x]| f(x));
        match op {
            Unary::Not => each(&|x| !x),
            Unary::Negate => each(&|x| -x),
            Unary::Abs => each(&Num::abs),
            Unary::Floor => each(&|x| x.round(Rounding::Down)),
            Unary::Ceil => each(&|x| x.round(Rounding::Up)),
            Unary::Trunc => each(&|x| x.round(Rounding::TowardsZero)),
            Unary::Round => each(&|x| x.round(Rounding::Nearest)),
            Unary::Sqrt => each(&Num::sqrt),
            Unary::Math(function) => each(&|x| x.math(function)),
            Unary::LeadingZeros => each(&Num::leading_zeros),
            Unary::CountOnes => each(&Num::count_ones),
            Unary::Resize if a.is_scalar_in_rows() => each(&|x| (x & to.ones()).retyped(to)),
            Unary::SignExtend if a.is_scalar_in_rows() => {
                each(&|x| (x.retyped(to) << 32).binary(Binary::SignedShr, 32))
            }
            _ if to.bits() > from.bits() => Lanes::of(widen(&batch.vectors(a), op, to)),
            _ if to.bits() < from.bits() => Lanes::of(narrow(&batch.vectors(a), op, to)),
            _ => Lanes::of(batch.by_vectors([a], |[x]| x.convert(op, to))),
        }
    }

    pub(super) fn binary(&self, op: Binary, a: &Lanes<'a>, b: &Lanes<'a>) -> Lanes<'a> {
        let (batch, ty) = (self.batch, a.ty());
        let (a, b) = if op == Binary::Mul && a.known().is_some() { (b, a) } else { (a, b) };
        let apply = |[a, b]: [Num<'a>; 2]| apply(op, a, b);
        let shapes = a.shape().zip(b.shape());
        let step = shapes.and_then(|(x, y)| linear_step(op, [x.step, y.step], b.known()));
        if let (Lanes::Rows { .. }, Lanes::Rows { .. }, Some(step)) = (a, b, step) {
            return batch.by_rows([a, b], step, apply);
        }
        let parts = batch.by_vectors([a, b], apply);
        if op.is_comparison() {
            return Lanes::of(if ty.bits() == 64 { narrow(&parts, Unary::Resize, Type::Bool) } else { parts });
        }
        let guess = shapes.filter(|_| ty == Type::I32).and_then(|(x, y)| match step {
            Some(step) => Some(Shape { rows: x.rows.max(y.rows), step }),
            None => likely_shape(op, x, y, b.known(), batch.lanes.into()),
        });
        Lanes::Vectors { parts, guess }
    }
}

/// An operation as the IR defines it.
pub fn apply<'a>(op: Binary, a: Num<'a>, b: Num<'a>) -> Num<'a> {
    match op {
        Binary::Pow => a.pow(b),
        Binary::Atan2 => a.atan2(b),
        Binary::Min | Binary::Max if a.ty.is_float() => a.extreme(op, b),
        _ => a.binary(op, b),
    }
}

/// The step of the result, where it follows for certain from those of the operands.
fn linear_step(op: Binary, [a, b]: [i32; 2], constant: Option<u64>) -> Option<i32> {
    match op {
        _ if [a, b] == [0, 0] => Some(0),
        Binary::Add => Some(a.wrapping_add(b)),
        Binary::Sub => Some(a.wrapping_sub(b)),
        Binary::Mul => Some(a.wrapping_mul(constant? as i32)),
        Binary::Shl => Some(a.wrapping_shl(constant? as u32)),
        _ => None,
    }
}

/// The shape of the one that moves, if the other stands still or moves alike.
fn moving(a: Shape, b: Shape) -> Option<Shape> {
    let step = if a.step == 0 { b.step } else { a.step };
    (step != 0 && [0, step].contains(&b.step)).then_some(Shape { rows: a.rows.max(b.rows), step })
}

/// What holds in most batches: all but those where an index is clamped, wraps round, or passes the end of a row.
fn likely_shape(op: Binary, a: Shape, b: Shape, constant: Option<u64>, lanes: u64) -> Option<Shape> {
    use Binary::*;
    let period = constant.map_or(u64::MAX, |bits| match op {
        And => 1 << bits.trailing_ones(),
        Shr | SignedShr => 1 << bits,
        _ => bits,
    });
    match op {
        Min | Max | SignedMin | SignedMax => moving(a, b),
        _ if (a.step, b.step) != (1, 0) || period < lanes => None,
        Rem | SignedRem | And => moving(a, b),
        Div | SignedDiv | Shr | SignedShr => Some(Shape { rows: a.rows.max(b.rows), step: 0 }),
        _ => None,
    }
}
