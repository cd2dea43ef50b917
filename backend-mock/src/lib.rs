//! Scripted devices and faults, for testing a program's GPU logic on a machine with no GPU.
//!
//! A [`Mock`] goes wherever a real backend does. Its buffers hold real bytes, and a closure stands in for each kernel.
//!
//! ```
//! # use devpick_backend_mock::{Fault, Mock, MockDevice};
//! let mock = Mock::with_devices([MockDevice::gpu("RTX 4090").f64(false), MockDevice::cpu("Xeon")])
//!     .kernel("scale", |launch| {
//!         let factor: f32 = launch.uniform("factor")?;
//!         launch.output::<f32>("values")?.iter_mut().for_each(|value| *value *= factor);
//!         Ok(())
//!     })
//!     .fault(Fault::device_lost().at_call(5).on("gpu"));
//! // Give `mock.clone()` to the code under test, then look at `mock.calls()`.
//! assert_eq!(mock.unused_faults().len(), 1);
//! ```
#![deny(unsafe_op_in_unsafe_fn)]

mod context;
mod device;
pub mod gallery;
mod launch;
mod memory;
mod script;

pub use device::MockDevice;
pub use launch::MockLaunch;
pub use script::{Call, Fault};

use context::MockHandle;
use devpick_core::backend::{BackendInfo, Drivers, Platform, device_gone};
use devpick_core::{Backend, Descriptor, Inventory, Result, Selector};
use devpick_host::lock;
use memory::MockMemory;
use script::Script;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// An imaginary machine. Clones share its kernels, its faults and its record of calls.
#[derive(Clone)]
pub struct Mock {
    inventory: Arc<Inventory>,
    script: Arc<Mutex<Script>>,
}

impl Mock {
    /// A machine with one GPU that has every feature.
    pub fn new() -> Self {
        Self::with_devices([MockDevice::gpu("Mock GPU")])
    }

    /// A machine with these devices, numbered in this order within each backend.
    pub fn with_devices(devices: impl IntoIterator<Item = MockDevice>) -> Self {
        Self::replay(device::inventory(devices))
    }

    /// A recorded machine, on which every choice falls as it did on the real one.
    pub fn replay(inventory: Inventory) -> Self {
        Self { inventory: Arc::new(inventory), script: Arc::default() }
    }

    /// Says what the kernel called `name` does. The closure runs once for each launch, not for each invocation.
    #[must_use]
    pub fn kernel(self, name: &str, behaviour: impl Fn(&MockLaunch) -> Result<()> + Send + Sync + 'static) -> Self {
        lock(&self.script).kernels.insert(name.into(), Arc::new(behaviour));
        self
    }

    /// Adds a fault. Of several that strike one call, the first added is reported.
    #[must_use]
    pub fn fault(self, fault: Fault) -> Self {
        self.inject(fault);
        self
    }

    /// Adds a fault in the middle of a test. It counts calls from now on.
    pub fn inject(&self, fault: Fault) {
        lock(&self.script).add(fault);
    }

    /// Every call so far, failed ones included, in order.
    pub fn calls(&self) -> Vec<Call> {
        lock(&self.script).calls.iter().map(|(_, call)| call.clone()).collect()
    }

    /// The calls that went to devices that match `selector`.
    pub fn calls_on(&self, selector: &Selector) -> Vec<Call> {
        let script = lock(&self.script);
        script.calls.iter().filter(|(device, _)| selector.matches(device)).map(|(_, call)| call.clone()).collect()
    }

    /// The faults that have not struck yet.
    pub fn unused_faults(&self) -> Vec<Fault> {
        lock(&self.script).unused_faults()
    }

    /// Guards against a test that passes because its fault never happened.
    ///
    /// # Panics
    ///
    /// If any fault has not struck. The message names each.
    #[track_caller]
    pub fn assert_faults_used(&self) {
        let unused: Vec<_> = self.unused_faults().iter().map(Fault::to_string).collect();
        assert!(unused.is_empty(), "scripted faults that never struck: {}", unused.join("; "));
    }
}

impl Default for Mock {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Mock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Mock").field(&self.inventory.devices().map(Descriptor::to_string).collect::<Vec<_>>()).finish()
    }
}

impl Platform for Mock {
    type Device = MockHandle;

    fn backends(&self) -> Vec<BackendInfo> {
        let (inventory, mut backends) = (&self.inventory, BTreeSet::new());
        backends.extend(inventory.platforms().iter().map(|platform| platform.backend));
        backends.extend(inventory.devices().map(|device| device.backend));
        backends.extend(inventory.problems().iter().map(|problem| problem.backend));
        let describe = |backend| {
            // As on the real machine, turning the GPU off leaves only the native backend.
            let drivers = if backend == Backend::Native { Drivers::None } else { Drivers::Libraries(&[]) };
            let mut info = BackendInfo::new(backend, drivers);
            info.is_simulated = true;
            info
        };
        backends.into_iter().map(describe).collect()
    }

    fn list(&self, backends: &[Backend]) -> Inventory {
        Inventory::clone(&self.inventory).only(backends)
    }

    fn device(&self, descriptor: &Descriptor) -> Result<MockHandle> {
        let found = self.inventory.devices().find(|device| device.id == descriptor.id);
        let device = Arc::new(found.ok_or_else(|| device_gone(descriptor))?.clone());
        let allocated = lock(&self.script).allocated.entry(device.id.clone()).or_default().clone();
        Ok(MockHandle { device, allocated, script: self.script.clone() })
    }
}
