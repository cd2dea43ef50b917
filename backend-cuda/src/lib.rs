//! The CUDA backend of devpick. Kernels are translated to CUDA C and compiled by NVRTC. The driver and NVRTC are both
//! opened at run time, so building needs no toolkit.
#![deny(unsafe_op_in_unsafe_fn)]

mod api;
mod context;
mod discovery;
mod event;
mod graph;
mod library;
mod memory;
mod module;
mod nvrtc;
mod pinned;
mod program;
mod queue;
mod streams;
mod uniform;

pub use context::CudaContext;
pub use cudarc;
pub use memory::CudaMemory;
pub use nvrtc::Compiler;
pub use program::CudaProgram;

use devpick_core::backend::{BackendInfo, Device, Drivers, Platform, find_device};
use devpick_core::{Backend, Descriptor, Inventory, Result};

const LIBRARIES: &[&str] = &["libcuda.so", "libcuda.so.1", "libnvrtc.so", "libnvrtc.so.12", "libnvrtc.so.13"];

/// The cards that NVIDIA's CUDA driver shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Cuda;

impl Cuda {
    /// No driver is loaded until devices are listed.
    pub fn new() -> Self {
        Self
    }
}

impl Platform for Cuda {
    type Device = CudaDevice;

    fn backends(&self) -> Vec<BackendInfo> {
        vec![BackendInfo::new(Backend::Cuda, Drivers::Libraries(LIBRARIES))]
    }

    fn list(&self, _: &[Backend]) -> Inventory {
        discovery::discover().0
    }

    fn device(&self, descriptor: &Descriptor) -> Result<CudaDevice> {
        let (inventory, compilers) = discovery::discover();
        let (descriptor, compiler) = find_device(&inventory, compilers, descriptor)?;
        Ok(CudaDevice { descriptor, compiler: compiler? })
    }
}

/// A CUDA device, not yet opened.
#[derive(Clone, Debug)]
pub struct CudaDevice {
    descriptor: Descriptor,
    compiler: Compiler,
}

impl CudaDevice {
    /// The NVRTC that suits this card and its driver.
    pub fn compiler(&self) -> Compiler {
        self.compiler
    }
}

impl Device for CudaDevice {
    type Context = CudaContext;

    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn open(&self) -> Result<CudaContext> {
        CudaContext::open(&self.descriptor, self.compiler)
    }
}
