//! Page-locked host memory that large copies are staged through.
//!
//! OpenCL has no call for it. By convention a mapped `CL_MEM_ALLOC_HOST_PTR` buffer is pinned, and drivers copy
//! straight to and from its address.

use crate::api::{Outcome, call, create};
use crate::handle::{Handle, Object};
use crate::{OpenClMemory, queue::Queue};
use devpick_core::Result;
use devpick_host::staging::{self, CHUNK_BYTES, Chunks, SLOTS};
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_command_queue, cl_event};
use std::ptr::{null, null_mut};
use std::{ffi::c_void, slice};

#[derive(Debug)]
pub struct Pinned {
    /// For each chunk, the last copy to or from it.
    last_uses: [Option<Handle>; SLOTS],
    memory: *mut c_void,
    buffer: Handle,
    queue: Queue,
}

// SAFETY: the mapping is this value's alone.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(context: &Handle, queue: &Queue) -> Outcome<Self> {
        let (bytes, queue) = (SLOTS * CHUNK_BYTES, queue.share()?);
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

    pub fn aimed_at(&mut self, memory: &OpenClMemory) -> impl Chunks {
        Aimed { pinned: self, memory }
    }

    fn chunk(&self, slot: usize, bytes: usize) -> *mut c_void {
        assert!(slot < SLOTS && bytes <= CHUNK_BYTES);
        self.memory.wrapping_byte_add(slot * CHUNK_BYTES)
    }

    /// Waits until the device is done with a chunk.
    fn idle_chunk(&mut self, slot: usize, bytes: usize) -> Outcome<&mut [u8]> {
        self.last_uses[slot].as_ref().map_or(Ok(()), Handle::wait)?;
        // SAFETY: the range is mapped and initialised, and no copy is queued on it while it is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(self.chunk(slot, bytes).cast(), bytes) })
    }

    fn start(&mut self, slot: usize, copy: impl FnOnce(cl_command_queue, *mut cl_event) -> Outcome) -> Result<()> {
        self.last_uses[slot] = Some(self.queue.with_event(copy)?);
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

struct Aimed<'a, 'b> {
    pinned: &'a mut Pinned,
    memory: &'b OpenClMemory,
}

impl Chunks for Aimed<'_, '_> {
    fn send(&mut self, slot: usize, offset: usize, data: &[u8]) -> Result<()> {
        let bytes = data.len();
        staging::copy(data, self.pinned.idle_chunk(slot, bytes)?);
        let (buffer, from) = (self.memory.raw(), self.pinned.chunk(slot, bytes));
        // SAFETY: the chunk is left alone until the event, and the driver checks the buffer's range.
        self.pinned.start(slot, |queue, event| unsafe {
            call!(clEnqueueWriteBuffer(queue, buffer, CL_NON_BLOCKING, offset, bytes, from, 0, null(), event))
        })
    }

    fn request(&mut self, slot: usize, offset: usize, bytes: usize) -> Result<()> {
        let (buffer, into) = (self.memory.raw(), self.pinned.chunk(slot, bytes));
        // SAFETY: as in `send`. The queue orders this after the chunk's earlier copies.
        self.pinned.start(slot, |queue, event| unsafe {
            call!(clEnqueueReadBuffer(queue, buffer, CL_NON_BLOCKING, offset, bytes, into, 0, null(), event))
        })
    }

    fn receive(&mut self, slot: usize, into: &mut [u8]) -> Result<()> {
        Ok(self.pinned.idle_chunk(slot, into.len()).map(|chunk| staging::copy(chunk, into))?)
    }
}
