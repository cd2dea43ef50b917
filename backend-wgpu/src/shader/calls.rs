//! Replaces expressions with calls to new functions. A call takes the place of one expression, so no other has to be
//! renumbered.

use super::builder::Value;
use devpick_core::{Error, ErrorKind, Result};
use devpick_wgsl::{functions_mut, inner_blocks_mut};
use naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use naga::{Block, Expression, Function, Handle, Module, Range, Span, Statement};
use std::collections::HashMap;

pub struct Replacement {
    /// Where the expression is, as an index among [`functions`].
    pub function: usize,
    pub value: Value,
    /// An index among the new functions.
    pub callee: usize,
    pub arguments: Vec<Value>,
}

/// Every function, and then the entry point.
pub fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    module.functions.iter().map(|(_, function)| function).chain(module.entry_points.iter().map(|it| &it.function))
}

/// Shows `each` every expression: the index of its function, that function, its handle there, and their types.
pub fn visit(module: &Module, mut each: impl FnMut(usize, &Function, Value, &FunctionInfo)) -> Result<()> {
    let validated = Validator::new(ValidationFlags::empty(), Capabilities::all()).validate(module);
    let info = validated.map_err(|error| Error::new(ErrorKind::Build, error))?;
    let infos = module.functions.iter().map(|(handle, _)| &info[handle]).chain([info.get_entry_point(0)]);
    for (index, (function, types)) in functions(module).zip(infos).enumerate() {
        function.expressions.iter().for_each(|(value, _)| each(index, function, value, types));
    }
    Ok(())
}

/// No callee calls another.
pub fn replace(module: &mut Module, callees: Vec<Function>, replacements: Vec<Replacement>) {
    if replacements.is_empty() {
        return;
    }
    let mut calls: Vec<_> = functions(module).map(|_| HashMap::new()).collect();
    // A function must come before its callers.
    let (mut old, added) = (module.functions.take(), callees.len());
    let callees: Vec<_> = callees.into_iter().map(|callee| module.functions.append(callee, Span::UNDEFINED)).collect();
    for Replacement { function, value, callee, arguments } in replacements {
        calls[function].insert(value, Statement::Call { function: callees[callee], arguments, result: Some(value) });
    }
    let moved: Vec<_> = old.drain().map(|(_, function, span)| module.functions.append(function, span)).collect();

    for (caller, calls) in functions_mut(module).skip(added).zip(calls) {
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
