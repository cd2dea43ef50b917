//! One launch: its memory, and its workgroups in turn.

use crate::code::{Lane, Register};
use crate::print::Printer;
use crate::race::{Clock, Shadow};
use crate::{Interpreter, Memory, Report};
use bytemuck::{Zeroable, allocation::try_zeroed_vec};
use devpick_core::{Error, ErrorKind, Result, text::Bytes};
use devpick_wgsl::claims::Form;
use devpick_wgsl::ir::{Input, Op, Region, Space, Span};
use fastrand::Rng;
use std::cell::Cell;

/// What memory holds before a lowered program has zeroed it.
const JUNK: u8 = 0xCD;

pub struct Run<'a> {
    pub interpreter: &'a Interpreter,
    pub file: &'a [Cell<u64>],
    /// For each region.
    pub memory: Vec<Memory<'a>>,
    pub shadows: Vec<Option<Shadow>>,
    pub clock: Clock,
    /// The lanes of a workgroup.
    pub width: usize,
    pub groups: [u32; 3],
    /// What a backend would run for this launch.
    pub form: Form,
    /// The workgroups' indices in the order that they run, if that is shuffled.
    shuffled: Option<Vec<u32>>,
    /// The index of the one that is running.
    pub group: u32,
    pub random: Option<Rng>,
    /// Taken by this workgroup so far.
    pub steps: u64,
    /// For the scope or loop at each depth, the lanes that have broken out of it.
    pub waiting: Vec<Vec<Lane>>,
    /// Empty lists, kept for their capacity.
    pub spare_lanes: Vec<Vec<Lane>>,
    /// The lanes of the present access that are in bounds, each with its offset.
    pub places: Vec<(Lane, usize)>,
    /// Those that lead to the present node.
    pub calls: Vec<Span>,
    /// Where the launch's first NaN or infinity arose.
    pub first_non_finite: Option<Span>,
    pub printer: Printer,
    pub report: &'a mut Report,
}

/// Why a launch cannot go on.
pub enum Stop {
    /// With the loop that has made the most trips, of those that `lane` is in.
    OutOfSteps {
        span: Span,
        trips: u64,
        lane: Lane,
    },
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The error for a promise of the IR that does not hold.
#[cold]
pub fn broken_promise(what: impl std::fmt::Display) -> Stop {
    Error::new(ErrorKind::Kernel, format_args!("{what}. This is a bug in devpick: please report it")).into()
}

pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    try_zeroed_vec(len).map_err(|()| {
        let size = Bytes(len.saturating_mul(size_of::<T>()) as u64);
        Error::new(ErrorKind::OutOfMemory, format_args!("the host has no room for {size} more to interpret it"))
    })
}

pub fn launch(interpreter: &Interpreter, groups: [u32; 3], arguments: Vec<Memory>, report: &mut Report) -> Result<()> {
    let Interpreter { code, kernel, options, .. } = interpreter;
    let width = kernel.signature().workgroup_size.iter().product::<u32>() as usize;
    let mut file = zeroed(code.register_words)?;
    let own_regions = code.regions[arguments.len()..].iter().map(|region| match region {
        Some(region) if let Space::Constant(bytes) = &region.space => Ok(bytes.clone()),
        Some(region) => zeroed(region.size as usize * if region.space == Space::Private { width } else { 1 }),
        None => Ok(Vec::new()),
    });
    let mut own_regions = own_regions.collect::<Result<Vec<_>>>()?;
    let mut memory = arguments;
    memory.extend(own_regions.iter_mut().map(|bytes| Memory::Exclusive(bytes)));
    let shadow = |((memory, region), cell): ((&Memory, &Option<Region>), &Option<u32>)| {
        Some(Shadow::new(memory.bytes().len(), (*cell)?, region.as_ref()?.space == Space::Storage))
    };

    let (count, mut random) = (groups.iter().product::<u32>(), options.seed.map(Rng::with_seed));
    let shuffled = random.as_mut().map(|random| {
        let mut order = zeroed(count as usize)?;
        order.iter_mut().zip(0..).for_each(|(place, index)| *place = index);
        random.shuffle(&mut order);
        Ok::<_, Error>(order)
    });
    let mut run = Run {
        interpreter,
        file: Cell::from_mut(&mut file[..]).as_slice_of_cells(),
        shadows: memory.iter().zip(&code.regions).zip(&code.watched).map(shadow).collect(),
        memory,
        clock: Clock::new(width, interpreter.subgroup_size),
        width,
        groups,
        form: Form::CHECKED,
        shuffled: shuffled.transpose()?,
        group: 0,
        random,
        steps: 0,
        waiting: vec![Vec::new(); code.depth],
        spare_lanes: Vec::new(),
        places: Vec::new(),
        calls: Vec::new(),
        first_non_finite: None,
        printer: Printer::default(),
        report,
    };
    run.form = code.claims.least_form(groups, |op| run.of_argument(op) as u32);
    code.ambient.iter().for_each(|&(op, register)| run.fill(op, register));
    let outcome = (0..count).try_for_each(|turn| run.workgroup(turn)).map_err(|stop| run.explain(stop));
    run.report.printed.extend(run.printer.finish());
    outcome
}

impl Run<'_> {
    #[inline(always)]
    pub fn get(&self, register: Register, lane: Lane) -> u64 {
        self.file[register + lane as usize].get()
    }

    #[inline(always)]
    pub fn set(&self, register: Register, lane: Lane, bits: u64) {
        self.file[register + lane as usize].set(bits);
    }

    /// The index of the workgroup that runs after so many others.
    pub fn group_at(&self, turn: u32) -> u32 {
        self.shuffled.as_ref().map_or(turn, |order| order[turn as usize])
    }

    fn workgroup(&mut self, turn: u32) -> Result<(), Stop> {
        let Interpreter { code, source, .. } = self.interpreter;
        (self.group, self.steps) = (self.group_at(turn), 0);
        if !code.sites.is_empty() {
            self.clock.start_workgroup()?;
        }
        for &(op, register) in code.ambient.iter().filter(|(op, _)| matches!(op, Op::Input(Input::GroupId(_)))) {
            self.fill(op, register);
        }
        for (region, memory) in code.regions.iter().zip(&mut self.memory) {
            if region.as_ref().is_some_and(|region| region.space == Space::Workgroup) {
                memory.bytes_mut().fill(if source.is_some() { 0 } else { JUNK });
            }
        }
        let mut lanes = self.spare_lanes.pop().unwrap_or_default();
        lanes.extend(0..self.width as Lane);
        self.block(&code.body, &mut lanes)?;
        self.recycle(lanes);
        Ok(())
    }

    fn fill(&self, op: Op, register: Register) {
        let (size, row) = (self.interpreter.kernel.signature().workgroup_size, &self.file[register..][..self.width]);
        let bits = match op {
            Op::Constant(bits) => bits,
            Op::Input(Input::GroupId(axis)) => coordinates(self.group, self.groups)[axis].into(),
            Op::Input(Input::GroupCount(axis)) => self.groups[axis].into(),
            Op::Input(input) => {
                let of_lane = |lane| input.within_workgroup(lane, size).unwrap_or(0);
                return row.iter().zip(0..).for_each(|(cell, lane)| cell.set(of_lane(lane)));
            }
            _ => self.of_argument(op),
        };
        row.iter().for_each(|cell| cell.set(bits));
    }

    fn of_argument(&self, op: Op) -> u64 {
        let parameters = &self.interpreter.kernel.signature().parameters;
        match op {
            Op::Length(of) => parameters[of.0].layout.runtime_length(self.memory[of.0].bytes().len() as u64),
            Op::Field(of, offset, cell) => {
                crate::access::read(self.memory[of.0].bytes(), offset as usize, cell.size() as usize)
            }
            _ => unreachable!("{op:?} is not ambient"),
        }
    }
}

/// Where an index lies in a grid of this extent.
pub fn coordinates(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}
