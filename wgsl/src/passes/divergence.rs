//! Proves, where it can, that only some invocations reach a barrier.
//!
//! Each invocation of the first workgroup is run as far as its own ids decide the way. If two of them get to
//! different barriers, or one gets to the end instead, the kernel is wrong on any data.

use super::uniformity::{Spread, Uniformity};
use crate::ir::{Block, Input, Label, Op, Program, Statement, Value, Var};
use crate::listing::Refusal;
use devpick_core::kernel::Check;
use naga::Span;
use std::collections::HashMap;

/// Statements executed over all invocations, beyond which the proof is given up.
const EFFORT: u32 = 1_000_000;

pub fn refuse_partial_barriers(program: &Program, uniformity: &Uniformity) -> Result<(), Refusal> {
    let trace = |index| {
        let steps_left = EFFORT / program.invocations();
        let mut run = Run { uniformity, known: Known::new(program, index), barriers: Vec::new(), steps_left };
        if run.block(&program.body) != Err(Stop::Unknown) {
            run.barriers.push(None);
        }
        run.barriers
    };
    let first = trace(0);
    for index in 1..program.invocations() {
        if let Some((a, b)) = first.iter().zip(trace(index)).find(|(a, b)| *a != b) {
            let (reaching, missing) = if a.is_some() { (0, index) } else { (index, 0) };
            let message = format!(
                "every invocation of a workgroup must reach a barrier, but invocation {reaching} reaches this one and invocation {missing} does not"
            );
            return Err(Refusal { check: Some(Check::Barrier), ..Refusal::new(message, a.or(b).unwrap_or_default()) });
        }
    }
    Ok(())
}

/// What one invocation of the first workgroup can compute from its ids alone.
struct Known<'a> {
    program: &'a Program,
    local_index: u32,
    values: HashMap<Value, u64>,
    vars: HashMap<Var, u64>,
}

impl<'a> Known<'a> {
    fn new(program: &'a Program, local_index: u32) -> Self {
        Self { program, local_index, values: HashMap::new(), vars: HashMap::new() }
    }

    fn value(&self, value: Value) -> Option<u64> {
        match self.program[value].op {
            Op::Constant(bits) => Some(bits),
            Op::Input(Input::GroupId(_)) => Some(0),
            Op::Input(input) => input.within_workgroup(self.local_index, self.program.workgroup_size),
            _ => self.values.get(&value).copied(),
        }
    }

    fn define(&mut self, value: Value) {
        let bits = match self.program[value].op {
            Op::Get(var) => self.vars.get(&var).copied(),
            op => op.evaluate(self.program[value].ty, |operand| Some((self.program[operand].ty, self.value(operand)?))),
        };
        remember(&mut self.values, value, bits);
    }
}

fn remember<K: Eq + std::hash::Hash>(map: &mut HashMap<K, u64>, key: K, bits: Option<u64>) {
    match bits {
        Some(bits) => map.insert(key, bits),
        None => map.remove(&key),
    };
}

#[derive(PartialEq)]
enum Stop {
    Break(Label),
    Unknown,
}

struct Run<'a> {
    uniformity: &'a Uniformity,
    known: Known<'a>,
    /// The barriers passed, then `None` for the end.
    barriers: Vec<Option<Span>>,
    steps_left: u32,
}

impl Run<'_> {
    fn block(&mut self, block: &Block) -> Result<(), Stop> {
        self.steps_left = self.steps_left.checked_sub(1 + block.len() as u32).ok_or(Stop::Unknown)?;
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Stop> {
        let outcome = match *statement {
            Statement::Let(value) => {
                self.known.define(value);
                Ok(())
            }
            Statement::Set(var, value) => {
                let bits = self.known.value(value);
                remember(&mut self.known.vars, var, bits);
                Ok(())
            }
            Statement::Barrier { span, .. } => {
                self.barriers.extend(span.is_defined().then_some(Some(span)));
                Ok(())
            }
            Statement::Break(label) => Err(Stop::Break(label)),
            _ if !statement.has_barrier() && statement.exits().is_empty() => {
                statement.assigned().iter().for_each(|var| _ = self.known.vars.remove(var));
                Ok(())
            }
            Statement::If { condition, ref accept, ref reject } => {
                let promise = |arm: &Block| {
                    (arm.iter().any(Statement::has_barrier), !matches!(arm.last(), Some(Statement::Break(_))))
                };
                let takes_accept = match self.known.value(condition) {
                    Some(bits) => bits != 0,
                    // All go the same way, so follow the one that leads on to a barrier.
                    None if self.uniformity.value(condition) == Spread::Uniform => promise(accept) >= promise(reject),
                    None => return Err(Stop::Unknown),
                };
                self.block(if takes_accept { accept } else { reject })
            }
            Statement::Scope(_, ref body) => self.block(body),
            Statement::Loop(_, ref body) => std::iter::repeat(body).try_for_each(|body| self.block(body)),
            _ => Ok(()),
        };
        match (statement, outcome) {
            (Statement::Scope(label, _) | Statement::Loop(label, _), Err(Stop::Break(target))) if target == *label => {
                Ok(())
            }
            (_, outcome) => outcome,
        }
    }
}
