//! An in-order command queue whose backlog is bounded.

use crate::api::{Outcome, call, create};
use crate::handle::{Handle, Object};
use devpick_host::lock;
use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::types::{cl_command_queue, cl_device_id, cl_event};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

/// Commands between checkpoints. A checkpoint waits for the one before it, so the device still has this many to do.
const CHECKPOINT_INTERVAL: u32 = 1024;

#[derive(Debug)]
pub struct Queue {
    /// Whether the driver starts a command with no flush.
    pub starts_unasked: bool,
    checkpoint: Mutex<Option<Handle>>,
    submitted: AtomicU32,
    handle: Handle,
}

impl Queue {
    /// # Safety
    ///
    /// `device` is the context's device.
    pub unsafe fn new(context: &Handle, device: cl_device_id, profiling: bool) -> Outcome<Self> {
        let properties = if profiling { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the context is live, and the new queue is ours. The newer `WithProperties` call needs OpenCL 2.0.
        let handle =
            unsafe { Handle::new(Object::Queue, create!(clCreateCommandQueue(context.raw(), device, properties))?) };
        Ok(Self::owning(handle))
    }

    /// `handle` is an in-order queue.
    pub fn owning(handle: Handle) -> Self {
        Self { starts_unasked: false, checkpoint: Mutex::default(), submitted: AtomicU32::new(1), handle }
    }

    /// Another reference to the same queue.
    pub fn share(&self) -> Outcome<Self> {
        // SAFETY: the queue is live, and the handle owns the reference just taken.
        unsafe {
            call!(clRetainCommandQueue(self.raw())).map(|()| Self::owning(Handle::new(Object::Queue, self.raw())))
        }
    }

    #[inline]
    pub fn raw(&self) -> cl_command_queue {
        self.handle.raw()
    }

    /// Starts a command without waiting for it. `enqueue` hands its two arguments to one `clEnqueue*` call.
    ///
    /// Some drivers, such as rusticl, would otherwise leave the device idle until the next wait.
    #[inline]
    pub fn submit(&self, enqueue: impl FnOnce(cl_command_queue, *mut cl_event) -> Outcome) -> Outcome {
        self.submit_after(0, enqueue)
    }

    /// As [`Queue::submit`], for a command that follows so many others which were queued directly.
    #[inline]
    pub fn submit_after(
        &self,
        others: usize,
        enqueue: impl FnOnce(cl_command_queue, *mut cl_event) -> Outcome,
    ) -> Outcome {
        // A replay counts for less than its steps, so that few pay for a checkpoint and several can be queued.
        let count = (others / 8).min(CHECKPOINT_INTERVAL as usize / 2) as u32 + 1;
        if self.submitted.fetch_add(count, Ordering::Relaxed) % CHECKPOINT_INTERVAL + count < CHECKPOINT_INTERVAL {
            enqueue(self.raw(), null_mut())?;
            return if self.starts_unasked { Ok(()) } else { self.flush() };
        }
        let event = self.with_event(enqueue)?;
        self.flush()?;
        let previous = lock(&self.checkpoint).replace(event);
        previous.map_or(Ok(()), |event| event.wait())
    }

    /// Has the device start on what is queued.
    pub fn flush(&self) -> Outcome {
        // SAFETY: the queue is live.
        unsafe { call!(clFlush(self.raw())) }
    }

    pub fn finish(&self) -> Outcome {
        // SAFETY: the queue is live.
        unsafe { call!(clFinish(self.raw())) }
    }

    /// As [`Queue::submit`], but returns the command's event.
    pub fn with_event(&self, enqueue: impl FnOnce(cl_command_queue, *mut cl_event) -> Outcome) -> Outcome<Handle> {
        let mut event = null_mut();
        enqueue(self.raw(), &raw mut event)?;
        // SAFETY: a successful enqueue gave us a new event.
        Ok(unsafe { Handle::new(Object::Event, event) })
    }
}
