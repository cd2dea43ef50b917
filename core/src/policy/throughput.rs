//! Peak arithmetic speed, estimated from a descriptor.

use crate::{Class, Descriptor};

pub(super) fn gflops(device: &Descriptor, double: bool) -> Option<f64> {
    let (lanes, f64_share) = if device.class == Class::Cpu { (8.0, 0.5) } else { (64.0, 1.0 / 16.0) };
    let single = f64::from(device.compute_units?) * lanes * 2.0 * f64::from(device.clock_mhz.unwrap_or(1000)) / 1000.0;
    Some(if double { single * f64_share } else { single })
}
