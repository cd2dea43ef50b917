//! Atomics, one lane at a time.

use super::Emitter;
use super::lanes::{ACCESS, Vectors};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, AtomicRmwOp, InstBuilder, MemFlagsData};
use devpick_wgsl::ir::{Address, Atomic, Binary, Space, Value};

const ALIGNED: MemFlagsData = MemFlagsData::trusted();

impl Emitter<'_> {
    pub(super) fn atomic(&mut self, address: &Address, op: Atomic, operand: Value, result: Value) {
        let (location, ty) = (self.locate(address), address.cell.value_type());
        let expected = if let Atomic::CompareExchange(expected) = op { expected } else { operand };
        let mut operands = vec![(self.value(operand), ty), (self.value(expected), ty)];
        operands.extend(location.operands());
        let is_shared = self.program[address.region].space == Space::Storage;
        let mut results = self.lane_by_lane(&operands, &[ty], |emitter, scalars| {
            let (pointer, is_valid) = emitter.pointer(&location, &scalars[2..], true);
            let value_type = emitter.type_of(scalars[0]);
            let change = if is_shared { Self::change_shared } else { Self::change_own };
            let old = change(emitter, pointer, op, [scalars[0], scalars[1]]);
            let zero = ins!(emitter, iconst(value_type.as_int(), 0));
            let old =
                is_valid.map_or(old, |is_valid| ins!(emitter, select(is_valid, old, emitter.cast(value_type, zero))));
            Vectors::from_elem(old, 1)
        });
        self.define(result, results.remove(0));
    }

    fn changed(&mut self, old: cl::Value, op: Atomic, [operand, expected]: [cl::Value; 2]) -> cl::Value {
        match op {
            Atomic::Load => old,
            Atomic::Exchange => operand,
            Atomic::CompareExchange(_) => {
                ins!(self, select(ins!(self, icmp(IntCC::Equal, old, expected)), operand, old))
            }
            Atomic::Update(op) => self.instruction(op, old, operand),
        }
    }

    /// A workgroup runs on one thread, so its own memory needs no locked instruction.
    fn change_own(&mut self, pointer: cl::Value, op: Atomic, operands: [cl::Value; 2]) -> cl::Value {
        let old = ins!(self, load(self.type_of(operands[0]), ACCESS, pointer, 0));
        ins!(self, store(ACCESS, self.changed(old, op, operands), pointer, 0));
        old
    }

    fn change_shared(&mut self, pointer: cl::Value, op: Atomic, operands: [cl::Value; 2]) -> cl::Value {
        let ty = self.type_of(operands[0]);
        let word = ty.as_int();
        let [operand, expected] = operands.map(|operand| self.cast(word, operand));
        let old = match op {
            Atomic::Load => ins!(self, atomic_load(word, ALIGNED, pointer)),
            Atomic::Exchange => ins!(self, atomic_rmw(word, ALIGNED, AtomicRmwOp::Xchg, pointer, operand)),
            Atomic::CompareExchange(_) => ins!(self, atomic_cas(ALIGNED, pointer, expected, operand)),
            Atomic::Update(Binary::Add) if ty.is_int() => {
                ins!(self, atomic_rmw(word, ALIGNED, AtomicRmwOp::Add, pointer, operand))
            }
            Atomic::Update(_) => {
                let (retry, done) = (self.f.create_block(), self.f.create_block());
                self.fall_into(retry);
                let old = ins!(self, atomic_load(word, ALIGNED, pointer));
                let value = self.cast(ty, old);
                let new = self.changed(value, op, operands);
                let seen = ins!(self, atomic_cas(ALIGNED, pointer, old, self.cast(word, new)));
                ins!(self, brif(ins!(self, icmp(IntCC::Equal, seen, old)), done, &[], retry, &[]));
                self.f.switch_to_block(done);
                old
            }
        };
        self.cast(ty, old)
    }
}
