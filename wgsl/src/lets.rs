//! Hides the values of `let` declarations from naga, which would hold them to the rules for constants.
//!
//! A `let` is a run-time value, so `let n = 0u; if n > 0u { … i / n … }` is valid, as is such a shift or index. naga's
//! validator sees only the literal, and its overrides compute with it. So when naga refuses a module, each such value is
//! moved to a variable, and naga is asked again. It is not done at once, because wgpu's loops are slower for it.

use crate::inner_blocks_mut;
use crate::operands::{self, Value};
use naga::proc::{ResolveContext, TypeResolution};
use naga::{Block, Expression, Function, LocalVariable, Module, Range, Span, Statement, Type, front::Typifier};
use std::collections::HashMap;

/// The module with its `let`s hidden, if it has any that naga can see through.
pub fn hidden(module: &Module) -> Option<Module> {
    let (mut changed, mut count) = (module.clone(), 0);
    let Module { functions, entry_points, types, .. } = &mut changed;
    let functions = functions.iter_mut().map(|(_, function)| function);
    for function in functions.chain(entry_points.iter_mut().map(|entry| &mut entry.function)) {
        let lets = known_lets(function, module).unwrap_or_default();
        let lets = lets.into_iter().map(|(value, ty)| match ty {
            TypeResolution::Handle(ty) => (value, ty),
            TypeResolution::Value(inner) => (value, types.insert(Type { name: None, inner }, Span::UNDEFINED)),
        });
        let lets: Vec<_> = lets.collect();
        if !lets.is_empty() {
            hide(function, &lets)?;
            count += lets.len();
        }
    }
    (count > 0).then_some(changed)
}

/// Those whose values follow from constants and overrides alone, in order.
fn known_lets(function: &Function, module: &Module) -> Option<Vec<(Value, TypeResolution)>> {
    let context = ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let (mut types, mut is_known, mut lets) = (Typifier::new(), Vec::<bool>::new(), Vec::new());
    for (value, expression) in function.expressions.iter() {
        let mut copy = expression.clone();
        let operands = operands::of_expression(&mut copy)?;
        let is_computed = match expression {
            Expression::Literal(_) | Expression::Constant(_) | Expression::Override(_) | Expression::ZeroValue(_) => {
                true
            }
            _ => !operands.is_empty() && operands.iter().all(|operand| is_known[operand.index()]),
        };
        let is_let = is_computed && function.named_expressions.contains_key(&value);
        if is_let {
            types.grow(value, &function.expressions, &context).ok()?;
            lets.push((value, types[value].clone()));
        }
        is_known.push(is_computed && !is_let);
    }
    Some(lets)
}

fn hide(function: &mut Function, lets: &[(Value, naga::Handle<Type>)]) -> Option<()> {
    let mut old = function.expressions.take();
    let Function { expressions, local_variables, .. } = function;
    // These come first, since none may lie within a run of emitted expressions.
    let declare = |&(value, ty)| {
        let variable = local_variables.append(LocalVariable { name: None, ty, init: None }, Span::UNDEFINED);
        (value, expressions.append(Expression::LocalVariable(variable), Span::UNDEFINED))
    };
    let pointers: HashMap<_, _> = lets.iter().map(declare).collect();
    let (mut originals, mut moved, mut opening) = (Vec::new(), Vec::<Value>::new(), Block::new());
    let mut emitted = HashMap::new();
    for (value, mut expression, span) in old.drain() {
        operands::of_expression(&mut expression)?.into_iter().for_each(|operand| *operand = moved[operand.index()]);
        let is_emitted = !expression.needs_pre_emit();
        let original = expressions.append(expression, span);
        originals.push(original);
        moved.push(pointers.get(&value).map_or(original, |&pointer| {
            let load = expressions.append(Expression::Load { pointer }, span);
            let detour = vec![Statement::Store { pointer, value: original }, emit(load)];
            match is_emitted {
                true => emitted.extend([(original, Vec::new()), (load, [vec![emit(original)], detour].concat())]),
                false => opening.append(&mut Block::from_vec(detour)),
            }
            load
        }));
    }
    operands::renumber_function(function, &moved, &originals)?;
    replace_emits(&mut function.body, &emitted);
    function.body.splice(..0, opening);
    Some(())
}

fn emit(value: Value) -> Statement {
    Statement::Emit(Range::new_from_bounds(value, value))
}

fn replace_emits(block: &mut Block, by: &HashMap<Value, Vec<Statement>>) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        inner_blocks_mut(&mut statement).into_iter().for_each(|inner| replace_emits(inner, by));
        let statements = match statement {
            Statement::Emit(values) => {
                values.flat_map(|it| by.get(&it).cloned().unwrap_or_else(|| vec![emit(it)])).collect()
            }
            other => vec![other],
        };
        statements.into_iter().for_each(|statement| block.push(statement, span));
    }
}
