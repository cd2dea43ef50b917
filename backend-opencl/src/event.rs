//! The end of one command.

use crate::{api::call, handle::Handle};
use devpick_core::backend::{Fence, StickyError};
use devpick_core::{Error, ErrorKind, Result};
use devpick_host::overlap::QueueEvent;
use opencl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};
use opencl3::event::{CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START};
use std::{ffi::c_void, ptr::null_mut, sync::Arc, time::Duration};

/// A command that fails leaves buffers in doubt, and so loses its context's device.
pub struct Event {
    pub handle: Handle,
    pub lost: Arc<StickyError>,
}

impl Event {
    fn clock(&self, moment: u32) -> Option<u64> {
        let mut nanoseconds = 0u64;
        let into = (&raw mut nanoseconds).cast();
        // SAFETY: the event is live, and the answer is one `cl_ulong`.
        unsafe { call!(clGetEventProfilingInfo(self.raw(), moment, size_of::<u64>(), into, null_mut())) }.ok()?;
        Some(nanoseconds)
    }
}

impl Fence for Event {
    fn is_signaled(&self) -> bool {
        let (name, mut status) = (CL_EVENT_COMMAND_EXECUTION_STATUS, CL_COMPLETE);
        let into = (&raw mut status).cast();
        // SAFETY: the event is live, and the answer is one `cl_int`.
        let asked = unsafe { call!(clGetEventInfo(self.raw(), name, size_of::<i32>(), into, null_mut())) };
        if asked.is_err() || status < CL_COMPLETE {
            // Nobody may ever wait for it, and what is queued next must not pass for sound.
            _ = self.wait();
        }
        status <= CL_COMPLETE
    }

    fn wait(&self) -> Result<()> {
        let lose = |failure| Error::new(ErrorKind::DeviceLost, format_args!("the device is lost: {failure}"));
        let waited = self.handle.wait().map_err(|failure| self.lost.set(lose(failure).with_driver_code(failure.code)));
        waited.and_then(|()| self.lost.check())
    }

    fn device_time(&self) -> Option<Duration> {
        let (start, end) = (self.clock(CL_PROFILING_COMMAND_START)?, self.clock(CL_PROFILING_COMMAND_END)?);
        Some(Duration::from_nanos(end.saturating_sub(start)))
    }
}

impl QueueEvent for Event {
    fn raw(&self) -> *mut c_void {
        self.handle.raw()
    }
}
