//! What can be told of a Rust type without asking its author for a derive.

use devpick_core::kernel::{Element, Scalar};
use std::any::TypeId;

/// Recognises numbers, and arrays of them that could be a WGSL vector or matrix. An optimised build folds it away.
#[inline]
pub fn element_of<T: 'static>() -> Element {
    if is::<T, u8>() {
        return Element::Bytes;
    }
    let scalars = [
        (made_of::<T, f32>(), Scalar::F32),
        (made_of::<T, u32>(), Scalar::U32),
        (made_of::<T, i32>(), Scalar::I32),
        (made_of::<T, f64>(), Scalar::F64),
        (made_of::<T, u64>(), Scalar::U64),
        (made_of::<T, i64>(), Scalar::I64),
        (made_of::<T, u16>(), Scalar::F16),
    ];
    match scalars.into_iter().find(|&(found, _)| found) {
        Some((_, scalar)) => Element::Numbers(scalar, size_of::<T>() / scalar.size()),
        None => Element::Opaque(size_of::<T>()),
    }
}

#[inline]
fn is<T: 'static, U: 'static>() -> bool {
    TypeId::of::<T>() == TypeId::of::<U>()
}

#[inline]
fn made_of<T: 'static, S: 'static>() -> bool {
    up_to_four::<T, S>() || up_to_four::<T, [S; 2]>() || up_to_four::<T, [S; 3]>() || up_to_four::<T, [S; 4]>()
}

#[inline]
fn up_to_four<T: 'static, U: 'static>() -> bool {
    is::<T, U>() || is::<T, [U; 1]>() || is::<T, [U; 2]>() || is::<T, [U; 3]>() || is::<T, [U; 4]>()
}
