//! What the machine offers this process.

mod cgroup;
mod cpu;

use crate::codegen::InstructionSet;
use devpick_core::{Backend, Class, Descriptor, Features, Position, Property};
use std::{sync::LazyLock, thread};
use sysinfo::System;

const WORKGROUP_INVOCATIONS: u32 = 1024;
const WORKGROUP_MEMORY_BYTES: u64 = 1 << 20;

/// The cores that affinity and the container's quota leave.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

#[cfg(target_arch = "x86_64")]
pub(crate) fn is_intel() -> bool {
    cpu::IDENTITY.vendor == "Intel"
}

/// `None` where the system does not tell.
fn memory() -> Option<System> {
    let mut system = System::new();
    system.refresh_memory();
    (system.total_memory() > 0).then_some(system)
}

/// The machine's memory, or the container's if that is less.
pub(crate) fn memory_limit() -> Option<u64> {
    static LIMIT: LazyLock<Option<u64>> = LazyLock::new(|| {
        let containers = cgroup::of_this_process().iter().map(|group| group.limit);
        containers.chain(memory().map(|system| system.total_memory())).min()
    });
    *LIMIT
}

/// What could be taken now without the system killing a process for it.
pub(crate) fn memory_available() -> Option<u64> {
    let containers = cgroup::of_this_process().iter().filter_map(cgroup::Group::available);
    containers.chain(memory().map(|system| system.available_memory().saturating_add(system.free_swap()))).min()
}

pub(crate) fn describe(cores: usize, threads: usize, widest: InstructionSet) -> Descriptor {
    let cpu::Identity { name, vendor } = &*cpu::IDENTITY;
    let mut device = Descriptor::new(Position::new(Backend::Native, 0, 0), name, Class::Cpu);
    device.platform = "native".into();
    device.vendor.clone_from(vendor);
    device.driver_version = Some(env!("CARGO_PKG_VERSION").into());
    device.compute_units = cores.try_into().ok();
    device.global_memory_bytes = memory_limit();
    (device.f64, device.f16, device.display) = (Some(true), Some(false), Some(false));
    device.unusable = crate::codegen::unsupported_host();
    device.features = Features::ALL;
    device.limits.workgroup_invocations = Some(WORKGROUP_INVOCATIONS.into());
    device.limits.workgroup_size = Some([WORKGROUP_INVOCATIONS; 3]);
    device.limits.workgroup_memory_bytes = Some(WORKGROUP_MEMORY_BYTES);
    device.properties.insert("architecture", std::env::consts::ARCH);
    device.properties.insert("instruction_set", widest.name());
    device.properties.insert("simd", Property::Words(cpu::simd()));
    device.properties.insert("threads", threads as u64);
    device
}
