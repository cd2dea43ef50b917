//! Hears from a kernel whether its driver has cut a loop short.

use crate::api::{Outcome, call};
use crate::{OpenClMemory, handle::Handle, queue::Queue};
use devpick_core::Result;
use devpick_host::{lock, loop_cap};
use devpick_wgsl::c::LOOP_CHECK;
use opencl3::types::{CL_BLOCKING, cl_mem};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

const BYTES: usize = size_of_val(&LOOP_CHECK);

pub struct LoopCheck {
    /// Held over a whole launch, so that each caller hears of its own.
    words: Mutex<OpenClMemory>,
    kernel: String,
}

impl LoopCheck {
    pub fn new(context: &Handle, kernel: &str) -> Outcome<Self> {
        Ok(Self { words: Mutex::new(OpenClMemory::new(context, BYTES)?), kernel: kernel.into() })
    }

    pub fn raw(&self) -> cl_mem {
        lock(&self.words).raw()
    }

    /// Waits for the launch, so that no buffer is read before the verdict.
    pub fn around<T>(&self, queue: &Queue, launch: impl FnOnce() -> Outcome<T>) -> Result<T> {
        let (memory, mut words) = (lock(&self.words), LOOP_CHECK);
        let (queue, buffer, host) = (queue.raw(), memory.raw(), words.as_mut_ptr().cast());
        // SAFETY: the call blocks, and the buffer and the array are of this size.
        unsafe { call!(clEnqueueWriteBuffer(queue, buffer, CL_BLOCKING, 0, BYTES, host, 0, null(), null_mut())) }?;
        let outcome = launch()?;
        // SAFETY: as above.
        unsafe { call!(clEnqueueReadBuffer(queue, buffer, CL_BLOCKING, 0, BYTES, host, 0, null(), null_mut())) }?;
        if words == LOOP_CHECK { Ok(outcome) } else { Err(loop_cap::reached(&self.kernel)) }
    }
}
