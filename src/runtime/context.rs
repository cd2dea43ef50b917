use super::{Buffer, Program, spares::Spares};
use crate::{Auto, Claim, Decision, Descriptor, Inventory, Kernel, Platform, Pod, Result, health::watch::Watch};
use devpick_core::backend::{Conduct, Context as _, ContextOf, Device as _, MemoryOf, Nature};
use devpick_core::{Request, fail, select};
use std::{fmt, sync::Arc};

/// An opened device. Work on it takes effect in the order it is issued, from however many threads.
///
/// Clones share the device, which closes when the last of them and of its buffers and programs is dropped.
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

struct Opened<P: Platform> {
    /// Declared first, to be freed before the device is closed.
    spares: Spares<MemoryOf<P>>,
    backend: ContextOf<P>,
    watch: Watch,
    device: Descriptor,
    decision: Decision,
    /// Declared last, to be released once the device is closed.
    _claim: Option<Claim>,
}

impl<P: Platform> Context<P> {
    /// Opens the device that `decision` chose. Its kernels are marked if they kill it, unless it is scripted.
    pub(crate) fn open(handle: &P::Device, decision: Decision, nature: Nature, claim: Option<Claim>) -> Result<Self> {
        let device = decision.device()?.clone();
        // A script counts calls, so each buffer has to make its own.
        let (watch, spares) = match nature {
            Nature::Scripted => (Watch::off(), Spares::off()),
            _ => (Watch::on(&device), Spares::on(&device)),
        };
        let backend = handle.open().map_err(|error| error.about(format_args!("opening {device}")))?;
        Ok(Self(Arc::new(Opened { spares, backend, watch, device, decision, _claim: claim })))
    }

    /// Opens a device that has not been chosen, to test it.
    pub(crate) fn on_trial(handle: &P::Device, device: &Descriptor) -> Result<Self> {
        let decision = select(&Inventory::from_iter([device.clone()]), &Request::default());
        Ok(Self(Arc::new(Opened {
            spares: Spares::off(),
            backend: handle.open()?,
            watch: Watch::off(),
            device: device.clone(),
            decision,
            _claim: None,
        })))
    }

    /// Takes a device that the application chose and opened.
    #[cfg(any(feature = "opencl", feature = "wgpu"))]
    pub(super) fn wrapping(backend: ContextOf<P>, device: Descriptor) -> Self {
        let mut request = Request::default();
        request.preference = crate::Preference::new((&device).into(), crate::Origin::Program);
        let decision = select(&Inventory::from_iter([device.clone()]), &request);
        Self(Arc::new(Opened {
            spares: Spares::on(&device),
            backend,
            watch: Watch::off(),
            device,
            decision,
            _claim: None,
        }))
    }

    /// Closes the device, and reports a failure to. Its buffers and programs have been dropped.
    pub(crate) fn close(self) -> Result<Conduct> {
        Arc::into_inner(self.0).map_or(Ok(Conduct::Clean), |opened| {
            opened.spares.free();
            opened.backend.close()
        })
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
        let suspect = self.watch().suspect(kernel);
        let compiled = self.watch().briefly(suspect, || self.backend().compile(&kernel.0));
        let compiled =
            compiled.map_err(|error| error.about(format_args!("kernel `{}` on {}", kernel.name(), self.device())))?;
        Ok(Program::new(self, kernel, compiled, suspect))
    }

    /// Waits for all queued work. Reading a buffer does so too.
    pub fn finish(&self) -> Result<()> {
        self.watch().finishing(|| self.backend().finish())
    }

    /// The backend's own context, which has the raw API's handles.
    #[doc(hidden)]
    pub fn backend(&self) -> &ContextOf<P> {
        &self.0.backend
    }

    pub(super) fn spares(&self) -> &Spares<MemoryOf<P>> {
        &self.0.spares
    }

    pub(super) fn watch(&self) -> &Watch {
        &self.0.watch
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
