//! Control flow within a batch: real branches where the lanes agree, and masks where they do not.
//!
//! A scope or a loop that lanes may leave one by one keeps a mask of those that *remain*. A break takes its lanes out
//! of that mask, and whatever follows a statement that may break goes on with the lanes that still remain.

use super::Emitter;
use super::lanes::{Lanes, all, any, both};
use crate::codegen::lir::{self, Nums, Variable};
use devpick_wgsl::ir::{Label, Statement, visit};
use devpick_wgsl::uniformity::Spread;

/// An arm that reaches memory gets a second copy for when every lane takes it, which needs no masks and fewer checks.
/// Copies nest only so deep, which bounds the growth of the code.
const MAX_COPY_DEPTH: u32 = 3;
/// A longer arm is copied only if no arm around it is.
const MAX_NESTED_COPY_STATEMENTS: usize = 200;

#[derive(Clone, Default)]
pub struct Active<'a> {
    /// `None` if every lane is.
    pub masks: Option<Nums<'a>>,
    /// The construct whose remaining lanes these are, all of them.
    all_of: Option<Label>,
}

impl<'a> Active<'a> {
    pub fn of(masks: Option<Nums<'a>>) -> Self {
        Self { masks, all_of: None }
    }
}

/// Where a break goes.
pub struct Target<'a> {
    end: lir::Label,
    /// Empty if the lanes can only break together.
    remaining: Vec<Variable<'a>>,
}

impl<'a> Emitter<'a> {
    pub(super) fn block(&mut self, statements: &[Statement]) {
        self.scoped(|emitter| emitter.statements(statements));
    }

    pub(super) fn statements(&mut self, statements: &[Statement]) {
        for (index, statement) in statements.iter().enumerate() {
            if !self.unroll(statement, &statements[..index]) {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Let(value) => {
                let lanes = self.compute(value);
                self.define(value, lanes);
            }
            Statement::Set(var, value) => {
                let lanes = self.value(value);
                self.set(var, &lanes);
            }
            Statement::Load { ref address, ref results, .. } => self.load(address, results),
            Statement::Store { ref address, ref values } => self.store(address, values),
            Statement::Atomic { ref address, op, operand, result } => self.atomic(address, op, operand, result),
            Statement::Break(label) => self.break_to(label),
            _ => self.construct(statement),
        }
    }

    fn construct(&mut self, statement: &Statement) {
        let (before, exits) = (self.active.clone(), self.masked_exits(statement));
        match *statement {
            Statement::If { condition, ref accept, ref reject }
                if self.in_batch.value(condition) != Spread::Uniform =>
            {
                let condition = self.value(condition);
                for (arm, truth) in [(accept, true), (reject, false)] {
                    self.masked_arm(&condition, truth, arm, exits.is_empty());
                    self.active = before.clone();
                }
            }
            Statement::Scope(label, ref body) | Statement::Loop(label, ref body)
                if self.in_batch.is_divergent(label) =>
            {
                let remaining = self.masks().into_iter().map(Variable::new).collect();
                self.code.block(|end| {
                    self.targets.insert(label, Target { end, remaining });
                    self.resume_points.push(end);
                    self.body(statement, body, Self::block);
                    self.resume_points.pop();
                });
            }
            _ => self.uniform_control(statement, Self::block),
        }
        self.active = before;
        if !exits.is_empty() {
            self.keep_remaining(&exits);
            self.code.jump_if(any(&self.masks()), false, self.resume_points[self.resume_points.len() - 1]);
        }
    }

    /// The labels outside a statement to which some of its lanes may break without the others.
    pub(super) fn masked_exits(&self, statement: &Statement) -> Vec<Label> {
        let is_masked = |label: &Label| self.targets.get(label).is_some_and(|target| !target.remaining.is_empty());
        statement.exits().into_iter().filter(is_masked).collect()
    }

    fn remaining(&self, label: Label) -> Nums<'a> {
        self.targets[&label].remaining.iter().map(|variable| variable.get()).collect()
    }

    /// Drops the lanes that have broken to any of these.
    fn keep_remaining(&mut self, labels: &[Label]) {
        self.active = match *labels {
            [] => return,
            [only] if self.active.all_of == Some(only) => {
                Active { masks: Some(self.remaining(only)), all_of: Some(only) }
            }
            _ => Active::of(Some(labels.iter().map(|&label| self.remaining(label)).fold(self.masks(), both))),
        };
    }

    /// A statement that every active lane goes through the same way. `emit` gives the code of its blocks.
    pub(super) fn uniform_control(&mut self, statement: &Statement, emit: fn(&mut Self, &[Statement])) {
        let (code, before) = (self.code, self.active.clone());
        match *statement {
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.value(condition).first();
                if let Some(truth) = condition.known() {
                    return code.block(|_| emit(self, if truth != 0 { accept } else { reject }));
                }
                code.block(|end| {
                    let (first, second, truth) =
                        if accept.is_empty() { (reject, accept, false) } else { (accept, reject, true) };
                    code.block(|otherwise| {
                        code.jump_if(condition, !truth, otherwise);
                        emit(self, first);
                        code.jump(end);
                    });
                    self.active = before;
                    emit(self, second);
                });
            }
            Statement::Scope(label, ref body) | Statement::Loop(label, ref body) => code.block(|end| {
                self.targets.insert(label, Target { end, remaining: Vec::new() });
                self.body(statement, body, emit);
            }),
            Statement::Break(label) => self.break_to(label),
            Statement::Intrinsic { .. } => unreachable!("only an observed program has these"),
            _ => {}
        }
    }

    fn body(&mut self, statement: &Statement, body: &[Statement], emit: fn(&mut Self, &[Statement])) {
        let (Statement::Scope(label, _) | Statement::Loop(label, _)) = *statement else { return };
        let is_masked = !self.targets[&label].remaining.is_empty();
        if is_masked {
            self.active.all_of = Some(label);
        }
        if matches!(statement, Statement::Scope(..)) {
            return emit(self, body);
        }
        self.code.repeat(|_| {
            self.keep_remaining(is_masked.then_some(label).as_slice());
            self.keep_remaining(&self.masked_exits(statement));
            emit(self, body);
        });
    }

    fn break_to(&mut self, label: Label) {
        let Target { end, ref remaining } = self.targets[&label];
        // The mask matters no more once its own construct has ended.
        if remaining.is_empty() || self.active.all_of == Some(label) && self.resume_points.last() == Some(&end) {
            return self.code.jump(end);
        }
        self.take_out(label, self.masks());
        self.code.jump(self.resume_points[self.resume_points.len() - 1]);
    }

    fn take_out(&self, label: Label, leaving: Nums<'a>) {
        let left = both(self.remaining(label), negated(&leaving));
        self.targets[&label].remaining.iter().zip(left).for_each(|(variable, mask)| variable.set(mask));
    }

    fn masked_arm(&mut self, condition: &Lanes<'a>, truth: bool, arm: &[Statement], may_be_copied: bool) {
        let (code, batch, active) = (self.code, self.batch, self.masks());
        let taking = |condition: Nums<'a>| if truth { condition } else { negated(&condition) };
        match *arm {
            [] => return,
            [Statement::Break(label)] if !self.targets[&label].remaining.is_empty() => {
                let taken = taking(batch.vectors(condition));
                return self
                    .take_out(label, if self.active.all_of == Some(label) { taken } else { both(active, taken) });
            }
            _ => {}
        }
        let (mut length, mut reaches_memory, depth) = (0, false, self.copy_depth);
        visit(arm, &mut |statement| {
            length += 1;
            reaches_memory |= statement.address().is_some_and(|address| !address.indices.is_empty());
        });
        let has_room = depth == 0 || depth < MAX_COPY_DEPTH && length <= MAX_NESTED_COPY_STATEMENTS;
        let can_be_full = self.program.invocations() >= self.batch.lanes;
        let is_copied = may_be_copied && reaches_memory && has_room && can_be_full && self.may_grow;
        let guess = condition.guess().filter(|_| is_copied && self.is_full());
        code.block(|end| {
            self.resume_points.push(end);
            if is_copied {
                code.block(|partial| {
                    if let Some(guess) = &guess {
                        guess.conditions.iter().for_each(|&holds| code.jump_if(holds, false, partial));
                        let otherwise = if guess.rows.uniform().is_some() { end } else { partial };
                        guess.rows.firsts.iter().for_each(|&row| code.jump_if(row, !truth, otherwise));
                    } else {
                        code.jump_if(all(&both(active.clone(), taking(batch.vectors(condition)))), false, partial);
                    }
                    (self.active, self.copy_depth) = (Active::default(), depth + 1);
                    self.block(arm);
                    code.jump(end);
                });
                self.copy_depth = MAX_COPY_DEPTH;
            }
            let masks = both(
                active,
                taking(if guess.is_some() { batch.vectors_anew(condition) } else { batch.vectors(condition) }),
            );
            code.jump_if(any(&masks), false, end);
            self.active = Active::of(Some(masks));
            self.block(arm);
            self.resume_points.pop();
            self.copy_depth = depth;
        });
    }
}

fn negated<'a>(masks: &Nums<'a>) -> Nums<'a> {
    masks.iter().map(|&mask| !mask).collect()
}
