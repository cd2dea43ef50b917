//! Finds the range of each 32-bit integer, to drop the bounds checks and guards that can never fire.

use crate::ir::{Binary, Block, Cell, Input, Op, Program, Statement, Type, Unary, Value};

/// The least and greatest value, as unsigned numbers.
#[derive(Clone, Copy, PartialEq)]
struct Range(u64, u64);

const MAX: u64 = u32::MAX as u64;
const MAX_SIGNED: u64 = i32::MAX as u64;
const ANY: Range = Range(0, MAX);
/// After so many rounds, a variable that still grows is given up on.
const PATIENCE: usize = 8;

impl Range {
    fn union(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn unless_wrapped(low: u64, high: u64) -> Self {
        if high <= MAX { Self(low, high) } else { ANY }
    }

    fn is_natural(self) -> bool {
        self.1 <= MAX_SIGNED
    }
}

pub fn remove_needless_checks(program: &mut Program) {
    let mut body = std::mem::take(&mut program.body);
    let (ranges, vars) = (vec![ANY; program.values.len()], vec![None; program.vars.len()]);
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
        let size = self.program.workgroup_size.map(u64::from);
        let inherent = match self.program[value].op {
            _ if self.program[value].ty != Type::I32 => return ANY,
            Op::Constant(bits) => return Range(bits, bits),
            Op::Input(Input::LocalId(axis)) => Range(0, size[axis] - 1),
            Op::Input(Input::LocalIndex) => Range(0, u64::from(self.program.invocations()) - 1),
            Op::Input(Input::GroupId(axis)) => Range(0, ((MAX + 1) / size[axis]).min(MAX_SIGNED) - 1),
            Op::Input(Input::SubgroupId) => {
                Range(0, u64::from((self.program.invocations() - 1) / crate::ir::SUBGROUP_SIZE))
            }
            Op::Input(Input::GroupCount(_)) => Range(1, MAX_SIGNED),
            _ => ANY,
        };
        let narrowed = self.ranges.get(value.0).unwrap_or(&ANY);
        Range(inherent.0.max(narrowed.0), inherent.1.min(narrowed.1))
    }

    fn block(&mut self, block: &mut Block, given: Option<(Value, bool)>) {
        let (undo, less) = (self.undo.len(), self.less.len());
        given.into_iter().for_each(|(condition, truth)| self.assume(condition, truth, 0));
        block.iter_mut().for_each(|statement| self.statement(statement));
        self.less.truncate(less);
        for (value, range) in self.undo.drain(undo..).rev() {
            self.ranges[value.0] = range;
        }
    }

    fn statement(&mut self, statement: &mut Statement) {
        for index in statement.address_mut().into_iter().flat_map(|address| &mut address.indices) {
            index.proven |= self.settled && self.is_less(index.value, index.bound);
            let mut above = self.facts().filter(|(low, _)| *low == index.value).map(|&(_, high)| self.program[high].op);
            index.below = above.find(|op| matches!(op, Op::Field(_, _, Cell::I32) | Op::Length(_)));
        }
        match statement {
            Statement::Let(value) => {
                self.ranges[value.0] = self.compute(self.program[*value].op);
                if let Some(op) = self.settled.then(|| self.simpler(self.program[*value].op)).flatten() {
                    self.program.values[value.0].op = op;
                }
            }
            Statement::Set(var, value) => {
                let (old, assigned) = (self.vars[var.0], self.range(*value));
                let mut new = old.map_or(assigned, |old| old.union(assigned));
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
                        self.assume(*condition, !truth, 0);
                    }
                }
            }
            _ => statement.blocks_mut().into_iter().for_each(|inner| self.block(inner, None)),
        }
    }

    /// Only the latest, so that the search stays short.
    fn facts(&self) -> impl Iterator<Item = &(Value, Value)> {
        self.less.iter().rev().take(64)
    }

    fn is_less(&self, a: Value, b: Value) -> bool {
        self.range(a).1 < self.range(b).0 || self.facts().any(|&pair| pair == (a, b))
    }

    fn narrow(&mut self, value: Value, low: u64, high: u64) {
        let old = self.range(value);
        let new = Range(old.0.max(low), old.1.min(high));
        // An empty range means that this code never runs, where any claim will do.
        if new.0 <= new.1 {
            self.undo.push((value, std::mem::replace(&mut self.ranges[value.0], new)));
        }
    }

    fn assume(&mut self, condition: Value, truth: bool, depth: usize) {
        match self.program[condition].op {
            _ if depth > 8 => {}
            Op::Unary(Unary::Not, inner) => self.assume(inner, !truth, depth + 1),
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) if truth == (op == Binary::And) => {
                self.assume(a, truth, depth + 1);
                self.assume(b, truth, depth + 1);
            }
            Op::Binary(op, a, b) if op.is_comparison() && self.program[a].ty == Type::I32 => {
                self.assume_order(op, a, b, truth)
            }
            _ => {}
        }
    }

    fn assume_order(&mut self, op: Binary, a: Value, b: Value, truth: bool) {
        if matches!(op, Binary::Eq | Binary::Ne) {
            match self.range(b) {
                Range(low, high) if truth == (op == Binary::Eq) => self.narrow(a, low, high),
                Range(0, 0) => self.narrow(a, 1, MAX),
                _ => {}
            }
            return;
        }
        let (low, high) = if truth { (a, b) } else { (b, a) };
        let gap = u64::from(truth == matches!(op, Binary::Lt | Binary::SignedLt));
        if matches!(op, Binary::SignedLt | Binary::SignedLe) {
            // What lies above a natural number is one too, and then the signed order is the unsigned one.
            if !self.range(low).is_natural() {
                return;
            }
            self.narrow(high, 0, MAX_SIGNED);
        }
        self.narrow(low, 0, self.range(high).1.saturating_sub(gap));
        self.narrow(high, self.range(low).0 + gap, MAX);
        self.less.extend((gap == 1).then_some((low, high)));
    }

    fn compute(&self, op: Op) -> Range {
        let Op::Binary(op, a, b) = op else {
            return match op {
                Op::Get(var) => self.vars[var.0].unwrap_or(ANY),
                Op::Select(_, a, b) => self.range(a).union(self.range(b)),
                Op::Unary(Unary::CountOnes | Unary::LeadingZeros, _) => Range(0, 64),
                _ => ANY,
            };
        };
        let (a, b) = (self.range(a), self.range(b));
        let natural = a.is_natural() && b.is_natural();
        match unsigned_form(op).filter(|_| natural).unwrap_or(op) {
            Binary::Add => Range::unless_wrapped(a.0 + b.0, a.1 + b.1),
            Binary::Sub if a.0 >= b.1 => Range(a.0 - b.1, a.1 - b.0),
            Binary::Mul => Range::unless_wrapped(a.0 * b.0, a.1 * b.1),
            Binary::Div => Range(a.0 / b.1.max(1), a.1 / b.0.max(1)),
            Binary::Rem => Range(0, a.1.min(b.1.saturating_sub(1))),
            Binary::And => Range(0, a.1.min(b.1)),
            Binary::Or | Binary::Xor => Range(0, (a.1.max(b.1) + 1).next_power_of_two() - 1),
            Binary::Shl => Range::unless_wrapped(a.0 << b.0.min(31), a.1 << b.1.min(31)),
            Binary::Shr => Range(a.0 >> b.1.min(31), a.1 >> b.0.min(31)),
            Binary::Min => Range(a.0.min(b.0), a.1.min(b.1)),
            Binary::Max => Range(a.0.max(b.0), a.1.max(b.1)),
            Binary::SignedMax if a.is_natural() || b.is_natural() => Range(0, MAX_SIGNED),
            _ => ANY,
        }
    }

    /// A cheaper operation with the same result here.
    fn simpler(&self, op: Op) -> Option<Op> {
        let Op::Binary(op, a, b) = op else { return None };
        let (x, y) = (self.range(a), self.range(b));
        match op {
            _ if self.program[a].ty != Type::I32 => None,
            Binary::Eq | Binary::Ne if x.1 < y.0 || y.1 < x.0 => Some(Op::Constant((op == Binary::Ne).into())),
            Binary::Lt if x.1 < y.0 => Some(Op::Constant(1)),
            Binary::And if y.0 == y.1 && (y.1 + 1).is_power_of_two() && x.1 <= y.1 => {
                Some(Op::Unary(Unary::Bitcast, a))
            }
            Binary::SignedDiv | Binary::SignedRem if x.is_natural() && y.is_natural() => {
                Some(Op::Binary(unsigned_form(op)?, a, b))
            }
            _ => None,
        }
    }
}

fn unsigned_form(op: Binary) -> Option<Binary> {
    Some(match op {
        Binary::SignedDiv => Binary::Div,
        Binary::SignedRem => Binary::Rem,
        Binary::SignedShr => Binary::Shr,
        Binary::SignedMin => Binary::Min,
        Binary::SignedMax => Binary::Max,
        _ => return None,
    })
}
