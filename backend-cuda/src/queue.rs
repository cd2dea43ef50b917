//! A card's primary context with one stream, shared by everything that was made on it.

use crate::api::{self, Driver, call};
use cudarc::driver::sys::{CUevent, CUevent_flags, CUstream};
use cudarc::driver::{CudaContext, CudaStream};
use devpick_core::{Error, ErrorKind, Result};
use std::{ptr::null_mut, sync::Arc, time::Duration};

#[derive(Debug)]
pub struct Queue {
    pub driver: &'static Driver,
    pub stream: Arc<CudaStream>,
}

impl Queue {
    pub fn open(ordinal: u32) -> Result<Self> {
        let driver = api::driver().map_err(|problem| Error::new(ErrorKind::Driver, problem))?;
        let stream = CudaContext::new(ordinal as usize).and_then(|context| context.new_stream());
        Ok(Self { driver, stream: stream.map_err(|error| driver.error("opening the device", error.0 as i32))? })
    }

    /// Makes the context current on this thread, as every other call needs, and returns the stream.
    #[inline]
    pub fn enter(&self) -> Result<CUstream> {
        let (context, mut current) = (self.stream.context().cu_ctx(), null_mut());
        // SAFETY: the pointer is to a place for the answer, and the stream keeps the context alive.
        unsafe {
            call!(self.driver, cuCtxGetCurrent(&raw mut current))?;
            if current != context {
                call!(self.driver, cuCtxSetCurrent(context))?;
            }
        }
        Ok(self.stream.cu_stream())
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { call!(self.driver, cuStreamSynchronize(self.enter()?)) }
    }

    /// Frees something once no queued work can be using it.
    pub fn release(&self, free: impl FnOnce(&Driver) -> Result<()>) {
        if let Err(error) = self.finish().and(free(self.driver)) {
            log::debug!("releasing a CUDA object: {error}");
        }
    }

    /// How long the device takes over what `enqueue` queues.
    pub fn time(&self, enqueue: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.enter()?;
        let (start, end, mut milliseconds) = (Event::new(self.driver, 0)?, Event::new(self.driver, 0)?, 0.0);
        start.record(self)?;
        enqueue()?;
        end.record(self)?;
        self.finish()?;
        // SAFETY: both events have happened, and the pointer is to a place for the answer.
        unsafe { call!(self.driver, cuEventElapsedTime(&raw mut milliseconds, start.1, end.1)) }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

/// A point in a stream. It is made and used while its context is current.
#[derive(Debug)]
pub struct Event(&'static Driver, CUevent);

impl Event {
    fn new(driver: &'static Driver, flags: u32) -> Result<Self> {
        let mut event = null_mut();
        // SAFETY: the pointer is to a place for the answer.
        unsafe { call!(driver, cuEventCreate(&raw mut event, flags)) }?;
        Ok(Self(driver, event))
    }

    pub fn untimed(driver: &'static Driver) -> Result<Self> {
        Self::new(driver, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)
    }

    /// Moves it to the end of what is queued now.
    pub fn record(&self, queue: &Queue) -> Result<()> {
        // SAFETY: the event and the stream are live.
        unsafe { call!(self.0, cuEventRecord(self.1, queue.stream.cu_stream())) }
    }

    /// Returns at once if it was never recorded.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { call!(self.0, cuEventSynchronize(self.1)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours, and the driver keeps it for as long as it is queued.
        unsafe { (self.0.cuEventDestroy_v2)(self.1) };
    }
}
