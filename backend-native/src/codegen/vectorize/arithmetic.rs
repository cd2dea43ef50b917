//! Operations on values, in the cheapest form that their operands allow.

use super::Emitter;
use super::guess::Guess;
use super::lanes::{Batch, Lanes, Rows, narrow, widen};
use crate::codegen::lir::{Num, Nums, Rounding, Signs};
use devpick_wgsl::ir::{Binary, Math, Op, Type, Unary, Value};
use std::rc::Rc;

impl<'a> Emitter<'a> {
    pub(super) fn compute(&mut self, value: Value) -> Lanes<'a> {
        let (program, batch) = (self.program, self.batch);
        let (ty, op) = (program[value].ty, program[value].op);
        let operands: Vec<_> = op.operands().into_iter().map(|operand| self.value(operand)).collect();
        match (op, &operands[..]) {
            (Op::Get(var), _) => self.get(var),
            (Op::Select(..), [condition, accept, reject]) => self.select(condition, accept, reject),
            (Op::Fma(..), [a, b, c]) => Lanes::of(batch.by_vectors([a, b, c], |[a, b, c]| a.mul_add(b, c))),
            (Op::Unary(op, _), [a]) => self.unary(op, ty, a),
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
        Some(Lanes::of(self.batch.by_vectors([a, b, addend], |[a, b, c]| a.fused(signs, b, c))))
    }

    fn select(&self, condition: &Lanes<'a>, accept: &Lanes<'a>, reject: &Lanes<'a>) -> Lanes<'a> {
        let batch = self.batch;
        let blend = || batch.blend(&batch.vectors(condition), batch.vectors(accept), batch.vectors(reject));
        either(self.guess_select([condition, accept, reject]), blend)
    }

    fn unary(&self, op: Unary, to: Type, a: &Lanes<'a>) -> Lanes<'a> {
        let (batch, from) = (self.batch, a.ty());
        let each = |f: &dyn Fn(Num<'a>) -> Num<'a>| {
            let guess = a.guess().filter(|guess| guess.rows.step == 0);
            let guess = guess.map(|guess| Guess { rows: batch.by_rows([&guess.rows], 0, |[x]| f(x)), ..guess });
            either(guess, || batch.by_vectors([a], |[x]| f(x)))
        };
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
            Unary::Resize if a.flat_rows().is_some() => each(&|x| (x & to.ones()).retyped(to)),
            Unary::SignExtend if a.flat_rows().is_some() => {
                each(&|x| (x.retyped(to) << 32).binary(Binary::SignedShr, 32))
            }
            _ if to.bits() > from.bits() => Lanes::of(widen(&batch.vectors(a), op, to)),
            _ if to.bits() < from.bits() => Lanes::of(narrow(&batch.vectors(a), op, to)),
            _ => Lanes::of(batch.by_vectors([a], |[x]| x.convert(op, to))),
        }
    }

    pub(super) fn binary(&self, op: Binary, a: &Lanes<'a>, b: &Lanes<'a>) -> Lanes<'a> {
        either(self.guess_binary(op, a, b), || {
            let parts = self.batch.by_vectors([a, b], |[a, b]| apply(op, a, b));
            if op.is_comparison() && a.ty().bits() == 64 { narrow(&parts, Unary::Resize, Type::Bool) } else { parts }
        })
    }
}

/// A guess that has no conditions makes the vectors needless.
fn either<'a>(guess: Option<Guess<'a>>, vectors: impl FnOnce() -> Nums<'a>) -> Lanes<'a> {
    match guess {
        Some(Guess { rows, conditions }) if conditions.is_empty() => Lanes::Rows(rows),
        _ => Lanes::Vectors(vectors(), guess.map(Rc::new)),
    }
}

/// An operation as the IR defines it.
pub fn apply<'a>(op: Binary, a: Num<'a>, b: Num<'a>) -> Num<'a> {
    match op {
        Binary::Div
            if a.ty == Type::F32
                && a == a.like(1.0)
                && let Some(square) = b.root_of() =>
        {
            square.math(Math::Rsqrt)
        }
        Binary::Pow => a.pow(b),
        Binary::Atan2 => a.atan2(b),
        Binary::Min | Binary::Max if a.ty.is_float() => a.extreme(op, b),
        _ => a.binary(op, b),
    }
}

/// The result, where its step follows for certain from those of the operands.
pub fn linear<'a>(batch: Batch<'a>, op: Binary, a: &Rows<'a>, b: &Rows<'a>) -> Option<Rows<'a>> {
    let step = match (op, a.known(), b.known()) {
        _ if a.step == 0 && b.step == 0 => 0,
        (Binary::Add, ..) => a.step.wrapping_add(b.step),
        (Binary::Sub, ..) => a.step.wrapping_sub(b.step),
        (Binary::Mul, Some(factor), _) | (Binary::Mul, _, Some(factor)) => {
            (a.step | b.step).wrapping_mul(factor as i32)
        }
        (Binary::Shl, _, Some(bits)) => a.step.wrapping_shl(bits as u32),
        _ => return None,
    };
    Some(batch.by_rows([a, b], step, |[a, b]| a.binary(op, b)))
}
