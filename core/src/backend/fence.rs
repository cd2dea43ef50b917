//! Work that has been queued, and memory that it reaches on the host.

use crate::Result;
use std::{ptr::NonNull, time::Duration};

/// A point in a context's queue. Neither method waits for work that was queued after it, or holds up another thread's.
pub trait Fence: Send + Sync {
    /// Whether [`Fence::wait`] would return at once, be it with a failure. It never blocks.
    fn is_signaled(&self) -> bool;

    /// Waits until the device is past it, and reports a failure of the work before it.
    fn wait(&self) -> Result<()>;

    /// Once it is signaled, how long the command of [`Context::time`](super::Context::time) took by the device's clock.
    fn device_time(&self) -> Option<Duration> {
        None
    }
}

/// Bytes on their way to the host.
pub trait Download: Fence {
    /// After a successful wait, copies all of them into a slice of their size. It cannot fail, so that several
    /// downloads can take effect all together or not at all.
    fn copy_to(&self, into: &mut [u8]);
}

/// A fence or a download whose work is already done, as all is on a backend with no queue.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Signaled {
    /// What was downloaded.
    pub bytes: Vec<u8>,
    /// How long the work took.
    pub time: Option<Duration>,
}

impl Fence for Signaled {
    fn is_signaled(&self) -> bool {
        true
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn device_time(&self) -> Option<Duration> {
        self.time
    }
}

impl Download for Signaled {
    fn copy_to(&self, into: &mut [u8]) {
        into.copy_from_slice(&self.bytes);
    }
}

/// An allocation in the host's memory that a backend made. Dropping it frees it.
///
/// # Safety
///
/// [`HostMemory::bytes`] always gives the same initialised bytes, which any thread may use for as long as this lives.
pub unsafe trait HostMemory: Send + Sync {
    /// Where it lies.
    fn bytes(&self) -> NonNull<[u8]>;
}
