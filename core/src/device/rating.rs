use serde::{Deserialize, Serialize};

/// How fast a device is through one route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rating {
    /// From a new process to an opened device, loading the driver included.
    pub open_seconds: f64,
    /// Compiling a small kernel that no cache holds, and its first launch.
    pub compile_seconds: f64,
    /// One of many queued launches.
    pub launch_seconds: f64,
    /// One launch and the wait for it.
    pub round_trip_seconds: f64,
    /// From ordinary host memory into a new buffer, in bytes per second.
    pub upload_rate: f64,
    /// From a buffer into new host memory, in bytes per second.
    pub download_rate: f64,
    /// What a kernel reads and writes in the device's memory, in bytes per second.
    pub memory_rate: f64,
    /// Operations per second in `f32`, with a fused multiply-add counted as two.
    pub f32_rate: f64,
    /// The same in `f64`, if the device has it.
    pub f64_rate: Option<f64>,
}
