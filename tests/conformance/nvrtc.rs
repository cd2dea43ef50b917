//! A column that needs no GPU: the tests run on the CPU, and NVRTC must also accept the CUDA of each kernel.

use devpick::backend::{BackendInfo, Context, Device, KernelSpec, Launch, Platform};
use devpick::{Backend, Descriptor, Inventory, Native, Result};
use devpick_backend_cuda::Compiler;
use devpick_conformance::{Stop, Suite};

const COLUMN: &str = "nvrtc";

pub fn add_column(suite: &mut Suite) {
    match Compiler::find(13, 90) {
        Ok(compiler) => {
            for device in Native::new().inventory().devices() {
                suite.column(COLUMN, move || Checked(Native::new(), compiler), device, &crate::tests());
            }
        }
        Err(error) if std::env::var_os("DEVPICK_TEST_REQUIRE_NVRTC").is_some() => suite.verdict(COLUMN, error.into()),
        Err(error) => suite.verdict(COLUMN, Stop::Skip(error.to_string())),
    }
}

/// It forwards only the required methods, and so tests the provided ones too.
struct Checked<T>(T, Compiler);

impl<P: Platform> Platform for Checked<P> {
    type Device = Checked<P::Device>;

    /// Simulated, so that a failure here is not remembered against the real device.
    fn backends(&self) -> Vec<BackendInfo> {
        let mut backends = self.0.backends();
        backends.iter_mut().for_each(|info| info.is_simulated = true);
        backends
    }

    fn list(&self, backends: &[Backend]) -> Inventory {
        self.0.list(backends)
    }

    fn device(&self, descriptor: &Descriptor) -> Result<Self::Device> {
        Ok(Checked(self.0.device(descriptor)?, self.1))
    }
}

impl<D: Device> Device for Checked<D> {
    type Context = Checked<D::Context>;

    fn descriptor(&self) -> &Descriptor {
        self.0.descriptor()
    }

    fn open(&self) -> Result<Self::Context> {
        Ok(Checked(self.0.open()?, self.1))
    }
}

impl<C: Context> Context for Checked<C> {
    type Memory = C::Memory;
    type Program = C::Program;

    fn compile(&self, kernel: &KernelSpec) -> Result<C::Program> {
        self.1.check(kernel).and_then(|()| self.0.compile(kernel))
    }

    fn allocate(&self, bytes: usize) -> Result<C::Memory> {
        self.0.allocate(bytes)
    }

    fn write(&self, memory: &mut C::Memory, offset: usize, data: &[u8]) -> Result<()> {
        self.0.write(memory, offset, data)
    }

    fn read(&self, memory: &C::Memory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.0.read(memory, offset, into)
    }

    unsafe fn launch(&self, program: &C::Program, launch: Launch<'_, C::Memory>) -> Result<()> {
        // SAFETY: it is the caller's launch, unchanged.
        unsafe { self.0.launch(program, launch) }
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}
