//! The streams, as the queues that copies overlap on.

use crate::{CudaMemory, api::call, event::Event, pinned::Pinned, queue::Queue};
use devpick_core::Result;
use devpick_core::backend::{Binding, HostMemory};
use devpick_host::overlap::{self, Lane, QueueEvent, Queues};
use std::sync::Arc;

#[derive(Debug)]
pub struct Streams {
    pub queue: Arc<Queue>,
    pub is_across_a_bus: bool,
}

impl Streams {
    fn end_of(&self, lane: Lane) -> Result<overlap::Event> {
        Ok(Arc::new(Event::at_end(&self.queue, lane)?))
    }
}

impl Queues for Streams {
    type Memory = CudaMemory;

    fn is_across_a_bus(&self) -> bool {
        self.is_across_a_bus
    }

    fn mark(&self) -> Result<overlap::Event> {
        self.end_of(Lane::Main)
    }

    fn hold(&self, lane: Lane, event: &dyn QueueEvent) -> Result<()> {
        // SAFETY: the stream and the event are live.
        unsafe { call!(self.queue.driver, cuStreamWaitEvent(self.queue.enter_lane(lane)?, event.raw().cast(), 0)) }
    }

    fn pin(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        Ok(Box::new(Pinned::new(&self.queue, bytes)?))
    }

    unsafe fn send(&self, lane: Lane, from: *const u8, to: Binding<CudaMemory>) -> Result<overlap::Event> {
        let stream = self.queue.enter_lane(lane)?;
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            call!(self.queue.driver, cuMemcpyHtoDAsync_v2(CudaMemory::start(to), from.cast(), to.bytes, stream))
        }?;
        self.end_of(lane)
    }

    unsafe fn fetch(&self, lane: Lane, from: Binding<CudaMemory>, to: *mut u8) -> Result<overlap::Event> {
        let (stream, source) = (self.queue.enter_lane(lane)?, CudaMemory::start(from));
        // SAFETY: the caller vouches for both ranges.
        unsafe { call!(self.queue.driver, cuMemcpyDtoHAsync_v2(to.cast(), source, from.bytes, stream)) }?;
        self.end_of(lane)
    }
}
