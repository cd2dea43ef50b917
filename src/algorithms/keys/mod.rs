//! Numbers as unsigned integers of the same order, as NumPy has it: the zeros are equal, and every NaN is last.
//!
//! Working on bits keeps subnormal numbers and NaNs from a driver's shortcuts, and needs no 64-bit type of a device.

use super::recipe::{Recipe, wgsl};
use crate::Scalar;

/// A recipe with the module `package::keys`.
pub fn recipe(scalar: Scalar) -> Recipe {
    let file = if scalar.size() == 8 { wgsl!("keys/wide.wgsl") } else { wgsl!("keys/narrow.wgsl") };
    let is_signed = matches!(scalar, Scalar::I32 | Scalar::I64);
    Recipe::default().module("keys", file).size("IS_SIGNED", is_signed).size("IS_FLOAT", super::is_float(scalar))
}
