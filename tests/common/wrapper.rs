//! A wrapper that forwards each required item and no other, unless given a clock, and so tests the provided methods too.

use devpick::backend::{BackendInfo, Command, Context, Device, Fence, KernelSpec, Launch, Platform, Signaled};
use devpick::{Backend, Descriptor, Inventory, Result};
use std::sync::Arc;
use std::time::{Duration, Instant};

type Check = Arc<dyn Fn(&KernelSpec) -> Result<()> + Send + Sync>;
/// What a device's clock makes of the true time.
type Clock = Arc<dyn Fn(Duration) -> Duration + Send + Sync>;

/// A platform, device or context, and a check that each kernel must pass before it is compiled.
pub struct Wrapped<T>(T, Check, Option<Clock>);

impl<T> Wrapped<T> {
    pub fn new(inner: T, check: impl Fn(&KernelSpec) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(inner, Arc::new(check), None)
    }

    #[allow(dead_code, reason = "not every test that has a wrapper times a launch")]
    pub fn with_clock(self, clock: impl Fn(Duration) -> Duration + Send + Sync + 'static) -> Self {
        Self(self.0, self.1, Some(Arc::new(clock)))
    }
}

impl<P: Platform> Platform for Wrapped<P> {
    type Device = Wrapped<P::Device>;

    fn backends(&self) -> Vec<BackendInfo> {
        self.0.backends()
    }

    fn list(&self, backends: &[Backend]) -> Inventory {
        self.0.list(backends)
    }

    fn device(&self, descriptor: &Descriptor) -> Result<Self::Device> {
        Ok(Wrapped(self.0.device(descriptor)?, self.1.clone(), self.2.clone()))
    }
}

impl<D: Device> Device for Wrapped<D> {
    type Context = Wrapped<D::Context>;

    fn descriptor(&self) -> &Descriptor {
        self.0.descriptor()
    }

    fn open(&self) -> Result<Self::Context> {
        Ok(Wrapped(self.0.open()?, self.1.clone(), self.2.clone()))
    }
}

impl<C: Context> Context for Wrapped<C> {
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
        self.1(kernel)?;
        self.0.compile(kernel)
    }

    unsafe fn launch(&self, program: &C::Program, launch: Launch<'_, C::Memory>) -> Result<()> {
        // SAFETY: it is the caller's launch, unchanged.
        unsafe { self.0.launch(program, launch) }
    }

    unsafe fn time(&self, command: Command<'_, C::Memory, C::Program>) -> Result<Option<Box<dyn Fence>>> {
        let (Some(clock), start, mut fence) = (&self.2, Instant::now(), Signaled::default()) else { return Ok(None) };
        // SAFETY: as above.
        unsafe { command.run(&self.0) }?;
        fence.time = Some(self.0.finish().map(|()| clock(start.elapsed()))?);
        Ok(Some(Box::new(fence)))
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}
