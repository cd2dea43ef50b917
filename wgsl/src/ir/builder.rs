//! Appends statements, folding constants and reusing values on the way.

use super::{
    Address, Binary, Block, Index, Input, Label, Op, Program, Region, RegionId, Snapshot, Statement, Type, Unary,
    Value, Var,
};
use std::cell::{Ref, RefCell};
use std::collections::HashMap;

/// Its methods take `&self`, so that calls can nest as the formulas that they build do.
pub(crate) struct Builder {
    program: RefCell<Program>,
    /// The values visible here, by what computes them.
    available: RefCell<HashMap<(Type, Op), Value>>,
}

impl Builder {
    /// Adds to `program`, whose values and variables stay valid.
    pub fn new(program: Program) -> Self {
        Self { program: RefCell::new(program), available: RefCell::default() }
    }

    pub fn finish(self) -> Program {
        self.program.into_inner()
    }

    pub fn program(&self) -> Ref<'_, Program> {
        self.program.borrow()
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.program()[value].ty
    }

    pub fn known(&self, value: Value) -> Option<u64> {
        self.program().constant(value)
    }

    pub fn push(&self, statement: Statement) {
        self.program.borrow_mut().body.push(statement);
    }

    /// Whether the present block has ended in a break, so that nothing more can run in it.
    pub fn has_left(&self) -> bool {
        matches!(self.program().body.last(), Some(Statement::Break(_)))
    }

    /// Collects what `fill` builds as a block of its own.
    pub fn block<T>(&self, fill: impl FnOnce() -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.program.borrow_mut().body);
        let outcome = fill();
        let mut program = self.program.borrow_mut();
        let block = std::mem::replace(&mut program.body, outer);
        for value in block.iter().flat_map(Statement::results) {
            self.available.borrow_mut().remove(&(program[*value].ty, program[*value].op));
        }
        (block, outcome)
    }

    pub fn when(&self, condition: Value, fill: impl FnOnce()) {
        self.push(Statement::If { condition, accept: self.block(fill).0, reject: Vec::new() });
    }

    /// `for (i = start; i < end; i += step)`
    pub fn count(&self, start: Value, end: u32, step: u32, body: impl FnOnce(Value)) {
        let (counter, label) = (self.variable(Type::I32, "i"), self.label());
        self.push(Statement::Set(counter, start));
        let (block, ()) = self.block(|| {
            let index = self.get(counter);
            self.when(self.binary(Binary::Le, self.int(end), index), || self.push(Statement::Break(label)));
            body(index);
            self.push(Statement::Set(counter, self.binary(Binary::Add, index, self.int(step))));
        });
        self.push(Statement::Loop(label, block));
    }

    pub fn label(&self) -> Label {
        let mut program = self.program.borrow_mut();
        program.labels += 1;
        Label(program.labels)
    }

    pub fn variable(&self, ty: Type, name: &str) -> Var {
        self.program.borrow_mut().variable(ty, name)
    }

    pub fn region(&self, region: Region) -> RegionId {
        let mut program = self.program.borrow_mut();
        program.regions.push(region);
        RegionId(program.regions.len() - 1)
    }

    /// Has `fill` copy an array, in a way that a later pass can undo.
    pub fn snapshot(&self, copy: RegionId, source: Address, fill: impl FnOnce()) {
        let filling = self.label();
        self.program.borrow_mut().snapshots.push(Snapshot { copy, source, filling });
        self.push(Statement::Scope(filling, self.block(fill).0));
    }

    /// Names a value that has no name yet.
    pub fn name(&self, value: Value, name: &str) {
        self.program.borrow_mut().values[value.0].name.get_or_insert_with(|| name.into());
    }

    /// A value for a load or an atomic statement to define.
    pub fn result(&self, ty: Type) -> Value {
        self.program.borrow_mut().define(ty, Op::Result)
    }

    /// `offset` and `indices` of an address, moved on by one more subscript.
    pub fn subscript(&self, address: &mut Address, index: Index) {
        let in_bounds = |&value: &u64| self.known(index.bound).map_or(value == 0, |bound| value < bound);
        match self.known(index.value).filter(in_bounds) {
            Some(value) => address.offset += value as u32 * index.stride,
            None => address.indices.push(index),
        }
    }

    pub fn constant(&self, ty: Type, bits: u64) -> Value {
        self.op(ty, Op::Constant(bits & ty.ones()))
    }

    pub fn int(&self, value: u32) -> Value {
        self.constant(Type::I32, value.into())
    }

    pub fn input(&self, input: Input) -> Value {
        let size = self.program().workgroup_size;
        match input {
            Input::LocalId(axis) if size[axis] == 1 => self.int(0),
            Input::LocalIndex if size[1..] == [1, 1] => self.input(Input::LocalId(0)),
            _ => self.op(Type::I32, Op::Input(input)),
        }
    }

    pub fn get(&self, var: Var) -> Value {
        let ty = self.program().vars[var.0].ty;
        let value = self.program.borrow_mut().define(ty, Op::Get(var));
        self.push(Statement::Let(value));
        value
    }

    pub fn unary(&self, op: Unary, a: Value) -> Value {
        self.op(self.type_of(a), Op::Unary(op, a))
    }

    pub fn binary(&self, op: Binary, a: Value, b: Value) -> Value {
        self.op(if op.is_comparison() { Type::Bool } else { self.type_of(a) }, Op::Binary(op, a, b))
    }

    pub fn select(&self, condition: Value, accept: Value, reject: Value) -> Value {
        self.op(self.type_of(accept), Op::Select(condition, accept, reject))
    }

    /// Any operation but `Get` and `Result`.
    pub fn op(&self, ty: Type, op: Op) -> Value {
        let folded = op.evaluate(ty, |value| Some((self.type_of(value), self.known(value)?)));
        let op = folded.map_or(op, Op::Constant);
        if let Some(value) = self.simpler(ty, op).or_else(|| self.available.borrow().get(&(ty, op)).copied()) {
            return value;
        }
        let value = self.program.borrow_mut().define(ty, op);
        // A product that is written twice stays twice, so that each can fuse with its own addition.
        if !(ty.is_float() && matches!(op, Op::Binary(Binary::Mul, ..))) {
            self.available.borrow_mut().insert((ty, op), value);
        }
        if !op.is_ambient() {
            self.push(Statement::Let(value));
        }
        value
    }

    fn simpler(&self, ty: Type, op: Op) -> Option<Value> {
        use Binary::*;
        let definition = |value: Value| self.program()[value].op;
        match op {
            Op::Unary(Unary::Bitcast | Unary::Resize, a) if self.type_of(a) == ty => Some(a),
            Op::Unary(outer, a) => match (outer, definition(a)) {
                (Unary::Not, Op::Unary(Unary::Not, inner)) | (Unary::ToHalf, Op::Unary(Unary::FromHalf, inner)) => {
                    Some(inner)
                }
                _ => None,
            },
            Op::Select(condition, accept, reject) => {
                match (self.known(condition), self.known(accept), self.known(reject)) {
                    (Some(bits), ..) => Some(if bits != 0 { accept } else { reject }),
                    _ if accept == reject => Some(accept),
                    (_, _, Some(0)) if ty == Type::Bool => Some(self.binary(And, condition, accept)),
                    (_, Some(1), _) if ty == Type::Bool => Some(self.binary(Or, condition, reject)),
                    (_, Some(0), _) if ty == Type::Bool => {
                        Some(self.binary(And, self.unary(Unary::Not, condition), reject))
                    }
                    (_, _, Some(1)) if ty == Type::Bool => {
                        Some(self.binary(Or, self.unary(Unary::Not, condition), accept))
                    }
                    _ => None,
                }
            }
            Op::Binary(op, a, b) if !ty.is_float() => match (op, self.known(a), self.known(b)) {
                (Add | Mul | And | Or | Xor, Some(_), None) => Some(self.binary(op, b, a)),
                (Add | Sub | Or | Xor | Shl | Shr | SignedShr, _, Some(0)) | (Mul | Div | SignedDiv, _, Some(1)) => {
                    Some(a)
                }
                (Mul | And, _, Some(0)) => Some(b),
                (And | Or, _, Some(bits)) if bits == ty.ones() => Some(if op == And { a } else { b }),
                (Div, _, Some(bits)) if bits.is_power_of_two() => {
                    Some(self.binary(Shr, a, self.constant(ty, bits.ilog2().into())))
                }
                (Rem, _, Some(bits)) if bits.is_power_of_two() => {
                    Some(self.binary(And, a, self.constant(ty, bits - 1)))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
