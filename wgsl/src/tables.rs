//! Constant arrays that are longer than naga reads.
//!
//! It takes 2,047 elements in a constructor, the least that WGSL allows. [Inference](crate::inference) computes a longer
//! one, and leaves in the text a function of that type, which each use calls. Here those calls become the constant.

use crate::blocks::{functions_mut, remove_statements};
use naga::{Constant, Expression, Handle, Literal, Module, Scalar, Span, Statement, Type, TypeInner};

pub const MOST_ELEMENTS: usize = 2047;

pub struct Table {
    /// That of its function.
    pub name: String,
    /// All that it holds, in order.
    pub numbers: Vec<f64>,
}

pub fn install(module: &mut Module, Table { name, numbers }: Table) {
    let Some(stand_in) = module.functions.fetch_if(|function| function.name.as_ref() == Some(&name)) else { return };
    let Some(ty) = module.functions[stand_in].result.as_ref().map(|result| result.ty) else { return };
    let span = module.functions.get_span(stand_in);
    let init = compose(module, ty, &mut numbers.into_iter(), span);
    let constant = module.constants.append(Constant { name: Some(name), ty, init }, span);
    for function in functions_mut(module) {
        let uses = function.expressions.iter_mut().filter(|(_, it)| **it == Expression::CallResult(stand_in));
        uses.for_each(|(_, expression)| *expression = Expression::Constant(constant));
        remove_statements(
            &mut function.body,
            &|it| matches!(it, Statement::Call { function, .. } if *function == stand_in),
        );
    }
}

fn compose(
    module: &mut Module,
    ty: Handle<Type>,
    numbers: &mut dyn Iterator<Item = f64>,
    span: Span,
) -> Handle<Expression> {
    let inner = module.types[ty].inner.clone();
    let expression = match (inner.component_type(0), inner.components()) {
        (Some(part), Some(count)) => {
            let inner = part.inner_with(&module.types).clone();
            let part = module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
            Expression::Compose { ty, components: (0..count).map(|_| compose(module, part, numbers, span)).collect() }
        }
        _ => Expression::Literal(literal(inner, numbers.next().unwrap_or_default())),
    };
    module.global_expressions.append(expression, span)
}

fn literal(ty: TypeInner, number: f64) -> Literal {
    match ty.scalar() {
        Some(Scalar::F32) => Literal::F32(number as f32),
        Some(Scalar::I32) => Literal::I32(number as i32),
        Some(Scalar::U32) => Literal::U32(number as u32),
        Some(Scalar::I64) => Literal::I64(number as i64),
        Some(Scalar::U64) => Literal::U64(number as u64),
        Some(Scalar::BOOL) => Literal::Bool(number != 0.0),
        _ => Literal::F64(number),
    }
}
