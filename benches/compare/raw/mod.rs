//! The baselines: what one would write by hand against each API.

mod cuda;
mod opencl;
mod wgpu;

pub use self::{cuda::RawCuda, opencl::RawOpenCl, wgpu::RawWgpu};

use crate::{Result, workload::Workload};

/// An opened device, reduced to what is timed. devpick is driven through the same trait as its baselines.
pub trait Raw {
    /// A compiled kernel with its buffers.
    type Job;

    /// Compiles the kernel and uploads its data.
    fn load(&self, workload: &Workload) -> Result<Self::Job>;

    /// Queues `launches` launches, and waits for the last.
    fn run(&self, job: &mut Self::Job, launches: usize) -> Result;

    /// Overwrites the output, and waits until it is on the device.
    fn upload(&self, job: &mut Self::Job, data: &[f32]) -> Result;

    /// Copies the output to the host.
    fn download(&self, job: &mut Self::Job, into: &mut [f32]) -> Result;
}
