//! Runs devpick's IR, one workgroup at a time.
//!
//! All invocations of a workgroup take each statement together, as the lanes of one wide processor would. A branch
//! splits them, and they meet again at its end. So a barrier has nothing to wait for, and an atomic is a load and a store.

use super::operations::{binary, fma, unary};
use devpick::Signature;
use devpick_wgsl::ir::{self, Address, Atomic, Input, Label, Op, Program, Space, Statement, Value};
use std::{collections::HashMap, ops::Range};

/// Takes the bytes of each argument, and returns them as the kernel leaves them.
pub fn run(program: &Program, signature: &Signature, groups: [u32; 3], mut memory: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    let (width, arguments) = (program.invocations() as usize, memory.len());
    memory.extend(program.regions[arguments..].iter().map(|region| match &region.space {
        Space::Constant(bytes) => bytes.clone(),
        Space::Private => vec![0; region.size as usize * width],
        _ => vec![0; region.size as usize],
    }));
    let [values, vars] = [program.values.len(), program.vars.len()].map(|count| vec![0; count * width]);
    let mut workgroup =
        Workgroup { program, signature, groups, id: [0; 3], width, memory, values, vars, left: HashMap::new() };
    let [x, y, z] = groups;
    for index in 0..x * y * z {
        workgroup.id = [index % x, index / x % y, index / x / y];
        workgroup.block(&program.body, (0..width).collect());
    }
    workgroup.memory.truncate(arguments);
    workgroup.memory
}

struct Workgroup<'a> {
    program: &'a Program,
    signature: &'a Signature,
    groups: [u32; 3],
    id: [u32; 3],
    width: usize,
    /// The bytes of each region.
    memory: Vec<Vec<u8>>,
    /// The bits of each value and variable, lane by lane.
    values: Vec<u64>,
    vars: Vec<u64>,
    /// The lanes that have broken out of each construct, and wait at its end.
    left: HashMap<Label, Vec<usize>>,
}

impl Workgroup<'_> {
    /// Returns the lanes that reach the end.
    fn block(&mut self, block: &[Statement], mut lanes: Vec<usize>) -> Vec<usize> {
        for statement in block {
            match statement {
                _ if lanes.is_empty() => break,
                Statement::If { condition, accept, reject } => {
                    let (yes, no) = lanes.iter().partition(|&&lane| self.get(*condition, lane) != 0);
                    lanes = [self.block(accept, yes), self.block(reject, no)].concat();
                }
                Statement::Scope(label, body) | Statement::Loop(label, body) => {
                    lanes = self.block(body, lanes);
                    while matches!(statement, Statement::Loop(..)) && !lanes.is_empty() {
                        lanes = self.block(body, lanes);
                    }
                    lanes.extend(self.left.remove(label).unwrap_or_default());
                }
                Statement::Break(label) => self.left.entry(*label).or_default().append(&mut lanes),
                _ => lanes.iter().for_each(|&lane| self.step(statement, lane)),
            }
        }
        lanes
    }

    fn step(&mut self, statement: &Statement, lane: usize) {
        match statement {
            Statement::Let(value) => self.set(*value, lane, self.compute(*value, lane)),
            Statement::Set(var, value) => self.vars[var.0 * self.width + lane] = self.get(*value, lane),
            Statement::Load { address, results, .. } => {
                for (cell, &result) in results.iter().enumerate() {
                    self.set(result, lane, self.load(address, cell, lane));
                }
            }
            Statement::Store { address, values } => {
                for (cell, &value) in values.iter().enumerate() {
                    self.store(address, cell, lane, self.get(value, lane));
                }
            }
            Statement::Atomic { address, op, operand, result } => {
                let (old, operand) = (self.load(address, 0, lane), self.get(*operand, lane));
                let new = match *op {
                    Atomic::Exchange => operand,
                    Atomic::CompareExchange(expected) if old == self.get(expected, lane) => operand,
                    Atomic::Load | Atomic::CompareExchange(_) => old,
                    Atomic::Update(op) => binary(op, address.cell.value_type(), old, operand),
                };
                self.store(address, 0, lane, new);
                self.set(*result, lane, old);
            }
            _ => {}
        }
    }

    fn compute(&self, value: Value, lane: usize) -> u64 {
        let (get, ir::Definition { op, ty, .. }) = (|value| self.get(value, lane), &self.program[value]);
        match *op {
            Op::Get(var) => self.vars[var.0 * self.width + lane],
            Op::Unary(op, a) => unary(op, self.program[a].ty, *ty, get(a)),
            Op::Binary(op, a, b) => binary(op, self.program[a].ty, get(a), get(b)),
            Op::Fma(a, b, c) => fma(*ty, [a, b, c].map(get)),
            Op::Select(condition, accept, reject) => get(if get(condition) != 0 { accept } else { reject }),
            _ => get(value),
        }
    }

    fn get(&self, value: Value, lane: usize) -> u64 {
        let (index, size) = (lane as u32, self.program.workgroup_size);
        match self.program[value].op {
            Op::Constant(bits) => bits,
            Op::Input(Input::LocalIndex) => index.into(),
            Op::Input(Input::LocalId(axis)) => (index / size[..axis].iter().product::<u32>() % size[axis]).into(),
            Op::Input(Input::SubgroupId) => (index / ir::SUBGROUP_SIZE).into(),
            Op::Input(Input::GroupId(axis)) => self.id[axis].into(),
            Op::Input(Input::GroupCount(axis)) => self.groups[axis].into(),
            Op::Length(of) => self.signature.parameters[of.0].layout.runtime_length(self.memory[of.0].len() as u64),
            Op::Field(of, offset, cell) => bits_of(&self.memory[of.0][offset as usize..][..cell.size() as usize]),
            _ => self.values[value.0 * self.width + lane],
        }
    }

    fn set(&mut self, value: Value, lane: usize, bits: u64) {
        self.values[value.0 * self.width + lane] = bits & self.program[value].ty.ones();
    }

    fn load(&self, address: &Address, cell: usize, lane: usize) -> u64 {
        self.locate(address, cell, lane).map_or(0, |range| bits_of(&self.memory[address.region.0][range]))
    }

    fn store(&mut self, address: &Address, cell: usize, lane: usize, bits: u64) {
        if let Some(range) = self.locate(address, cell, lane) {
            self.memory[address.region.0][range.clone()].copy_from_slice(&bits.to_le_bytes()[..range.len()]);
        }
    }

    /// `None` if it is out of bounds, where a load gives zero and a store does nothing.
    fn locate(&self, address: &Address, cell: usize, lane: usize) -> Option<Range<usize>> {
        let (region, size) = (&self.program[address.region], address.cell.size() as usize);
        let base = if region.space == Space::Private { lane * region.size as usize } else { 0 };
        let mut start = base + address.offset as usize + cell * size;
        for index in &address.indices {
            let subscript = Some(self.get(index.value, lane)).filter(|&it| it < self.get(index.bound, lane))?;
            start += subscript as usize * index.stride as usize;
        }
        Some(start..start + size)
    }
}

fn bits_of(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
