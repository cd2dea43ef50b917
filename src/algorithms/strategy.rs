//! What a device offers the algorithms.

use crate::{Class, Descriptor};

/// More gain nothing, and every algorithm's tiles then fit in 32 KiB.
const MOST_LANES: u64 = 256;
const FEWEST_LANES: u64 = 32;
const WORKGROUP_BYTES_PER_LANE: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// A workgroup is one invocation, which goes through its tile in order. A CPU wants that.
    Serial,
    /// The invocations of a workgroup share a tile. What a tile needs of the others comes from an earlier launch.
    Passes,
    /// The same, but a tile waits for those before it, so that the data is read only once.
    Chained,
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub strategy: Strategy,
    /// The invocations in a workgroup that is not serial: a power of two.
    pub lanes: usize,
    pub cores: usize,
    pub workgroup_bytes: usize,
}

impl Plan {
    pub fn of(device: &Descriptor) -> Self {
        let limits = &device.limits;
        let by_memory = limits.workgroup_memory_bytes.map(|bytes| bytes / WORKGROUP_BYTES_PER_LANE);
        let bounds = [limits.workgroup_invocations, limits.workgroup_size.map(|size| size[0].into()), by_memory];
        let lanes = 1 << bounds.into_iter().flatten().fold(MOST_LANES, u64::min).max(1).ilog2();
        let strategy = match device.class {
            Class::Cpu => Strategy::Serial,
            _ if lanes < FEWEST_LANES => Strategy::Serial,
            _ if device.has_forward_progress() && device.features.int64 => Strategy::Chained,
            _ => Strategy::Passes,
        };
        Self {
            strategy,
            lanes: lanes as usize,
            cores: device.compute_units.map_or(1, |units| units as usize),
            workgroup_bytes: limits.workgroup_memory_bytes.map_or(usize::MAX, |bytes| bytes as usize),
        }
    }
}
