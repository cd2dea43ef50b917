use crate::{Pod, Scalar};
use num_traits::NumCast;
use std::fmt;

/// `u32`, `i32`, `f32`, `u64`, `i64` or `f64`: what a [`Slice`](crate::Slice) can sum, scan and sort.
pub trait Number: Pod + PartialOrd + NumCast + fmt::Debug + Send + Sync + Sealed {}

pub trait Sealed {
    const WGSL_TYPE: Scalar;
}

macro_rules! numbers {
    ($($number:ty: $scalar:ident),*) => {$(
        impl Number for $number {}

        impl Sealed for $number {
            const WGSL_TYPE: Scalar = Scalar::$scalar;
        }
    )*};
}

numbers!(u32: U32, i32: I32, f32: F32, u64: U64, i64: I64, f64: F64);
