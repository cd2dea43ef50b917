use crate::{Number, Pod, Scalar};
use num_traits::{Float, NumAssign};
use std::{fmt, iter::Sum};

/// `f32` or `f64`, for host code that is generic over a kernel's precision.
///
/// It has their arithmetic and their functions, which it takes from the `num-traits` crate.
///
/// ```
/// fn norm<R: devpick::Real>(values: &[R]) -> f64 {
///     (values.iter().map(|&x| x * x).sum::<R>() * R::from_f64(0.25)).sqrt().into()
/// }
/// assert_eq!((norm(&[6f32, 8.0]), norm(&[6f64, 8.0])), (5.0, 5.0));
/// ```
pub trait Real: Number + Float + NumAssign + Sum + Into<f64> + Default + fmt::Display + fmt::LowerExp + Sealed {
    /// Which of the two it is, for [`KernelBuilder::alias`](crate::KernelBuilder::alias).
    const SCALAR: Scalar;

    /// `Single` for `f32`, and `Double` for `f64`. A generated struct's padding is one of these.
    type Either<Single: Pod + Send + Sync, Double: Pod + Send + Sync>: Pod + Send + Sync;

    /// The nearest number that it can hold.
    fn from_f64(number: f64) -> Self;
}

pub trait Sealed {}

impl Sealed for f32 {}
impl Sealed for f64 {}

impl Real for f32 {
    const SCALAR: Scalar = Scalar::F32;
    type Either<Single: Pod + Send + Sync, Double: Pod + Send + Sync> = Single;

    fn from_f64(number: f64) -> Self {
        number as f32
    }
}

impl Real for f64 {
    const SCALAR: Scalar = Scalar::F64;
    type Either<Single: Pod + Send + Sync, Double: Pod + Send + Sync> = Double;

    fn from_f64(number: f64) -> Self {
        number
    }
}
