//! What one invocation of a kernel costs, on any device.

use serde::{Deserialize, Serialize};

/// An amount of arithmetic and memory traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Effort {
    /// Operations other than those in `f64`, weighted so that an `f32` addition is one.
    pub f32_operations: f64,
    /// Operations in `f64`, weighted likewise.
    pub f64_operations: f64,
    /// Bytes read from and written to buffers, whether or not a cache holds them.
    pub bytes: f64,
}

impl Effort {
    /// Keeps deeply nested loops finite, and so fit for JSON.
    const CEILING: f64 = 1e30;

    /// These amounts.
    pub fn new(f32_operations: f64, f64_operations: f64, bytes: f64) -> Self {
        Self { f32_operations, f64_operations, bytes }
    }

    /// Combines each amount with the same one of `other`.
    #[must_use]
    #[doc(hidden)]
    pub fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let each = |a, b| combine(a, b).min(Self::CEILING);
        Self {
            f32_operations: each(self.f32_operations, other.f32_operations),
            f64_operations: each(self.f64_operations, other.f64_operations),
            bytes: each(self.bytes, other.bytes),
        }
    }
}

/// One invocation of a kernel, as its code shows it. A kernel with no WGSL has no known cost: all is zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Cost {
    /// Entry `d` is the effort per trip inside `d` nested loops whose counts depend on data.
    pub by_depth: Vec<Effort>,
    /// Whether neighbouring invocations may leave such a loop at different times.
    pub diverges: bool,
    /// The buffer traffic if each access in the code ran once.
    pub touched_bytes: u64,
    /// Statements, with every call inlined.
    pub code_size: u64,
    /// Arrays and other memory private to the invocation.
    pub private_bytes: u64,
    /// The memory of its whole workgroup.
    pub workgroup_bytes: u64,
}

impl Cost {
    /// Whether the count of some loop is known only at run time.
    pub fn depends_on_data(&self) -> bool {
        self.by_depth.len() > 1
    }

    /// The whole effort, if each loop that depends on data makes `loop_trips` trips.
    pub fn effort(&self, loop_trips: f64) -> Effort {
        let nest = |inner: Effort, outer: &Effort| outer.zip(inner, |outer, inner| outer + loop_trips * inner);
        self.by_depth.iter().rev().fold(Effort::default(), nest)
    }
}
