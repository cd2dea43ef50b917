//! Devices described in a line of a test.

use crate::gallery;
use devpick_core::{Backend, Class, Descriptor, Features, Inventory, Position};
use std::collections::HashMap;

/// An imaginary device: by default an OpenCL one with 8 GiB, every feature, and no other limit.
#[derive(Clone, Debug)]
#[must_use]
pub struct MockDevice(Descriptor);

impl MockDevice {
    /// A device of any class.
    pub fn new(name: &str, class: Class) -> Self {
        let mut device = Descriptor::new(Position::new(Backend::OpenCl, 0, 0), name, class);
        device.platform = "Mock".into();
        device.global_memory_bytes = Some(8 << 30);
        device.f64 = Some(true);
        device.f16 = Some(true);
        device.features = Features::ALL;
        Self(device)
    }

    /// A discrete GPU.
    pub fn gpu(name: &str) -> Self {
        Self::new(name, Class::Discrete)
    }

    /// An integrated GPU.
    pub fn integrated(name: &str) -> Self {
        Self::new(name, Class::Integrated)
    }

    /// A processor.
    pub fn cpu(name: &str) -> Self {
        Self::new(name, Class::Cpu)
    }

    /// Sets the API that it seems to be reached through.
    pub fn backend(self, backend: Backend) -> Self {
        self.with(|device| device.backend = backend)
    }

    /// Sets its maker.
    pub fn vendor(self, vendor: &str) -> Self {
        self.with(|device| device.vendor = vendor.into())
    }

    /// Sets whether it has double precision.
    pub fn f64(self, present: bool) -> Self {
        self.with(|device| device.f64 = Some(present))
    }

    /// Sets the invocations in a subgroup: a power of two from 4 to 128. With any other, or none, kernels see 32.
    pub fn subgroup_size(self, invocations: u32) -> Self {
        self.with(|device| device.subgroup_size = Some(invocations))
    }

    /// Sets whether it draws a screen.
    pub fn display(self, attached: bool) -> Self {
        self.with(|device| device.display = Some(attached))
    }

    /// Sets its memory, which its live buffers together cannot exceed.
    pub fn memory(self, bytes: u64) -> Self {
        self.with(|device| device.global_memory_bytes = Some(bytes))
    }

    /// Sets what its speed is estimated from.
    pub fn compute_units(self, units: u32, clock_mhz: u32) -> Self {
        self.with(|device| (device.compute_units, device.clock_mhz) = (Some(units), Some(clock_mhz)))
    }

    /// Sets anything else, such as a limit. The position is assigned later.
    pub fn with(mut self, change: impl FnOnce(&mut Descriptor)) -> Self {
        change(&mut self.0);
        self
    }
}

impl From<Descriptor> for MockDevice {
    fn from(descriptor: Descriptor) -> Self {
        Self(descriptor)
    }
}

pub(crate) fn inventory(devices: impl IntoIterator<Item = MockDevice>) -> Inventory {
    let mut counts = HashMap::new();
    let place = |MockDevice(mut device)| {
        let count = counts.entry(device.backend).or_insert(0);
        device.position = Position::new(device.backend, 0, *count);
        *count += 1;
        device
    };
    devices.into_iter().map(place).collect()
}

/// The processor takes its name and size from another driver's view of it, if there is one.
pub(crate) fn with_cpu(inventory: Inventory) -> Inventory {
    if inventory.devices().any(|device| device.backend == Backend::Native) {
        return inventory;
    }
    let mut cpu = gallery::native("CPU", "", 0, 0);
    if let Some(seen) = inventory.devices().find(|device| device.class == Class::Cpu) {
        (cpu.name, cpu.vendor) = (seen.name.clone(), seen.vendor.clone());
        (cpu.compute_units, cpu.global_memory_bytes) = (seen.compute_units, seen.global_memory_bytes);
    }
    Inventory::merge([inventory, Inventory::from_iter([cpu])])
}
