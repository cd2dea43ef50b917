//! Replaces expressions with calls to new functions. A call takes the place of one expression, so no other has to be
//! renumbered.

use super::builder::Value;
use devpick_wgsl::inner_blocks_mut;
use std::collections::HashMap;
use wgpu::naga::{Block, Expression, Function, Handle, Module, Range, Span, Statement};

pub struct Replacement {
    /// Where the expression is, as an index among [`functions`].
    pub function: usize,
    pub value: Value,
    /// It calls no other.
    pub callee: Function,
    pub arguments: Vec<Value>,
}

/// Every function, and then the entry point.
pub fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    module.functions.iter().map(|(_, function)| function).chain(module.entry_points.iter().map(|it| &it.function))
}

pub fn replace(module: &mut Module, replacements: Vec<Replacement>) {
    let mut calls: Vec<_> = functions(module).map(|_| HashMap::new()).collect();
    // A function must come before its callers.
    let (mut old, added) = (module.functions.take(), replacements.len());
    for Replacement { function, value, callee, arguments } in replacements {
        let callee = module.functions.append(callee, Span::UNDEFINED);
        calls[function].insert(value, Statement::Call { function: callee, arguments, result: Some(value) });
    }
    let moved: Vec<_> = old.drain().map(|(_, function, span)| module.functions.append(function, span)).collect();

    let callers = module.functions.iter_mut().skip(added).map(|(_, function)| function);
    for (caller, calls) in callers.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function)).zip(calls) {
        for (value, expression) in caller.expressions.iter_mut() {
            match (calls.get(&value), expression) {
                (Some(&Statement::Call { function, .. }), expression) => *expression = Expression::CallResult(function),
                (_, Expression::CallResult(callee)) => *callee = moved[callee.index()],
                _ => {}
            }
        }
        Rewrite { calls, moved: &moved }.block(&mut caller.body);
    }
}

/// Brings statements into line with the changed expressions and the moved functions.
struct Rewrite<'a> {
    calls: HashMap<Value, Statement>,
    moved: &'a [Handle<Function>],
}

impl Rewrite<'_> {
    fn block(&self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            match &mut statement {
                Statement::Emit(values) => {
                    values.clone().for_each(|value| block.push(self.evaluate(value), span));
                    continue;
                }
                Statement::Call { function, .. } => *function = self.moved[function.index()],
                other => inner_blocks_mut(other).into_iter().for_each(|inner| self.block(inner)),
            }
            block.push(statement, span);
        }
    }

    fn evaluate(&self, value: Value) -> Statement {
        self.calls.get(&value).cloned().unwrap_or_else(|| Statement::Emit(Range::new_from_bounds(value, value)))
    }
}
