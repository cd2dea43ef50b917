//! A card's primary context with its streams, shared by everything that was made on it.

use crate::api::{self, Driver, call};
use cudarc::driver::{CudaContext, CudaStream, DriverError, sys::CUstream};
use devpick_core::{Error, ErrorKind, Result};
use devpick_host::overlap::Lane;
use std::{ptr::null_mut, sync::Arc};

#[derive(Debug)]
pub struct Queue {
    pub driver: &'static Driver,
    /// That of [`Lane::Main`].
    pub stream: Arc<CudaStream>,
    up: Arc<CudaStream>,
    down: Arc<CudaStream>,
}

impl Queue {
    pub fn open(ordinal: u32) -> Result<Self> {
        let driver = api::driver().map_err(|problem| Error::new(ErrorKind::Driver, problem))?;
        let open = || -> Result<Self, DriverError> {
            let context = CudaContext::new(ordinal as usize)?;
            Ok(Self { driver, stream: context.new_stream()?, up: context.new_stream()?, down: context.new_stream()? })
        };
        open().map_err(|error| driver.error("opening the device", error.0 as i32))
    }

    /// Makes the context current on this thread, as every other call needs, and returns the main stream.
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

    /// As [`Queue::enter`], for any stream.
    pub fn enter_lane(&self, lane: Lane) -> Result<CUstream> {
        self.enter().map(|main| match lane {
            Lane::Main => main,
            Lane::Up => self.up.cu_stream(),
            Lane::Down => self.down.cu_stream(),
        })
    }

    /// Waits for the main stream.
    pub fn finish(&self) -> Result<()> {
        self.finish_lane(Lane::Main)
    }

    pub fn finish_lane(&self, lane: Lane) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { call!(self.driver, cuStreamSynchronize(self.enter_lane(lane)?)) }
    }

    /// Frees something once no queued work can be using it.
    pub fn release(&self, free: impl FnOnce(&Driver) -> Result<()>) {
        let idle = [Lane::Main, Lane::Up, Lane::Down].into_iter().try_for_each(|lane| self.finish_lane(lane));
        if let Err(error) = idle.and(free(self.driver)) {
            log::debug!("releasing a CUDA object: {error}");
        }
    }
}
