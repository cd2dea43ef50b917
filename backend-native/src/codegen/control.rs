//! Control flow within a batch: real branches where the lanes agree, and masks where they do not.

use super::Emitter;
use super::lanes::Vectors;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_frontend::Variable;
use devpick_wgsl::ir::{Label, Statement, visit};
use devpick_wgsl::uniformity::Spread;

/// An arm up to this long gets a second copy for when every lane takes it, which needs no masking.
const MAX_COPIED_STATEMENTS: usize = 48;

/// Where a break goes.
#[derive(Clone, Copy)]
pub struct Target {
    end: cl::Block,
    /// The lanes that have broken, if they can do so before the others.
    waiting: Option<Variable>,
}

impl Emitter<'_> {
    pub(super) fn current_mask(&mut self) -> cl::Value {
        if self.is_full { self.all_lanes() } else { self.f.use_var(self.mask) }
    }

    pub(super) fn fall_into(&mut self, block: cl::Block) {
        ins!(self, jump(block, &[]));
        self.f.switch_to_block(block);
    }

    /// Jumps, and goes on in a block that nothing reaches.
    fn leave_for(&mut self, target: cl::Block) {
        let unreachable = self.f.create_block();
        ins!(self, jump(target, &[]));
        self.f.switch_to_block(unreachable);
    }

    fn unless_zero(&mut self, condition: cl::Value, otherwise: cl::Block) {
        let next = self.f.create_block();
        ins!(self, brif(condition, next, &[], otherwise, &[]));
        self.f.switch_to_block(next);
    }

    /// `if condition { usual() } else { rare() }`, with the second kept out of the way.
    pub(super) fn usually(
        &mut self,
        condition: cl::Value,
        usual: impl FnOnce(&mut Self) -> Vectors,
        rare: impl FnOnce(&mut Self) -> Vectors,
    ) -> Vectors {
        let (otherwise, end) = (self.f.create_block(), self.f.create_block());
        self.f.set_cold_block(otherwise);
        self.unless_zero(condition, otherwise);
        let results = usual(self);
        let merged: Vec<_> = results.iter().map(|&result| self.f.declare_var(self.type_of(result))).collect();
        let finish = |emitter: &mut Self, results: Vectors| {
            merged.iter().zip(results).for_each(|(&variable, result)| emitter.f.def_var(variable, result));
            ins!(emitter, jump(end, &[]));
        };
        finish(self, results);
        self.f.switch_to_block(otherwise);
        let first_rare_block = self.f.func.dfg.num_blocks() as u32;
        let results = rare(self);
        (first_rare_block..self.f.func.dfg.num_blocks() as u32)
            .for_each(|block| self.f.set_cold_block(cl::Block::from_u32(block)));
        finish(self, results);
        self.f.switch_to_block(end);
        merged.into_iter().map(|variable| self.f.use_var(variable)).collect()
    }

    pub(super) fn block(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Let(value) => {
                let lanes = self.compute(value);
                self.define(value, lanes);
            }
            Statement::Set(var, value) => {
                let lanes = self.value(value);
                self.set(var, lanes);
            }
            Statement::Load { ref address, ref results, .. } => self.load(address, results),
            Statement::Store { ref address, ref values } => self.store(address, values),
            Statement::Atomic { ref address, op, operand, result } => self.atomic(address, op, operand, result),
            Statement::If { condition, ref accept, ref reject }
                if self.in_batch.value(condition) != Spread::Uniform =>
            {
                let condition = self.value(condition);
                let bits = self.bits(&condition);
                self.masked_if(bits, accept, reject, !statement.exits().is_empty());
            }
            Statement::Scope(label, ref body) | Statement::Loop(label, ref body)
                if self.in_batch.is_divergent(label) =>
            {
                self.masked_construct(statement, label, body);
            }
            _ => self.uniform_control(statement, Self::block),
        }
    }

    /// A statement that every active lane goes through the same way. `emit` gives the code of its blocks.
    pub(super) fn uniform_control(&mut self, statement: &Statement, emit: fn(&mut Self, &[Statement])) {
        let (end, was_full) = (self.f.create_block(), self.is_full);
        let loses_lanes = statement.exits().into_iter().any(|label| self.targets[&label].waiting.is_some());
        match *statement {
            Statement::If { condition, ref accept, ref reject } => {
                let (condition, otherwise) = (self.value(condition), self.f.create_block());
                let condition = self.first_of(&condition);
                self.unless_zero(condition, otherwise);
                emit(self, accept);
                ins!(self, jump(end, &[]));
                self.f.switch_to_block(otherwise);
                self.is_full = was_full;
                emit(self, reject);
            }
            Statement::Scope(label, ref body) | Statement::Loop(label, ref body) => {
                self.targets.insert(label, Target { end, waiting: None });
                self.body(statement, body, loses_lanes, emit);
            }
            Statement::Break(label) => self.break_to(label),
            Statement::Intrinsic { .. } => unreachable!("only an observed program has these"),
            _ => {}
        }
        self.fall_into(end);
        self.is_full = was_full && !loses_lanes;
    }

    fn body(
        &mut self,
        statement: &Statement,
        body: &[Statement],
        loses_lanes: bool,
        emit: fn(&mut Self, &[Statement]),
    ) {
        if !matches!(statement, Statement::Loop(..)) {
            return emit(self, body);
        }
        let header = self.f.create_block();
        self.fall_into(header);
        self.is_full &= !loses_lanes;
        emit(self, body);
        self.leave_for(header);
    }

    fn break_to(&mut self, label: Label) {
        let Target { end, waiting } = self.targets[&label];
        let Some(waiting) = waiting else { return self.leave_for(end) };
        let (mask, none) = (self.current_mask(), self.int(0));
        self.add_lanes(waiting, mask);
        self.f.def_var(self.mask, none);
        self.leave_for(self.resume_points[self.resume_points.len() - 1]);
    }

    fn add_lanes(&mut self, variable: Variable, lanes: cl::Value) {
        let all = ins!(self, bor(self.f.use_var(variable), lanes));
        self.f.def_var(variable, all);
    }

    /// Goes on with the lanes of `mask`, or if there are none, wherever others wait.
    fn carry_on_with(&mut self, mask: cl::Value) {
        self.f.def_var(self.mask, mask);
        self.is_full = false;
        if let Some(&resume) = self.resume_points.last() {
            self.unless_zero(mask, resume);
        }
    }

    fn masked_construct(&mut self, statement: &Statement, label: Label, body: &[Statement]) {
        let (before, was_full) = (self.current_mask(), self.is_full);
        let (end, waiting, none) = (self.f.create_block(), self.f.declare_var(types::I32), self.int(0));
        self.f.def_var(waiting, none);
        self.targets.insert(label, Target { end, waiting: Some(waiting) });
        self.resume_points.push(end);
        self.body(statement, body, true, Self::block);
        self.resume_points.pop();
        self.fall_into(end);
        if statement.exits().into_iter().any(|label| self.targets[&label].waiting.is_some()) {
            let mask = ins!(self, bor(self.f.use_var(self.mask), self.f.use_var(waiting)));
            self.carry_on_with(mask);
        } else {
            self.f.def_var(self.mask, before);
            self.is_full = was_full;
        }
    }

    fn masked_if(&mut self, condition: cl::Value, accept: &[Statement], reject: &[Statement], has_exits: bool) {
        let (before, was_full) = (self.current_mask(), self.is_full);
        let taking = ins!(self, band(before, condition));
        let arms = [(taking, accept), (ins!(self, bxor(before, taking)), reject)];
        let [first, second] = arms.map(|(mask, arm)| self.masked_arm(mask, arm, was_full && !has_exits));
        if has_exits {
            let mask = ins!(self, bor(first, second));
            self.carry_on_with(mask);
        } else {
            self.f.def_var(self.mask, before);
            self.is_full = was_full;
        }
    }

    /// Returns the lanes that get to the arm's end.
    fn masked_arm(&mut self, mask: cl::Value, arm: &[Statement], may_be_full: bool) -> cl::Value {
        match *arm {
            [] => return mask,
            [Statement::Break(label)] if let Some(waiting) = self.targets[&label].waiting => {
                self.add_lanes(waiting, mask);
                return self.int(0);
            }
            _ => {}
        }
        let end = self.f.create_block();
        self.f.def_var(self.mask, mask);
        self.resume_points.push(end);
        let mut length = 0;
        visit(arm, &mut |_| length += 1);
        if may_be_full && length <= MAX_COPIED_STATEMENTS {
            let (partial, is_full) = (self.f.create_block(), ins!(self, icmp(IntCC::Equal, mask, self.all_lanes())));
            self.unless_zero(is_full, partial);
            self.is_full = true;
            self.block(arm);
            ins!(self, jump(end, &[]));
            self.f.switch_to_block(partial);
        }
        self.unless_zero(mask, end);
        self.is_full = false;
        self.block(arm);
        self.resume_points.pop();
        self.fall_into(end);
        self.f.use_var(self.mask)
    }
}
