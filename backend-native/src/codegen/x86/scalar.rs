//! Instructions whose result is a scalar. Writing 32 bits of a register clears the rest, as the LIR requires.

use super::Emitter;
use super::allocate::Bank::General;
use super::assembler::Operand::{self, Byte, Immediate};
use super::opcodes::{self, of_width};
use crate::codegen::lir::{Access, Address, Atomic, Label, Op, Reg, Test};
use devpick_wgsl::ir::{Binary, Type};
use iced_x86::Code::{self, *};
use iced_x86::MemoryOperand;
use iced_x86::Register::{self, AL, AX, EAX, EDX, RAX, RCX, RDX};

/// The low 32 bits of a general register.
pub fn narrow(register: Register) -> Register {
    EAX + (register as u32 - RAX as u32)
}

pub fn sized(operand: impl std::convert::Into<Operand>, ty: Type) -> Operand {
    match operand.into() {
        Operand::Register(register) if ty.bits() < 64 => narrow(register).into(),
        other => other,
    }
}

impl Emitter<'_> {
    pub(super) fn scalar(&mut self, result: Reg, op: Op) {
        let mut to = self.destination(result);
        match op {
            Op::Binary(Binary::Div, ty, a, b) => {
                let (dividend, divisor) = (self.operand(a), self.not_immediate(b));
                self.copy(General, RAX.into(), dividend);
                self.emit(Xor_r32_rm32, [EDX.into(), EDX.into()]);
                self.emit(of_width([Div_rm32, Div_rm64], ty), [sized(divisor, ty)]);
                to = RAX;
            }
            Op::Binary(op, ty, a, b) => to = self.arithmetic(op, ty, to, [a, b]),
            Op::Choose(test, accept, reject) => {
                let [_, move_if] = self.compare(test);
                let (accept, reject) = (self.not_immediate(accept), self.operand(reject));
                to = if accept == to.into() { RAX } else { to };
                self.copy(General, to.into(), reject);
                self.emit(move_if, [to.into(), accept]);
            }
            Op::TrailingZeros(a) => {
                let a = self.not_immediate(a);
                self.emit(Tzcnt_r64_rm64, [to.into(), a]);
            }
            Op::Load(Access::Scalar(bytes), address) => {
                let from = self.memory(address);
                let code = [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64][bytes.ilog2() as usize];
                self.emit(code, [if bytes == 8 { to } else { narrow(to) }.into(), from]);
            }
            Op::Atomic(ty, address, op) => to = self.atomic(ty, address, op),
            Op::FirstLane(ty, vector) => {
                let from = super::vector::first_quad(self.loaded(vector, self.spare(self.bank(vector), 0)));
                self.emit(self.pick(of_width(opcodes::FIRST_LANE, ty)), [sized(to, ty), from.into()]);
            }
            Op::Bits(ty, mask) => {
                let from = self.loaded(mask, self.spare(self.bank(mask), 0));
                self.emit(self.pick(of_width(opcodes::MASK_BITS, ty)), [narrow(to).into(), from.into()]);
            }
            _ => unreachable!("{op:?} gives no scalar"),
        }
        self.assign(result, to);
    }

    /// A constant goes to RCX.
    fn not_immediate(&mut self, reg: Reg) -> Operand {
        match self.operand(reg) {
            Immediate(_) => self.loaded(reg, RCX).into(),
            other => other,
        }
    }

    /// Only a constant that no immediate can hold goes to RCX.
    fn second_operand(&mut self, reg: Reg, ty: Type) -> Operand {
        match self.operand(reg) {
            Immediate(value) if ty.bits() < 64 || i32::try_from(value).is_ok() => Immediate((value as i32).into()),
            _ => self.not_immediate(reg),
        }
    }

    /// Returns the register that has the result, which is `to` unless that holds the second operand.
    fn arithmetic(&mut self, op: Binary, ty: Type, to: Register, [a, b]: [Reg; 2]) -> Register {
        let is_shift = matches!(op, Binary::Shl | Binary::Shr | Binary::SignedShr);
        let commutes = !is_shift && op != Binary::Sub;
        let [a, b] = if commutes && self.operand(b) == to.into() { [b, a] } else { [a, b] };
        let ([plain, with_immediate], second) = (of_width(opcodes::scalar(op), ty), self.second_operand(b, ty));
        match (op, self.operand(a), second) {
            (Binary::Add, Operand::Register(first), Operand::Register(_) | Immediate(_)) if first != to => {
                let sum = match second {
                    Immediate(value) => MemoryOperand::with_base_displ(first, value),
                    _ => MemoryOperand::with_base_index(first, self.loaded(b, RCX)),
                };
                self.emit(of_width([Lea_r32_m, Lea_r64_m], ty), [sized(to, ty), Operand::Memory(sum)]);
            }
            (Binary::Mul, _, Immediate(_)) => {
                let first = self.not_immediate(a);
                self.emit(with_immediate, [sized(to, ty), sized(first, ty), second]);
            }
            (_, first, Immediate(value)) => {
                self.copy(General, to.into(), first);
                self.emit(with_immediate, [sized(to, ty), if is_shift { Byte(value as u8) } else { second }]);
            }
            _ if is_shift => {
                let [first, amount] = [(a, RAX), (b, RCX)].map(|(reg, spare)| sized(self.loaded(reg, spare), ty));
                self.emit(plain, [sized(to, ty), first, amount]);
            }
            (_, first, _) => {
                let to = if second == to.into() && first != second { RAX } else { to };
                self.copy(General, to.into(), first);
                self.emit(plain, [sized(to, ty), sized(second, ty)]);
                return to;
            }
        }
        to
    }

    /// Sets the flags, and returns the jump and the move that then take place if the test holds.
    fn compare(&mut self, Test { op, ty, a, b }: Test) -> [Code; 2] {
        let is_swapped = !matches!(self.operand(a), Operand::Register(_)) && !matches!(self.operand(b), Immediate(_));
        let [a, b] = if is_swapped { [b, a] } else { [a, b] };
        let (first, second) = (self.loaded(a, RAX), self.second_operand(b, ty));
        let code = of_width(opcodes::scalar(op), ty)[usize::from(matches!(second, Immediate(_)))];
        self.emit(code, [sized(first, ty), sized(second, ty)]);
        opcodes::conditional(op, is_swapped)
    }

    pub(super) fn jump_if(&mut self, test: Test, label: Label) {
        let [jump, _] = self.compare(test);
        self.assembler.jump(jump, label);
    }

    pub(super) fn store_scalar(&mut self, bytes: u32, to: Operand, value: Reg) {
        let from = match bytes {
            1 | 2 => {
                let value = self.operand(value);
                self.copy(General, RAX.into(), value);
                if bytes == 1 { AL } else { AX }
            }
            4 => narrow(self.loaded(value, RAX)),
            _ => self.loaded(value, RAX),
        };
        self.emit([Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64][bytes.ilog2() as usize], [to, from.into()]);
    }

    /// Returns the register that has what the cell held.
    fn atomic(&mut self, ty: Type, address: Address, op: Atomic) -> Register {
        let cell = self.memory(address);
        let (codes, operand, register) = match op {
            Atomic::Load => {
                self.emit(of_width([Mov_r32_rm32, Mov_r64_rm64], ty), [sized(RAX, ty), cell]);
                return RAX;
            }
            Atomic::Add(operand) => ([Xadd_rm32_r32, Xadd_rm64_r64], operand, RAX),
            Atomic::Exchange(operand) => ([Xchg_rm32_r32, Xchg_rm64_r64], operand, RAX),
            Atomic::CompareExchange { expected, new } => {
                ([Cmpxchg_rm32_r32, Cmpxchg_rm64_r64], expected, self.loaded(new, RDX))
            }
        };
        let operand = self.operand(operand);
        self.copy(General, RAX.into(), operand);
        self.assembler.lock();
        self.emit(of_width(codes, ty), [cell, sized(register, ty)]);
        RAX
    }
}
