//! Times one command, without waiting for it.

use crate::{fetch::Fetch, gpu::Gpu, stream::Stream};
use devpick_core::backend::{Download, Fence};
use devpick_core::{ErrorKind, Result};
use std::time::Duration;
use wgpu::ComputePassTimestampWrites;

type Ticks = [u64; 2];

/// The timestamps before and after a command. The queue's order lets every command use the same two.
pub struct Timestamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    nanoseconds_per_tick: f32,
}

impl Timestamps {
    /// `None` if the device has no timestamps.
    pub fn new(gpu: &Gpu) -> Result<Option<Self>> {
        if !gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Ok(None);
        }
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let queries = gpu.create(ErrorKind::Driver, |device| device.create_query_set(&descriptor))?;
        let resolved =
            gpu.buffer(size_of::<Ticks>(), wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC)?;
        Ok(Some(Self { queries, resolved, nanoseconds_per_tick: gpu.queue.get_timestamp_period() }))
    }

    /// For the pass of a launch.
    pub fn around_pass(&self) -> ComputePassTimestampWrites<'_> {
        ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        }
    }

    /// Starts reading the two that were last written.
    pub fn fetch(&self, stream: &mut Stream) -> Result<Timer> {
        stream.encode(|encoder| encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0))?;
        Ok(Timer(stream.fetch(&self.resolved, 0, size_of::<Ticks>())?, self.nanoseconds_per_tick))
    }
}

pub struct Timer(Fetch, f32);

impl Fence for Timer {
    fn is_signaled(&self) -> bool {
        self.0.is_signaled()
    }

    fn wait(&self) -> Result<()> {
        self.0.wait()
    }

    /// `None` where the device's clock did not advance.
    fn device_time(&self) -> Option<Duration> {
        let mut ticks = Ticks::default();
        self.0.wait().ok()?;
        self.0.copy_to(bytemuck::bytes_of_mut(&mut ticks));
        let nanoseconds = ticks[1].saturating_sub(ticks[0]) as f64 * f64::from(self.1);
        (nanoseconds >= 1.0).then(|| Duration::from_nanos(nanoseconds as u64))
    }
}
