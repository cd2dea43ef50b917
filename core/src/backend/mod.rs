//! What a backend implements: a [`Platform`] lists devices, a [`Device`] opens, and a [`Context`] does the work.
//!
//! # Design decisions
//!
//! - **A backend holds no policy.** It lists what it has, and opens what it is told to. Choosing, health checks,
//!   caches and worker processes are above it, and are steered by its [`BackendInfo`].
//! - **A backend checks no arguments.** Types, ranges and limits are checked once, above it. That is why
//!   [`Context::launch`] is `unsafe`, as is each method that touches memory. A safe method can be called with anything:
//!   it may fail or panic, but must not touch memory that it was not given.
//! - **A backend knows no Rust types.** It sees bytes, and a kernel as a sealed [`KernelSpec`].
//! - **A provided method is right for every backend.** Overriding one only makes it faster, so a wrapper that forwards
//!   the required methods behaves as what it wraps.
//! - **Dispatch is static.** There is no `dyn` twin of these traits. Only what an optional method returns is boxed,
//!   such as a [`Fence`], so that a simple backend need not name a type for it.
//! - **Failures are values.** A missing driver is a [`Problem`](crate::Problem), and anything that a driver reports is
//!   an [`Error`] whose [`ErrorKind`] decides whether the work moves to another device.
//!
//! `docs/backends.md` in the repository builds a backend step by step, and `devpick-conformance` tests one.

mod command;
mod context;
mod fence;
mod info;
mod launch;
mod loss;
mod variants;

pub use command::{Command, Recording};
pub use context::{Context, clear_by_writing};
pub use fence::{Download, Fence, HostMemory, Signaled};
pub use info::{BackendInfo, Drivers, Process, WorkerCommand};
pub use launch::{Argument, Binding, Launch, RangeLimits};
pub use loss::StickyError;
pub use variants::Variants;

#[cfg(doc)]
use crate::kernel::KernelSpec;
use crate::{Backend, Descriptor, Error, ErrorKind, Inventory, Result};

/// A source of devices: one API, several, or a script. A program names it as the bound on its generic parameter.
///
/// Making one should load no driver, since devpick may decide to try that in another process first.
pub trait Platform: Send + Sync + 'static {
    /// A handle to one of its devices.
    type Device: Device;

    /// Describes the APIs that it stands for, each once. It loads no driver, and its answer never changes.
    fn backends(&self) -> Vec<BackendInfo>;

    /// Lists the devices of `backends`, and loads no other backend's driver.
    ///
    /// The argument holds one or more of [its own](Platform::backends), so a platform with one backend ignores it.
    ///
    /// This cannot fail: a missing or broken driver is a [`Problem`](crate::Problem) in the result. Each device has a
    /// [`Position`](crate::Position) of its own, and the same [id](Descriptor::id) in every process. Its features and
    /// limits are promises: a kernel within them is sent to it, and no other.
    fn list(&self, backends: &[Backend]) -> Inventory;

    /// Finds the device with the id of `descriptor`, which another process or an earlier run may have listed.
    ///
    /// If there is none, the error is [`device_gone`], on which devpick lists the devices afresh.
    fn device(&self, descriptor: &Descriptor) -> Result<Self::Device>;

    /// Lists every device. This is the method for programs: `Auto` answers it through workers and the cache, so a
    /// wrapper forwards `list` to `list`, and not to this.
    fn inventory(&self) -> Inventory {
        let backends: Vec<_> = self.backends().iter().map(|info| info.backend).collect();
        if backends.is_empty() { Inventory::default() } else { self.list(&backends) }
    }
}

/// A device that is present, and not yet opened.
pub trait Device: Send + Sync + 'static {
    /// The device once opened.
    type Context: Context;

    /// What the driver says about it now. A driver version other than the remembered one renews the health checks.
    fn descriptor(&self) -> &Descriptor;

    /// Opens it. It may be open several times at once, and each context outlives this handle and its platform.
    fn open(&self) -> Result<Self::Context>;
}

/// The [`Context`] of a [`Platform`].
pub type ContextOf<P> = <<P as Platform>::Device as Device>::Context;

/// The error for [`Platform::device`] when nothing has the descriptor's id.
pub fn device_gone(descriptor: &Descriptor) -> Error {
    Error::new(ErrorKind::DeviceLost, format_args!("{descriptor} is not there any more"))
}

/// Implements [`Platform::device`] for a backend whose `handles` lie in the order of its inventory's devices.
pub fn find_device<H>(
    inventory: &Inventory,
    handles: impl IntoIterator<Item = H>,
    wanted: &Descriptor,
) -> Result<(Descriptor, H)> {
    let found = inventory.devices().zip(handles).find(|(device, _)| device.id == wanted.id);
    found.map(|(device, handle)| (device.clone(), handle)).ok_or_else(|| device_gone(wanted))
}
