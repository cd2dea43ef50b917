//! Page-locked host memory, which the card copies to and from by itself.
//!
//! OpenCL has no call for it. By convention a mapped `CL_MEM_ALLOC_HOST_PTR` buffer is pinned, and drivers copy
//! straight to and from its address.

use crate::api::{Failure, Outcome, call, create};
use crate::handle::{Handle, Object};
use crate::queue::Queue;
use devpick_core::backend::HostMemory;
use opencl3::error_codes::CL_MAP_FAILURE;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::types::CL_BLOCKING;
use std::ptr::{NonNull, null, null_mut};

pub struct Pinned {
    bytes: NonNull<[u8]>,
    buffer: Handle,
    queue: Queue,
}

// SAFETY: the mapping is this value's alone.
unsafe impl Send for Pinned {}
// SAFETY: a shared one gives only a raw pointer, whose users keep their accesses apart.
unsafe impl Sync for Pinned {}

impl Pinned {
    /// Mapping waits for `queue`, so that should be one with no other work.
    pub fn new(context: &Handle, queue: &Queue, bytes: usize) -> Outcome<Self> {
        let queue = queue.share()?;
        let (flags, access) = (CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the context is live, the new buffer is ours, and a blocking map gives that many bytes.
        unsafe {
            let buffer = Handle::new(Object::Memory, create!(clCreateBuffer(context.raw(), flags, bytes, null_mut()))?);
            let (on, of) = (queue.raw(), buffer.raw());
            let memory = create!(clEnqueueMapBuffer(on, of, CL_BLOCKING, access, 0, bytes, 0, null(), null_mut()))?;
            let start = NonNull::new(memory.cast::<u8>())
                .ok_or(Failure { call: "clEnqueueMapBuffer", code: CL_MAP_FAILURE })?;
            start.write_bytes(0, bytes);
            Ok(Self { bytes: NonNull::slice_from_raw_parts(start, bytes), buffer, queue })
        }
    }
}

// SAFETY: the bytes are zeroed, and unmapped only by `drop`.
unsafe impl HostMemory for Pinned {
    fn bytes(&self) -> NonNull<[u8]> {
        self.bytes
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let (queue, buffer, start) = (self.queue.raw(), self.buffer.raw(), self.bytes.as_ptr().cast());
        // SAFETY: this is the buffer's mapping, and its owner has waited for every copy.
        let unmapped = unsafe { call!(clEnqueueUnmapMemObject(queue, buffer, start, 0, null(), null_mut())) };
        if let Err(failure) = unmapped.and(self.queue.finish()) {
            log::debug!("releasing pinned memory: {failure}");
        }
    }
}
