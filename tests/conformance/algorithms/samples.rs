//! Numbers to test with, and buffers that show a stray write.

use devpick::{Buffer, Context, Number, Platform, Pod, Slice, SliceMut, SliceRef, bytemuck};
use devpick_conformance::{Outcome, Stop, same};
use fastrand::Rng;
use std::cmp::Ordering;

pub trait Sample: Number {
    const IS_FLOAT: bool;
    /// The ends of the type, zeros, and for a float infinities, a subnormal number and NaNs of both signs.
    fn specials() -> Vec<Self>;

    fn of_bits(bits: u128) -> Self {
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
    }

    fn bits(self) -> u64 {
        bytemuck::bytes_of(&self).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    fn is_unordered(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// NumPy's.
    fn order(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or_else(|| self.is_unordered().cmp(&other.is_unordered()))
    }
}

macro_rules! samples {
    ($($number:ty),*: $is_float:literal, $specials:expr) => {$(
        impl Sample for $number {
            const IS_FLOAT: bool = $is_float;

            fn specials() -> Vec<Self> {
                $specials.into()
            }
        }
    )*};
}

samples!(u32, i32, u64, i64: false, [Self::MIN, Self::MAX, 0, 1, !0]);
samples!(f32, f64: true, [
    Self::MIN, Self::MAX, 0.0, -0.0, Self::from_bits(1), -Self::from_bits(1), Self::INFINITY, Self::NEG_INFINITY,
    Self::NAN, -Self::NAN, Self::from_bits(!0), Self::from_bits(Self::INFINITY.to_bits() + 1),
]);

/// Any bits, with many special values and repeats.
pub fn wild<T: Sample>(len: usize, rng: &mut Rng) -> Vec<T> {
    let common = [T::specials(), Vec::from_iter((0..4).map(|_| T::of_bits(rng.u128(..))))].concat();
    (0..len)
        .map(|_| if rng.u8(..4) == 0 { common[rng.usize(..common.len())] } else { T::of_bits(rng.u128(..)) })
        .collect()
}

/// Skips the test on a device that cannot compute in `T`.
pub fn require<T: Sample, P: Platform>(context: &Context<P>) -> Outcome {
    let device = context.device();
    let has_it = size_of::<T>() == 4 || if T::IS_FLOAT { device.f64 == Some(true) } else { device.features.int64 };
    if has_it { Ok(()) } else { Err(Stop::Skip(format!("{device} lacks {}", std::any::type_name::<T>()))) }
}

pub fn same_bits<T: Sample>(what: &str, found: &[T], expected: &[T]) -> Outcome {
    if bytemuck::cast_slice::<_, u8>(found) == bytemuck::cast_slice::<_, u8>(expected) {
        return Ok(());
    }
    let shown = |numbers: &[T]| Vec::from_iter(numbers.iter().map(|it| format!("{it:?} ({:#x})", it.bits())));
    same(what, &shown(found), &shown(expected))
}

/// A slice at an odd offset, between elements that must stay as they are.
pub struct Guarded<T, P: Platform>(Buffer<T, P>);

impl<T: Pod, P: Platform> Guarded<T, P> {
    const MARGIN: usize = 3;
    const GUARD: u8 = 0x5a;

    pub fn new(context: &Context<P>, data: &[T]) -> Outcome<Self> {
        let margin = bytemuck::pod_collect_to_vec(&vec![Self::GUARD; Self::MARGIN * size_of::<T>()]);
        Ok(Self(context.upload(&[&margin, data, &margin].concat())?))
    }

    pub fn get(&self) -> SliceRef<'_, T, P> {
        self.0.slice(Self::MARGIN..self.0.len() - Self::MARGIN).unwrap()
    }

    pub fn get_mut(&mut self) -> SliceMut<'_, T, P> {
        let end = self.0.len() - Self::MARGIN;
        self.0.slice_mut(Self::MARGIN..end).unwrap()
    }

    /// What it holds after `change`.
    pub fn after(mut self, change: impl FnOnce(&mut Slice<T, P>) -> devpick::Result<()>) -> Outcome<Vec<T>> {
        change(&mut self.get_mut())?;
        let mut all = self.0.to_vec()?;
        let inside = all.drain(Self::MARGIN..self.0.len() - Self::MARGIN).collect();
        same("the bytes around the slice", bytemuck::cast_slice(&all), &vec![Self::GUARD; size_of_val(&*all)])?;
        Ok(inside)
    }
}
