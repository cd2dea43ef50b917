//! Mappable buffers that copies to and from the host are staged through.
//!
//! Each asks to be mapped again as soon as its copy is submitted, so that having been mapped is its fence.

use crate::gpu::Gpu;
use devpick_core::backend::Fence;
use devpick_core::{Error, ErrorKind, Result, fail};
use devpick_host::staging::{self, ChunkPool, Lease, Patience};
use std::sync::{Arc, OnceLock};
use wgpu::{BufferAsyncError, BufferUsages, MapMode, SubmissionIndex};

const SMALLEST_CHUNK_BYTES: usize = 256;

/// The chunks of one direction.
#[derive(Clone)]
pub struct Chunks(Arc<ChunkPool<Chunk>>, MapMode);

impl Chunks {
    pub fn new(mode: MapMode) -> Self {
        Self(ChunkPool::new(SMALLEST_CHUNK_BYTES), mode)
    }

    /// One for an upload is mapped, and one for a download is not.
    pub fn take(&self, gpu: &Arc<Gpu>, bytes: usize, patience: Patience) -> Result<Lease<Chunk>> {
        let Self(pool, mode) = self;
        let make = |size: usize| {
            let (usage, mapped_at_creation) = match mode {
                MapMode::Write => (BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC, true),
                MapMode::Read => (BufferUsages::MAP_READ | BufferUsages::COPY_DST, false),
            };
            let descriptor = wgpu::BufferDescriptor { label: None, size: size as u64, usage, mapped_at_creation };
            let buffer = gpu.create(ErrorKind::Driver, |device| device.create_buffer(&descriptor))?;
            Ok(Chunk { buffer, gpu: Arc::clone(gpu), mode: *mode, mapping: None })
        };
        let mut chunk = pool.take(bytes, patience, make)?;
        if chunk.mapping.take().is_some() && *mode == MapMode::Read {
            chunk.buffer.unmap();
        }
        Ok(chunk)
    }

    pub fn trim(&self) {
        self.0.trim();
    }
}

pub struct Chunk {
    pub buffer: wgpu::Buffer,
    gpu: Arc<Gpu>,
    mode: MapMode,
    mapping: Option<Mapping>,
}

struct Mapping {
    after: SubmissionIndex,
    outcome: Arc<OnceLock<Result<(), BufferAsyncError>>>,
}

impl Chunk {
    /// Copies `data` to the start of a mapped chunk, and leaves it to the device.
    pub fn fill(&mut self, data: &[u8]) -> Result<()> {
        let view = self.buffer.get_mapped_range_mut(..data.len() as u64);
        let mut view = view.map_err(|error| Error::new(ErrorKind::Driver, error))?;
        let mut rest = view.slice(..);
        let take = |bytes| rest.split_off(..bytes).unwrap_or_default();
        staging::copy_with(data, take, |mut to, from| to.copy_from_slice(from));
        drop(view);
        self.buffer.unmap();
        Ok(())
    }

    /// Asks for it back, once the submission with its copy is done.
    pub fn reclaim(&mut self, after: SubmissionIndex) {
        let outcome = Arc::new(OnceLock::new());
        self.mapping = Some(Mapping { after, outcome: Arc::clone(&outcome) });
        self.buffer.map_async(self.mode, .., move |result| _ = outcome.set(result));
    }

    /// The contents of one that has been waited for. If the device has been lost since, there are none.
    pub fn view(&self) -> Result<wgpu::BufferView> {
        self.buffer.get_mapped_range(..).map_err(|error| self.gpu.lose(&error.to_string()))
    }
}

impl Fence for Chunk {
    fn is_signaled(&self) -> bool {
        let is_back = || self.mapping.iter().all(|mapping| mapping.outcome.get().is_some());
        is_back() || self.gpu.guard(|| self.gpu.poll()).is_err() || is_back()
    }

    fn wait(&self) -> Result<()> {
        let Some(Mapping { after, outcome }) = &self.mapping else { return Ok(()) };
        self.gpu.guard(|| {
            // Another thread's poll may have taken the callback, and not yet have run it.
            while outcome.get().is_none() {
                self.gpu.wait(Some(after))?;
            }
            let Some(Ok(())) = outcome.get() else { fail!(Driver, "a staging buffer could not be mapped") };
            Ok(())
        })
    }
}
