//! The host's access to a mappable buffer.

use crate::{gpu::Gpu, memory::WORD};
use devpick_core::{Error, ErrorKind, Result, fail};
use devpick_host::staging;
use std::sync::{Arc, OnceLock};
use wgpu::MapMode;

/// Waits until the device is done with the first `bytes` of a buffer, and lends them to `access`.
pub fn with_mapped(
    gpu: &Gpu,
    (buffer, last_use): (&wgpu::Buffer, Option<&wgpu::SubmissionIndex>),
    (mode, bytes): (MapMode, usize),
    access: impl FnOnce(wgpu::BufferSlice) -> Result<(), wgpu::MapRangeError>,
) -> Result<()> {
    let slice = buffer.slice(..bytes as u64);
    let outcome = Arc::new(OnceLock::new());
    let report = Arc::clone(&outcome);
    slice.map_async(mode, move |result| _ = report.set(result));
    last_use.map_or_else(|| gpu.poll(), |submission| gpu.wait(Some(submission)))?;
    if outcome.get().is_none() {
        gpu.wait(None)?;
    }
    let Some(Ok(())) = outcome.get() else { fail!(Driver, "a staging buffer could not be mapped") };
    let accessed = access(slice);
    buffer.unmap();
    accessed.map_err(|error| Error::new(ErrorKind::Driver, error))
}

pub fn read_mapped(
    gpu: &Gpu,
    buffer: &wgpu::Buffer,
    last_use: Option<&wgpu::SubmissionIndex>,
    into: &mut [u8],
) -> Result<()> {
    with_mapped(gpu, (buffer, last_use), (MapMode::Read, into.len().next_multiple_of(WORD)), |slice| {
        slice.get_mapped_range().map(|view| staging::copy(&view[..into.len()], into))
    })
}
