//! Gives each value and variable a row of the register file, and hands it on after the last use.
//!
//! A kernel may have 250,000 values and 1,024 lanes, so a row for each would take gigabytes. A row is freed in the block
//! that defines it, after the last statement there that holds a use. That covers loops, and lanes that wait.

use crate::code::Register;
use devpick_wgsl::ir::{Op, Program, Statement, Value, Var};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Holder {
    Value(Value),
    Var(Var),
}

pub struct Registers<'a> {
    program: &'a Program,
    rows: HashMap<Holder, Register>,
    ambient: HashMap<Op, Register>,
    /// What is not needed after each statement, by its position in the source.
    expiring: HashMap<usize, Vec<Holder>>,
    free: Vec<Register>,
    words: usize,
}

impl<'a> Registers<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut lifetimes = Lifetimes { program, enclosing: Vec::new(), position: 0, lives: HashMap::new() };
        lifetimes.block(&program.body);
        let mut expiring = HashMap::<_, Vec<_>>::new();
        for (holder, life) in lifetimes.lives {
            expiring.entry(life.end).or_default().push(holder);
        }
        expiring.values_mut().for_each(|holders| holders.sort());
        Self { program, rows: HashMap::new(), ambient: HashMap::new(), expiring, free: Vec::new(), words: 0 }
    }

    pub fn value(&mut self, value: Value) -> Register {
        match self.program[value].op {
            op if op.is_ambient() => self.ambient(op),
            _ => self.row(Holder::Value(value)),
        }
    }

    pub fn var(&mut self, var: Var) -> Register {
        self.row(Holder::Var(var))
    }

    pub fn ambient(&mut self, op: Op) -> Register {
        let row = self.ambient.get(&op).copied().unwrap_or_else(|| self.fresh());
        *self.ambient.entry(op).or_insert(row)
    }

    pub fn free_after(&mut self, position: usize) {
        let expired = self.expiring.remove(&position).unwrap_or_default();
        self.free.extend(expired.iter().filter_map(|holder| self.rows.remove(holder)));
    }

    /// The ambient rows, and the size of the file in words.
    pub fn finish(self) -> (Vec<(Op, Register)>, usize) {
        (self.ambient.into_iter().collect(), self.words)
    }

    fn row(&mut self, holder: Holder) -> Register {
        let row = self.rows.get(&holder).copied().or_else(|| self.free.pop()).unwrap_or_else(|| self.fresh());
        *self.rows.entry(holder).or_insert(row)
    }

    fn fresh(&mut self) -> Register {
        let start = self.words;
        self.words += self.program.invocations() as usize;
        start
    }
}

struct Life {
    /// Of the block that defines it.
    depth: usize,
    end: usize,
}

struct Lifetimes<'a> {
    program: &'a Program,
    /// The position of the present statement at each depth.
    enclosing: Vec<usize>,
    position: usize,
    lives: HashMap<Holder, Life>,
}

impl Lifetimes<'_> {
    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            let depth = self.enclosing.len();
            self.position += 1;
            self.enclosing.push(self.position);
            let values = self.program.operands(statement).into_iter().chain(statement.results().iter().copied());
            let values = values.filter(|&value| !self.program[value].op.is_ambient()).map(Holder::Value);
            for holder in values.chain(self.program.accessed_var(statement).map(Holder::Var)) {
                let life = self.lives.entry(holder).or_insert(Life { depth, end: 0 });
                life.end = self.enclosing[life.depth];
            }
            statement.blocks().into_iter().for_each(|inner| self.block(inner));
            self.enclosing.pop();
        }
    }
}
