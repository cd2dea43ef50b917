//! A mock whose fences are signaled when the test says so.

use devpick::backend::{BackendInfo, Context, ContextOf, Device, Fence, KernelSpec, Launch, Platform};
use devpick::{Backend, Descriptor, Inventory, Mock, Result};
use std::sync::{Arc, Mutex, OnceLock};

/// A fence, and in time its outcome.
pub type Gate = Arc<OnceLock<Result<()>>>;

/// A platform, device or context, and every fence that has been made on it.
#[derive(Clone, Default)]
pub struct Gated<T = Mock>(T, Arc<Mutex<Vec<Gate>>>);

impl Gated {
    pub fn over(mock: Mock) -> Self {
        Self(mock, Arc::default())
    }

    pub fn gate(&self, fence: usize) -> Gate {
        self.1.lock().unwrap()[fence].clone()
    }
}

struct GatedFence(Gate);

impl Fence for GatedFence {
    fn is_signaled(&self) -> bool {
        self.0.get().is_some()
    }

    fn wait(&self) -> Result<()> {
        self.0.wait().clone()
    }
}

type MockDevice = <Mock as Platform>::Device;

impl Platform for Gated {
    type Device = Gated<MockDevice>;

    fn backends(&self) -> Vec<BackendInfo> {
        self.0.backends()
    }

    fn list(&self, backends: &[Backend]) -> Inventory {
        self.0.list(backends)
    }

    fn device(&self, descriptor: &Descriptor) -> Result<Self::Device> {
        Ok(Gated(self.0.device(descriptor)?, self.1.clone()))
    }
}

impl Device for Gated<MockDevice> {
    type Context = Gated<ContextOf<Mock>>;

    fn descriptor(&self) -> &Descriptor {
        self.0.descriptor()
    }

    fn open(&self) -> Result<Self::Context> {
        Ok(Gated(self.0.open()?, self.1.clone()))
    }
}

impl<C: Context> Context for Gated<C> {
    type Memory = C::Memory;
    type Program = C::Program;

    fn allocate(&self, bytes: usize) -> Result<C::Memory> {
        self.0.allocate(bytes)
    }

    unsafe fn write(&self, memory: &C::Memory, offset: usize, data: &[u8]) -> Result<()> {
        // SAFETY: it is the caller's write, unchanged.
        unsafe { self.0.write(memory, offset, data) }
    }

    fn read(&self, memory: &C::Memory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.0.read(memory, offset, into)
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<C::Program> {
        self.0.compile(kernel)
    }

    unsafe fn launch(&self, program: &C::Program, launch: Launch<'_, C::Memory>) -> Result<()> {
        // SAFETY: it is the caller's launch, unchanged.
        unsafe { self.0.launch(program, launch) }
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }

    fn fence(&self) -> Result<Box<dyn Fence>> {
        let gate = Gate::default();
        self.1.lock().unwrap().push(gate.clone());
        Ok(Box::new(GatedFence(gate)))
    }
}
