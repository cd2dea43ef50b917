//! Points in a stream.

use crate::{api::call, queue::Queue};
use cudarc::driver::sys::{CUevent, CUevent_flags, CUresult};
use devpick_core::{Result, backend::Fence};
use devpick_host::overlap::{Lane, QueueEvent};
use std::{ffi::c_void, ptr::null_mut, sync::Arc, time::Duration};

#[derive(Debug)]
pub struct Event(Arc<Queue>, CUevent);

// SAFETY: an event may be used from any thread on which its context is current, as each method makes it.
unsafe impl Send for Event {}
// SAFETY: as for `Send`.
unsafe impl Sync for Event {}

impl Event {
    /// The end of what is queued on a stream now. After a failure, the stream has been waited for in its place.
    pub fn at_end(queue: &Arc<Queue>, lane: Lane) -> Result<Self> {
        Self::new(queue, lane, CUevent_flags::CU_EVENT_DISABLE_TIMING).inspect_err(|_| _ = queue.finish_lane(lane))
    }

    fn new(queue: &Arc<Queue>, lane: Lane, flags: CUevent_flags) -> Result<Self> {
        let (stream, mut raw) = (queue.enter_lane(lane)?, null_mut());
        // SAFETY: the pointer is to a place for the answer.
        unsafe { call!(queue.driver, cuEventCreate(&raw mut raw, flags as u32)) }?;
        let event = Self(queue.clone(), raw);
        // SAFETY: the event and the stream are live.
        unsafe { call!(queue.driver, cuEventRecord(raw, stream)) }.map(|()| event)
    }
}

impl Fence for Event {
    fn is_signaled(&self) -> bool {
        // SAFETY: the event is live.
        self.0.enter().is_err()
            || unsafe { (self.0.driver.cuEventQuery)(self.1) } != CUresult::CUDA_ERROR_NOT_READY as i32
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.0.enter().and_then(|_| unsafe { call!(self.0.driver, cuEventSynchronize(self.1)) })
    }
}

impl QueueEvent for Event {
    fn raw(&self) -> *mut c_void {
        self.1.cast()
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours, and the driver keeps it for as long as it is queued.
        unsafe { (self.0.driver.cuEventDestroy_v2)(self.1) };
    }
}

/// The events before and after some work on the main stream.
pub struct Stopwatch(Event, Event);

impl Stopwatch {
    pub fn around(queue: &Arc<Queue>, enqueue: impl FnOnce() -> Result<()>) -> Result<Self> {
        let timed = || Event::new(queue, Lane::Main, CUevent_flags::CU_EVENT_DEFAULT);
        let start = timed()?;
        enqueue()?;
        Ok(Self(start, timed()?))
    }
}

impl Fence for Stopwatch {
    fn is_signaled(&self) -> bool {
        self.1.is_signaled()
    }

    fn wait(&self) -> Result<()> {
        self.1.wait()
    }

    fn device_time(&self) -> Option<Duration> {
        let (Self(Event(queue, start), Event(_, end)), mut milliseconds) = (self, 0.0);
        queue.enter().ok()?;
        // SAFETY: both events are live, and the pointer is to a place for the answer.
        unsafe { call!(queue.driver, cuEventElapsedTime(&raw mut milliseconds, *start, *end)) }.ok()?;
        Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).ok()
    }
}
