//! Builds the program again, knowing what its variables hold, so that more of it folds.

use crate::ir::{Block, Builder, Label, Op, Program, Statement, Value, Var};
use std::collections::{BTreeMap, BTreeSet};

/// Arms this short and cheap are both computed and then selected from, which spares a branch.
const MAX_SPECULATED_STATEMENTS: usize = 8;

/// So many early exits from one scope become `else` arms. More would nest too deeply for C compilers.
const MAX_NESTED_EXITS: usize = 2;

pub fn rebuild(mut old: Program) -> Program {
    let (body, values) = (std::mem::take(&mut old.body), std::mem::take(&mut old.values));
    let builder = Builder::new(old.clone());
    let old = Program { values, ..old };
    Simplifier {
        old: &old,
        builder: &builder,
        renamed: vec![None; old.values.len()],
        held: Held { values: vec![None; old.vars.len()], replaced: Vec::new() },
        declared: BTreeSet::new(),
    }
    .block(body);
    builder.finish()
}

/// What variables are known to hold here.
struct Held {
    values: Vec<Option<Value>>,
    /// What each change overwrote, so that those of a block can be undone.
    replaced: Vec<(Var, Option<Value>)>,
}

impl Held {
    fn replace(&mut self, var: Var, value: Option<Value>) -> Option<Value> {
        let old = std::mem::replace(&mut self.values[var.0], value);
        self.replaced.push((var, old));
        old
    }

    fn undo_since(&mut self, changes: usize) {
        self.replaced.drain(changes..).rev().for_each(|(var, old)| self.values[var.0] = old);
    }
}

struct Simplifier<'a> {
    old: &'a Program,
    builder: &'a Builder,
    renamed: Vec<Option<Value>>,
    held: Held,
    declared: BTreeSet<Var>,
}

impl Simplifier<'_> {
    fn value(&self, old: Value) -> Value {
        self.renamed[old.0].unwrap_or_else(|| self.builder.op(self.old[old].ty, self.old[old].op))
    }

    fn rename(&mut self, old: Value, new: Value) {
        self.old[old].name.iter().for_each(|name| self.builder.name(new, name));
        self.renamed[old.0] = Some(new);
    }

    fn get(&mut self, var: Var) -> Value {
        self.held.values[var.0].unwrap_or_else(|| {
            let value = self.builder.get(var);
            self.held.replace(var, Some(value));
            value
        })
    }

    fn set(&mut self, var: Var, value: Value) {
        if self.held.replace(var, Some(value)) != Some(value) {
            self.declared.insert(var);
            self.builder.push(Statement::Set(var, value));
        }
    }

    fn block(&mut self, block: Block) {
        for statement in block {
            if !self.builder.has_left() {
                self.statement(statement);
            }
        }
    }

    fn nested(&mut self, block: Block) -> Block {
        let (builder, changes) = (self.builder, self.held.replaced.len());
        let (block, ()) = builder.block(|| self.block(block));
        self.held.undo_since(changes);
        block
    }

    /// Appends a statement with blocks inside, after which the variables that it assigns are unknown.
    fn push_compound(&mut self, statement: Statement) {
        self.forget(&statement);
        self.builder.push(statement);
    }

    fn forget(&mut self, statement: &Statement) {
        for var in statement.assigned() {
            self.held.replace(var, None);
        }
    }

    fn statement(&mut self, mut statement: Statement) {
        statement.operands_mut().into_iter().for_each(|operand| *operand = self.value(*operand));
        if let Some(address) = statement.address_mut() {
            std::mem::take(&mut address.indices).into_iter().for_each(|index| self.builder.subscript(address, index));
        }
        if matches!(statement, Statement::Loop(..)) {
            self.forget(&statement);
        }
        match statement {
            Statement::Let(old) => self.define(old),
            Statement::Set(var, value) => self.set(var, value),
            Statement::If { condition, accept, reject } => self.branch(condition, accept, reject),
            Statement::Scope(label, mut body) => {
                drop_final_breaks(&mut body, label, MAX_NESTED_EXITS);
                if body.iter().any(|statement| statement.exits().contains(&label)) {
                    let body = self.nested(body);
                    self.push_compound(Statement::Scope(label, body));
                } else {
                    self.block(body);
                }
            }
            Statement::Loop(label, body) => {
                let body = self.nested(body);
                self.push_compound(Statement::Loop(label, body));
            }
            _ => {
                let results = match &mut statement {
                    Statement::Load { results, .. } => &mut results[..],
                    Statement::Atomic { result, .. } => std::slice::from_mut(result),
                    Statement::Intrinsic { result, .. } => result.as_mut_slice(),
                    _ => &mut [],
                };
                for result in results {
                    let new = self.builder.result(self.old[*result].ty);
                    self.rename(std::mem::replace(result, new), new);
                }
                self.builder.push(statement);
            }
        }
    }

    fn define(&mut self, old: Value) {
        let mut op = self.old[old].op;
        op.operands_mut().into_iter().for_each(|operand| *operand = self.value(*operand));
        let new = if let Op::Get(var) = op { self.get(var) } else { self.builder.op(self.old[old].ty, op) };
        self.rename(old, new);
    }

    fn branch(&mut self, condition: Value, accept: Block, reject: Block) {
        let is_cheap = |statement: &Statement| match *statement {
            Statement::Let(value) => !self.old[value].op.is_costly(),
            _ => matches!(statement, Statement::Set(..)),
        };
        let can_speculate = |arm: &Block| arm.len() <= MAX_SPECULATED_STATEMENTS && arm.iter().all(is_cheap);
        if let Some(bits) = self.builder.known(condition) {
            self.block(if bits != 0 { accept } else { reject });
        } else if can_speculate(&accept) && can_speculate(&reject) {
            let (accepted, rejected) = (self.speculate(accept), self.speculate(reject));
            // A variable declared in an arm ends with it.
            let assigned = accepted.keys().chain(rejected.keys()).copied();
            let assigned: BTreeSet<_> = assigned.filter(|var| self.declared.contains(var)).collect();
            for var in assigned {
                let [accept, reject] =
                    [&accepted, &rejected].map(|arm| arm.get(&var).copied().unwrap_or_else(|| self.get(var)));
                self.set(var, self.builder.select(condition, accept, reject));
            }
        } else {
            let (accept, reject) = (self.nested(accept), self.nested(reject));
            self.push_compound(Statement::If { condition, accept, reject });
        }
    }

    /// Computes an arm's values, and returns its assignments without making them.
    fn speculate(&mut self, arm: Block) -> BTreeMap<Var, Value> {
        let mut assigned = BTreeMap::new();
        for statement in arm {
            match (self.old.accessed_var(&statement), statement) {
                (_, Statement::Set(var, value)) => _ = assigned.insert(var, self.value(value)),
                (Some(var), Statement::Let(old)) if assigned.contains_key(&var) => self.rename(old, assigned[&var]),
                (_, statement) => self.statement(statement),
            }
        }
        assigned
    }
}

/// Removes breaks that go where control would go anyway, first making an `else` of what follows an early exit.
fn drop_final_breaks(block: &mut Block, label: Label, mut exits_left: usize) {
    let leaves = |block: &Block| matches!(block.last(), Some(Statement::Break(target)) if *target == label);
    let is_exit = |statement: &Statement| matches!(statement, Statement::If { accept, reject, .. } if leaves(accept) && reject.is_empty());
    if let Some(position) = block.iter().position(is_exit).filter(|_| exits_left > 0) {
        let rest = block.split_off(position + 1);
        *block[position].blocks_mut()[1] = rest;
        exits_left -= 1;
    }
    if leaves(block) {
        block.pop();
    }
    if let Some(last @ (Statement::If { .. } | Statement::Scope(..))) = block.last_mut() {
        last.blocks_mut().into_iter().for_each(|inner| drop_final_breaks(inner, label, exits_left));
    }
}
