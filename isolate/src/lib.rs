//! Any devpick backend, behind the same traits, in a worker process.
//!
//! `Auto` does this by itself, so this is for a program that names one backend.
//!
//! A driver that crashes, exits or hangs there becomes an error that names the driver and the call. Requests and
//! replies go through two rings in shared memory; pipes only wake the other side and show that it is alive. Launches,
//! writes, copies and clears do not wait, so their errors come from the next read, timed launch or `finish`.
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
mod connection;
mod context;
mod marker;
mod message;
mod os;
mod process;
mod ring;
mod serve;
mod server;
mod shared;
mod worker;

pub use context::{IsolatedContext, IsolatedDevice, IsolatedMemory, IsolatedProgram};
pub use serve::serve;
pub use worker::{Listing, Worker};

use devpick_core::backend::{Isolation, Nature, Platform};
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

    fn backend(&self) -> Option<Backend> {
        self.inner.backend()
    }

    fn inventory(&self) -> Inventory {
        self.worker.list().map(|listing| listing.inventory).unwrap_or_else(|error| {
            let backend = self.backend().or_else(|| self.worker.name.parse().ok()).unwrap_or(Backend::Native);
            Inventory::new(Vec::new(), vec![Problem::new(backend, error)])
        })
    }

    fn inventory_without_drivers(&self) -> Inventory {
        self.inner.inventory_without_drivers()
    }

    fn device(&self, descriptor: &Descriptor) -> Result<IsolatedDevice> {
        Ok(self.worker.device(descriptor))
    }

    fn nature(&self) -> Nature {
        if self.inner.nature() == Nature::Scripted { Nature::Scripted } else { Nature::Guarded }
    }

    fn isolated_device(&self, descriptor: &Descriptor, isolation: Isolation) -> Result<IsolatedDevice> {
        Ok(self.worker.clone().limited(isolation).device(descriptor))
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
