//! The wgpu backend of devpick: Vulkan, Metal and Direct3D 12.
//!
//! Launches are recorded into one compute pass and submitted in batches, so a small launch may not start until
//! more follow or something waits. wgpu's own environment variables, such as `WGPU_BACKEND`, are not read.
//!
//! wgpu reports some losses of a device only by panicking. They become errors here, which needs `panic = "unwind"`.

mod bindings;
mod cache;
mod context;
mod describe;
mod fetch;
mod gpu;
mod id;
mod memory;
mod platform;
mod program;
mod receipt;
mod ring;
mod sequence;
mod shader;
mod staging;
mod stream;
mod timer;
mod transfer;
#[cfg(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd"))]
mod vulkan;

pub use context::WgpuContext;
pub use memory::WgpuMemory;
pub use platform::{Wgpu, WgpuDevice};
pub use program::WgpuProgram;
pub use wgpu;
