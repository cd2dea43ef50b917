//! The device's copy of a uniform that is too large to pass by value.

use crate::{CudaMemory, api::call, event::Event, queue::Queue};
use devpick_core::{Result, backend::Fence};
use devpick_host::overlap::Lane;
use std::{collections::VecDeque, sync::Arc};

/// So many changes may be queued before the next has to wait.
const MOST_COPIES: usize = 16;

pub struct UniformBlock {
    /// Declared first: freeing it waits for the stream, and so for the copies.
    memory: CudaMemory,
    /// The oldest first. The driver may read the source of a queued copy at any time until that is done.
    copies: VecDeque<QueuedCopy>,
}

struct QueuedCopy {
    source: Vec<u8>,
    done: Event,
}

impl UniformBlock {
    pub fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        Ok(Self { memory: CudaMemory::new(queue, bytes)?, copies: VecDeque::new() })
    }

    /// Its address, once it holds `value`. The stream orders a change after the launches that read the old one.
    pub fn hold(&mut self, queue: &Arc<Queue>, value: &[u8]) -> Result<u64> {
        let address = self.memory.range(queue, 0, value.len())?;
        if self.copies.back().is_some_and(|latest| latest.source == value) {
            return Ok(address);
        }
        if self.copies.len() == MOST_COPIES {
            self.copies[0].done.wait()?;
            self.copies.pop_front();
        }
        let source = Vec::from(value);
        // SAFETY: the range is checked, and the source is kept as it is until the copy is done.
        unsafe {
            call!(queue.driver, cuMemcpyHtoDAsync_v2(address, source.as_ptr().cast(), value.len(), queue.enter()?))
        }?;
        // What the device holds is unknown after a failure.
        let done = Event::at_end(queue, Lane::Main).inspect_err(|_| self.copies.clear())?;
        self.copies.push_back(QueuedCopy { source, done });
        Ok(address)
    }
}
