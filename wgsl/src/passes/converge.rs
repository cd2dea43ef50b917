//! Makes the whole workgroup reach every barrier.
//!
//! WGSL forbids a barrier that only some invocations might reach, but naga does not check, and kernels such as
//! `if id >= count { return; } … workgroupBarrier();` are common. In C they hang or corrupt memory. So an invocation
//! that would leave the others instead notes in `skip` the label that it is heading for, and walks on with them,
//! doing nothing but keep the barriers, until it gets there.
//!
//! Afterwards, every statement that holds a barrier, or breaks out of one that does, has a uniform condition.

use super::uniformity::{Among, Spread, Uniformity};
use crate::ir::{
    Address, Atomic, Binary, Block, Builder, Cell, Input, Label, Program, Region, RegionId, Space, Statement, Type,
    Unary, Value, Var, visit_mut,
};
use naga::Span;
use smallvec::smallvec;
use std::collections::BTreeSet;

pub fn barriers(mut program: Program) -> Program {
    // A lone invocation waits for nobody, and llvmpipe takes minutes to compile some loops around barriers.
    if program.invocations() == 1 {
        visit_mut(&mut program.body, &mut |block| block.retain(|it| !matches!(it, Statement::Barrier { .. })));
    }
    if !program.body.iter().any(Statement::has_barrier) {
        return program;
    }
    let uniformity = Uniformity::of(&program, Among::Workgroup);
    let body = std::mem::take(&mut program.body);
    let builder = Builder::new(program);
    let skip = builder.variable(Type::I32, "skip");
    builder.push(Statement::Set(skip, builder.int(0)));
    Converger { builder: &builder, uniformity, skip, awaited: BTreeSet::new(), ballot: None }.block(body);
    builder.finish()
}

struct Converger<'a> {
    builder: &'a Builder,
    uniformity: Uniformity,
    skip: Var,
    /// The labels that some invocations may be heading for.
    awaited: BTreeSet<Label>,
    ballot: Option<RegionId>,
}

impl Converger<'_> {
    fn block(&mut self, block: Block) {
        let mut run = Vec::new();
        let mut run_exits = false;
        for statement in block {
            let exits = !statement.exits().is_empty();
            if statement.has_barrier() || exits && !run_exits && self.is_taken_together(&statement) {
                self.individually(std::mem::take(&mut run));
                self.together(statement);
                run_exits = false;
            } else {
                run_exits |= exits;
                run.push(statement);
            }
        }
        self.individually(run);
    }

    fn is_taken_together(&self, statement: &Statement) -> bool {
        self.awaited.is_empty()
            && match *statement {
                Statement::If { condition, .. } => self.uniformity.value(condition) == Spread::Uniform,
                Statement::Loop(label, _) => self.uniformity.waiting_in(label).next().is_none(),
                _ => true,
            }
    }

    fn nested(&mut self, block: Block) -> Block {
        let builder = self.builder;
        builder.block(|| self.block(block)).0
    }

    fn is_heading_for(&self, label: Option<Label>) -> Value {
        self.builder.binary(
            Binary::Eq,
            self.builder.get(self.skip),
            self.builder.int(label.map_or(0, |label| label.0 as u32)),
        )
    }

    /// Code with no barrier, which each invocation runs or skips by itself.
    fn individually(&mut self, mut run: Block) {
        let exits: BTreeSet<_> = run.iter().flat_map(Statement::exits).collect();
        if !exits.is_empty() {
            let end = self.builder.label();
            visit_mut(&mut run, &mut |block| {
                if let Some(&Statement::Break(label)) = block.last().filter(|last| last.exits().is_subset(&exits)) {
                    block.pop();
                    block.extend([Statement::Set(self.skip, self.builder.int(label.0 as u32)), Statement::Break(end)]);
                }
            });
            run = vec![Statement::Scope(end, run)];
        }
        if self.awaited.is_empty() || run.is_empty() {
            run.into_iter().for_each(|statement| self.builder.push(statement));
        } else {
            self.builder.push(Statement::If { condition: self.is_heading_for(None), accept: run, reject: Vec::new() });
        }
        self.awaited.extend(exits);
    }

    fn together(&mut self, statement: Statement) {
        let is_uniform = self.is_taken_together(&statement);
        match statement {
            Statement::If { condition, accept, reject } if is_uniform => {
                let accept = self.nested(accept);
                let after_accept = std::mem::take(&mut self.awaited);
                let reject = self.nested(reject);
                self.awaited.extend(after_accept);
                self.builder.push(Statement::If { condition, accept, reject });
            }
            Statement::If { condition, accept, reject } => {
                for (arm, is_accept) in [(accept, true), (reject, false)] {
                    let label = self.builder.label();
                    let (leave, stay) = (vec![Statement::Break(label)], Vec::new());
                    let (accept, reject) = if is_accept { (stay, leave) } else { (leave, stay) };
                    self.individually(vec![Statement::If { condition, accept, reject }]);
                    self.block(arm);
                    self.arrive(label);
                }
            }
            Statement::Scope(label, body) => {
                let body = self.nested(body);
                self.builder.push(Statement::Scope(label, body));
                self.arrive(label);
            }
            Statement::Loop(label, body) => {
                self.awaited.extend(self.uniformity.waiting_in(label));
                let builder = self.builder;
                let (body, ()) = builder.block(|| {
                    self.block(body);
                    if !self.awaited.is_empty() {
                        let nobody_is_left = builder.unary(Unary::Not, self.is_anyone_active());
                        builder.when(nobody_is_left, || builder.push(Statement::Break(label)));
                    }
                });
                builder.push(Statement::Loop(label, body));
                self.arrive(label);
            }
            barrier_or_break => self.builder.push(barrier_or_break),
        }
    }

    fn arrive(&mut self, label: Label) {
        if self.awaited.remove(&label) {
            let skip =
                self.builder.select(self.is_heading_for(Some(label)), self.builder.int(0), self.builder.get(self.skip));
            self.builder.push(Statement::Set(self.skip, skip));
        }
    }

    /// A vote, through a word of workgroup memory.
    fn is_anyone_active(&mut self) -> Value {
        let (builder, span) = (self.builder, Span::UNDEFINED);
        let region = *self.ballot.get_or_insert_with(|| {
            builder.region(Region { name: "ballot".into(), space: Space::Workgroup, size: 4, span })
        });
        let address = || Address::new(region, Cell::I32);
        let barrier = || builder.push(Statement::Barrier { storage: false, span });
        let is_first = builder.binary(Binary::Eq, builder.input(Input::LocalIndex), builder.int(0));

        barrier();
        builder.when(is_first, || {
            builder.push(Statement::Store { address: address(), values: smallvec![builder.int(0)] })
        });
        barrier();
        builder.when(self.is_heading_for(None), || {
            let (operand, result) = (builder.int(1), builder.result(Type::I32));
            builder.push(Statement::Atomic { address: address(), op: Atomic::Exchange, operand, result });
        });
        barrier();
        let votes = builder.result(Type::I32);
        builder.push(Statement::Load { address: address(), results: smallvec![votes], uniform: true });
        builder.binary(Binary::Ne, votes, builder.int(0))
    }
}
