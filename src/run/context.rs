use super::observer::{Call, Observer};
use super::{Buffer, Program, capture::Sequences, clock::Clock, pool::BufferPool, profile::Profile, watcher::Watcher};
use super::{failures::Failures, loaded::Code, program_cache::ProgramCache};
use crate::platforms::Either;
use crate::{
    Auto, Decision, Descriptor, Error, ErrorKind, Inventory, Kernel, Origin, Platform, Pod, Preference, Result,
};
use devpick_core::backend::{self, Context as _, ContextOf};
use devpick_core::{Request, fail, select};
use devpick_host::fork::{Generation, ProcessBound};
use devpick_host::trace::Trace;
use devpick_isolate::{Exit, IsolatedContext};
use serde_json::json;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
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
pub(super) type Compiled<P> = <Connection<P> as backend::Context>::Program;

struct Opened<P: Platform> {
    /// These five are declared first, to be freed before the device is closed.
    programs: ProcessBound<ProgramCache<P>>,
    pool: ProcessBound<BufferPool<Memory<P>>>,
    watcher: ProcessBound<Watcher>,
    failures: ProcessBound<Failures>,
    profile: ProcessBound<Profile>,
    backend: ProcessBound<Connection<P>>,
    sequences: Sequences<P>,
    /// Odd if a kernel has been launched since it was last made even, as each future does.
    ticket: AtomicU64,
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
    pub trace: Option<&'static Trace>,
    pub observer: Option<Box<dyn Observer>>,
    /// Hears of each call that finds the device lost.
    pub on_loss: Option<LossHook>,
    pub _guard: Option<Guard>,
}

impl Attachments {
    /// For a device that is not simulated, and that a program will use.
    pub fn real() -> Self {
        Self { pools_buffers: true, may_be_checked: true, has_real_clock: true, ..Self::simulated() }
    }

    /// For an imaginary device that a program will use.
    pub fn simulated() -> Self {
        Self { trace: Trace::current().inspect_err(|error| log::warn!("{error}")).ok().flatten(), ..Self::default() }
    }
}

pub type LossHook = Box<dyn Fn(&Error) + Send + Sync + UnwindSafe + RefUnwindSafe>;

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
        Self(Arc::new(Opened {
            programs: ProcessBound::new(ProgramCache::default(), owner),
            pool: ProcessBound::new(pool, owner),
            watcher: ProcessBound::new(Watcher::default(), owner),
            failures: ProcessBound::new(Failures::default(), owner),
            profile: ProcessBound::new(Profile::new(&device, attachments.trace), owner),
            backend: ProcessBound::new(backend, owner),
            sequences: Sequences::default(),
            ticket: AtomicU64::new(0),
            clock: Clock::default(),
            device,
            decision,
            attachments,
        }))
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
        drop((opened.programs, opened.pool, opened.watcher, opened.failures, opened.profile));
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

    /// A buffer of `len` elements that are yet to be written. Until then they hold whatever an earlier buffer left.
    ///
    /// In a [sequence](Context::record), it may be the memory of one that was made so and dropped while recording.
    pub fn scratch<T: Pod>(&self, len: usize) -> Result<Buffer<T, P>> {
        Buffer::scratch(self, len)
    }

    /// Compiles a kernel for this device.
    pub fn compile(&self, kernel: &Kernel) -> Result<Program<P>> {
        Ok(Program::new(self, self.code_of(kernel)?))
    }

    /// Compiles a kernel the first time that it or a clone of it is given, and after that costs a look-up.
    ///
    /// It is for a function that has nowhere to keep a [`Program`]. A context keeps the 256 that were used last.
    pub fn compile_cached(&self, kernel: &Kernel) -> Result<Program<P>> {
        Ok(Program::new(self, self.0.programs.get()?.get_or(kernel, || self.code_of(kernel))?))
    }

    fn code_of(&self, kernel: &Kernel) -> Result<Arc<Code<P>>> {
        if let Some(shortfall) = kernel.needs().shortfall(self.device()) {
            fail!(Limit, "kernel `{}` cannot run here: {} {shortfall}", kernel.name(), self.device());
        }
        let compile = || Code::compile(self, kernel, self.0.attachments.may_be_checked).map(Arc::new);
        self.traced(kernel.name(), "compile", None, compile)
    }

    /// Waits for all queued work. Reading a buffer does so too, and [`Context::fence`] does it without blocking.
    pub fn finish(&self) -> Result<()> {
        self.sequences().refuse_while_recording("a wait")?;
        let backend = self.backend()?;
        self.waiting(|| {
            self.traced("finish", "wait", None, || self.observed(self.observer(), Call::Wait, || backend.finish()))
        })
    }

    /// Runs a call that waits for all queued work, and first reports the failures that nobody else has heard of.
    #[inline]
    pub(super) fn waiting(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        let wait = || {
            let earlier = self.profile().queued();
            let outcome = wait();
            self.collect_times(earlier);
            outcome
        };
        self.noting_loss(self.failures()?.after_all(wait))
    }

    /// Runs a copy between the host and the device.
    #[inline]
    pub(super) fn transfer<T>(
        &self,
        name: &str,
        bytes: usize,
        call: Call,
        copy: impl FnOnce(&Connection<P>) -> Result<T>,
    ) -> Result<T> {
        let backend = self.backend()?;
        self.traced(name, "copy", Some(bytes), || self.observed(self.observer(), call, || copy(backend)))
    }

    #[inline]
    pub(super) fn traced<T>(&self, name: &str, category: &str, bytes: Option<usize>, work: impl FnOnce() -> T) -> T {
        let Some(trace) = self.0.attachments.trace else { return work() };
        let details = |_: &T| match bytes {
            Some(bytes) => json!({ "device": self.device().position, "bytes": bytes }),
            None => json!({ "device": self.device().position }),
        };
        trace.around(name, category, details, work)
    }

    /// Runs a call into the backend, and tells whoever listens.
    #[inline(always)]
    pub(super) fn observed<T>(
        &self,
        observer: Option<&dyn Observer>,
        call: Call,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        observer.inspect(|observer| observer.before(call));
        let outcome = work();
        observer.inspect(|observer| observer.after(call, outcome.as_ref().err()));
        self.noting_loss(outcome)
    }

    #[inline(always)]
    pub(super) fn noting_loss<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| self.note_failure(error))
    }

    #[cold]
    fn note_failure(&self, error: &Error) {
        // A forked child has lost only its parent's context, and not the device.
        if error.kind() == ErrorKind::DeviceLost && !error.is_external() && self.backend().is_ok() {
            self.0.attachments.on_loss.iter().for_each(|tell| tell(error));
        }
    }

    #[inline]
    pub(super) fn note_launch(&self) {
        if self.0.ticket.load(Relaxed).is_multiple_of(2) {
            self.0.ticket.fetch_or(1, Relaxed);
        }
    }

    pub(super) fn ticket(&self) -> u64 {
        self.0.ticket.update(Relaxed, Relaxed, |ticket| ticket.next_multiple_of(2)).next_multiple_of(2)
    }

    pub(super) fn has_launched_since(&self, ticket: u64) -> bool {
        self.0.ticket.load(Relaxed) != ticket
    }

    /// For something of the backend's, which a forked child may use only if it may use the device.
    pub(super) fn bound_to_process<T>(&self, value: T) -> ProcessBound<T> {
        ProcessBound::new(value, self.0.backend.owner())
    }

    pub(super) fn failures(&self) -> Result<&Failures> {
        self.0.failures.get()
    }

    pub(super) fn watcher(&self) -> Result<&Watcher> {
        self.0.watcher.get()
    }

    #[inline]
    pub(super) fn profile(&self) -> &Profile {
        self.0.profile.get_anywhere()
    }

    #[inline]
    pub(super) fn sequences(&self) -> &Sequences<P> {
        &self.0.sequences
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

    pub(crate) fn is(&self, other: &Self) -> bool {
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
