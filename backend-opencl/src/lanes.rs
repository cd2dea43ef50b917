//! A context's main queue, and those that work beside it.

use crate::api::{Outcome, call};
use crate::discovery::DeviceIds;
use crate::{OpenClMemory, event::Event, handle::Handle, pinned::Pinned, queue::Queue};
use devpick_core::Result;
use devpick_core::backend::{Binding, HostMemory, StickyError};
use devpick_host::heap::HeapMemory;
use devpick_host::overlap::{self, Lane, QueueEvent, Queues};
use opencl3::types::{CL_NON_BLOCKING, cl_command_queue, cl_event};
use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

#[derive(Debug)]
pub struct Lanes {
    pub main: Queue,
    /// By [`Side`], and made on first use.
    sides: [OnceLock<Queue>; 4],
    pub context: Handle,
    pub ids: DeviceIds,
    pub lost: Arc<StickyError>,
    /// Whether it has OpenCL 1.2, and so can fill a buffer, and have one queue wait for another.
    pub is_1_2: bool,
    pub has_own_memory: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Up,
    Down,
    /// For mapping, which blocks.
    Pinning,
    /// Profiling slows every launch on the queue that has it.
    Timing,
}

impl Lanes {
    pub fn new(context: Handle, main: Queue, ids: DeviceIds) -> Self {
        let (sides, lost) = Default::default();
        Self { main, sides, context, ids, lost, is_1_2: false, has_own_memory: false }
    }

    fn side(&self, side: Side) -> Outcome<&Queue> {
        let place = &self.sides[side as usize];
        if let Some(queue) = place.get() {
            return Ok(queue);
        }
        // SAFETY: it is the context's device.
        let queue = unsafe { Queue::new(&self.context, self.ids.device, side == Side::Timing) }?;
        Ok(place.get_or_init(|| queue))
    }

    fn queue(&self, lane: Lane) -> Outcome<&Queue> {
        match lane {
            Lane::Main => Ok(&self.main),
            Lane::Up => self.side(Side::Up),
            Lane::Down => self.side(Side::Down),
        }
    }

    /// Queues a command, and has the device start on it: an event of a queue that is not flushed may never come.
    fn start(&self, queue: &Queue, enqueue: impl FnOnce(cl_command_queue, *mut cl_event) -> Outcome) -> Outcome<Event> {
        let handle = queue.with_event(enqueue)?;
        queue.flush().inspect_err(|_| _ = handle.wait())?;
        Ok(Event { handle, lost: Arc::clone(&self.lost) })
    }

    fn end_of_main(&self) -> Outcome<Event> {
        // SAFETY: the queue is live, and the driver has the call.
        self.start(&self.main, |queue, event| unsafe {
            match self.is_1_2 {
                true => call!(clEnqueueMarkerWithWaitList(queue, 0, null(), event)),
                false => call!(clEnqueueMarker(queue, event)),
            }
        })
    }

    fn hold_back(&self, queue: &Queue, event: cl_event) -> Outcome {
        // SAFETY: the queue and the event are live, and the driver has the call.
        unsafe {
            match self.is_1_2 {
                true => call!(clEnqueueBarrierWithWaitList(queue.raw(), 1, &raw const event, null_mut())),
                false => call!(clWaitForEvents(1, &raw const event)),
            }
        }
    }

    /// Runs a command on the profiling queue, as if it stood in the main one.
    pub fn time(&self, enqueue: impl FnOnce(cl_command_queue, *mut cl_event) -> Outcome) -> Outcome<Event> {
        let timing = self.side(Side::Timing)?;
        self.hold_back(timing, self.end_of_main()?.raw())?;
        let event = self.start(timing, enqueue)?;
        self.hold_back(&self.main, event.raw()).map(|()| event)
    }
}

impl Queues for Lanes {
    type Memory = OpenClMemory;

    fn is_across_a_bus(&self) -> bool {
        self.has_own_memory
    }

    fn mark(&self) -> Result<overlap::Event> {
        Ok(Arc::new(self.end_of_main()?))
    }

    fn hold(&self, lane: Lane, event: &dyn QueueEvent) -> Result<()> {
        Ok(self.hold_back(self.queue(lane)?, event.raw())?)
    }

    fn pin(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        Ok(match self.has_own_memory {
            true => Box::new(Pinned::new(&self.context, self.side(Side::Pinning)?, bytes)?),
            false => Box::new(HeapMemory::new(bytes)?),
        })
    }

    unsafe fn send(&self, lane: Lane, from: *const u8, to: Binding<OpenClMemory>) -> Result<overlap::Event> {
        let (buffer, from) = (to.memory.handle.raw(), from.cast());
        // SAFETY: the caller vouches for both ranges.
        Ok(Arc::new(self.start(self.queue(lane)?, |queue, event| unsafe {
            call!(clEnqueueWriteBuffer(queue, buffer, CL_NON_BLOCKING, to.offset, to.bytes, from, 0, null(), event))
        })?))
    }

    unsafe fn fetch(&self, lane: Lane, from: Binding<OpenClMemory>, to: *mut u8) -> Result<overlap::Event> {
        let (buffer, to) = (from.memory.handle.raw(), to.cast());
        // SAFETY: the caller vouches for both ranges.
        Ok(Arc::new(self.start(self.queue(lane)?, |queue, event| unsafe {
            call!(clEnqueueReadBuffer(queue, buffer, CL_NON_BLOCKING, from.offset, from.bytes, to, 0, null(), event))
        })?))
    }
}
