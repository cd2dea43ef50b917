//! One buffer for all the uniforms and small writes of a batch, uploaded once when the batch is submitted.
//!
//! Each batch starts again at offset 0: its upload is queued behind the batch that read the old contents.

use crate::describe::{MAX_UNIFORM_BYTES, MAX_UNIFORMS};
use crate::gpu::Gpu;
use devpick_core::Result;
use wgpu::BufferUsages;

const CAPACITY: usize = MAX_UNIFORMS * MAX_UNIFORM_BYTES;

pub struct Ring {
    pub buffer: wgpu::Buffer,
    /// What the buffer holds once uploaded. Both start as zeros.
    mirror: Vec<u8>,
    alignment: usize,
    used: usize,
    /// The end of the last bytes that differ from the device's.
    changed: usize,
}

impl Ring {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let buffer = gpu.buffer(CAPACITY, BufferUsages::UNIFORM | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        let alignment = (gpu.limits.min_uniform_buffer_offset_alignment as usize).max(16);
        Ok(Self { buffer, mirror: vec![0; CAPACITY], alignment, used: 0, changed: 0 })
    }

    pub fn has_room(&self, sizes: impl Iterator<Item = usize>) -> bool {
        self.used + sizes.map(|size| size.next_multiple_of(self.alignment)).sum::<usize>() <= CAPACITY
    }

    pub fn holds(&self, offset: u32, bytes: &[u8]) -> bool {
        self.mirror[offset as usize..].starts_with(bytes)
    }

    /// Returns the offset of `bytes`, for which there must be room.
    pub fn push(&mut self, bytes: &[u8]) -> u32 {
        let (start, end) = (self.used, self.used + bytes.len());
        self.used = end.next_multiple_of(self.alignment);
        if self.mirror[start..end] != *bytes {
            self.mirror[start..end].copy_from_slice(bytes);
            self.changed = self.used;
        }
        start as u32
    }

    /// Queues the upload, which runs before the next submission.
    pub fn upload(&mut self, gpu: &Gpu) {
        if self.changed > 0 {
            gpu.queue.write_buffer(&self.buffer, 0, &self.mirror[..self.changed]);
        }
        (self.used, self.changed) = (0, 0);
    }
}
