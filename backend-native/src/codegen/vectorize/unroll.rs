//! Writes a short loop out, trip by trip, if its counter goes through constants. Its subscripts then fold.

use super::Emitter;
use crate::codegen::InstructionSet::Baseline;
use devpick_wgsl::ir::{Op, Program, Statement, Type, Unary, Value, Var, visit};
use devpick_wgsl::uniformity::Spread;

const MAX_TRIPS: usize = 64;
/// The statements that one loop may grow to, and that all of a kernel's may together.
const MAX_STATEMENTS: (usize, usize) = (512, 2048);
/// How far back the counter's declaration is looked for, and how deep its formulas go.
const REACH: usize = 8;

pub struct Unrolling {
    /// The counters of the loops that are being written out.
    counters: Vec<(Var, u32)>,
    statements_left: usize,
}

impl Unrolling {
    pub fn new() -> Self {
        Self { counters: Vec::new(), statements_left: MAX_STATEMENTS.1 }
    }

    pub fn is_under_way(&self) -> bool {
        !self.counters.is_empty()
    }

    pub fn counter(&self, var: Var) -> Option<u32> {
        self.counters.iter().find(|(counter, _)| *counter == var).map(|&(_, value)| value)
    }
}

impl Emitter<'_> {
    /// Whether the statement is such a loop, and has been emitted. `before` are those that lead to it in its block.
    pub(super) fn unroll(&mut self, statement: &Statement, before: &[Statement]) -> bool {
        // Cranelift would then run the batch's vectors one after another, and not side by side.
        if self.code.target == Baseline {
            return false;
        }
        let Some((counter, values)) = self.trips(statement, before) else { return false };
        let mut length = 0;
        visit(statement.blocks()[0], &mut |inner| length += if matches!(inner, Statement::Loop(..)) { 64 } else { 1 });
        let growth = length * values.len();
        if growth > MAX_STATEMENTS.0.min(self.unrolling.statements_left) || !self.masked_exits(statement).is_empty() {
            return false;
        }
        self.unrolling.statements_left -= growth;
        for value in values {
            self.unrolling.counters.push((counter, value));
            self.block(statement.blocks()[0]);
            self.unrolling.counters.pop();
        }
        true
    }

    /// The counter of a loop that starts with its only break and ends with its only step, and its value on each trip.
    fn trips(&self, statement: &Statement, before: &[Statement]) -> Option<(Var, Vec<u32>)> {
        let (program, &Statement::Loop(label, ref body)) = (self.program, statement) else { return None };
        let &Statement::Set(counter, next) = body.last()? else { return None };
        let is_set = |it: &&Statement| matches!(it, Statement::Set(var, _) if *var == counter);
        let is_plain = |it: &&Statement| matches!(it, Statement::Let(_) | Statement::Set(..));
        let &Statement::Set(_, first) = before.iter().rev().take(REACH).take_while(is_plain).find(is_set)? else {
            return None;
        };
        let test = body.iter().find(|it| !matches!(it, Statement::Let(_)))?;
        let (condition, leaves_if) = match test {
            Statement::If { condition, accept, reject } => match (&accept[..], &reject[..]) {
                ([Statement::Break(to)], []) | ([], [Statement::Break(to)]) if *to == label => {
                    (*condition, reject.is_empty())
                }
                _ => return None,
            },
            _ => return None,
        };
        let mut own = 0;
        visit(body, &mut |it| own += usize::from(is_set(&it) || matches!(it, Statement::Break(to) if *to == label)));
        if own != 2 || program.vars[counter.0].ty != Type::I32 || self.in_batch.var(counter) != Spread::Uniform {
            return None;
        }

        let (mut value, mut values) = (program.constant(first)?, Vec::new());
        let reads = body.iter().filter(|it| program.accessed_var(it) == Some(counter)).flat_map(Statement::results);
        let reads: Vec<_> = reads.copied().collect();
        let at = |formula, value| evaluate(program, formula, (&reads, value), REACH);
        while (at(condition, value)? != 0) != leaves_if {
            values.push(value as u32);
            value = at(next, value).filter(|_| values.len() <= MAX_TRIPS)?;
        }
        Some((counter, values))
    }
}

/// An integer or a boolean that depends on nothing but these reads of the counter.
fn evaluate(program: &Program, value: Value, counter: (&[Value], u64), depth: usize) -> Option<u64> {
    let (ty, operand) = (program[value].ty, |it| evaluate(program, it, counter, depth.checked_sub(1)?));
    let bits = match program[value].op {
        _ if ty.is_float() => return None,
        Op::Constant(bits) => bits,
        Op::Get(_) if counter.0.contains(&value) => counter.1,
        Op::Unary(Unary::Not, a) => !operand(a)?,
        Op::Binary(op, a, b) => op.evaluate(program[a].ty, operand(a)?, operand(b)?)?,
        _ => return None,
    };
    Some(bits & ty.ones())
}
