//! Where values and variables live: in registers, or in scratch memory while other batches run.
//!
//! Each [stretch](stretches) runs as one loop over the batches. What differs between invocations and is needed by a
//! later stretch is computed again there if that is cheap, and otherwise kept in scratch memory.

use super::Emitter;
use super::lanes::Lanes;
use crate::codegen::lir::{Access, Address, Class, Num, Nums, Variable};
use devpick_wgsl::ir::{Program, Statement, Type, Value, Var, visit};
use devpick_wgsl::stretches;
use devpick_wgsl::uniformity::{Spread, Uniformity};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;

pub struct State<'a> {
    values: Vec<Option<Lanes<'a>>>,
    /// The stretch that defines each value.
    homes: Vec<usize>,
    recomputed: Vec<bool>,
    stretch: usize,
    uses_left: Vec<u32>,
    kept_values: FxHashMap<Value, Kept<'a>>,
    /// Empty until the variable is declared.
    variables: Vec<SmallVec<[Variable<'a>; 4]>>,
    /// In the order of their declarations.
    declared: Vec<Var>,
    accesses_left: Vec<u32>,
    kept_vars: FxHashMap<Var, Kept<'a>>,
}

/// For each register, one of its class and type, and where the first batch keeps it.
type Kept<'a> = Vec<(Num<'a>, Address)>;

impl State<'_> {
    pub fn new(program: &Program, use_counts: &[u32], in_group: &Uniformity) -> Self {
        let mut accesses_left = vec![0; program.vars.len()];
        visit(&program.body, &mut |statement| {
            program.accessed_var(statement).into_iter().for_each(|var| accesses_left[var.0] += 1)
        });
        Self {
            values: vec![None; program.values.len()],
            homes: vec![0; program.values.len()],
            recomputed: stretches::recomputed(program, in_group),
            stretch: 0,
            uses_left: use_counts.to_vec(),
            kept_values: FxHashMap::default(),
            variables: vec![SmallVec::new(); program.vars.len()],
            declared: Vec::new(),
            accesses_left,
            kept_vars: FxHashMap::default(),
        }
    }
}

impl<'a> Emitter<'a> {
    fn is_same_for_all(&self, value: Value) -> bool {
        self.in_group.value(value) == Spread::Uniform
    }

    pub(super) fn is_shared(&self, var: Var) -> bool {
        self.in_group.var(var) == Spread::Uniform
    }

    pub(super) fn value(&mut self, value: Value) -> Lanes<'a> {
        let (ty, op) = (self.program[value].ty, self.program[value].op);
        if op.is_ambient() {
            return self.ambient(op, ty);
        }
        let lanes = self.state.values[value.0].as_ref().expect("a value is defined before it is used");
        if self.state.homes[value.0] == self.state.stretch || self.is_same_for_all(value) {
            return lanes.clone();
        }
        match self.state.kept_values.get(&value) {
            Some(kept) => lanes.with_registers(self.fetch(kept)),
            None => self.compute(value),
        }
    }

    pub(super) fn define(&mut self, value: Value, lanes: Lanes<'a>) {
        let is_uniform = self.in_batch.value(value) == Spread::Uniform;
        self.state.values[value.0] = Some(if is_uniform { self.batch.uniform(lanes.registers()[0]) } else { lanes });
        self.state.homes[value.0] = self.state.stretch;
    }

    /// Forgets the variables that `emit` declares, since the same code may be emitted again.
    pub(super) fn scoped(&mut self, emit: impl FnOnce(&mut Self)) {
        let outer = self.state.declared.len();
        emit(self);
        self.state.declared.drain(outer..).for_each(|var| self.state.variables[var.0].clear());
    }

    /// Nothing, if the variable has not been declared.
    pub(super) fn read(&self, var: Var) -> Nums<'a> {
        self.state.variables[var.0].iter().map(|variable| variable.get()).collect()
    }

    pub(super) fn write(&mut self, var: Var, registers: &[Num<'a>]) {
        let variables = &mut self.state.variables[var.0];
        if variables.is_empty() {
            variables.extend(registers.iter().copied().map(Variable::new));
            return self.state.declared.push(var);
        }
        variables.iter().zip(registers).for_each(|(variable, &register)| variable.set(register));
    }

    pub(super) fn get(&self, var: Var) -> Lanes<'a> {
        match self.in_batch.var(var) {
            _ if let Some(counter) = self.unrolling.counter(var) => Lanes::scalar(self.code.int(counter)),
            Spread::Uniform => self.batch.uniform(self.read(var)[0]),
            Spread::Consecutive => Lanes::ramp(self.read(var)[0]),
            Spread::Varying => Lanes::of(self.read(var)),
        }
    }

    pub(super) fn set(&mut self, var: Var, lanes: &Lanes<'a>) {
        let keeps_others = self.in_batch.is_partly_assigned(var) && !self.state.variables[var.0].is_empty();
        let registers = match (self.in_batch.var(var), &self.active.masks) {
            (Spread::Varying, Some(masks)) if keeps_others => {
                self.batch.blend(masks, self.batch.vectors(lanes), self.read(var))
            }
            (Spread::Varying, _) => self.batch.vectors(lanes),
            _ => Nums::from_elem(lanes.registers()[0], 1),
        };
        self.write(var, &registers);
    }

    /// Room for every batch's registers. Each piece has a word for each invocation, which makes it cheap to address.
    fn room_for(&self, registers: &[Num<'a>]) -> Kept<'a> {
        let piece_bytes = 4 * self.program.invocations().next_multiple_of(self.batch.lanes);
        let in_piece = |registers: &[Num<'a>]| {
            let start = self.code.reserve(piece_bytes as usize);
            let places = (0..).map(move |index| start.plus(index * self.code.target.vector_bytes()));
            registers.iter().copied().zip(places).collect::<Vec<_>>()
        };
        registers.chunks(self.batch.parts(Type::I32)).flat_map(in_piece).collect()
    }

    fn fetch(&self, kept: &Kept<'a>) -> Nums<'a> {
        let fetch = |&(like, start): &(Num<'a>, Address)| {
            let place = self.code.indexed(start, self.first_lane, 4);
            match like.class() {
                Class::Scalar => self.code.load(Access::Scalar(8), like.ty, place),
                Class::Vector => self.code.load(Access::Vector, like.ty, place),
                Class::Mask => self.code.load(Access::Vector, Type::I32, place).equals(1),
            }
        };
        kept.iter().map(fetch).collect()
    }

    fn keep(&self, kept: &Kept<'a>, registers: &[Num<'a>]) {
        for (&(_, start), &register) in kept.iter().zip(registers) {
            let place = self.code.indexed(start, self.first_lane, 4);
            match register.class() {
                Class::Scalar => self.code.store(Access::Scalar(8), place, register),
                Class::Vector => self.code.store(Access::Vector, place, register),
                Class::Mask => self.code.store(Access::Vector, place, register.to_numbers()),
            }
        }
    }

    /// Emits one batch's share of a stretch, with the loads and stores that join it to the others.
    pub(super) fn resume_and_suspend(&mut self, statements: &[Statement]) {
        let (program, state) = (self.program, &mut self.state);
        state.stretch += 1;
        let mut accessed = BTreeSet::new();
        visit(statements, &mut |statement| {
            program.operands(statement).into_iter().for_each(|operand| state.uses_left[operand.0] -= 1);
            if let Some(var) = program.accessed_var(statement) {
                state.accesses_left[var.0] -= 1;
                accessed.insert(var);
            }
        });
        self.products = FxHashMap::default();
        accessed.retain(|&var| !self.is_shared(var));
        // A variable that an earlier stretch kept may be needed by that stretch again, in the next round of a loop.
        for &var in &accessed {
            if let Some(registers) = self.state.kept_vars.get(&var).map(|kept| self.fetch(kept)) {
                self.write(var, &registers);
            }
        }

        self.statements(statements);

        let assigned: BTreeSet<_> = statements.iter().flat_map(Statement::assigned).collect();
        for &var in assigned.intersection(&accessed) {
            let (kept, registers) = (self.state.kept_vars.remove(&var), self.read(var));
            if let Some(kept) =
                kept.or_else(|| (self.state.accesses_left[var.0] > 0).then(|| self.room_for(&registers)))
            {
                self.keep(&kept, &registers);
                self.state.kept_vars.insert(var, kept);
            }
        }
        accessed.into_iter().for_each(|var| self.state.variables[var.0].clear());
        for &value in statements.iter().flat_map(Statement::results) {
            if self.state.uses_left[value.0] > 0 && !self.is_same_for_all(value) && !self.state.recomputed[value.0] {
                let lanes = self.value(value);
                let kept = self.room_for(lanes.registers());
                self.keep(&kept, lanes.registers());
                self.state.kept_values.insert(value, kept);
            }
        }
        self.state.stretch += 1;
    }
}
