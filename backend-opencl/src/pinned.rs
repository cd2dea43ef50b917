//! Page-locked host memory that large copies are staged through.
//!
//! OpenCL has no call for it. By convention a mapped `CL_MEM_ALLOC_HOST_PTR` buffer is pinned, and drivers copy
//! straight to and from its address.

use crate::api::{Outcome, call, create};
use crate::handle::{Handle, Object};
use crate::{OpenClMemory, queue::Queue};
use devpick_core::Result;
use devpick_host::staging::{self, CHUNK_BYTES, CHUNKS, StagedCopy};
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_command_queue, cl_event};
use std::ptr::{null, null_mut};
use std::{ffi::c_void, slice};

#[derive(Debug)]
pub struct Pinned {
    /// For each chunk, the last copy to or from it.
    last_uses: [Option<Handle>; CHUNKS],
    memory: *mut c_void,
    buffer: Handle,
    queue: Queue,
}

// SAFETY: the mapping is this value's alone.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(context: &Handle, queue: &Queue) -> Outcome<Self> {
        let (bytes, queue) = (CHUNKS * CHUNK_BYTES, queue.share()?);
        let (flags, access) = (CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the context is live, the new buffer is ours, and a blocking map gives that many bytes.
        unsafe {
            let buffer = Handle::new(Object::Memory, create!(clCreateBuffer(context.raw(), flags, bytes, null_mut()))?);
            let (on, of) = (queue.raw(), buffer.raw());
            let memory = create!(clEnqueueMapBuffer(on, of, CL_BLOCKING, access, 0, bytes, 0, null(), null_mut()))?;
            memory.write_bytes(0, bytes);
            Ok(Self { last_uses: Default::default(), memory, buffer, queue })
        }
    }

    pub fn staged_copy(&mut self, memory: &OpenClMemory) -> impl StagedCopy {
        PinnedCopy { pinned: self, memory }
    }

    fn chunk(&self, chunk: usize, bytes: usize) -> *mut c_void {
        assert!(chunk < CHUNKS && bytes <= CHUNK_BYTES);
        self.memory.wrapping_byte_add(chunk * CHUNK_BYTES)
    }

    /// Waits until the device is done with a chunk.
    fn idle_chunk(&mut self, chunk: usize, bytes: usize) -> Outcome<&mut [u8]> {
        self.last_uses[chunk].as_ref().map_or(Ok(()), Handle::wait)?;
        // SAFETY: the range is mapped and initialised, and no copy is queued on it while it is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(self.chunk(chunk, bytes).cast(), bytes) })
    }

    fn start(&mut self, chunk: usize, copy: impl FnOnce(cl_command_queue, *mut cl_event) -> Outcome) -> Result<()> {
        self.last_uses[chunk] = Some(self.queue.with_event(copy)?);
        Ok(self.queue.flush()?)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let (queue, buffer) = (self.queue.raw(), self.buffer.raw());
        // SAFETY: this is the buffer's mapping, and the queue orders its end after every copy.
        let unmapped = unsafe { call!(clEnqueueUnmapMemObject(queue, buffer, self.memory, 0, null(), null_mut())) };
        if let Err(failure) = unmapped.and(self.queue.finish()) {
            log::debug!("releasing pinned memory: {failure}");
        }
    }
}

struct PinnedCopy<'a, 'b> {
    pinned: &'a mut Pinned,
    memory: &'b OpenClMemory,
}

impl StagedCopy for PinnedCopy<'_, '_> {
    fn send(&mut self, chunk: usize, offset: usize, data: &[u8]) -> Result<()> {
        let bytes = data.len();
        staging::copy(data, self.pinned.idle_chunk(chunk, bytes)?);
        let (buffer, from) = (self.memory.raw(), self.pinned.chunk(chunk, bytes));
        // SAFETY: the chunk is left alone until the event, and the context has checked the buffer's range.
        self.pinned.start(chunk, |queue, event| unsafe {
            call!(clEnqueueWriteBuffer(queue, buffer, CL_NON_BLOCKING, offset, bytes, from, 0, null(), event))
        })
    }

    fn request(&mut self, chunk: usize, offset: usize, bytes: usize) -> Result<()> {
        let (buffer, into) = (self.memory.raw(), self.pinned.chunk(chunk, bytes));
        // SAFETY: as in `send`. The queue orders this after the chunk's earlier copies.
        self.pinned.start(chunk, |queue, event| unsafe {
            call!(clEnqueueReadBuffer(queue, buffer, CL_NON_BLOCKING, offset, bytes, into, 0, null(), event))
        })
    }

    fn receive(&mut self, chunk: usize, into: &mut [u8]) -> Result<()> {
        Ok(self.pinned.idle_chunk(chunk, into.len()).map(|chunk| staging::copy(chunk, into))?)
    }
}
