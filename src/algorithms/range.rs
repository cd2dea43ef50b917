//! The ranges that histograms and random numbers are given.

use crate::{Number, Result, Scalar};
use devpick_core::fail;
use std::ops::{Bound, RangeBounds, RangeInclusive};

/// The integers of a range, which is not empty. An open end is that of the type.
pub fn integers<T: Number>(range: &impl RangeBounds<T>) -> Result<RangeInclusive<i128>> {
    let bits = 8 * size_of::<T>() as u32;
    let least = if matches!(T::WGSL_TYPE, Scalar::I32 | Scalar::I64) { -(1 << (bits - 1)) } else { 0 };
    let end = |bound: Bound<&T>, inwards: i128, open: i128| match bound.map(|it| it.to_i128().unwrap_or(open)) {
        Bound::Included(number) => number,
        Bound::Excluded(number) => number + inwards,
        Bound::Unbounded => open,
    };
    let integers = end(range.start_bound(), 1, least)..=end(range.end_bound(), -1, least + (1 << bits) - 1);
    if integers.is_empty() {
        fail!(Argument, "the range {} is empty", shown(range));
    }
    Ok(integers)
}

/// The low bits of an integer, as a `T`.
pub fn wrapped<T: Number>(integer: i128) -> T {
    bytemuck::pod_read_unaligned(&integer.to_le_bytes()[..size_of::<T>()])
}

/// A range of floats that is not empty, and whose width the type can hold.
pub struct Floats<T> {
    /// The least and the greatest that it contains.
    pub within: [T; 2],
    /// As they were written.
    pub ends: [f64; 2],
}

impl<T: Number> Floats<T> {
    pub fn of(range: &impl RangeBounds<T>) -> Result<Self> {
        let is_single = T::WGSL_TYPE == Scalar::F32;
        let next_up = |x: f64| if is_single { (x as f32).next_up().into() } else { x.next_up() };
        // An end, and the nearest number within it, for a range that lies on the side of `sign`.
        let end = |bound: Bound<&T>, sign: f64| match bound.map(|it| it.to_f64().unwrap_or(f64::NAN)) {
            Bound::Included(x) => (x, x),
            Bound::Excluded(x) => (x, sign * next_up(sign * x)),
            Bound::Unbounded => (f64::NAN, f64::NAN),
        };
        let ((low, first), (high, last)) = (end(range.start_bound(), 1.0), end(range.end_bound(), -1.0));
        if !(if is_single { ((high - low) as f32).is_finite() } else { (high - low).is_finite() }) {
            fail!(Argument, "the range {} has no finite width", shown(range));
        }
        if first > last {
            fail!(Argument, "the range {} is empty", shown(range));
        }
        Ok(Self { within: [first, last].map(rounded), ends: [low, high] })
    }
}

/// The nearest `T`, which is a float.
pub fn rounded<T: Number>(x: f64) -> T {
    T::from(x).unwrap_or(T::zeroed())
}

fn shown<T: Number>(range: &impl RangeBounds<T>) -> String {
    let start = match range.start_bound() {
        Bound::Included(start) | Bound::Excluded(start) => format!("{start:?}"),
        Bound::Unbounded => String::new(),
    };
    match range.end_bound() {
        Bound::Included(end) => format!("{start}..={end:?}"),
        Bound::Excluded(end) => format!("{start}..{end:?}"),
        Bound::Unbounded => format!("{start}.."),
    }
}
