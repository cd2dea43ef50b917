//! Buffers.

use crate::api::{Driver, call};
use crate::queue::Queue;
use devpick_core::{Result, backend::Binding, fail};
use devpick_host::{check_range, overlap::Usage};
use std::sync::Arc;

/// What `cuMemAlloc` promises.
pub const ALLOCATION_ALIGNMENT: usize = 256;

/// A buffer on a CUDA device. Dropping it waits for queued work.
#[derive(Debug)]
pub struct CudaMemory {
    queue: Arc<Queue>,
    pub(crate) pointer: u64,
    bytes: usize,
    pub(crate) usage: Arc<Usage>,
    is_borrowed: bool,
}

impl AsRef<Usage> for CudaMemory {
    fn as_ref(&self) -> &Usage {
        &self.usage
    }
}

impl CudaMemory {
    pub(crate) fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        let mut pointer = 0;
        queue.enter()?;
        // SAFETY: the pointer is to a place for the answer.
        unsafe { call!(queue.driver, cuMemAlloc_v2(&raw mut pointer, bytes)) }?;
        Ok(Self { queue: queue.clone(), pointer, bytes, usage: Arc::default(), is_borrowed: false })
    }

    pub(crate) fn borrowed(queue: &Arc<Queue>, pointer: u64, bytes: usize) -> Self {
        let memory = Self { queue: queue.clone(), pointer, bytes, usage: Arc::default(), is_borrowed: true };
        memory.usage.expose();
        memory
    }

    /// The `CUdeviceptr`, valid while this lives. From now on, all work on it goes through the context's one stream.
    pub fn raw(&self) -> u64 {
        self.usage.expose();
        self.pointer
    }

    #[inline]
    pub(crate) fn start(range: Binding<Self>) -> u64 {
        range.memory.pointer + range.offset as u64
    }

    /// The address of a range, which the driver would not check. Only its own queue is waited for when it is freed.
    pub(crate) fn range(&self, queue: &Arc<Queue>, offset: usize, bytes: usize) -> Result<u64> {
        if !Arc::ptr_eq(&self.queue, queue) {
            fail!(Argument, "the buffer belongs to another context");
        }
        check_range(offset, bytes, self.bytes)?;
        Ok(self.pointer + offset as u64)
    }
}

impl Drop for CudaMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and nothing uses it any more.
        let free = |driver: &Driver| unsafe { call!(driver, cuMemFree_v2(self.pointer)) };
        self.queue.release(|driver| if self.is_borrowed { Ok(()) } else { free(driver) });
    }
}
