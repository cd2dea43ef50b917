//! Where values and variables live: in registers, or in scratch memory while other batches run.
//!
//! Each [stretch](stretches) runs as one loop over the batches. What differs between invocations and is needed by a
//! later stretch is computed again there if that is cheap, and otherwise kept in scratch memory.

use super::lanes::{ACCESS, FIXED, Lanes, Vectors, scalar_type, vector_type};
use super::{Emitter, RawArgument, Share};
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_frontend::Variable;
use devpick_wgsl::ir::{Binary, Input, Op, Program, Statement, Type, Value, Var, visit};
use devpick_wgsl::stretches;
use devpick_wgsl::uniformity::{Spread, Uniformity};
use std::collections::{BTreeSet, HashMap};
use std::mem::offset_of;

pub struct State {
    values: Vec<Option<Lanes>>,
    /// The stretch that defines each value.
    homes: Vec<usize>,
    recomputed: Vec<bool>,
    stretch: usize,
    uses_left: Vec<u32>,
    kept_values: HashMap<Value, usize>,
    registers: Vec<Vec<Variable>>,
    accesses_left: Vec<u32>,
    kept_vars: HashMap<Var, usize>,
}

impl State {
    pub fn new(program: &Program, in_group: &Uniformity) -> Self {
        let mut accesses_left = vec![0; program.vars.len()];
        visit(&program.body, &mut |statement| {
            program.accessed_var(statement).into_iter().for_each(|var| accesses_left[var.0] += 1)
        });
        Self {
            values: vec![None; program.values.len()],
            homes: vec![0; program.values.len()],
            recomputed: stretches::recomputed(program, in_group),
            stretch: 0,
            uses_left: program.use_counts(),
            kept_values: HashMap::new(),
            registers: vec![Vec::new(); program.vars.len()],
            accesses_left,
            kept_vars: HashMap::new(),
        }
    }
}

impl Emitter<'_> {
    pub(super) fn is_same_for_all(&self, value: Value) -> bool {
        self.in_group.value(value) == Spread::Uniform
    }

    pub(super) fn value(&mut self, value: Value) -> Lanes {
        let (ty, op) = (self.program[value].ty, self.program[value].op);
        if op.is_ambient() {
            return self.ambient(op, ty);
        }
        match (&self.state.values[value.0], self.state.kept_values.get(&value)) {
            (Some(lanes), _) if self.state.homes[value.0] == self.state.stretch || self.is_same_for_all(value) => {
                lanes.clone()
            }
            (_, Some(&offset)) => {
                let parts = self.fetch(offset, self.in_batch.value(value), ty);
                self.assemble(parts, self.in_batch.value(value), ty)
            }
            _ => self.compute(value),
        }
    }

    pub(super) fn define(&mut self, value: Value, lanes: Lanes) {
        // With a lone invocation, what is computed lane by lane is uniform all the same.
        let lanes =
            if self.in_batch.value(value) == Spread::Uniform { Lanes::Uniform(self.first_of(&lanes)) } else { lanes };
        self.state.values[value.0] = Some(lanes);
        self.state.homes[value.0] = self.state.stretch;
    }

    fn ambient(&mut self, op: Op, ty: Type) -> Lanes {
        Lanes::Uniform(match op {
            Op::Constant(bits) if ty == Type::F32 => ins!(self, f32const(f32::from_bits(bits as u32))),
            Op::Constant(bits) if ty == Type::F64 => ins!(self, f64const(f64::from_bits(bits))),
            Op::Constant(bits) => ins!(self, iconst(scalar_type(ty), bits as i64)),
            Op::Length(region) => ins!(
                self,
                load(
                    types::I32,
                    FIXED,
                    self.arguments,
                    (region.0 * size_of::<RawArgument>() + offset_of!(RawArgument, length)) as i32
                )
            ),
            Op::Field(region, offset, cell) => {
                let uniform = self.argument(region.0);
                self.load_cell(cell, FIXED, uniform, offset)
            }
            Op::Input(Input::GroupId(axis)) => self.f.use_var(self.group_id[axis]),
            Op::Input(Input::GroupCount(axis)) => self.share_field(offset_of!(Share, grid), axis),
            Op::Input(Input::SubgroupId) => {
                ins!(self, udiv(self.f.use_var(self.first_lane), self.int(devpick_wgsl::ir::SUBGROUP_SIZE)))
            }
            Op::Input(Input::LocalId(axis)) => return self.local_id(axis),
            _ => return Lanes::Ramp(self.f.use_var(self.first_lane)),
        })
    }

    pub(super) fn argument(&mut self, parameter: usize) -> cl::Value {
        ins!(
            self,
            load(
                types::I64,
                FIXED,
                self.arguments,
                (parameter * size_of::<RawArgument>() + offset_of!(RawArgument, pointer)) as i32
            )
        )
    }

    pub(super) fn share_field(&mut self, offset: usize, index: usize) -> cl::Value {
        ins!(self, load(types::I32, FIXED, self.share, (offset + 4 * index) as i32))
    }

    fn local_id(&mut self, axis: usize) -> Lanes {
        let (size, first) = (self.program.workgroup_size, self.f.use_var(self.first_lane));
        if size[1..] == [1, 1] {
            return Lanes::Ramp(first);
        }
        let within_a_row = size[0].is_multiple_of(self.lanes);
        let index = if within_a_row { Lanes::Uniform(first) } else { Lanes::Ramp(first) };
        let [step, extent] = [size[..axis].iter().product(), size[axis]].map(|number| Lanes::Uniform(self.int(number)));
        let quotient = if axis == 0 { index } else { self.binary(Binary::Div, Type::I32, &index, &step) };
        match self.binary(Binary::Rem, Type::I32, &quotient, &extent) {
            Lanes::Uniform(first) if axis == 0 => Lanes::Ramp(first),
            id => id,
        }
    }

    /// The registers that hold a value of this spread.
    fn part_types(&self, spread: Spread, ty: Type) -> Vec<cl::Type> {
        match (spread, ty) {
            (Spread::Varying, Type::Bool) => vec![types::I32],
            (Spread::Varying, _) => vec![vector_type(ty); self.vector_count(ty)],
            _ => vec![scalar_type(ty)],
        }
    }

    fn parts(&mut self, lanes: &Lanes, spread: Spread, ty: Type) -> Vectors {
        match (spread, ty) {
            (Spread::Varying, Type::Bool) => Vectors::from_elem(self.bits(lanes), 1),
            (Spread::Varying, _) => self.vectors(lanes, ty),
            _ => Vectors::from_elem(self.first_of(lanes), 1),
        }
    }

    fn assemble(&mut self, parts: Vectors, spread: Spread, ty: Type) -> Lanes {
        match (spread, ty) {
            (Spread::Varying, Type::Bool) => self.flags_from_bits(parts[0]),
            (Spread::Varying, _) => Lanes::Varying(parts),
            (Spread::Consecutive, _) => Lanes::Ramp(parts[0]),
            (Spread::Uniform, _) => Lanes::Uniform(parts[0]),
        }
    }

    fn registers(&mut self, var: Var) -> Vec<Variable> {
        if self.state.registers[var.0].is_empty() {
            let types = self.part_types(self.in_batch.var(var), self.program.vars[var.0].ty);
            self.state.registers[var.0] = types.into_iter().map(|ty| self.f.declare_var(ty)).collect();
        }
        self.state.registers[var.0].clone()
    }

    pub(super) fn read(&mut self, var: Var) -> Vectors {
        self.registers(var).into_iter().map(|register| self.f.use_var(register)).collect()
    }

    pub(super) fn write(&mut self, var: Var, parts: &[cl::Value]) {
        self.registers(var).into_iter().zip(parts).for_each(|(register, &part)| self.f.def_var(register, part));
    }

    pub(super) fn get(&mut self, var: Var) -> Lanes {
        let parts = self.read(var);
        self.assemble(parts, self.in_batch.var(var), self.program.vars[var.0].ty)
    }

    pub(super) fn set(&mut self, var: Var, mut lanes: Lanes) {
        let ty = self.program.vars[var.0].ty;
        if !self.is_full && self.in_batch.is_partly_assigned(var) {
            let (mask, old) = (self.current_mask(), self.get(var));
            let active = self.flags_from_bits(mask);
            lanes = self.select(&active, &lanes, &old, ty);
        }
        let parts = self.parts(&lanes, self.in_batch.var(var), ty);
        self.write(var, &parts);
    }

    /// Bytes for each lane in scratch memory.
    fn kept_size(ty: Type) -> usize {
        ty.bits().max(32) as usize / 8
    }

    fn fetch(&mut self, offset: usize, spread: Spread, ty: Type) -> Vectors {
        let place = self.batch_memory(offset, Self::kept_size(ty));
        (0..)
            .zip(self.part_types(spread, ty))
            .map(|(index, part)| ins!(self, load(part, ACCESS, place, 16 * index)))
            .collect()
    }

    fn keep(&mut self, offset: Option<usize>, parts: &[cl::Value], ty: Type) -> usize {
        let offset = offset.unwrap_or_else(|| self.reserve_for_each_lane(Self::kept_size(ty)));
        let place = self.batch_memory(offset, Self::kept_size(ty));
        self.store_vectors(parts, place);
        offset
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
        self.products.clear();
        // A variable that an earlier stretch kept may be needed by that stretch again, in the next round of a loop.
        for &var in &accessed {
            if let Some(&offset) = self.state.kept_vars.get(&var) {
                let parts = self.fetch(offset, self.in_batch.var(var), program.vars[var.0].ty);
                self.write(var, &parts);
            }
        }

        self.block(statements);

        for var in statements.iter().flat_map(Statement::assigned).collect::<BTreeSet<_>>() {
            let offset = self.state.kept_vars.get(&var).copied();
            if self.in_group.var(var) != Spread::Uniform && (offset.is_some() || self.state.accesses_left[var.0] > 0) {
                let parts = self.read(var);
                let offset = self.keep(offset, &parts, program.vars[var.0].ty);
                self.state.kept_vars.insert(var, offset);
            }
        }
        for &value in statements.iter().flat_map(Statement::results) {
            if self.state.uses_left[value.0] > 0 && !self.is_same_for_all(value) && !self.state.recomputed[value.0] {
                let (lanes, ty) = (self.value(value), program[value].ty);
                let parts = self.parts(&lanes, self.in_batch.value(value), ty);
                let offset = self.keep(None, &parts, ty);
                self.state.kept_values.insert(value, offset);
            }
        }
        self.state.stretch += 1;
    }
}
