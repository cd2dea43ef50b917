//! Buffers.

use crate::api::{Outcome, create};
use crate::handle::{Handle, Object};
use devpick_core::{Result, fail};
use devpick_host::{check_range, overlap::Usage};
use opencl3::memory::{CL_MEM_ALLOC_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE};
use opencl3::types::{cl_mem, cl_mem_flags};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A buffer on an OpenCL device.
#[derive(Debug)]
pub struct OpenClMemory {
    pub(crate) handle: Handle,
    /// The address of its `cl_context`, which it keeps alive.
    context: usize,
    pub(crate) bytes: usize,
    /// Never repeats, unlike a `cl_mem`, whose address a later buffer may take.
    pub(crate) id: u64,
    pub(crate) usage: Arc<Usage>,
}

impl AsRef<Usage> for OpenClMemory {
    fn as_ref(&self) -> &Usage {
        &self.usage
    }
}

impl OpenClMemory {
    pub(crate) fn new(context: &Handle, bytes: usize) -> Outcome<Self> {
        Self::with_flags(context, bytes, CL_MEM_READ_WRITE)
    }

    /// For a CPU device. Left to itself, PoCL takes the memory at a buffer's first use, and aborts if there is none.
    pub(crate) fn on_host(context: &Handle, bytes: usize) -> Outcome<Self> {
        Self::with_flags(context, bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)
    }

    fn with_flags(context: &Handle, bytes: usize, flags: cl_mem_flags) -> Outcome<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        // SAFETY: the context is live, and the new buffer is ours.
        let handle =
            unsafe { Handle::new(Object::Memory, create!(clCreateBuffer(context.raw(), flags, bytes, null_mut()))?) };
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Ok(Self { handle, context: context.raw().addr(), bytes, id, usage: Arc::default() })
    }

    /// A driver takes another driver's buffer for its own, and not every one checks a range.
    pub(crate) fn check(&self, context: &Handle, offset: usize, bytes: usize) -> Result<()> {
        if self.context != context.raw().addr() {
            fail!(Argument, "the buffer belongs to another context");
        }
        check_range(offset, bytes, self.bytes)
    }

    /// The `cl_mem`, valid while this lives. From now on, all work on it goes through the context's one queue.
    pub fn raw(&self) -> cl_mem {
        self.usage.expose();
        self.handle.raw()
    }
}

/// A read-only copy of `data`, made without waiting for the queue.
pub(crate) fn constant(context: &Handle, data: &[u8]) -> Outcome<Handle> {
    let (flags, source) = (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, data.as_ptr().cast_mut().cast());
    // SAFETY: the context is live, `data` is only read and only during the call, and the new buffer is ours.
    unsafe { Ok(Handle::new(Object::Memory, create!(clCreateBuffer(context.raw(), flags, data.len(), source))?)) }
}
