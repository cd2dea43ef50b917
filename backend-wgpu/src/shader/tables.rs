//! Moves long constant arrays into buffers.
//!
//! To index a constant at run time, naga copies all of it into a variable of the invocation. A driver need not see
//! through that, and old llvmpipe then takes minutes to compile a table of a few thousand numbers.

use super::builder::Builder;
use super::calls::{self, Replacement};
use devpick_core::Result;
use naga::proc::{Alignment, flatten_compose};
use naga::{
    AddressSpace, Expression, FunctionArgument, FunctionResult, Handle, Literal, Module, StorageAccess, TypeInner,
};
use std::{collections::HashMap, ops::Range};

const LONGEST_KEPT: u32 = 128;

/// Gives each a binding from those that are `free`, for as long as they last, and returns what the buffers must hold.
pub fn move_to_buffers(module: &mut Module, mut free: Range<u32>) -> Result<Vec<Vec<u8>>> {
    let is_long = |ty| module.types[ty].inner.components().is_some_and(|length| length > LONGEST_KEPT);
    if !module.constants.iter().any(|(_, constant)| is_long(constant.ty)) {
        return Ok(Vec::new());
    }
    let mut lookups = Vec::new();
    calls::visit(module, |function, code, value, types| {
        if let Expression::Access { base, index } = code.expressions[value]
            && let Expression::Constant(table) = code.expressions[base]
            && is_long(module.constants[table].ty)
        {
            lookups.push((function, value, table, index, types[index].ty.inner_with(&module.types).clone()));
        }
    })?;
    let (mut buffers, mut variables, mut callees, mut replacements) =
        (Vec::new(), HashMap::new(), Vec::new(), Vec::new());
    for (function, value, table, index, index_type) in lookups {
        let naga::Constant { ty, init, .. } = module.constants[table];
        let array = module.types[ty].inner.clone();
        let variable = *variables.entry(table).or_insert_with(|| {
            let mut bytes = vec![0; (array.size(module.to_ctx()) as usize).next_multiple_of(4)];
            let binding = write(module, init, &mut bytes).and_then(|()| free.next())?;
            buffers.push(bytes);
            let space = AddressSpace::Storage { access: StorageAccess::LOAD };
            Some(Builder::new(module, None).declare("table", space, array.clone(), binding))
        });
        let (Some(variable), TypeInner::Array { base: element, .. }) = (variable, array) else { continue };
        let mut builder = Builder::new(module, None);
        builder.function.arguments = vec![FunctionArgument { name: None, ty: builder.ty(index_type), binding: None }];
        builder.function.result = Some(FunctionResult { ty: element, binding: None });
        let [base, at] =
            [Expression::GlobalVariable(variable), Expression::FunctionArgument(0)].map(|it| builder.value(it));
        let pointer = builder.value(Expression::Access { base, index: at });
        let found = builder.load(pointer);
        replacements.push(Replacement { function, value, callee: callees.len(), arguments: vec![index] });
        callees.push(builder.finish(Some(found)));
    }
    calls::replace(module, callees, replacements);
    Ok(buffers)
}

/// Lays a constant out. `None` unless it is spelt out in numbers, as a `bool` is not, which no buffer can hold.
fn write(module: &Module, value: Handle<Expression>, bytes: &mut [u8]) -> Option<()> {
    let mut put = |number: &[u8]| bytes.get_mut(..number.len()).map(|place| place.copy_from_slice(number));
    let (parts, offset): (Vec<_>, Box<dyn Fn(usize) -> u32>) = match module.global_expressions[value] {
        Expression::Literal(Literal::F16(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::F32(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::F64(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::I32(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::U32(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::I64(number)) => return put(&number.to_le_bytes()),
        Expression::Literal(Literal::U64(number)) => return put(&number.to_le_bytes()),
        Expression::Constant(constant) => return write(module, module.constants[constant].init, bytes),
        Expression::Compose { ty, ref components } => match module.types[ty].inner {
            TypeInner::Struct { ref members, .. } => (components.clone(), Box::new(|at| members[at].offset)),
            TypeInner::Array { stride, .. } => (components.clone(), Box::new(move |at| at as u32 * stride)),
            TypeInner::Matrix { rows, scalar, .. } => {
                (components.clone(), Box::new(move |at| Alignment::from(rows) * (at as u32 * u32::from(scalar.width))))
            }
            ref vector => {
                let (width, numbers) = (
                    vector.scalar_width()?,
                    flatten_compose(ty, components, &module.global_expressions, &module.types),
                );
                (numbers.collect(), Box::new(move |at| at as u32 * u32::from(width)))
            }
        },
        _ => return None,
    };
    parts.into_iter().enumerate().try_for_each(|(at, part)| write(module, part, bytes.get_mut(offset(at) as usize..)?))
}
