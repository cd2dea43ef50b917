//! What a backend implements. Programs only name [`Platform`], as the bound on their generic parameter.
//!
//! A backend moves bytes and starts kernels. It holds no policy and checks no arguments: both happen once, above it.

use crate::kernel::KernelSpec;
use crate::{Backend, Descriptor, Error, ErrorKind, Inventory, Result};
use std::{sync::Arc, time::Duration};

/// A source of devices: one API, several, or a script. Programs name it as a bound, and do not implement it.
pub trait Platform: Send + Sync + 'static {
    /// A handle to one of its devices.
    #[doc(hidden)]
    type Device: Device;

    /// The one API that this platform stands for, if it is not a mixture.
    #[doc(hidden)]
    fn backend(&self) -> Option<Backend>;

    /// Lists the devices. This cannot fail: a missing or broken driver is a [`Problem`](crate::Problem) in the result.
    fn inventory(&self) -> Inventory;

    /// Lists only the devices that need no driver, and loads none.
    #[doc(hidden)]
    fn inventory_without_drivers(&self) -> Inventory {
        Inventory::default()
    }

    /// Finds the device that `descriptor` describes, by its id.
    #[doc(hidden)]
    fn device(&self, descriptor: &Descriptor) -> Result<Self::Device>;

    /// How its devices can be tried.
    #[doc(hidden)]
    fn nature(&self) -> Nature {
        Nature::InProcess
    }

    /// As [`Platform::device`], but the device will open in a worker process.
    #[doc(hidden)]
    fn isolated_device(&self, descriptor: &Descriptor, isolation: Isolation) -> Result<Self::Device> {
        let _ = (descriptor, isolation);
        Err(no_worker())
    }
}

/// How a platform's devices can be tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nature {
    /// They are not real: their health is what their descriptors say, and nothing of them is cached.
    Scripted,
    /// In this process only.
    InProcess,
    /// In a worker process, through [`Platform::isolated_device`].
    Guarded,
}

/// The time limits on a worker process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Isolation {
    /// On opening, compiling and releasing; `None` is the usual one.
    pub call_limit: Option<Duration>,
    /// On each launch; `None` is no limit.
    pub launch_limit: Option<Duration>,
}

impl Isolation {
    /// These limits.
    pub fn new(call_limit: Option<Duration>, launch_limit: Option<Duration>) -> Self {
        Self { call_limit, launch_limit }
    }
}

/// The error for [`Platform::isolated_device`] when no worker can be started.
pub fn no_worker() -> Error {
    Error::new(
        ErrorKind::Input,
        "isolation needs a worker process: use `Auto`, and call `devpick::init()` first in `main` or set DEVPICK_WORKER",
    )
}

/// A device that is present, and not yet opened.
pub trait Device: Send + Sync + 'static {
    /// The device once opened.
    type Context: Context;

    /// What the driver says about it now.
    fn descriptor(&self) -> &Descriptor;

    /// Opens it.
    fn open(&self) -> Result<Self::Context>;
}

/// An opened device with one in-order queue, usable from any thread.
///
/// Each call sees the effects of all earlier ones. Memory and programs may be dropped at any time, even while queued
/// work uses them, and are dropped before their context. Offsets and sizes are in bytes; a call may panic if they
/// are out of range, or if it is given another context's memory. No call is made for zero bytes or an empty grid.
pub trait Context: Send + Sync + 'static {
    /// An allocation on the device.
    type Memory: Send + Sync + 'static;
    /// A compiled kernel.
    type Program: Send + Sync + 'static;

    /// Allocates memory whose contents are unspecified.
    fn allocate(&self, bytes: usize) -> Result<Self::Memory>;

    /// Sets every byte to zero.
    fn clear(&self, memory: &mut Self::Memory) -> Result<()>;

    /// Copies from the host. `data` is not used after the call returns.
    fn write(&self, memory: &mut Self::Memory, offset: usize, data: &[u8]) -> Result<()>;

    /// Waits for queued work, and copies to the host. A failure of that work is reported here.
    fn read(&self, memory: &Self::Memory, offset: usize, into: &mut [u8]) -> Result<()>;

    /// Copies between two allocations.
    fn copy(&self, from: (&Self::Memory, usize), to: (&mut Self::Memory, usize), bytes: usize) -> Result<()>;

    /// Compiles a kernel whose needs the device meets.
    fn compile(&self, kernel: &Arc<KernelSpec>) -> Result<Self::Program>;

    /// Queues a launch. It blocks only to keep the queue's memory bounded.
    ///
    /// # Safety
    ///
    /// The program and all memory belong to this context, and the launch has passed the checks of the kernel's
    /// [`Signature`](crate::kernel::Signature). Memory that the kernel writes is passed once, and no other thread
    /// uses it during this call.
    unsafe fn launch(&self, program: &Self::Program, launch: Launch<'_, Self::Memory>) -> Result<()>;

    /// Runs a launch to its end, and returns the time that it took on the device.
    ///
    /// # Safety
    ///
    /// As for [`Context::launch`].
    unsafe fn time(&self, program: &Self::Program, launch: Launch<'_, Self::Memory>) -> Result<Duration>;

    /// Waits for all queued work.
    fn finish(&self) -> Result<()>;

    /// Asks a device that computes on the host's threads to leave `count` of them free from now on.
    fn spare_threads(&self, _count: usize) {}

    /// Closes it as dropping does, but reports a failure to.
    fn close(self) -> Result<Conduct>
    where
        Self: Sized,
    {
        self.finish().map(|()| Conduct::Clean)
    }
}

/// What a driver was seen to do to its process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conduct {
    /// Nothing amiss.
    Clean,
    /// It wrote to standard output, or failed at exit.
    Unruly,
}

/// The [`Context`] of a [`Platform`].
pub type ContextOf<P> = <<P as Platform>::Device as Device>::Context;
/// The [`Context::Memory`] of a [`Platform`].
pub type MemoryOf<P> = <ContextOf<P> as Context>::Memory;
/// The [`Context::Program`] of a [`Platform`].
pub type ProgramOf<P> = <ContextOf<P> as Context>::Program;

/// One launch of a kernel.
#[derive(Debug)]
pub struct Launch<'a, M> {
    /// Workgroups along x, y and z.
    pub groups: [u32; 3],
    /// One for each parameter of the kernel, in order.
    pub arguments: &'a [Argument<'a, M>],
}

/// What a kernel's parameter is bound to.
#[derive(Debug)]
pub enum Argument<'a, M> {
    /// The whole of an allocation, for a storage buffer.
    Memory(&'a M),
    /// The bytes of a uniform.
    Value(&'a [u8]),
}

/// The error for [`Platform::device`] when nothing has the descriptor's id.
pub fn device_gone(descriptor: &Descriptor) -> Error {
    Error::new(ErrorKind::DeviceLost, format_args!("{descriptor} is not there any more"))
}

/// Implements [`Platform::device`] for a backend whose `handles` lie in the order of its inventory's devices.
pub fn find_device<H>(inventory: &Inventory, handles: Vec<H>, wanted: &Descriptor) -> Result<(Descriptor, H)> {
    let found = inventory.devices().zip(handles).find(|(device, _)| device.id == wanted.id);
    found.map(|(device, handle)| (device.clone(), handle)).ok_or_else(|| device_gone(wanted))
}

/// Locks a mutex even if a thread panicked with it held, so that one failure does not spread to every later call.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
