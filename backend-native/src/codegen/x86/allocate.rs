//! Register allocation by linear scan, in time that grows as the function does.
//!
//! A value has one place for its whole life. When registers run out, the least valuable of those in use loses its own
//! and lives in the frame. That is cheap on x86, where an instruction reads one operand from memory, and it lets a
//! constant stay where it is. So what a loop computes comes before what it only reads, and rare code comes last.

use super::FRAME;
use crate::codegen::InstructionSet;
use crate::codegen::lir::{Class, Function, Inst, Interval, Reg, Slots, intervals};
use iced_x86::Register::{self, K0, K1, K7, R8, R9, R10, R11, R12, R13, R14, R15, RAX, RBX, RCX, RDI, RSI};
use iced_x86::Register::{YMM0, YMM14, YMM15, ZMM0, ZMM30, ZMM31};
use rustc_hash::FxHashMap;

const GENERAL: [Register; 11] = [RBX, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15];
const SLOT_BYTES: usize = 64;
/// The first slots of the frame are for what a call or an instruction must put aside: one for each register.
const SAVING_SLOTS: usize = GENERAL.len() + 32 + 8;
pub const FIRST_SAVING_SLOT: i32 = -(SLOT_BYTES as i32);

#[derive(Clone, Copy, PartialEq)]
pub enum Bank {
    General,
    Vector,
    /// AVX-512's. On AVX2 a mask is a vector.
    Mask,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// For a constant, and for what is never used.
    Nowhere,
    Register(Register),
    Frame(i32),
}

impl Bank {
    const ALL: [Self; 3] = [Self::General, Self::Vector, Self::Mask];

    pub fn of(function: &Function, reg: Reg) -> Self {
        match function.class(reg) {
            Class::Scalar => Self::General,
            Class::Mask if function.target == InstructionSet::Avx512 => Self::Mask,
            _ => Self::Vector,
        }
    }

    /// RDX is spare too. K0 cannot mask an instruction.
    pub fn spare(self, target: InstructionSet) -> [Register; 2] {
        match self {
            Self::General => [RAX, RCX],
            Self::Vector if target == InstructionSet::Avx512 => [ZMM30, ZMM31],
            Self::Vector => [YMM14, YMM15],
            Self::Mask => [K7, K0],
        }
    }

    fn allocatable(self, target: InstructionSet) -> Vec<Register> {
        let (first, count) = match self {
            Self::General => return GENERAL.into(),
            Self::Vector if target == InstructionSet::Avx512 => (ZMM0, 30),
            Self::Vector => (YMM0, 14),
            Self::Mask => (K1, 6),
        };
        (0..count).map(|number: u32| first + number).collect()
    }

    /// A spilled vector that is only read costs almost nothing, but a scalar must be loaded to form an address.
    fn worth(self, life: Interval) -> (u8, u8, u32) {
        match self {
            Self::Vector => (life.assigned_at, life.read_at, life.density),
            _ => (life.assigned_at.max(life.read_at), life.assigned_at, life.density),
        }
    }
}

pub struct Allocation {
    pub places: Vec<Place>,
    pub frame_bytes: usize,
    /// What may be in registers across the call at each index.
    across_calls: FxHashMap<usize, Vec<(Bank, Reg)>>,
}

impl Allocation {
    /// The registers that a call must keep, each with a place in the frame.
    pub fn saved_around(&self, index: usize) -> Vec<(Bank, Register, i32)> {
        let live = self.across_calls[&index].iter().zip(1..);
        let saved = |(&(bank, reg), slot): (&(Bank, Reg), i32)| match self.places[reg.index()] {
            Place::Register(register) => Some((bank, register, slot * FIRST_SAVING_SLOT)),
            _ => None,
        };
        live.filter_map(saved).collect()
    }
}

struct Scan<'a> {
    function: &'a Function,
    lives: Vec<Interval>,
    places: Vec<Place>,
    /// For each bank, its registers with what each was last given to.
    holders: [Vec<(Register, Option<Reg>)>; 3],
    /// In the order of their starts.
    started: Vec<Reg>,
}

pub fn registers(function: &Function) -> Allocation {
    let unheld = |bank: Bank| bank.allocatable(function.target).into_iter().map(|it| (it, None)).collect();
    let mut scan = Scan {
        function,
        lives: intervals(function),
        places: vec![Place::Nowhere; function.regs.len()],
        holders: Bank::ALL.map(unheld),
        started: Vec::new(),
    };
    scan.places[Reg::SCRATCH.index()] = Place::Register(FRAME);
    for reg in (0..function.regs.len() as u32).map(Reg).filter(|&reg| reg != Reg::SCRATCH) {
        let (life, is_immediate) =
            (scan.lives[reg.index()], function.class(reg) == Class::Scalar && function.constant(reg).is_some());
        if life.assignments == 0 && life.end > 0 && !is_immediate {
            scan.start(reg, &[]);
        }
    }
    let mut across_calls = FxHashMap::default();
    for (index, &inst) in function.body.iter().enumerate() {
        match inst {
            Inst::Let(reg, _) if scan.lives[reg.index()].start as usize == index + 1 => {
                scan.start(reg, &inst.operands())
            }
            Inst::Call(..) => _ = across_calls.insert(index, scan.live_after(index as u32 + 1)),
            _ => {}
        }
    }
    let frame_bytes = scan.place_the_rest();
    Allocation { places: scan.places, frame_bytes, across_calls }
}

impl Scan<'_> {
    /// `neighbours` are those whose register it would best take, if they are done with it.
    fn start(&mut self, reg: Reg, neighbours: &[Reg]) {
        let (bank, lives) = (Bank::of(self.function, reg), &self.lives);
        let (life, holders) = (lives[reg.index()], &mut self.holders[bank as usize]);
        self.started.push(reg);
        let is_done = |holder: Reg| lives[holder.index()].end <= life.start;
        let mut done = neighbours.iter().filter(|&&neighbour| is_done(neighbour));
        let inherited = done.find_map(|&neighbour| holders.iter().position(|it| it.1 == Some(neighbour)));
        let free = inherited.or_else(|| holders.iter().position(|it| it.1.is_none_or(is_done)));
        let taken = || {
            let held = holders.iter().enumerate().filter_map(|(index, it)| Some((index, it.1?)));
            let (index, victim) = held.min_by_key(|(_, holder)| bank.worth(lives[holder.index()]))?;
            (bank.worth(lives[victim.index()]) < bank.worth(life)).then(|| {
                self.places[victim.index()] = Place::Nowhere;
                index
            })
        };
        if let Some(index) = free.or_else(taken) {
            holders[index].1 = Some(reg);
            self.places[reg.index()] = Place::Register(holders[index].0);
        }
    }

    fn live_after(&self, position: u32) -> Vec<(Bank, Reg)> {
        let held = |bank: Bank| self.holders[bank as usize].iter().filter_map(move |it| Some((bank, it.1?)));
        Bank::ALL.into_iter().flat_map(held).filter(|(_, reg)| self.lives[reg.index()].end > position).collect()
    }

    /// Gives slots to what has no register, and returns the size of the frame.
    fn place_the_rest(&mut self) -> usize {
        let mut slots = Slots::default();
        for &reg in &self.started {
            if self.places[reg.index()] == Place::Nowhere && self.function.constant(reg).is_none() {
                let slot = SAVING_SLOTS + 1 + slots.take(self.lives[reg.index()]);
                self.places[reg.index()] = Place::Frame(-((slot * SLOT_BYTES) as i32));
            }
        }
        (SAVING_SLOTS + slots.count()) * SLOT_BYTES
    }
}
