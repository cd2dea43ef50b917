//! A wrapper that forwards each required item and no other, unless given a hook, and so tests the provided methods too.

use devpick::backend::{BackendInfo, Command, Context, Device, Fence, KernelSpec, Launch, Platform, Signaled};
use devpick::{Backend, Descriptor, Inventory, Result};
use std::sync::Arc;
use std::time::{Duration, Instant};

type Check = Arc<dyn Fn(&KernelSpec) -> Result<()> + Send + Sync>;
/// What a device's clock makes of the true time.
type Clock = Arc<dyn Fn(Duration) -> Duration + Send + Sync>;

type Fences = Arc<dyn Fn() -> Box<dyn Fence> + Send + Sync>;

/// A platform, device or context, and what the test has changed of it.
#[derive(Clone)]
pub struct Wrapped<T>(T, Hooks);

#[derive(Clone)]
struct Hooks {
    /// Each kernel must pass it before it is compiled.
    check: Check,
    clock: Option<Clock>,
    fences: Option<Fences>,
}

#[allow(dead_code, reason = "no test needs every hook")]
impl<T> Wrapped<T> {
    pub fn new(inner: T, check: impl Fn(&KernelSpec) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(inner, Hooks { check: Arc::new(check), clock: None, fences: None })
    }

    pub fn with_clock(self, clock: impl Fn(Duration) -> Duration + Send + Sync + 'static) -> Self {
        Self(self.0, Hooks { clock: Some(Arc::new(clock)), ..self.1 })
    }

    pub fn with_fences(self, fences: impl Fn() -> Box<dyn Fence> + Send + Sync + 'static) -> Self {
        Self(self.0, Hooks { fences: Some(Arc::new(fences)), ..self.1 })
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
        Ok(Wrapped(self.0.device(descriptor)?, self.1.clone()))
    }
}

impl<D: Device> Device for Wrapped<D> {
    type Context = Wrapped<D::Context>;

    fn descriptor(&self) -> &Descriptor {
        self.0.descriptor()
    }

    fn open(&self) -> Result<Self::Context> {
        Ok(Wrapped(self.0.open()?, self.1.clone()))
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

    unsafe fn read(&self, memory: &C::Memory, offset: usize, into: &mut [u8]) -> Result<()> {
        // SAFETY: it is the caller's read, unchanged.
        unsafe { self.0.read(memory, offset, into) }
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<C::Program> {
        (self.1.check)(kernel)?;
        self.0.compile(kernel)
    }

    unsafe fn launch(&self, program: &C::Program, launch: Launch<'_, C::Memory>) -> Result<()> {
        // SAFETY: it is the caller's launch, unchanged.
        unsafe { self.0.launch(program, launch) }
    }

    unsafe fn time(&self, command: Command<'_, C::Memory, C::Program>) -> Result<Option<Box<dyn Fence>>> {
        let (Some(clock), start, mut fence) = (&self.1.clock, Instant::now(), Signaled::default()) else {
            return Ok(None);
        };
        // SAFETY: as above.
        unsafe { command.run(&self.0) }?;
        fence.time = Some(self.0.finish().map(|()| clock(start.elapsed()))?);
        Ok(Some(Box::new(fence)))
    }

    fn fence(&self) -> Result<Box<dyn Fence>> {
        let Some(fences) = &self.1.fences else { return self.finish().map(|()| Box::new(Signaled::default()) as _) };
        Ok(fences())
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}
