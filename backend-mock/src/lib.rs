//! Imaginary devices, for testing a program and its kernels on a machine with no GPU.
//!
//! A [`Mock`] goes wherever a real backend does. It interprets each kernel, within the limits and with the subgroups of
//! the device that it plays, and a stray index, a race, a partial barrier or a failed `assert` is an error at the next
//! wait. Faults of the device can be scripted.
//!
//! ```
//! # use devpick_backend_mock::{Fault, Mock, MockDevice};
//! let mock = Mock::with_devices([MockDevice::gpu("RTX 4090").f64(false), MockDevice::cpu("Xeon")])
//!     .seed(7)
//!     .fault(Fault::device_lost().at_call(5).on("gpu"));
//! // Give `mock.clone()` to the code under test, then look at `mock.calls()`.
//! assert_eq!(mock.unused_faults().len(), 1);
//! ```
//!
//! `docs/debugging.md` in the repository goes from a bug report to the faulty line.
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
use devpick_core::{Backend, Descriptor, Inventory, Result, Selector, kernel::Check};
use devpick_host::lock;
use devpick_interpreter::Options;
use script::Script;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// An imaginary machine. Clones share its closures, its faults and its records.
///
/// Each has its own checks, seed and budget, so `mock.clone().seed(n)` leaves `mock` as it is.
#[derive(Clone)]
pub struct Mock {
    inventory: Arc<Inventory>,
    script: Arc<Mutex<Script>>,
    options: Options,
    /// The same in all clones.
    machine: u64,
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
        static MACHINES: AtomicU64 = AtomicU64::new(1);
        let machine = MACHINES.fetch_add(1, Relaxed);
        Self { inventory: Arc::new(inventory), script: Arc::default(), options: Options::default(), machine }
    }

    /// Adds the `native` device that a real program would have, unless there is one. `clinfo` and `vulkaninfo` cannot
    /// list it.
    #[must_use]
    pub fn with_cpu(self) -> Self {
        Self { inventory: Arc::new(device::with_cpu(Inventory::clone(&self.inventory))), ..self }
    }

    /// Turns a check on. Only [`Check::Nan`] starts off.
    #[must_use]
    pub fn check(mut self, check: Check) -> Self {
        self.options.checks.insert(check);
        self
    }

    /// Turns a check off for every kernel. One kernel can say `diagnostic(off, devpick.out_of_bounds);` instead.
    #[must_use]
    pub fn allow(mut self, check: Check) -> Self {
        self.options.checks.remove(&check);
        self
    }

    /// Shuffles the order of workgroups, invocations and atomics, which is otherwise that of their ids. One seed always
    /// gives one order.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = Some(seed);
        self
    }

    /// Sets the steps that one workgroup may take before its launch ends in a [`Timeout`](devpick_core::ErrorKind::Timeout).
    /// A step is one scalar operation by one invocation, and the default is 10⁹.
    #[must_use]
    pub fn step_budget(mut self, steps: u64) -> Self {
        self.options.step_budget = steps;
        self
    }

    /// Runs a closure in place of the kernel called `name`, once for each launch. Nothing is checked then, and its error
    /// is that of the launch.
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

    /// The lines that `debugPrintf` has printed: launch by launch, and within one by workgroup and then by invocation.
    pub fn printed(&self) -> Vec<String> {
        lock(&self.script).printed.clone()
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
            (info.is_simulated, info.machine) = (true, self.machine);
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
        Ok(MockHandle { device, allocated, script: self.script.clone(), options: self.options.clone() })
    }
}
