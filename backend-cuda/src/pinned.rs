//! Page-locked host memory that large copies are staged through.

use crate::api::call;
use crate::queue::{Event, Queue};
use devpick_core::Result;
use devpick_host::staging::{self, CHUNK_BYTES, CHUNKS, StagedCopy};
use std::{ffi::c_void, ptr::null_mut, slice, sync::Arc};

#[derive(Debug)]
pub struct Pinned {
    /// For each chunk, the end of the last copy to or from it.
    last_uses: Vec<Event>,
    memory: *mut c_void,
    queue: Arc<Queue>,
}

// SAFETY: the memory is this value's alone, and events may be used from any thread on which their context is current.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(queue: &Arc<Queue>) -> Result<Self> {
        let (mut memory, bytes) = (null_mut(), CHUNKS * CHUNK_BYTES);
        queue.enter()?;
        let last_uses = (0..CHUNKS).map(|_| Event::untimed(queue.driver)).collect::<Result<_>>()?;
        // SAFETY: the pointer is to a place for the answer, which on success has that many bytes.
        unsafe {
            call!(queue.driver, cuMemHostAlloc(&raw mut memory, bytes, 0))?;
            memory.write_bytes(0, bytes);
        }
        Ok(Self { last_uses, memory, queue: queue.clone() })
    }

    /// # Safety
    ///
    /// Every range that the result is asked to copy lies, from `address` on, within one live allocation.
    pub unsafe fn staged_copy(&mut self, address: u64) -> impl StagedCopy {
        PinnedCopy { pinned: self, address }
    }

    fn chunk(&self, chunk: usize, bytes: usize) -> *mut c_void {
        assert!(chunk < CHUNKS && bytes <= CHUNK_BYTES);
        self.memory.wrapping_byte_add(chunk * CHUNK_BYTES)
    }

    /// Waits until the device is done with a chunk.
    fn idle_chunk(&mut self, chunk: usize, bytes: usize) -> Result<&mut [u8]> {
        self.queue.enter()?;
        self.last_uses[chunk].wait()?;
        // SAFETY: the range is ours and initialised, and no copy is queued on it while it is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(self.chunk(chunk, bytes).cast(), bytes) })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and nothing uses it any more.
        self.queue.release(|driver| unsafe { call!(driver, cuMemFreeHost(self.memory)) });
    }
}

struct PinnedCopy<'a> {
    pinned: &'a mut Pinned,
    address: u64,
}

impl StagedCopy for PinnedCopy<'_> {
    fn send(&mut self, chunk: usize, offset: usize, data: &[u8]) -> Result<()> {
        staging::copy(data, self.pinned.idle_chunk(chunk, data.len())?);
        let (queue, from, to) =
            (&self.pinned.queue, self.pinned.chunk(chunk, data.len()), self.address + offset as u64);
        let stream = queue.enter()?;
        // SAFETY: both ranges are live, and the chunk is left alone until the event.
        unsafe { call!(queue.driver, cuMemcpyHtoDAsync_v2(to, from, data.len(), stream)) }?;
        self.pinned.last_uses[chunk].record(queue)
    }

    fn request(&mut self, chunk: usize, offset: usize, bytes: usize) -> Result<()> {
        let (queue, from, to) = (&self.pinned.queue, self.address + offset as u64, self.pinned.chunk(chunk, bytes));
        // SAFETY: as in `send`. The stream orders this after the chunk's earlier copies.
        unsafe { call!(queue.driver, cuMemcpyDtoHAsync_v2(to, from, bytes, queue.enter()?)) }?;
        self.pinned.last_uses[chunk].record(queue)
    }

    fn receive(&mut self, chunk: usize, into: &mut [u8]) -> Result<()> {
        self.pinned.idle_chunk(chunk, into.len()).map(|chunk| staging::copy(chunk, into))
    }
}
