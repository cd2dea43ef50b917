//! Instructions on vectors and masks. Each writes its result's own register last, since an operand may share it.

use super::allocate::Bank;
use super::assembler::Operand::{self, Byte};
use super::opcodes::{self, Pair, of_width};
use super::{Emitter, scalar};
use crate::codegen::lir::{Access, Address, Half, Op, Reg, Rounding, Signs};
use devpick_wgsl::ir::{Binary, Type};
use iced_x86::Code::{self, *};
use iced_x86::Register::{self, RAX, XMM0, YMM0, ZMM0};

/// Rounding raises no exception.
const QUIETLY: u8 = 8;

pub fn first_quad(register: Register) -> Register {
    XMM0 + number(register)
}

fn number(vector: Register) -> u32 {
    vector as u32 - if vector < ZMM0 { YMM0 } else { ZMM0 } as u32
}

impl Emitter<'_> {
    pub(super) fn vector(&mut self, result: Reg, op: Op) {
        let (mut to, is_mask) = (self.destination(result), self.bank(result) == Bank::Mask);
        match op {
            Op::Binary(op, ty, a, b) if op.is_comparison() => self.comparison(op, ty, to, [a, b]),
            Op::Binary(op, _, a, b) if is_mask => self.of_masks(opcodes::mask(op), to, [a, b]),
            Op::AndNot(a, b) if is_mask => self.of_masks(VEX_Kandnw_kr_kr_kr, to, [b, a]),
            Op::Pick(_, a, b) if is_mask => self.of_masks(VEX_Kunpckbw_kr_kr_kr, to, [b, a]),
            Op::Extend { half, from, .. } if is_mask => {
                let from = self.loaded(from, self.spare(Bank::Mask, 0));
                match half {
                    Half::Low => to = from,
                    Half::High => self.emit(VEX_Kshiftrw_kr_kr_imm8, [to.into(), from.into(), Byte(8)]),
                }
            }
            Op::Binary(op, ty, a, b) => self.binary(op, ty, to, [a, b]),
            Op::AndNot(a, b) => self.of_two(opcodes::AND_NOT, to, [b, a]),
            Op::MultiplyLow(a, b) => self.of_two(opcodes::MULTIPLY_LOW, to, [a, b]),
            Op::Scale(ty, a, b) => self.of_two(of_width(opcodes::SCALE, ty), to, [a, b]),
            Op::Fma(ty, signs, a, b, c) => self.fused(ty, signs, to, [a, b, c]),
            Op::Sqrt(ty, a) => self.of_one(of_width(opcodes::SQRT, ty), to, a),
            Op::EstimateRsqrt(a) => self.of_one(opcodes::ESTIMATE_RSQRT, to, a),
            Op::ToFloat { is_signed, from } => self.of_one(opcodes::TO_FLOAT[usize::from(is_signed)], to, from),
            Op::ToInteger { is_signed, from } => self.of_one(opcodes::TO_INTEGER[usize::from(is_signed)], to, from),
            Op::Round(ty, rounding, a) => {
                let modes = [Rounding::Nearest, Rounding::Down, Rounding::Up, Rounding::TowardsZero];
                let (mode, a) = (modes.iter().take_while(|&&mode| mode != rounding).count() as u8, self.operand(a));
                self.emit(self.pick(of_width(opcodes::ROUND, ty)), [to.into(), a, Byte(mode | QUIETLY)]);
            }
            Op::Blend(ty, mask, accept, reject) => {
                let mask = self.mask(mask);
                let operands = [to.into(), self.first(reject).into(), self.operand(accept), mask.into()];
                self.under_mask(of_width(opcodes::BLEND, ty), operands, 3);
            }
            Op::Splat(ty, scalar) => self.splat(ty, to, scalar),
            Op::Extend { is_signed, half, from } => {
                self.of_half(opcodes::EXTEND[usize::from(is_signed)], to, half, from)
            }
            Op::Promote(half, from) => self.of_half(opcodes::PROMOTE, to, half, from),
            Op::Demote(a, b) => {
                let [low, high] = [(a, 0), (b, 1)].map(|(reg, which)| {
                    let (spare, from) = (self.spare(Bank::Vector, which), self.operand(reg));
                    self.emit(self.pick(opcodes::DEMOTE), [self.low_half(spare).into(), from]);
                    spare
                });
                self.emit(
                    self.pick(opcodes::JOIN_HALVES),
                    [to.into(), low.into(), self.low_half(high).into(), Byte(1)],
                );
            }
            Op::Pick(half, a, b) if self.is_wide => to = self.permute([a, b], |lane| 2 * lane + half as u32),
            Op::Zip(half, a, b) if self.is_wide => {
                to = self.permute([a, b], |lane| lane / 2 + 8 * half as u32 + lane % 2 * 16)
            }
            // AVX2 shuffles within each half of a register, and the halves are then put in order.
            Op::Pick(half, a, b) => {
                let (a, b, words) = (self.first(a), self.operand(b), [0b10_00_10_00, 0b11_01_11_01][half as usize]);
                self.emit(VEX_Vshufps_ymm_ymm_ymmm256_imm8, [to.into(), a.into(), b, Byte(words)]);
                self.emit(VEX_Vpermpd_ymm_ymmm256_imm8, [to.into(), to.into(), Byte(0b11_01_10_00)]);
            }
            Op::Zip(half, a, b) => {
                let (a, b) = (self.first(a).into(), self.operand(b));
                let [low, high] = [0, 1].map(|which| self.spare(Bank::Vector, which).into());
                self.emit(VEX_Vunpckhps_ymm_ymm_ymmm256, [high, a, b]);
                self.emit(VEX_Vunpcklps_ymm_ymm_ymmm256, [low, a, b]);
                self.emit(
                    VEX_Vperm2f128_ymm_ymm_ymmm256_imm8,
                    [to.into(), low, high, Byte([0x20, 0x31][half as usize])],
                );
            }
            Op::Load(access, address) => {
                let pair = if let Access::Splat(ty) = access {
                    of_width(opcodes::SPLAT_FROM_MEMORY, ty)
                } else {
                    opcodes::LOAD
                };
                let from = self.memory(address);
                self.emit(self.pick(pair), [to.into(), from]);
            }
            Op::LoadEach(ty, address) => to = self.load_each(ty, address),
            Op::Gather(ty, address, mask) => to = self.gather(ty, address, mask),
            _ => unreachable!("{op:?} gives no vector"),
        }
        self.assign(result, to);
    }

    /// An operand that must be in a register.
    pub(super) fn first(&mut self, reg: Reg) -> Register {
        self.loaded(reg, self.spare(Bank::Vector, 0))
    }

    fn mask(&mut self, reg: Reg) -> Register {
        self.loaded(reg, if self.is_wide { self.spare(Bank::Mask, 0) } else { self.spare(Bank::Vector, 1) })
    }

    pub(super) fn is_in_register(&mut self, reg: Reg) -> bool {
        matches!(self.operand(reg), Operand::Register(_))
    }

    /// AVX2 takes a mask as the operand at this position, and AVX-512 apart from them.
    pub(super) fn under_mask<const N: usize>(&mut self, pair: Pair, mut operands: [Operand; N], position: usize) {
        match operands[position] {
            Operand::Register(mask) if self.is_wide => {
                operands[position..].rotate_left(1);
                self.assembler.emit(self.pick(pair), &operands[..N - 1], mask);
            }
            _ => self.emit(self.pick(pair), operands),
        }
    }

    fn of_one(&mut self, pair: Pair, to: Register, a: Reg) {
        let a = self.operand(a);
        self.emit(self.pick(pair), [to.into(), a]);
    }

    fn of_two(&mut self, pair: Pair, to: Register, [a, b]: [Reg; 2]) {
        let operands = [to.into(), self.first(a).into(), self.operand(b)];
        self.emit(self.pick(pair), operands);
    }

    fn of_masks(&mut self, code: Code, to: Register, [a, b]: [Reg; 2]) {
        let [a, b] = [(a, 0), (b, 1)].map(|(reg, which)| self.loaded(reg, self.spare(Bank::Mask, which)).into());
        self.emit(code, [to.into(), a, b]);
    }

    pub(super) fn low_half(&self, register: Register) -> Register {
        if self.is_wide { YMM0 + number(register) } else { first_quad(register) }
    }

    fn of_half(&mut self, pair: Pair, to: Register, half: Half, from: Reg) {
        let mut from = self.first(from);
        if half == Half::High {
            self.emit(self.pick(opcodes::UPPER_HALF), [self.low_half(to).into(), from.into(), Byte(1)]);
            from = to;
        }
        self.emit(self.pick(pair), [to.into(), self.low_half(from).into()]);
    }

    fn binary(&mut self, op: Binary, ty: Type, to: Register, [a, b]: [Reg; 2]) {
        let amount = self.function.lane_bits(b, ty);
        if let Some((pair, amount)) = opcodes::shift_by_constant(op, ty).zip(amount) {
            let a = self.first(a);
            return self.emit(self.pick(pair), [to.into(), a.into(), Byte(amount as u8)]);
        }
        let commutes = matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor);
        let operands = if commutes && !self.is_in_register(a) { [b, a] } else { [a, b] };
        self.of_two(opcodes::vector(op, ty), to, operands);
    }

    fn comparison(&mut self, op: Binary, ty: Type, to: Register, [a, b]: [Reg; 2]) {
        let (pair, predicate) = opcodes::comparison(op, ty);
        if !self.is_wide && !ty.is_float() {
            return self.of_two(pair, to, if op == Binary::Eq { [a, b] } else { [b, a] });
        }
        let operands = [to.into(), self.first(a).into(), self.operand(b), Byte(predicate)];
        self.emit(self.pick(pair), operands);
    }

    /// The instruction overwrites one of its operands, and only its last may be in memory.
    fn fused(&mut self, ty: Type, signs: Signs, to: Register, [a, b, c]: [Reg; 3]) {
        let [onto_addend, onto_factor] = opcodes::fused(signs, ty);
        let [a, b] = if self.operand(b) == to.into() || !self.is_in_register(a) && self.operand(a) != to.into() {
            [b, a]
        } else {
            [a, b]
        };
        let (pair, [second, third]) = if self.operand(a) == to.into() {
            (onto_factor, [b, c])
        } else {
            let addend = self.operand(c);
            self.copy(Bank::Vector, to.into(), addend);
            (onto_addend, [a, b])
        };
        let operands = [to.into(), self.loaded(second, self.spare(Bank::Vector, 1)).into(), self.operand(third)];
        self.emit(self.pick(pair), operands);
    }

    fn splat(&mut self, ty: Type, to: Register, scalar: Reg) {
        let [from_memory, from_scalar] =
            [opcodes::SPLAT_FROM_MEMORY, opcodes::SPLAT_FROM_SCALAR].map(|it| self.pick(of_width(it, ty)));
        if let place @ Operand::Memory(_) = self.operand(scalar) {
            return self.emit(from_memory, [to.into(), place]);
        }
        let scalar = scalar::sized(self.loaded(scalar, RAX), ty);
        if self.is_wide {
            return self.emit(from_scalar, [to.into(), scalar]);
        }
        self.emit(from_scalar, [first_quad(to).into(), scalar]);
        self.emit(from_memory, [to.into(), first_quad(to).into()]);
    }

    /// Each lane takes one of the 32 words of the two, in a spare register.
    fn permute(&mut self, [a, b]: [Reg; 2], source: impl Fn(u32) -> u32) -> Register {
        let (to, sources) = (self.spare(Bank::Vector, 1), self.assembler.constant((0..).map(source)));
        self.copy(Bank::Vector, to.into(), sources);
        self.of_two([INVALID, EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32], to, [a, b]);
        to
    }

    pub(super) fn masked_store(&mut self, ty: Type, address: Address, value: Reg, mask: Reg) {
        let operands = [self.memory(address), self.mask(mask).into(), self.first(value).into()];
        self.under_mask(of_width(opcodes::MASKED_STORE, ty), operands, 1);
    }

    pub(super) fn store(&mut self, access: Access, address: Address, value: Reg) {
        let to = self.memory(address);
        if let Access::Scalar(bytes) = access {
            return self.store_scalar(bytes, to, value);
        }
        let from = self.first(value);
        self.copy(Bank::Vector, to, from.into());
    }
}
