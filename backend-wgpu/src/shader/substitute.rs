//! Puts a call in the place of each expression that has a [`Substitute`].

use super::calls::{self, Replacement};
use super::{Driver, substitutes::Substitute};
use devpick_core::{Error, ErrorKind, Result};
use naga::common::wgsl::TryToWgsl;
use naga::{
    Expression, Function, Handle, Module, Scalar, ScalarKind, Span, Type, TypeInner, VectorSize, proc::TypeResolution,
};
use std::collections::HashMap;

pub fn apply(module: &mut Module, driver: Driver) -> Result<()> {
    let (mut wanted, mut known, mut replacements) = (Vec::new(), HashMap::new(), Vec::new());
    let mut expressions = calls::functions(module).flat_map(|function| function.expressions.iter());
    let makes_doubles = expressions.any(|(_, it)| matches!(it, Expression::As { target: Scalar::F64, .. }));
    drop(expressions);
    calls::visit(module, |function, code, value, types| {
        let Some((substitute, arguments)) = Substitute::of(&code.expressions, value) else { return };
        let [operand, result] = [arguments[0], value].map(|it| types[it].ty.inner_with(&module.types));
        let callee = *known.entry((substitute, operand.clone(), result.clone())).or_insert_with(|| {
            let body = substitute.text(operand.scalar()?, driver, makes_doubles)?;
            let parameters = &substitute.parameters()[..arguments.len()];
            wanted.push((source(&body, parameters, operand, result), types[value].ty.clone()));
            Some(wanted.len() - 1)
        });
        replacements.extend(callee.map(|callee| Replacement { function, value, callee, arguments }));
    })?;
    let callees = wanted.iter().map(|(source, result)| import(source, result, module)).collect::<Result<_>>()?;
    calls::replace(module, callees, replacements);
    Ok(())
}

/// A module of one function. A matrix, which can only be converted, goes column by column.
fn source(body: &str, parameters: &[&str], operand: &TypeInner, result: &TypeInner) -> String {
    let name = |scalar: Scalar| scalar.try_to_wgsl().unwrap_or_default();
    let (scalar, result_scalar) = (operand.scalar().unwrap_or(Scalar::F32), result.scalar());
    let size = match *operand {
        TypeInner::Vector { size, .. } | TypeInner::Matrix { rows: size, .. } => Some(size),
        _ => None,
    };
    let of =
        |scalar| size.map_or(name(scalar).into(), |size: VectorSize| format!("vec{}<{}>", size as u8, name(scalar)));
    let function = match *operand {
        TypeInner::Matrix { columns, rows, .. } => {
            let matrix = |scalar| format!("mat{}x{}<{}>", columns as u8, rows as u8, name(scalar));
            let (from, to) = (matrix(scalar), matrix(result_scalar.unwrap_or(scalar)));
            let column = |at| format!("{{ let a = m[{at}]; {} }}", body.replace("return", &format!("result[{at}] =")));
            let columns: String = (0..columns as u8).map(column).collect();
            format!("fn substitute(m: {from}) -> {to} {{ var result: {to}; {columns} return result; }}")
        }
        _ => format!("fn substitute({}) -> $R {{ {body} }}", parameters.join(", ")),
    };
    let types = [
        ("$R", result_scalar.map_or("Parts".into(), of)),
        ("$T", of(scalar)),
        ("$F", of(Scalar::F32)),
        ("$U", of(Scalar::U32)),
        ("$L", of(Scalar::U64)),
        ("$W", of(Scalar { width: if scalar.kind == ScalarKind::Float { scalar.width.max(4) } else { 8 }, ..scalar })),
    ];
    let text = format!("enable f16, wgpu_f64; struct Parts {{ fract: $T, whole: $T }} {function}");
    types.iter().fold(text, |text, (placeholder, ty)| text.replace(placeholder, ty))
}

/// The function of `source`, in the types of `module`. Its only struct stands for `result`.
fn import(source: &str, result: &TypeResolution, module: &mut Module) -> Result<Function> {
    let parsed = naga::front::wgsl::parse_str(source);
    let mut parsed = parsed.map_err(|error| Error::new(ErrorKind::Build, error.emit_to_string(source)))?;
    let mut function = parsed.functions.drain().map(|(_, function, _)| function).next().unwrap_or_default();
    let mut adopt = |ty: &mut Handle<Type>| {
        *ty = match (parsed.types[*ty].inner.clone(), result.handle()) {
            (TypeInner::Struct { .. }, Some(result)) => result,
            (inner, _) => module.types.insert(Type { name: None, inner }, Span::UNDEFINED),
        };
    };
    function.arguments.iter_mut().for_each(|argument| adopt(&mut argument.ty));
    function.result.iter_mut().for_each(|result| adopt(&mut result.ty));
    function.local_variables.iter_mut().for_each(|(_, local)| adopt(&mut local.ty));
    for (_, expression) in function.expressions.iter_mut() {
        if let Expression::Compose { ty, .. } | Expression::ZeroValue(ty) | Expression::Bitcast { ty, .. } = expression
        {
            adopt(ty);
        }
    }
    Ok(function)
}
