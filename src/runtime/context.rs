use super::{Buffer, Program};
use crate::{Auto, Decision, Descriptor, Kernel, Platform, Pod, Result};
use devpick_core::backend::{Context as _, ContextOf, Device as _};
use devpick_core::fail;
use std::{fmt, sync::Arc};

/// An opened device. Work on it takes effect in the order it is issued, from however many threads.
///
/// Clones share the device, which closes when the last of them and of its buffers and programs is dropped.
pub struct Context<P: Platform = Auto>(Arc<Opened<P>>);

struct Opened<P: Platform> {
    backend: ContextOf<P>,
    device: Descriptor,
    decision: Decision,
}

impl<P: Platform> Context<P> {
    pub(crate) fn open(platform: &P, decision: Decision) -> Result<Self> {
        let device = decision.device()?.clone();
        let backend =
            platform.device(&device)?.open().map_err(|error| error.about(format_args!("opening {device}")))?;
        Ok(Self(Arc::new(Opened { backend, device, decision })))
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
        let compiled = self.backend().compile(&kernel.0);
        let compiled =
            compiled.map_err(|error| error.about(format_args!("kernel `{}` on {}", kernel.name(), self.device())))?;
        Ok(Program::new(self, kernel, compiled))
    }

    /// Waits for all queued work. Reading a buffer does so too.
    pub fn finish(&self) -> Result<()> {
        self.backend().finish()
    }

    /// The backend's own context, which has the raw API's handles.
    pub fn backend(&self) -> &ContextOf<P> {
        &self.0.backend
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
