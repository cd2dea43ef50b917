//! Every backend behind one type, with drivers tried in worker processes first.

mod any;
#[cfg(feature = "native")]
mod threads;

#[cfg(feature = "native")]
pub(crate) use threads::native;

use crate::cache::{FAILURE_LIFETIME, SUCCESS_LIFETIME, Shelf};
use crate::drivers::{self, Discovery, DriverReport};
use crate::health::Records;
use crate::{Backend, Descriptor, Inventory, Platform, Problem, Result, digest::digest, workers};
use any::{AnyDevice, AnyPlatform};
use devpick_core::backend::{Isolation, Nature, device_gone, no_worker};
use devpick_isolate::Worker;
use std::{fmt, thread, time::Duration};

/// The best device of any backend that the program was built with, chosen at run time.
///
/// After [`init`](crate::init), a driver is loaded into this process only once a worker has seen it behave.
pub struct Auto {
    platforms: Vec<Result<AnyPlatform, Problem>>,
}

impl Auto {
    /// Loads no driver until devices are listed. `DEVPICK_THREADS` sets the native backend's thread count.
    pub fn new() -> Self {
        Self { platforms: AnyPlatform::all() }
    }

    /// Tries every installed driver by itself, and reports what is wrong with it and how to mend that.
    pub fn drivers(&self) -> Vec<DriverReport> {
        let singly = |platform: &AnyPlatform, backend| probe(platform, backend, Discovery::driver_by_driver);
        self.each_backend(singly).into_iter().flat_map(|discovery| discovery.drivers).collect()
    }

    /// One for each backend that has drivers. Slow ones overlap.
    fn each_backend(&self, discover: impl Fn(&AnyPlatform, Backend) -> Discovery + Sync) -> Vec<Discovery> {
        let discover = &discover;
        let platforms = self.platforms.iter().flatten().filter_map(|platform| Some((platform, platform.backend()?)));
        thread::scope(|scope| {
            let start = |(platform, backend)| scope.spawn(move || discover(platform, backend));
            let threads: Vec<_> = platforms.filter(|(_, backend)| *backend != Backend::Native).map(start).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    fn platform_of(&self, descriptor: &Descriptor) -> Result<&AnyPlatform> {
        let platform = self.platforms.iter().flatten().find(|platform| platform.backend() == Some(descriptor.backend));
        platform.ok_or_else(|| device_gone(descriptor))
    }
}

fn probe(platform: &AnyPlatform, backend: Backend, method: fn(Backend, &Worker, Duration) -> Discovery) -> Discovery {
    match workers::worker(backend) {
        Some(worker) => method(backend, &worker, workers::deadline().unwrap_or(workers::DEFAULT_DEADLINE)),
        None => Discovery::in_process(backend, platform.inventory()),
    }
}

fn discover(platform: &AnyPlatform, backend: Backend, machine: &str) -> Discovery {
    // What was listed in process says nothing of how a driver behaves, so it is kept apart.
    let key = digest(format!("{machine} {backend} {}", workers::worker(backend).is_some()).as_bytes());
    Shelf::Inventories.get_or_make(&key, || {
        let discovery = probe(platform, backend, Discovery::through_workers);
        let is_complete = !discovery.has_failures() && discovery.inventory.devices().next().is_some();
        (discovery, if is_complete { SUCCESS_LIFETIME } else { FAILURE_LIFETIME })
    })
}

impl fmt::Debug for Auto {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Auto")
    }
}

impl Default for Auto {
    fn default() -> Self {
        Self::new()
    }
}

impl Platform for Auto {
    type Device = AnyDevice;

    fn backend(&self) -> Option<Backend> {
        None
    }

    fn nature(&self) -> Nature {
        let has_worker = |platform: &AnyPlatform| platform.backend().and_then(workers::worker).is_some();
        if self.platforms.iter().flatten().all(has_worker) { Nature::Guarded } else { Nature::InProcess }
    }

    fn inventory(&self) -> Inventory {
        let machine = drivers::fingerprint();
        let found = self
            .each_backend(|platform, backend| discover(platform, backend, &machine))
            .into_iter()
            .map(|discovery| discovery.inventory);
        crate::visibility::restricted(Inventory::merge(found.chain([self.inventory_without_drivers()])))
    }

    fn inventory_without_drivers(&self) -> Inventory {
        let parts = self.platforms.iter().map(Result::as_ref);
        Inventory::merge(parts.map(|platform| {
            platform.map_or_else(|problem| problem.clone().into(), Platform::inventory_without_drivers)
        }))
    }

    fn device(&self, descriptor: &Descriptor) -> Result<AnyDevice> {
        let platform = self.platform_of(descriptor)?;
        if descriptor.backend == Backend::Native || workers::worker(descriptor.backend).is_none() {
            return platform.device(descriptor);
        }
        // A loader loads all of its drivers, so one bad one sends the good ones to a worker too.
        let mut discovery = discover(platform, descriptor.backend, &drivers::fingerprint());
        Records::open().annotate(&mut discovery.inventory);
        if discovery.is_safe_in_process && !discovery.inventory.devices().any(|device| device.health.needs_worker()) {
            return platform.device(descriptor);
        }
        self.isolated_device(descriptor, Isolation::default())
    }

    fn isolated_device(&self, descriptor: &Descriptor, isolation: Isolation) -> Result<AnyDevice> {
        let worker = workers::worker(descriptor.backend).ok_or_else(no_worker)?.limited(isolation);
        Ok(AnyDevice::Isolated(match descriptor.backend {
            Backend::Native => worker.device(descriptor),
            backend => {
                discover(self.platform_of(descriptor)?, backend, &drivers::fingerprint()).device(&worker, descriptor)?
            }
        }))
    }
}
