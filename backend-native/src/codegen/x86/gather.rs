//! Loads and stores whose lanes each have an index of their own.

use super::allocate::{Bank, FIRST_SAVING_SLOT};
use super::assembler::Operand::{self, Byte};
use super::opcodes::{self, of_width};
use super::vector::first_quad;
use super::{Emitter, in_frame, indexed};
use crate::codegen::lir::{Address, Reg};
use devpick_wgsl::ir::{Binary, Type};
use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, EDX, RAX, RCX, RDX, YMM0};

impl Emitter<'_> {
    /// A gather or a scatter clears its mask as it goes, so it gets a copy.
    fn copied_mask(&mut self, mask: Reg, to: Register) -> Operand {
        let from = self.operand(mask);
        self.copy(self.bank(mask), to.into(), from);
        to.into()
    }

    /// Returns the spare register that has the vector.
    pub(super) fn gather(&mut self, ty: Type, address: Address, mask: Reg) -> Register {
        let [to, second_spare] = [0, 1].map(|which| self.spare(Bank::Vector, which));
        let has_own_index = address.index.is_some_and(|(index, _)| self.is_in_register(index));
        // On AVX2 it needs three registers, and if the index takes a spare one, the mask borrows another.
        let borrowed = (!self.is_wide && !has_own_index).then_some(YMM0);
        let from = self.memory(address);
        borrowed.into_iter().for_each(|it| self.copy(Bank::Vector, in_frame(FIRST_SAVING_SLOT), it.into()));
        let mask = self
            .copied_mask(mask, if self.is_wide { self.spare(Bank::Mask, 0) } else { borrowed.unwrap_or(second_spare) });
        self.emit(self.pick(opcodes::vector(Binary::Xor, ty)), [to.into(); 3]);
        self.under_mask(of_width(opcodes::GATHER, ty), [to.into(), from, mask], 2);
        borrowed.into_iter().for_each(|it| self.copy(Bank::Vector, it.into(), in_frame(FIRST_SAVING_SLOT)));
        to
    }

    pub(super) fn scatter(&mut self, ty: Type, address: Address, value: Reg, mask: Reg) {
        let operands =
            [self.memory(address), self.first(value).into(), self.copied_mask(mask, self.spare(Bank::Mask, 0))];
        self.under_mask([INVALID, of_width(opcodes::SCATTER, ty)], operands, 2);
    }

    /// Gives `access` each lane: the number of its 128 bits, its number within those, and its cell.
    /// The indices pass through memory, 64 bits at a time.
    fn each_lane(&mut self, ty: Type, address: Address, mut access: impl FnMut(&mut Self, u8, u8, Operand)) {
        let (index, scale) = address.index.expect("the lanes have a vector of indices");
        let (base, indices) = (self.loaded(address.base, RCX), self.first(index));
        // A load from the upper half of a store of 512 bits would wait for it to reach the cache.
        if self.is_wide {
            self.emit(EVEX_Vmovups_ymmm256_k1z_ymm, [in_frame(FIRST_SAVING_SLOT), self.low_half(indices).into()]);
            self.emit(self.pick(opcodes::UPPER_HALF), [in_frame(FIRST_SAVING_SLOT + 32), indices.into(), Byte(1)]);
        } else {
            self.copy(Bank::Vector, in_frame(FIRST_SAVING_SLOT), indices.into());
        }
        let registers: &[Register] = if ty.bits() == 32 { &[RDX, RAX] } else { &[RAX] };
        for word in 0..self.function.target.vector_bytes() as u8 / 8 {
            self.copy(Bank::General, RAX.into(), in_frame(FIRST_SAVING_SLOT + 8 * i32::from(word)));
            if ty.bits() == 32 {
                self.emit(Mov_r32_rm32, [EDX.into(), EAX.into()]);
                self.emit(Shr_rm64_imm8, [RAX.into(), Byte(32)]);
            }
            for (lane, &index) in (word % 2 * registers.len() as u8..).zip(registers) {
                access(self, word / 2, lane, indexed(base, index, scale, address.offset));
            }
        }
    }

    /// Returns the spare register that has the vector.
    pub(super) fn load_each(&mut self, ty: Type, address: Address) -> Register {
        let [to, next] = [0, 1].map(|which| self.spare(Bank::Vector, which));
        let [first_lane, other_lane] = of_width(opcodes::FILL_LANE, ty).map(|pair| self.pick(pair));
        self.each_lane(ty, address, |emitter, quad, lane, cell| {
            let part = first_quad(if quad == 0 { to } else { next }).into();
            match lane {
                0 => emitter.emit(first_lane, [part, cell]),
                _ => emitter.emit(other_lane, [part, part, cell, Byte(lane)]),
            }
            if quad > 0 && u32::from(lane + 1) * ty.bits() == 128 {
                emitter.emit(emitter.pick(opcodes::INSERT_QUAD), [to.into(), to.into(), part, Byte(quad)]);
            }
        });
        to
    }

    pub(super) fn store_each(&mut self, ty: Type, address: Address, value: Reg) {
        let (from, spare) = (self.loaded(value, self.spare(Bank::Vector, 1)), self.spare(Bank::Vector, 0));
        let [first_lane, other_lane] = [opcodes::FIRST_LANE, opcodes::OTHER_LANE].map(|it| self.pick(of_width(it, ty)));
        self.each_lane(ty, address, |emitter, quad, lane, cell| {
            let part = first_quad(if quad == 0 { from } else { spare }).into();
            if quad > 0 && lane == 0 {
                emitter.emit(emitter.pick(opcodes::EXTRACT_QUAD), [part, from.into(), Byte(quad)]);
            }
            match lane {
                0 => emitter.emit(first_lane, [cell, part]),
                _ => emitter.emit(other_lane, [cell, part, Byte(lane)]),
            }
        });
    }
}
