//! Atomics, one lane at a time.

use super::Emitter;
use super::arithmetic::apply;
use super::lanes::Lanes;
use crate::codegen::lir::{self, Access, Class, Num, Nums, Op, Variable};
use devpick_wgsl::ir::{Address, Atomic, Binary, Value};

impl<'a> Emitter<'a> {
    pub(super) fn atomic(&mut self, address: &Address, op: Atomic, operand: Value, result: Value) {
        let location = self.locate(address);
        let expected = if let Atomic::CompareExchange(expected) = op { Some(expected) } else { None };
        let values: Vec<_> = [operand].into_iter().chain(expected).map(|value| self.value(value)).collect();
        let operands: Vec<_> = values.iter().map(|lanes| self.batch.vectors(lanes)).collect();
        let change = if location.is_shared { change_shared } else { change_own };
        let old = self.lane_by_lane(&self.scattered(&location), &operands, 1, |place, scalars| {
            Nums::from_elem(change(place, op, scalars), 1)
        });
        self.define(result, Lanes::of(old));
    }
}

/// `operands` are the operand, and what a compare-exchange expects.
fn changed<'a>(old: Num<'a>, op: Atomic, operands: &[Num<'a>]) -> Num<'a> {
    match op {
        Atomic::Load => old,
        Atomic::Exchange => operands[0],
        Atomic::CompareExchange(_) => old.integers().equals(operands[1]).select(operands[0], old),
        Atomic::Update(op) if old.ty.is_float() => apply(op, old.splat(), operands[0].splat()).first_lane(),
        Atomic::Update(op) => apply(op, old, operands[0]),
    }
}

/// A workgroup runs on one thread, so its own memory needs no locked instruction.
fn change_own<'a>(place: lir::Address, op: Atomic, operands: &[Num<'a>]) -> Num<'a> {
    let Num { code, ty, .. } = operands[0];
    let access = Access::Scalar(ty.bits() / 8);
    let old = code.load(access, ty, place);
    code.store(access, place, changed(old, op, operands));
    old
}

fn change_shared<'a>(place: lir::Address, op: Atomic, operands: &[Num<'a>]) -> Num<'a> {
    let operand @ Num { code, ty, reg } = operands[0];
    let locked = |op| code.here(Class::Scalar, ty, Op::Atomic(operand.integers().ty, place, op));
    match op {
        Atomic::Load => locked(lir::Atomic::Load),
        Atomic::Exchange => locked(lir::Atomic::Exchange(reg)),
        Atomic::CompareExchange(_) => locked(lir::Atomic::CompareExchange { expected: operands[1].reg, new: reg }),
        Atomic::Update(Binary::Add) if !ty.is_float() => locked(lir::Atomic::Add(reg)),
        Atomic::Update(_) => {
            let seen = Variable::new(locked(lir::Atomic::Load));
            code.repeat(|done| {
                let old = seen.get();
                let now =
                    locked(lir::Atomic::CompareExchange { expected: old.reg, new: changed(old, op, operands).reg });
                code.jump_if(now.integers().equals(old), true, done);
                seen.set(now);
            });
            seen.get()
        }
    }
}
