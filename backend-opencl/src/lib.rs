//! The OpenCL backend of devpick. Kernels are translated to OpenCL C, and the ICD loader is opened at run time.
//!
//! Handles are owned here, not by `opencl3`'s wrappers, because those panic when a release fails, trust the sizes that
//! a driver reports, and make an event for every launch.
#![deny(unsafe_op_in_unsafe_fn)]

mod api;
mod command;
mod compiler;
mod context;
mod decode;
mod discovery;
mod event;
mod handle;
mod lanes;
mod loop_check;
mod memory;
mod pinned;
mod program;
mod queue;

pub use context::OpenClContext;
pub use memory::OpenClMemory;
pub use opencl3;
pub use program::OpenClProgram;

use devpick_core::backend::{BackendInfo, Device, Drivers, Platform, find_device};
use devpick_core::{Backend, Descriptor, Inventory, Result, fail};

/// Every OpenCL platform of this machine.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OpenCl;

impl OpenCl {
    /// No driver is loaded until devices are listed.
    pub fn new() -> Self {
        Self
    }

    /// opencl3's handle for a chosen device. Nothing is opened.
    pub fn raw_device(&self, device: &Descriptor) -> Result<opencl3::device::Device> {
        if device.backend != Backend::OpenCl {
            fail!(Argument, "{device} is not an OpenCL device");
        }
        Ok(opencl3::device::Device::new(self.device(device)?.ids.device))
    }
}

impl Platform for OpenCl {
    type Device = OpenClDevice;

    fn backends(&self) -> Vec<BackendInfo> {
        vec![BackendInfo::new(Backend::OpenCl, Drivers::OpenClLoader)]
    }

    fn list(&self, _: &[Backend]) -> Inventory {
        discovery::discover().0
    }

    fn device(&self, descriptor: &Descriptor) -> Result<OpenClDevice> {
        let (inventory, ids) = discovery::discover_where(|platform| platform == descriptor.platform);
        find_device(&inventory, ids, descriptor).map(|(descriptor, ids)| OpenClDevice { descriptor, ids })
    }
}

/// An OpenCL device, not yet opened.
#[derive(Clone, Debug)]
pub struct OpenClDevice {
    descriptor: Descriptor,
    ids: discovery::DeviceIds,
}

impl Device for OpenClDevice {
    type Context = OpenClContext;

    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn open(&self) -> Result<OpenClContext> {
        devpick_wgsl::with_deep_stack(|| OpenClContext::open(self.ids, &self.descriptor))
    }
}
