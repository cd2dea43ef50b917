//! The CPU backend of devpick, which needs no driver. Kernels are compiled to machine code in the process, and their
//! workgroups are shared among threads.
#![deny(unsafe_op_in_unsafe_fn)]

mod block;
mod codegen;
mod context;
mod host;
mod memory;
mod program;
mod schedule;

pub use context::NativeContext;
pub use memory::NativeMemory;
pub use program::NativeProgram;

use codegen::InstructionSet;
use devpick_core::backend::{BackendInfo, Device, Drivers, Platform, find_device};
use devpick_core::{Backend, Descriptor, Inventory, Result};

/// The host's processor, with no driver. `DEVPICK_NATIVE_ISA` caps the instruction set that it compiles for.
#[derive(Clone, Debug, Default)]
pub struct Native {
    /// Zero stands for every usable core.
    threads: usize,
}

impl Native {
    /// The most threads that work on one launch.
    pub const MAX_THREADS: usize = 1024;

    /// Uses every core that the process's affinity and container allow.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this many threads, the caller's included, up to [`Native::MAX_THREADS`]. Zero is as [`Native::new`].
    pub fn with_threads(threads: usize) -> Self {
        Self { threads }
    }

    fn threads(&self, cores: usize) -> usize {
        if self.threads == 0 { cores } else { self.threads }.min(Self::MAX_THREADS)
    }
}

impl Platform for Native {
    type Device = NativeDevice;

    fn backends(&self) -> Vec<BackendInfo> {
        vec![BackendInfo::new(Backend::Native, Drivers::None)]
    }

    fn list(&self, _: &[Backend]) -> Inventory {
        let cores = host::cores();
        let listed = |widest| Inventory::from_iter([host::describe(cores, self.threads(cores), widest)]);
        InstructionSet::allowed().map_or_else(Inventory::from, listed)
    }

    fn device(&self, descriptor: &Descriptor) -> Result<NativeDevice> {
        let (descriptor, widest) = find_device(&self.inventory(), InstructionSet::allowed(), descriptor)?;
        Ok(NativeDevice { descriptor, threads: self.threads(host::cores()), widest })
    }
}

/// The host's processor, not yet opened.
#[derive(Clone, Debug)]
pub struct NativeDevice {
    descriptor: Descriptor,
    threads: usize,
    widest: InstructionSet,
}

impl Device for NativeDevice {
    type Context = NativeContext;

    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn open(&self) -> Result<NativeContext> {
        Ok(NativeContext::new(self.threads, self.widest))
    }
}
