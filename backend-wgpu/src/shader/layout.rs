//! Lays a constant out as a buffer would hold it.

use super::builder::Value;
use naga::proc::{Alignment, flatten_compose};
use naga::{Arena, Expression, Handle, Literal, Module, Scalar, Type, TypeInner};

/// How many numbers, vectors and matrices a type holds. `None` if it holds a `bool`, which no buffer can.
pub fn leaf_count(module: &Module, ty: Handle<Type>) -> Option<u32> {
    match &module.types[ty].inner {
        TypeInner::Struct { members, .. } => members.iter().map(|member| leaf_count(module, member.ty)).sum(),
        array @ TypeInner::Array { base, .. } => array.components()?.checked_mul(leaf_count(module, *base)?),
        leaf => (leaf.scalar()? != Scalar::BOOL).then_some(1),
    }
}

/// In whole words. `None` unless it is spelt out in numbers.
pub fn bytes(module: &Module, arena: &Arena<Expression>, value: Value, ty: Handle<Type>) -> Option<Vec<u8>> {
    let mut bytes = vec![0; (module.types[ty].inner.size(module.to_ctx()) as usize).next_multiple_of(4)];
    write(module, arena, value, &mut bytes).map(|()| bytes)
}

fn write(module: &Module, arena: &Arena<Expression>, value: Value, bytes: &mut [u8]) -> Option<()> {
    let mut put = |number: &[u8]| bytes.get_mut(..number.len()).map(|place| place.copy_from_slice(number));
    let (parts, offset): (Vec<_>, Box<dyn Fn(usize) -> u32>) = match arena[value] {
        Expression::Literal(Literal::F16(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::F32(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::F64(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::I32(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::U32(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::I64(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::U64(number)) => return put(&number.to_le_bytes()),
        Expression::ZeroValue(_) => return Some(()),
        Expression::Constant(constant) => {
            return write(module, &module.global_expressions, module.constants[constant].init, bytes);
        }
        Expression::Splat { size, value } => {
            let Expression::Literal(number) = arena[value] else { return None };
            (vec![value; size as usize], Box::new(move |at| at as u32 * u32::from(number.width())))
        }
        Expression::Compose { ty, ref components } => match module.types[ty].inner {
            TypeInner::Struct { ref members, .. } => (components.clone(), Box::new(|at| members[at].offset)),
            TypeInner::Array { stride, .. } => (components.clone(), Box::new(move |at| at as u32 * stride)),
            TypeInner::Matrix { rows, scalar, .. } => {
                (components.clone(), Box::new(move |at| Alignment::from(rows) * (at as u32 * u32::from(scalar.width))))
            }
            ref vector => {
                let numbers = Vec::from_iter(flatten_compose(ty, components, arena, &module.types));
                // A part that is a vector, and is not spelt out here, stays whole.
                let width = vector.scalar_width().filter(|_| vector.components() == Some(numbers.len() as u32))?;
                (numbers, Box::new(move |at| at as u32 * u32::from(width)))
            }
        },
        _ => return None,
    };
    let mut parts = parts.into_iter().enumerate();
    parts.try_for_each(|(at, part)| write(module, arena, part, bytes.get_mut(offset(at) as usize..)?))
}
