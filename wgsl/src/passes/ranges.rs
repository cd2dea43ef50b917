//! Finds the range of each 32-bit integer, to drop the bounds checks and guards that can fire in no launch.
//!
//! A value's range follows from its operands', and is narrowed by the conditions that lead to where it is used. A
//! variable has one range for all its assignments, which is widened round by round until none adds to it. Only then is
//! anything proven. What depends on the launch is left to [claims](crate::claims).

use crate::ir::range::{Fact, MAX, MAX_SIGNED, Range, Relation};
use crate::ir::{Binary, Block, Op, Program, Statement, Type, Unary, Value};

/// After so many rounds, a variable that still grows is given up on.
const PATIENCE: usize = 8;

pub fn remove_needless_checks(program: &mut Program) {
    let mut body = std::mem::take(&mut program.body);
    let ranges = (0..program.values.len()).map(|value| program.inherent_range(Value(value))).collect();
    let vars = vec![None; program.vars.len()];
    let mut analysis =
        Analysis { program, ranges, vars, less: Vec::new(), undo: Vec::new(), round: 0, changed: true, settled: false };
    while std::mem::take(&mut analysis.changed) {
        analysis.block(&mut body, None);
        analysis.round += 1;
    }
    analysis.settled = true;
    analysis.block(&mut body, None);
    program.body = body;
}

struct Analysis<'a> {
    program: &'a mut Program,
    /// As they are here, narrowed by the conditions that lead here.
    ranges: Vec<Range>,
    /// Over all assignments.
    vars: Vec<Option<Range>>,
    /// Pairs known to be in strictly ascending order here.
    less: Vec<(Value, Value)>,
    undo: Vec<(Value, Range)>,
    round: usize,
    changed: bool,
    /// Whether the ranges are final, and may be acted on.
    settled: bool,
}

impl Analysis<'_> {
    fn range(&self, value: Value) -> Range {
        self.ranges[value.0]
    }

    fn block(&mut self, block: &mut Block, given: Option<(Value, bool)>) {
        let (undo, less) = (self.undo.len(), self.less.len());
        given.into_iter().for_each(|(condition, truth)| self.assume(condition, truth));
        block.iter_mut().for_each(|statement| self.statement(statement));
        self.less.truncate(less);
        for (value, range) in self.undo.drain(undo..).rev() {
            self.ranges[value.0] = range;
        }
    }

    fn statement(&mut self, statement: &mut Statement) {
        for index in statement.address_mut().into_iter().flat_map(|address| &mut address.indices) {
            index.proven |= self.settled && self.is_less(index.value, index.bound);
        }
        match statement {
            Statement::Let(value) => {
                self.ranges[value.0] = self.compute(*value);
                if let Some(op) = self.settled.then(|| self.simpler(self.program[*value].op)).flatten() {
                    self.program.values[value.0].op = op;
                }
            }
            Statement::Set(var, value) => {
                let (old, assigned) = (self.vars[var.0], self.range(*value).unsigned());
                let mut new = old.map_or(assigned, |old| old.union(assigned).unsigned());
                if old != Some(new) {
                    if let Some(old) = old.filter(|_| self.round >= 2) {
                        let ceiling = if new.is_natural() && self.round < PATIENCE { MAX_SIGNED } else { MAX };
                        new = Range(0, if new.1 > old.1 || self.round >= PATIENCE { ceiling } else { old.1 });
                    }
                    (self.vars[var.0], self.changed) = (Some(new), true);
                }
            }
            Statement::If { condition, accept, reject } => {
                for (arm, truth) in [(&mut *accept, true), (&mut *reject, false)] {
                    self.block(arm, Some((*condition, truth)));
                }
                for (arm, truth) in [(accept, true), (reject, false)] {
                    if matches!(arm.last(), Some(Statement::Break(_))) {
                        self.assume(*condition, !truth);
                    }
                }
            }
            _ => statement.blocks_mut().into_iter().for_each(|inner| self.block(inner, None)),
        }
    }

    fn is_less(&self, a: Value, b: Value) -> bool {
        // Only the latest facts, so that the search stays short.
        self.range(a).is_below(self.range(b)) || self.less.iter().rev().take(64).any(|&pair| pair == (a, b))
    }

    fn assume(&mut self, condition: Value, truth: bool) {
        for Fact { value, relation, other } in self.program.facts(condition, truth) {
            // An empty range means that this code never runs, where any claim will do.
            if let Some(new) = self.range(value).given(relation, self.range(other)) {
                self.undo.push((value, std::mem::replace(&mut self.ranges[value.0], new)));
            }
            // What lies above a natural number is one too, and then the signed order is the unsigned one.
            if let Relation::Below { is_signed, is_strict: true } = relation
                && (!is_signed || self.range(value).is_natural())
            {
                self.less.push((value, other));
            }
        }
    }

    fn compute(&self, value: Value) -> Range {
        match self.program[value].op {
            _ if self.program[value].ty != Type::I32 => Range::ANY,
            Op::Get(var) => self.vars[var.0].unwrap_or(Range::ANY),
            Op::Select(_, a, b) => self.range(a).union(self.range(b)),
            Op::Binary(op, a, b) => Range::of(op, self.range(a), self.range(b)),
            _ => self.program.inherent_range(value),
        }
    }

    /// A cheaper operation with the same result here.
    fn simpler(&self, op: Op) -> Option<Op> {
        let Op::Binary(op, a, b) = op else { return None };
        let (x, y) = (self.range(a).unsigned(), self.range(b).unsigned());
        match op {
            _ if self.program[a].ty != Type::I32 => None,
            Binary::Eq | Binary::Ne if x.1 < y.0 || y.1 < x.0 => Some(Op::Constant((op == Binary::Ne).into())),
            Binary::Lt if x.1 < y.0 => Some(Op::Constant(1)),
            Binary::And if y.0 == y.1 && (y.1 as u64 + 1).is_power_of_two() && x.1 <= y.1 => {
                Some(Op::Unary(Unary::Bitcast, a))
            }
            Binary::SignedDiv if x.is_natural() && y.is_natural() => Some(Op::Binary(Binary::Div, a, b)),
            Binary::SignedRem if x.is_natural() && y.is_natural() => Some(Op::Binary(Binary::Rem, a, b)),
            _ => None,
        }
    }
}
