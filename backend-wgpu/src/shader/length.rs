//! Keeps `arrayLength` true where a buffer's padding to whole words has room for more elements, as with `f16`.

use super::builder::{Builder, U32, Value};
use wgpu::naga::{
    Arena, BinaryOperator, Block, Expression, Function, FunctionResult, GlobalVariable, Handle, Module, Range, Span,
    Statement, TypeInner,
};

/// Replaces each `arrayLength` of `variable` with a call to a function that subtracts `surplus` from it.
///
/// A call takes the place of one expression, so no other has to be renumbered.
pub fn shorten(module: &mut Module, variable: Handle<GlobalVariable>, surplus: u32) {
    let helper = true_length(module, variable, surplus);
    // A function must come before its callers.
    let mut old = module.functions.take();
    let helper = module.functions.append(helper, Span::UNDEFINED);
    let moved: Vec<_> = old.drain().map(|(_, function, span)| module.functions.append(function, span)).collect();

    let functions = module.functions.iter_mut().skip(1).map(|(_, function)| function);
    for function in functions.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function)) {
        let lengths: Vec<_> = (function.expressions.iter())
            .filter(|(_, expression)| {
                matches!(expression, Expression::ArrayLength(array) if function.originating_global(*array) == Some(variable))
            })
            .map(|(value, _)| value)
            .collect();
        for (value, expression) in function.expressions.iter_mut() {
            match expression {
                Expression::CallResult(callee) => *callee = moved[callee.index()],
                _ if lengths.contains(&value) => *expression = Expression::CallResult(helper),
                _ => {}
            }
        }
        Rewrite { expressions: &function.expressions, moved: &moved }.block(&mut function.body);
    }
}

fn true_length(module: &mut Module, variable: Handle<GlobalVariable>, surplus: u32) -> Function {
    let mut builder = Builder::new(module, Some("true_length".into()));
    builder.function.result = Some(FunctionResult { ty: builder.ty(U32), binding: None });
    let mut array = builder.value(Expression::GlobalVariable(variable));
    if let TypeInner::Struct { members, .. } = &builder.module.types[builder.module.global_variables[variable].ty].inner
    {
        array = builder.part(array, members.len() as u32 - 1);
    }
    let padded = builder.value(Expression::ArrayLength(array));
    let length = builder.with_number(padded, BinaryOperator::Subtract, surplus);
    builder.finish(Some(length))
}

/// Brings statements into line with the changed expressions and the moved functions.
struct Rewrite<'a> {
    expressions: &'a Arena<Expression>,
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
                Statement::Block(inner) => self.block(inner),
                Statement::Switch { cases, .. } => cases.iter_mut().for_each(|case| self.block(&mut case.body)),
                Statement::If { accept: first, reject: second, .. }
                | Statement::Loop { body: first, continuing: second, .. } => {
                    self.block(first);
                    self.block(second);
                }
                _ => {}
            }
            block.push(statement, span);
        }
    }

    fn evaluate(&self, value: Value) -> Statement {
        match self.expressions[value] {
            Expression::CallResult(function) => {
                Statement::Call { function, arguments: Vec::new(), result: Some(value) }
            }
            _ => Statement::Emit(Range::new_from_bounds(value, value)),
        }
    }
}
