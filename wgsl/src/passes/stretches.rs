//! What a CPU needs to know to run a workgroup's invocations one after another.
//!
//! A *stretch* is code between barriers, which runs as one loop over the invocations. The statements that part the
//! stretches have conditions on which all invocations agree, so they run once, outside any such loop.

use super::uniformity::{Spread, Uniformity};
use crate::ir::{Op, Program, Statement, Value, visit};

/// The most operations that are repeated to save keeping a value.
const MAX_RECOMPUTED: u32 = 8;

/// The stretches of a block that the whole workgroup goes through, each with the statement that ends it.
pub fn split(block: &[Statement]) -> impl Iterator<Item = (&[Statement], Option<&Statement>)> {
    let is_collective = |statement: &Statement| statement.has_barrier() || !statement.exits().is_empty();
    block.split_inclusive(is_collective).map(move |part| match part.split_last() {
        Some((last, stretch)) if is_collective(last) => (stretch, Some(last)),
        _ => (part, None),
    })
}

/// Whether one invocation can run a stretch for all.
pub fn is_same_for_all(stretch: &[Statement], in_group: &Uniformity) -> bool {
    let varies = |value: Value| in_group.value(value) != Spread::Uniform;
    let differs = |statement: &Statement| match *statement {
        Statement::Set(var, _) => in_group.var(var) != Spread::Uniform,
        Statement::If { condition, .. } => varies(condition),
        Statement::Store { .. } | Statement::Atomic { .. } => true,
        _ => statement.results().iter().copied().any(varies),
    };
    !stretch.iter().any(|statement| statement.contains(&differs))
}

/// For each value, whether a later stretch had better compute it again than find it in memory.
pub fn recomputed(program: &Program, in_group: &Uniformity) -> Vec<bool> {
    let mut costs = vec![None; program.values.len()];
    visit(&program.body, &mut |statement| {
        let Statement::Let(value) = *statement else { return };
        let is_at_hand = |it: Value| program[it].op.is_ambient() || in_group.value(it) == Spread::Uniform;
        let (op, cost) = (program[value].op, |it: Value| if is_at_hand(it) { Some(0) } else { costs[it.0] });
        let total = op.operands().into_iter().map(cost).sum::<Option<u32>>().map(|total| total + 1);
        // Fusing or not may round a float differently the second time.
        let is_repeatable = !op.is_costly() && !matches!(op, Op::Get(_)) && !program[value].ty.is_float();
        costs[value.0] = total.filter(|&total| is_repeatable && total <= MAX_RECOMPUTED);
    });
    costs.iter().map(Option::is_some).collect()
}
