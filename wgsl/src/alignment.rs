//! Lays out structs as WGSL says, where naga does not.
//!
//! A member's `@align` raises the alignment of its whole struct. naga forgets that once the struct is declared, and so
//! misplaces it within another. Its module keeps no attributes either, so the linker has it compute each as a constant.

use crate::listing::Refusal;
use naga::proc::Layouter;
use naga::{ArraySize, Expression, Literal, Module, Type, TypeInner};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attribute {
    Align,
    Size,
}

/// The constant that holds each attribute's value, by its struct's label and its member's index.
pub type Attributes = HashMap<(String, usize, Attribute), String>;

/// naga's limit.
const MAX_TYPE_BYTES: u64 = naga::valid::MAX_TYPE_SIZE as u64;

pub fn correct(module: &mut Module, attributes: &Attributes) -> Result<(), Refusal> {
    let mut natural = Layouter::default();
    // The validator explains a type that has no layout.
    if attributes.is_empty() || natural.update(module.to_ctx()).is_err() {
        return Ok(());
    }
    let value = |(_, constant): (_, &naga::Constant)| match module.global_expressions[constant.init] {
        Expression::Literal(Literal::U32(bytes)) => Some((constant.name.clone()?, u64::from(bytes))),
        _ => None,
    };
    let values: HashMap<_, _> = module.constants.iter().filter_map(value).collect();

    // The alignment and size of each type, which comes after those that it is made of.
    let mut layouts = Vec::<(u64, u64)>::new();
    for (handle, Type { name, mut inner }) in module.types.iter().map(|(at, ty)| (at, ty.clone())).collect::<Vec<_>>() {
        let (align, size) = match &mut inner {
            TypeInner::Array { base, size, stride } => {
                let (align, bytes) = layouts[base.index()];
                let count = if let ArraySize::Constant(count) = size { count.get() } else { 1 };
                *stride = bytes.next_multiple_of(align) as u32;
                (align, u64::from(*stride) * u64::from(count))
            }
            TypeInner::Struct { members, span } => {
                let (mut widest, mut end) = (1, 0u64);
                for (index, member) in members.iter_mut().enumerate() {
                    let given = |attribute| Some(values[attributes.get(&(name.clone()?, index, attribute))?]);
                    let (align, size) = layouts[member.ty.index()];
                    let align = given(Attribute::Align).unwrap_or(1).max(align);
                    let offset = end.next_multiple_of(align);
                    (widest, end) = (widest.max(align), offset + given(Attribute::Size).unwrap_or(0).max(size));
                    member.offset = offset as u32;
                }
                *span = end.next_multiple_of(widest) as u32;
                (widest, end.next_multiple_of(widest))
            }
            _ => (natural[handle].alignment.round_up(1).into(), natural[handle].size.into()),
        };
        if size > MAX_TYPE_BYTES {
            let message = format!("once it is aligned, a type is larger than the limit of {MAX_TYPE_BYTES} bytes");
            return Err(Refusal::new(message, module.types.get_span(handle)));
        }
        layouts.push((align, size));
        if inner != module.types[handle].inner {
            module.types.replace(handle, Type { name, inner });
        }
    }
    Ok(())
}
