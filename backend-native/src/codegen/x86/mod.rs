//! Machine code for AVX2 and AVX-512, whose vectors Cranelift does not have.
//!
//! Each instruction of the [LIR](super::lir) becomes a fixed few of the processor's, in one pass. An operand that was
//! [given no register](allocate) is read from memory, as x86 can, or passes through a register that is kept spare.
//! Nothing but saved registers goes on the stack: the frame lies just below the scratch memory.

mod allocate;
mod assembler;
mod gather;
mod opcodes;
mod scalar;
mod vector;

use super::lir::{Access, Address, Class, Constant, Function, Inst, Label, Op, Reg};
use super::{Compiled, InstructionSet};
use allocate::{Allocation, Bank, Place};
use assembler::{Assembler, Operand};
use devpick_core::{Error, ErrorKind, Result};
use iced_x86::Code::*;
use iced_x86::MemoryOperand;
use iced_x86::Register::{self, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI};
use opcodes::Pair;

/// One is pushed twice, which aligns the stack for a call.
const CALLEE_SAVED: [Register; 7] = [RBX, RBP, R12, R13, R14, R15, RBX];
/// Holds [`Reg::SCRATCH`].
const FRAME: Register = RBP;

pub fn compile(function: &Function) -> Result<Compiled> {
    let allocation = allocate::registers(function);
    let frame_bytes = allocation.frame_bytes;
    let assembler = Assembler::new(function.labels, function.target.vector_bytes() as usize);
    let mut emitter = Emitter {
        function,
        is_wide: function.target == InstructionSet::Avx512,
        allocation,
        assembler,
        spare_base: None,
    };
    emitter.function();
    let (image, entry) = emitter.assembler.finish().map_err(|cause| {
        Error::new(ErrorKind::Build, "devpick could not encode the kernel").with_build_log(&cause.to_string())
    })?;

    let refused = |kind, cause| Error::new(kind, format_args!("no memory for the kernel's code: {cause}"));
    let mut pages = memmap2::MmapMut::map_anon(image.len()).map_err(|cause| refused(ErrorKind::OutOfMemory, cause))?;
    pages.copy_from_slice(&image);
    let pages = pages.make_exec().map_err(|cause| refused(ErrorKind::Build, cause))?;
    Ok(Compiled { address: pages[entry..].as_ptr(), frame_bytes, pages: Box::new(pages) })
}

struct Emitter<'a> {
    function: &'a Function,
    /// Whether it is for AVX-512.
    is_wide: bool,
    allocation: Allocation,
    assembler: Assembler,
    /// The base that RCX still has from the last instruction, as the vectors of a batch share one.
    spare_base: Option<Reg>,
}

fn in_frame(offset: i32) -> Operand {
    Operand::Memory(MemoryOperand::with_base_displ(FRAME, offset.into()))
}

fn indexed(base: Register, index: Register, scale: u8, offset: i32) -> Operand {
    Operand::Memory(MemoryOperand::with_base_index_scale_displ_size(
        base,
        index,
        scale.into(),
        offset.into(),
        (offset != 0).into(),
    ))
}

impl Emitter<'_> {
    fn function(&mut self) {
        CALLEE_SAVED.into_iter().for_each(|register| self.emit(Push_r64, [register.into()]));
        for (to, from) in [(FRAME, RSI), (RAX, RDI)] {
            self.copy(Bank::General, to.into(), from.into());
        }
        for (reg, register) in [(Reg::ARGUMENTS, RAX), (Reg::SHARE, RDX)] {
            self.assign(reg, register);
        }
        for reg in (0..self.function.regs.len() as u32).map(Reg) {
            if let (Some(constant), Place::Register(register)) = (self.function.constant(reg), self.place(reg)) {
                let from = self.constant(constant);
                self.copy(self.bank(reg), register.into(), from);
            }
        }
        let mut rare = self.lay_out(0);
        self.emit(VEX_Vzeroupper, []);
        CALLEE_SAVED.into_iter().rev().for_each(|register| self.emit(Pop_r64, [register.into()]));
        self.emit(Retnq, []);
        while let Some(start) = rare.pop() {
            rare.extend(self.lay_out(start));
        }
    }

    /// Emits the usual code, or the rare code that starts here, and returns where the rare code within it starts.
    fn lay_out(&mut self, start: usize) -> Vec<usize> {
        let (body, mut rare, mut skipping) = (&self.function.body, Vec::new(), 0);
        let mut rest = body.iter().enumerate().skip(start);
        while let Some((index, &inst)) = rest.next() {
            let leads_to = |from: usize, label| {
                let mut labels =
                    body[from..].iter().map_while(|it| if let Inst::Label(it) = it { Some(*it) } else { None });
                labels.any(|next: Label| next == label)
            };
            let keeps_base =
                matches!(inst, Inst::Let(_, Op::Load(Access::Vector, _)) | Inst::Store(Access::Vector, ..));
            self.spare_base = self.spare_base.filter(|_| keeps_base);
            match inst {
                Inst::Rare { start: label, .. } if index == start => self.assembler.bind(label),
                Inst::Rare { .. } => {
                    rare.extend((skipping == 0).then_some(index));
                    skipping += 1;
                }
                Inst::Rejoin(_) if skipping > 0 => skipping -= 1,
                _ if skipping > 0 => {}
                Inst::Rejoin(label) => {
                    self.assembler.jump(Jmp_rel32_64, label);
                    break;
                }
                Inst::JumpIf(test, label) => match body.get(index + 1) {
                    // A jump over a jump is one jump.
                    Some(&(Inst::Jump(other) | Inst::Repeat(other))) if leads_to(index + 2, label) => {
                        self.jump_if(test.negated(), other);
                        rest.next();
                    }
                    _ => self.jump_if(test, label),
                },
                Inst::Jump(label) if leads_to(index + 1, label) => {}
                Inst::Jump(label) | Inst::Repeat(label) => self.assembler.jump(Jmp_rel32_64, label),
                Inst::Label(label) | Inst::Loop(label) => self.assembler.bind(label),
                Inst::Call(function, arguments) => self.call(index, function, arguments),
                Inst::Let(result, Op::Copy(from)) => {
                    let [to, from] = [result, from].map(|reg| self.operand(reg));
                    self.copy(self.bank(result), to, from);
                }
                Inst::Let(result, op) if self.function.class(result) == Class::Scalar => self.scalar(result, op),
                Inst::Let(result, op) => self.vector(result, op),
                Inst::Prefetch(address) => {
                    let line = self.memory(address);
                    self.emit(Prefetcht0_m8, [line]);
                }
                Inst::Store(access, address, value) => self.store(access, address, value),
                Inst::MaskedStore(ty, address, value, mask) => self.masked_store(ty, address, value, mask),
                Inst::StoreEach(ty, address, value) => self.store_each(ty, address, value),
                Inst::Scatter(ty, address, value, mask) => self.scatter(ty, address, value, mask),
            }
            self.spare_base = self.spare_base.filter(|_| keeps_base);
        }
        rare
    }

    fn call(&mut self, index: usize, function: usize, arguments: [Reg; 2]) {
        let saved = self.allocation.saved_around(index);
        saved.iter().for_each(|&(bank, register, offset)| self.copy(bank, in_frame(offset), register.into()));
        let [first, second] = arguments.map(|reg| self.operand(reg));
        let moves = [(RCX, first), (RSI, second), (RDI, RCX.into()), (RAX, Operand::Immediate(function as i64))];
        moves.into_iter().for_each(|(to, from)| self.copy(Bank::General, to.into(), from));
        self.emit(VEX_Vzeroupper, []);
        self.emit(Call_rm64, [RAX.into()]);
        saved.iter().for_each(|&(bank, register, offset)| self.copy(bank, register.into(), in_frame(offset)));
    }

    fn emit<const N: usize>(&mut self, code: iced_x86::Code, operands: [Operand; N]) {
        self.assembler.emit(code, &operands, Register::None);
    }

    /// The form of an instruction for this target.
    fn pick(&self, pair: Pair) -> iced_x86::Code {
        pair[usize::from(self.is_wide)]
    }

    fn place(&self, reg: Reg) -> Place {
        self.allocation.places[reg.index()]
    }

    fn bank(&self, reg: Reg) -> Bank {
        Bank::of(self.function, reg)
    }

    /// The first or the second of the registers that are kept for the use of single instructions.
    fn spare(&self, bank: Bank, which: usize) -> Register {
        bank.spare(self.function.target)[which]
    }

    fn constant(&mut self, constant: Constant) -> Operand {
        self.assembler.constant(constant.words())
    }

    fn operand(&mut self, reg: Reg) -> Operand {
        match (self.place(reg), self.function.constant(reg)) {
            (Place::Register(register), _) => register.into(),
            (Place::Frame(offset), _) => in_frame(offset),
            (_, Some(Constant::Bits(bits))) if self.bank(reg) == Bank::General => Operand::Immediate(bits as i64),
            (_, constant) => self.constant(constant.expect("a register that is in use has a place")),
        }
    }

    /// Its own register, or `spare` with a copy.
    fn loaded(&mut self, reg: Reg, spare: Register) -> Register {
        match self.operand(reg) {
            Operand::Register(register) => register,
            elsewhere => {
                self.copy(self.bank(reg), spare.into(), elsewhere);
                spare
            }
        }
    }

    /// Where to compute a result, which must then be [assigned](Self::assign).
    fn destination(&self, result: Reg) -> Register {
        if let Place::Register(register) = self.place(result) { register } else { self.spare(self.bank(result), 0) }
    }

    fn assign(&mut self, result: Reg, from: Register) {
        if self.place(result) != Place::Nowhere {
            let to = self.operand(result);
            self.copy(self.bank(result), to, from.into());
        }
    }

    /// Leaves the flags alone.
    fn copy(&mut self, bank: Bank, to: Operand, from: Operand) {
        let [load, store] = match bank {
            Bank::General => [Mov_r64_rm64, Mov_rm64_r64],
            Bank::Vector => [opcodes::LOAD, opcodes::STORE].map(|pair| self.pick(pair)),
            Bank::Mask => [VEX_Kmovw_kr_km16, VEX_Kmovw_m16_kr],
        };
        match (to, from) {
            _ if to == from => {}
            (Operand::Register(to), Operand::Immediate(value)) if let Ok(small) = u32::try_from(value) => {
                self.emit(Mov_r32_imm32, [scalar::narrow(to).into(), Operand::Immediate(small.into())]);
            }
            (Operand::Register(_), Operand::Immediate(_)) => self.emit(Mov_r64_imm64, [to, from]),
            (Operand::Register(_), _) => self.emit(load, [to, from]),
            (_, Operand::Register(_)) => self.emit(store, [to, from]),
            _ => {
                let spare = self.spare(bank, 0).into();
                self.copy(bank, spare, from);
                self.copy(bank, to, spare);
            }
        }
    }

    /// It may use RCX and RDX, and leaves only RCX in use.
    fn memory(&mut self, Address { base, index, offset }: Address) -> Operand {
        let register = if self.spare_base == Some(base) { RCX } else { self.loaded(base, RCX) };
        self.spare_base = Some(base).filter(|_| register == RCX);
        let at = |index, scale| indexed(register, index, scale, offset);
        let Some((index, scale)) = index else { return at(Register::None, 1) };
        let spare = match self.bank(index) {
            Bank::General => RDX,
            bank => self.spare(bank, 1),
        };
        match self.loaded(index, spare) {
            RDX => {
                self.spare_base = None;
                self.emit(Lea_r64_m, [RCX.into(), at(RDX, scale)]);
                Operand::Memory(MemoryOperand::with_base(RCX))
            }
            index => at(index, scale),
        }
    }
}
