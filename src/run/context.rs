use super::observer::{Call, Observer, observed};
use super::{Buffer, Program, checker::Checker, clock::Clock, pool::BufferPool};
use crate::platforms::Either;
use crate::{Auto, Decision, Descriptor, Inventory, Kernel, Origin, Platform, Pod, Preference, Result};
use devpick_core::backend::{self, Context as _, ContextOf};
use devpick_core::{Request, fail, select};
use devpick_host::fork::{Generation, ProcessBound};
use devpick_isolate::{Exit, IsolatedContext};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::{fmt, sync::Arc};

/// An opened device. Work on it takes effect in the order it is issued, from however many threads.
///
/// Clones share the device, which closes when the last of them and of its buffers and programs is dropped.
///
/// After a `fork`, a device with a driver or a worker stays the parent's. Every call in the child fails with
/// [`ErrorKind::DeviceLost`](crate::ErrorKind::DeviceLost), dropping it there is harmless, and the child may open its own.
///
/// ```
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// let context = devpick::open(devpick::Auto::new(), &kernel)?;
/// let clone = context.clone();
/// let values = std::thread::spawn(move || clone.upload(&[1u32, 2])).join().unwrap()?;
/// assert_eq!(values.to_vec()?, [1, 2]);
/// # Ok::<(), devpick::Error>(())
/// ```
pub struct Context<P: Platform = Auto>(Arc<Opened<P>>);

/// The backend's context in this process, or the connection to a worker that has it.
pub(super) type Connection<P> = Either<ContextOf<P>, IsolatedContext>;
pub(super) type Memory<P> = <Connection<P> as backend::Context>::Memory;

struct Opened<P: Platform> {
    /// Declared first, to be freed before the device is closed.
    pool: ProcessBound<BufferPool<Memory<P>>>,
    backend: ProcessBound<Connection<P>>,
    clock: Clock,
    device: Descriptor,
    decision: Decision,
    /// Declared last, to be released once the device is closed.
    attachments: Attachments,
}

/// What the opener of a device adds to its context.
#[derive(Default)]
pub struct Attachments {
    /// Whether the memory of a dropped buffer is kept for the next.
    pub pools_buffers: bool,
    /// Whether `DEVPICK_CHECK` applies to it.
    pub may_be_checked: bool,
    /// Whether the times that it reports are held to the host's clock.
    pub has_real_clock: bool,
    /// Whether a forked child can go on using it, as it can with no driver and no worker.
    pub survives_fork: bool,
    pub observer: Option<Box<dyn Observer>>,
    pub _guard: Option<Guard>,
}

impl Attachments {
    /// For a device that is not simulated, and that a program will use.
    pub fn real() -> Self {
        Self { pools_buffers: true, may_be_checked: true, has_real_clock: true, ..Self::default() }
    }
}

/// Only held, as a lock on the device is.
pub type Guard = Box<dyn Send + Sync + UnwindSafe + RefUnwindSafe>;

impl<P: Platform> Context<P> {
    pub(crate) fn new(
        backend: Connection<P>,
        device: Descriptor,
        decision: Decision,
        attachments: Attachments,
    ) -> Self {
        let pool = if attachments.pools_buffers { BufferPool::for_device(&device) } else { BufferPool::disabled() };
        let owner = (!attachments.survives_fork).then(Generation::current);
        let (pool, backend) = (ProcessBound::new(pool, owner), ProcessBound::new(backend, owner));
        Self(Arc::new(Opened { pool, backend, clock: Clock::default(), device, decision, attachments }))
    }

    /// For a device that no picker chose.
    pub(crate) fn unchosen(backend: Connection<P>, device: Descriptor, attachments: Attachments) -> Self {
        let mut request = Request::default();
        request.preference = Preference::new((&device).into(), Origin::Program);
        let decision = select(&Inventory::from_iter([device.clone()]), &request);
        Self::new(backend, device, decision, attachments)
    }

    /// Takes a device that was opened through the [backend's traits](crate::backend). Nothing is chosen or tested.
    pub fn from_backend(context: ContextOf<P>, device: Descriptor) -> Self {
        Self::unchosen(Either::First(context), device, Attachments::real())
    }

    /// The backend's own context, which has its API's handles. `None` if devpick moved the device to a worker.
    pub fn backend_context(&self) -> Option<&ContextOf<P>> {
        self.0.backend.get_anywhere().first()
    }

    /// Closes the device, and reports a failure to. Its buffers and programs have been dropped.
    pub(crate) fn close(self) -> Result<Exit> {
        let Some(opened) = Arc::into_inner(self.0) else { return Ok(Exit::Clean) };
        opened.pool.get()?.trim();
        match opened.backend.into_inner()? {
            Either::First(context) => context.finish().map(|()| Exit::Clean),
            Either::Second(worker) => worker.close(),
        }
    }

    /// The device.
    pub fn device(&self) -> &Descriptor {
        &self.0.device
    }

    /// Why it was chosen.
    pub fn decision(&self) -> &Decision {
        &self.0.decision
    }

    /// A buffer that holds a copy of `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T, P>> {
        let mut buffer = Buffer::allocate(self, data.len())?;
        buffer.write(0, data)?;
        Ok(buffer)
    }

    /// A buffer of `len` zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T, P>> {
        let mut buffer = Buffer::allocate(self, len)?;
        buffer.clear()?;
        Ok(buffer)
    }

    /// Compiles a kernel for this device.
    pub fn compile(&self, kernel: &Kernel) -> Result<Program<P>> {
        if let Some(shortfall) = kernel.needs().shortfall(self.device()) {
            fail!(Limit, "kernel `{}` cannot run here: {} {shortfall}", kernel.name(), self.device());
        }
        let backend = self.backend()?;
        let checker = if self.0.attachments.may_be_checked { Checker::if_wanted(kernel, self.device())? } else { None };
        let observer = self.observer().and_then(|observer| observer.of_kernel(kernel));
        let compiled = observed(observer.as_deref(), Call::Compile, || backend.compile(&kernel.0));
        let compiled =
            compiled.map_err(|error| error.about(format_args!("kernel `{}` on {}", kernel.name(), self.device())))?;
        Ok(Program::new(self, kernel, ProcessBound::new(compiled, self.0.backend.owner()), observer, checker))
    }

    /// Waits for all queued work. Reading a buffer does so too.
    pub fn finish(&self) -> Result<()> {
        let backend = self.backend()?;
        observed(self.observer(), Call::Wait, || backend.finish())
    }

    /// Fails in a forked child, unless the device works there.
    #[inline]
    pub(super) fn backend(&self) -> Result<&Connection<P>> {
        self.0.backend.get()
    }

    pub(super) fn pool(&self) -> Result<&BufferPool<Memory<P>>> {
        self.0.pool.get()
    }

    /// `None` if what the device reports is taken as it is.
    pub(super) fn clock(&self) -> Option<&Clock> {
        self.0.attachments.has_real_clock.then_some(&self.0.clock)
    }

    pub(super) fn observer(&self) -> Option<&dyn Observer> {
        self.0.attachments.observer.as_deref()
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<P: Platform> Clone for Context<P> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<P: Platform> fmt::Debug for Context<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context({})", self.device())
    }
}
