//! Any devpick backend, behind the same traits, in a worker process.
//!
//! `Auto` does this by itself, so this is for a program that names one backend.
//!
//! A driver that crashes, exits or hangs there becomes an error that names the driver and the call. Requests and
//! replies go through rings in shared memory; pipes only wake the other side and show that it is alive. Launches,
//! writes, copies and clears do not wait, so their errors come from the next read, fence or `finish`.
//!
//! This contains faults. It is no sandbox: the worker has all the rights of its parent.
//!
//! ```
//! # use {devpick_backend_mock::Mock, devpick_core::Platform, devpick_isolate::{Isolated, Worker, serve}};
//! serve("mock", Mock::new); // first in `main`
//! let platform = Isolated::new(Mock::new(), Worker::own("mock").unwrap());
//! assert_eq!(platform.inventory().devices().count(), 1);
//! ```
#![deny(unsafe_op_in_unsafe_fn)]

mod call;
mod completions;
mod connection;
mod context;
mod listing;
mod marker;
mod message;
mod opened;
mod os;
mod process;
mod ring;
mod serve;
mod server;
mod shared;
mod worker;

pub use context::{IsolatedContext, IsolatedDevice, IsolatedMemory, IsolatedProgram};
pub use listing::Listing;
pub use process::Exit;
pub use serve::serve;
pub use worker::Worker;

use devpick_core::backend::{BackendInfo, Drivers, Platform, Process};
use devpick_core::{Backend, Descriptor, Inventory, Problem, Result};

/// The backend `B`, with each listing and each opened device in a worker process of its own.
#[derive(Clone, Debug)]
pub struct Isolated<B> {
    inner: B,
    worker: Worker,
}

impl<B: Platform> Isolated<B> {
    /// `worker` must serve the same backend as `inner`, which is asked only what needs no driver.
    pub fn new(inner: B, worker: Worker) -> Self {
        Self { inner, worker }
    }
}

impl<B: Platform> Platform for Isolated<B> {
    type Device = IsolatedDevice;

    fn backends(&self) -> Vec<BackendInfo> {
        let mut backends = self.inner.backends();
        backends.iter_mut().for_each(|info| info.process = Process::Worker(self.worker.0.clone()));
        backends
    }

    fn list(&self, backends: &[Backend]) -> Inventory {
        let (wanted, others): (Vec<_>, Vec<_>) =
            self.inner.backends().into_iter().partition(|info| backends.contains(&info.backend));
        // A worker lists all that it has, and so would load the drivers that were not asked for.
        if !others.is_empty() && wanted.iter().all(|info| info.drivers == Drivers::None) {
            return self.inner.list(backends);
        }
        match Listing::of(&self.worker) {
            Ok(listing) => listing.inventory.only(backends),
            Err(error) => {
                Inventory::new(Vec::new(), backends.iter().map(|&backend| Problem::new(backend, &error)).collect())
            }
        }
    }

    fn device(&self, descriptor: &Descriptor) -> Result<IsolatedDevice> {
        Ok(IsolatedDevice::new(self.worker.clone(), descriptor.clone()))
    }
}

/// Defines `fn NAME() -> Worker`, whose workers run this test binary again and serve the platform given.
///
/// Their entry point is listed as an ignored test, `NAME::worker`.
///
/// ```
/// # use {devpick_backend_mock::Mock, devpick_isolate::{Isolated, test_worker}};
/// test_worker!(mock_worker, Mock::new());
/// # fn main() {
/// let platform = Isolated::new(Mock::new(), mock_worker());
/// # }
/// ```
#[macro_export]
macro_rules! test_worker {
    ($name:ident, $platform:expr $(,)?) => {
        fn $name() -> $crate::Worker {
            $crate::Worker::for_test(stringify!($name), concat!(module_path!(), "::", stringify!($name), "::worker"))
        }

        mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[test]
            #[ignore = "the entry point of worker processes"]
            fn worker() {
                $crate::serve(stringify!($name), || $platform);
            }
        }
    };
}
