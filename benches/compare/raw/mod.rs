//! The baselines: what one would write by hand against each API.

mod cuda;
mod gcc;
mod opencl;
mod peer;
mod wgpu;

pub use self::{cuda::RawCuda, gcc::RawGcc, opencl::RawOpenCl, wgpu::RawWgpu};
pub use peer::{Peer, Stream};

use crate::{Result, workload::Workload};
use std::time::Duration;

/// Runs every step of [`Raw::ping_pong`] and waits, and then fills the slice with the result if it is given one.
pub type PingPong<'a> = Box<dyn FnMut(Option<&mut [f32]>) -> Result + 'a>;

/// An opened device, reduced to what is timed. devpick is driven through the same trait as its baselines.
pub trait Raw {
    /// A compiled kernel with its buffers.
    type Job;

    /// If this side shares the cores with devpick, a time by which the idle threads of both have stopped spinning.
    const IDLE_SPIN: Option<Duration> = None;

    /// Compiles the kernel and uploads its data.
    fn load(&self, workload: &Workload) -> Result<Self::Job>;

    /// Queues `launches` launches, and waits for the last.
    fn run(&self, job: &mut Self::Job, launches: usize) -> Result;

    /// Does that `batches` times.
    fn run_batches(&self, job: &mut Self::Job, batches: usize, launches: usize) -> Result {
        (0..batches).try_for_each(|_| self.run(job, launches))
    }

    /// Each way to launch a kernel [`STEPS`](crate::replay::STEPS) times, with its input and its output taking turns.
    fn ping_pong(&self, _: &Workload) -> Result<Vec<PingPong<'_>>> {
        Ok(Vec::new())
    }

    /// Makes a buffer of zeros and drops it, `count` times, and then waits.
    fn make_and_drop(&self, elements: usize, count: usize) -> Result;

    /// Overwrites the output, and waits until it is on the device.
    fn upload(&self, job: &mut Self::Job, data: &[f32]) -> Result;

    /// Copies the output to the host.
    fn download(&self, job: &mut Self::Job, into: &mut [f32]) -> Result;
}
