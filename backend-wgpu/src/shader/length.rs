//! Keeps `arrayLength` true where wgpu binds more: the padding after an odd number of `f16`s, or one element for none.

use super::builder::{Builder, U32};
use super::calls::{self, Replacement};
use naga::{BinaryOperator, Expression, Function, FunctionResult, GlobalVariable, Handle, Module, TypeInner};

/// Replaces each `arrayLength` of `variable` with a call to a function that subtracts `surplus` from it.
pub fn shorten(module: &mut Module, variable: Handle<GlobalVariable>, surplus: u32) {
    let (callee, mut replacements) = (true_length(module, variable, surplus), Vec::new());
    for (function, code) in calls::functions(module).enumerate() {
        for (value, expression) in code.expressions.iter() {
            if matches!(*expression, Expression::ArrayLength(array) if code.originating_global(array) == Some(variable))
            {
                replacements.push(Replacement { function, value, callee: 0, arguments: Vec::new() });
            }
        }
    }
    calls::replace(module, vec![callee], replacements);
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
