//! Buffers.

use crate::id::Id;
use devpick_core::backend::Binding;
use std::{fmt, sync::Weak};

/// wgpu allocates and copies only whole words.
pub const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;

/// Whatever caches references to a buffer, and so must hear when it is dropped.
pub trait Owner: Send + Sync {
    fn retire(&self, memory: &WgpuMemory);
}

/// An allocation on a wgpu device.
pub struct WgpuMemory {
    /// Padded to a whole number of words.
    pub(crate) buffer: wgpu::Buffer,
    pub(crate) bytes: usize,
    pub(crate) id: Id,
    pub(crate) owner: Weak<dyn Owner>,
}

impl WgpuMemory {
    /// wgpu's own buffer, for storage and copies, padded to whole words. Use it only while this lives.
    pub fn raw(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// The size of a range of it, with the padding if the range reaches that.
    #[inline]
    pub(crate) fn with_padding(&self, range: Binding<Self>) -> usize {
        let end = range.offset + range.bytes;
        if end == self.bytes { end.next_multiple_of(WORD) - range.offset } else { range.bytes }
    }
}

impl fmt::Debug for WgpuMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WgpuMemory({} bytes)", self.bytes)
    }
}

impl Drop for WgpuMemory {
    fn drop(&mut self) {
        if let Some(owner) = self.owner.upgrade() {
            owner.retire(self);
        }
    }
}
