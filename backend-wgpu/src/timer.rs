//! Times one launch.

use crate::{gpu::Gpu, memory::WgpuMemory, program::Dispatch, transfer::Transfer};
use devpick_core::{ErrorKind, Result, backend::Argument};
use std::time::{Duration, Instant};

/// The timestamps before and after a pass.
pub struct Timestamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

impl Timestamps {
    /// `None` if the device has no timestamps.
    pub fn new(gpu: &Gpu) -> Result<Option<Self>> {
        if !gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Ok(None);
        }
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let queries = gpu.create(ErrorKind::Driver, |device| device.create_query_set(&descriptor))?;
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        Ok(Some(Self { queries, resolved: gpu.buffer(size_of::<[u64; 2]>(), usage)? }))
    }
}

/// Runs a launch alone. The host's clock serves where the device has none, or where the device's did not advance.
pub fn time(
    mut transfer: Transfer,
    timestamps: Option<&Timestamps>,
    dispatch: &Dispatch,
    arguments: &[Argument<WgpuMemory>],
) -> Result<Duration> {
    let gpu = transfer.gpu;
    let writes = timestamps.map(|timestamps| wgpu::ComputePassTimestampWrites {
        query_set: &timestamps.queries,
        beginning_of_pass_write_index: Some(0),
        end_of_pass_write_index: Some(1),
    });
    transfer.stream.finish(gpu)?;
    let started = Instant::now();
    transfer.stream.dispatch(gpu, dispatch, arguments, writes)?;
    transfer.stream.finish(gpu)?;
    let on_host = started.elapsed();

    let Some(Timestamps { queries, resolved }) = timestamps else { return Ok(on_host) };
    let mut ticks = [0u64; 2];
    transfer.stream.encode(gpu, |encoder| encoder.resolve_query_set(queries, 0..2, resolved, 0))?;
    transfer.read(resolved, 0, bytemuck::bytes_of_mut(&mut ticks))?;
    let nanoseconds = ticks[1].saturating_sub(ticks[0]) as f64 * f64::from(gpu.queue.get_timestamp_period());
    Ok(if nanoseconds >= 1.0 { Duration::from_nanos(nanoseconds as u64) } else { on_host })
}
