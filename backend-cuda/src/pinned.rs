//! Page-locked host memory, which the card copies to and from by itself.

use crate::{api::call, queue::Queue};
use devpick_core::{Result, backend::HostMemory, fail};
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

/// Dropping it waits for queued work.
pub struct Pinned {
    bytes: NonNull<[u8]>,
    queue: Arc<Queue>,
}

// SAFETY: it owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Pinned {}
// SAFETY: a shared one gives only a raw pointer, whose users keep their accesses apart.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        let mut memory = null_mut();
        queue.enter()?;
        // SAFETY: the pointer is to a place for the answer.
        unsafe { call!(queue.driver, cuMemHostAlloc(&raw mut memory, bytes, 0)) }?;
        let Some(start) = NonNull::new(memory.cast::<u8>()) else { fail!(Driver, "cuMemHostAlloc gave no memory") };
        // SAFETY: it has that many bytes.
        unsafe { start.write_bytes(0, bytes) };
        Ok(Self { bytes: NonNull::slice_from_raw_parts(start, bytes), queue: queue.clone() })
    }
}

// SAFETY: the bytes are zeroed, and freed only by `drop`.
unsafe impl HostMemory for Pinned {
    fn bytes(&self) -> NonNull<[u8]> {
        self.bytes
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and nothing uses it any more.
        self.queue.release(|driver| unsafe { call!(driver, cuMemFreeHost(self.bytes.as_ptr().cast())) });
    }
}
