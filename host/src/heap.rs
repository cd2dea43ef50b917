//! Ordinary memory, for a device that reaches any.

use devpick_core::backend::HostMemory;
use devpick_core::{Error, ErrorKind, Result, text::Bytes};
use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;

/// Zeroed bytes on the heap, aligned for any number or vector.
#[derive(Debug)]
pub struct HeapMemory {
    bytes: NonNull<[u8]>,
    layout: Layout,
}

// SAFETY: it owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for HeapMemory {}
// SAFETY: a shared one gives only a raw pointer, whose users keep their accesses apart.
unsafe impl Sync for HeapMemory {}

impl HeapMemory {
    /// A refusal is an error, where a `Vec` would abort.
    pub fn new(bytes: usize) -> Result<Self> {
        Self::aligned(bytes, ALIGNMENT)
    }

    /// As [`HeapMemory::new`], for a type that may ask for more alignment.
    pub fn aligned(bytes: usize, alignment: usize) -> Result<Self> {
        let layout = Layout::from_size_align(bytes.max(1), alignment.max(ALIGNMENT)).ok();
        // SAFETY: the size is not zero.
        let start = layout.and_then(|layout| NonNull::new(unsafe { alloc_zeroed(layout) }));
        let (start, layout) = start.zip(layout).ok_or_else(|| refusal(bytes))?;
        Ok(Self { bytes: NonNull::slice_from_raw_parts(start, bytes), layout })
    }
}

/// The error for memory that the system did not give.
pub fn refusal(bytes: usize) -> Error {
    Error::new(ErrorKind::OutOfMemory, format_args!("the system refused {} of memory", Bytes(bytes as u64)))
}

// SAFETY: the bytes are zeroed, and freed only by `drop`.
unsafe impl HostMemory for HeapMemory {
    #[inline]
    fn bytes(&self) -> NonNull<[u8]> {
        self.bytes
    }
}

impl Drop for HeapMemory {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(self.bytes.as_ptr().cast(), self.layout) }
    }
}
