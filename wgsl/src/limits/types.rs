//! Bounds on types. Lowering takes a value apart, and a few lines can declare one of a billion parts.

use crate::listing::Refusal;
use naga::common::wgsl::TypeContext;
use naga::{ArraySize, Expression, Module, TypeInner};

/// WGSL promises 15.
const MAX_DEPTH: u64 = 32;
const MAX_PARTS: u64 = 1 << 14;
const MAX_CONSTRUCTED_NUMBERS: u64 = 1 << 18;
/// Lowering loops over a larger array, and copies each element twice.
const UNROLLED_ARRAY_BYTES: u64 = 256;

#[derive(Clone, Copy, Default)]
struct Shape {
    depth: u64,
    /// How many numbers it takes separate code to copy.
    parts: u64,
    numbers: u64,
}

pub fn check(module: &Module) -> Result<(), Refusal> {
    // A type comes after those that it is made of.
    let mut shapes = Vec::<Shape>::new();
    for (handle, ty) in module.types.iter() {
        let shape = shape(&ty.inner, &shapes);
        let (what, limit) = match shape {
            Shape { depth, .. } if depth > MAX_DEPTH => ("nests deeper", MAX_DEPTH),
            Shape { parts, .. } if parts > MAX_PARTS => ("has more parts", MAX_PARTS),
            _ => {
                shapes.push(shape);
                continue;
            }
        };
        let name = module.to_ctx().type_to_string(handle);
        return Err(Refusal::new(
            format!("the type `{name}` {what} than the limit of {limit}"),
            module.types.get_span(handle),
        ));
    }
    let functions = module.functions.iter().map(|(_, function)| function);
    let functions = functions.chain(module.entry_points.iter().map(|entry| &entry.function));
    for arena in functions.map(|function| &function.expressions).chain([&module.global_expressions]) {
        for (handle, expression) in arena.iter() {
            if matches!(expression, Expression::Compose { ty, .. } if shapes[ty.index()].numbers > MAX_CONSTRUCTED_NUMBERS)
            {
                let message = format!("this constructs more numbers than the limit of {MAX_CONSTRUCTED_NUMBERS}");
                return Err(Refusal::new(message, arena.get_span(handle)));
            }
        }
    }
    Ok(())
}

fn shape(inner: &TypeInner, known: &[Shape]) -> Shape {
    let flat = |numbers| Shape { depth: 0, parts: numbers, numbers };
    match *inner {
        TypeInner::Vector { size, .. } => flat(size as u64),
        TypeInner::Matrix { columns, rows, .. } => flat(columns as u64 * rows as u64),
        TypeInner::Array { base, size, stride } => {
            let count = if let ArraySize::Constant(count) = size { count.get().into() } else { 1 };
            let copies = if count * u64::from(stride) > UNROLLED_ARRAY_BYTES { 2 } else { count };
            let Shape { depth, parts, numbers } = known[base.index()];
            Shape { depth: depth + 1, parts: parts * copies, numbers: numbers.saturating_mul(count) }
        }
        TypeInner::Struct { ref members, .. } => {
            members.iter().map(|member| known[member.ty.index()]).fold(Shape::default(), |all, member| Shape {
                depth: all.depth.max(member.depth + 1),
                parts: all.parts + member.parts,
                numbers: all.numbers.saturating_add(member.numbers),
            })
        }
        _ => flat(1),
    }
}
