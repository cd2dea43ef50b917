//! Keeps `f64` away from the two roundings that llvmpipe gets wrong.
//!
//! On an AVX2 processor it truncates and rounds doubles as if they were floats: `round(1.5)` is 1, and past
//! 2^24 nothing is cut off. Truncation also hides in `%` and `modf`, and its optimiser makes one of `f64(i32(x))`. Its
//! `floor` and `ceil` are right, so all of these are built from those two.

use super::builder::{Builder, Value};
use super::calls::{self, Replacement};
use devpick_core::{Error, ErrorKind, Result};
use wgpu::naga::BinaryOperator::{Divide, Greater, Less, Modulo, Multiply, NotEqual, Subtract};
use wgpu::naga::proc::TypeResolution;
use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu::naga::{
    Expression, FunctionArgument, FunctionResult, Handle, Literal, MathFunction, Module, Scalar, ScalarKind, Type,
    VectorSize,
};

pub fn avoid_rounding_doubles(module: &mut Module) -> Result<()> {
    let validated = Validator::new(ValidationFlags::empty(), Capabilities::all()).validate(module);
    let info = validated.map_err(|error| Error::new(ErrorKind::Build, error))?;
    let infos = module.functions.iter().map(|(handle, _)| &info[handle]).chain([info.get_entry_point(0)]);
    let mut found = Vec::new();
    for (function, (code, types)) in calls::functions(module).zip(infos).enumerate() {
        for (value, expression) in code.expressions.iter() {
            if let Some(operands) = operands_if_rounded(expression)
                && types[operands[0]].ty.inner_with(&module.types).scalar() == Some(Scalar::F64)
            {
                found.push((function, value, expression.clone(), [&types[operands[0]].ty, &types[value].ty], operands));
            }
        }
    }
    let replacement = |(function, value, expression, types, arguments): (_, _, _, _, Vec<_>)| {
        let mut builder = Builder::new(module, None);
        let result = rebuild(&mut builder, &expression, types, arguments.len());
        Replacement { function, value, callee: builder.finish(Some(result)), arguments }
    };
    let replacements = found.into_iter().map(replacement).collect();
    calls::replace(module, replacements);
    Ok(())
}

fn operands_if_rounded(expression: &Expression) -> Option<Vec<Value>> {
    match *expression {
        Expression::Math { fun: MathFunction::Trunc | MathFunction::Round | MathFunction::Modf, arg, .. } => {
            Some(vec![arg])
        }
        Expression::As { expr, target: Scalar { kind: ScalarKind::Sint | ScalarKind::Uint, .. } } => Some(vec![expr]),
        Expression::Binary { op: Modulo, left, right } => Some(vec![left, right]),
        _ => None,
    }
}

/// Writes a function that takes the expression's operands, and returns its value. `types` are those of both.
fn rebuild(builder: &mut Builder, expression: &Expression, types: [&TypeResolution; 2], operands: usize) -> Value {
    let [operand, ty]: [Handle<Type>; 2] = types.map(|resolution| match resolution {
        TypeResolution::Handle(handle) => *handle,
        TypeResolution::Value(inner) => builder.ty(inner.clone()),
    });
    builder.function.arguments = vec![FunctionArgument { name: None, ty: operand, binding: None }; operands];
    builder.function.result = Some(FunctionResult { ty, binding: None });
    let size = builder.module.types[operand].inner.vector_size_and_scalar().and_then(|(size, _)| size);
    let x = builder.value(Expression::FunctionArgument(0));
    match *expression {
        Expression::Math { fun: MathFunction::Round, .. } => round(builder, x, size),
        Expression::Math { fun: MathFunction::Modf, .. } => {
            let whole = trunc(builder, x, size);
            let components = vec![builder.binary(x, Subtract, whole), whole];
            builder.value(Expression::Compose { ty, components })
        }
        Expression::As { target, .. } => {
            let expr = trunc(builder, x, size);
            builder.value(Expression::As { expr, target })
        }
        Expression::Binary { .. } => {
            let y = builder.value(Expression::FunctionArgument(1));
            let quotient = builder.binary(x, Divide, y);
            let whole = trunc(builder, quotient, size);
            let product = builder.binary(y, Multiply, whole);
            builder.binary(x, Subtract, product)
        }
        _ => trunc(builder, x, size),
    }
}

fn trunc(builder: &mut Builder, x: Value, size: Option<VectorSize>) -> Value {
    let ([below, above], zero) = (neighbours(builder, x), number(builder, 0.0, size));
    let condition = builder.binary(x, Less, zero);
    builder.value(Expression::Select { condition, accept: above, reject: below })
}

/// Ties go to the even neighbour.
fn round(builder: &mut Builder, x: Value, size: Option<VectorSize>) -> Value {
    let ([below, above], half) = (neighbours(builder, x), number(builder, 0.5, size));
    let (excess, halved) = (builder.binary(x, Subtract, below), builder.binary(below, Multiply, half));
    let [whole_half, _] = neighbours(builder, halved);
    let choices = [(halved, NotEqual, whole_half, above), (excess, Greater, half, above), (excess, Less, half, below)];
    choices.into_iter().fold(below, |reject, (left, comparison, right, accept)| {
        let condition = builder.binary(left, comparison, right);
        builder.value(Expression::Select { condition, accept, reject })
    })
}

fn neighbours(builder: &mut Builder, arg: Value) -> [Value; 2] {
    [MathFunction::Floor, MathFunction::Ceil]
        .map(|fun| builder.value(Expression::Math { fun, arg, arg1: None, arg2: None, arg3: None }))
}

fn number(builder: &mut Builder, number: f64, size: Option<VectorSize>) -> Value {
    let value = builder.value(Expression::Literal(Literal::F64(number)));
    size.map_or(value, |size| builder.value(Expression::Splat { size, value }))
}
