//! Reductions, scans, sorting and the like, as methods of a slice. They are WGSL on the public API of `run`, and
//! go past that only to compare contexts, and to keep a sequence from running between their launches.
//!
//! A result never depends on the device: where the order of operations matters, one tree fixes it, and each
//! [`Strategy`](strategy::Strategy) only walks that tree in its own way. A method turns its slices into bytes, so that
//! all else is compiled once for all types. Only a user's reduction keeps its types, for the launch to check.

mod compact;
mod histogram;
mod items;
mod keys;
mod random;
mod range;
mod recipe;
mod reduce;
mod scan;
mod sort;
mod strategy;

pub use reduce::Reduction;

use crate::{Number, Platform, Pod, Result, Scalar, Slice};
use devpick_core::fail;

type Bytes<P> = Slice<u8, P>;

/// The type that adds and multiplies as `T` does. Sharing the unsigned kernels halves the compiling for integers.
fn arithmetic_of<T: Number>() -> Scalar {
    match T::WGSL_TYPE {
        Scalar::I32 => Scalar::U32,
        Scalar::I64 => Scalar::U64,
        scalar => scalar,
    }
}

fn unsigned_like(scalar: Scalar) -> Scalar {
    if scalar.size() == 8 { Scalar::U64 } else { Scalar::U32 }
}

fn is_float(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F32 | Scalar::F64)
}

impl<T: Pod, P: Platform> Slice<T, P> {
    /// Refuses a second slice that does not go with this one, before anything is written.
    fn check_other<U: Pod>(&self, what: &str, other: &Slice<U, P>, len: usize) -> Result<()> {
        if !other.context().is(self.context()) {
            fail!(Argument, "the buffer of {what} belongs to another context");
        }
        if other.len() != len {
            fail!(Argument, "the length of {what} is {}, and must be {len}", other.len());
        }
        Ok(())
    }
}

/// Waits for one value that `compute` leaves on the device.
fn fetch<T: Pod, R: Pod, P: Platform>(
    input: &Slice<T, P>,
    compute: impl FnOnce(&mut Slice<R, P>) -> Result<()>,
) -> Result<R> {
    let (mut result, mut value) = (input.context().scratch(1)?, [R::zeroed()]);
    compute(&mut result)?;
    result.read(0, &mut value).map(|()| value[0])
}
