//! Keeps track of the kernel that a device is busy with, to mark it if the device or the process then dies.

use crate::cache::Shelf;
use crate::{Backend, Descriptor, ErrorKind, Kernel, Result};
use devpick_core::backend::lock;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::ptr::{from_ref, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::{ffi::CString, fs};

/// A kernel on a device. The mark against it is a file of this name.
pub struct Suspect {
    path: PathBuf,
    /// Made in advance, as a signal handler cannot allocate.
    #[cfg_attr(not(unix), expect(dead_code))]
    pub(super) c_path: CString,
}

/// Suspects are never freed, so that a signal handler can read one at any moment.
static SUSPECTS: Mutex<BTreeMap<PathBuf, &'static Suspect>> = Mutex::new(BTreeMap::new());
/// The latest unfinished kernel of any device.
pub(super) static BUSY: Slot = Slot::new();

thread_local! {
    pub(super) static IS_IN_DRIVER: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Slot(AtomicPtr<Suspect>);

impl Slot {
    const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    pub fn get(&self) -> Option<&'static Suspect> {
        // SAFETY: it is null or comes from a `&'static Suspect`.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    fn set(&self, suspect: &'static Suspect) {
        self.0.store(from_ref(suspect).cast_mut(), Ordering::Release);
    }
}

/// The watch on one opened device.
pub struct Watch {
    /// How the names of its marks start, if it gets any.
    prefix: Option<PathBuf>,
    busy: Slot,
    is_dead: AtomicBool,
}

impl Watch {
    pub const fn off() -> Self {
        Self { prefix: None, busy: Slot::new(), is_dead: AtomicBool::new(false) }
    }

    /// The native backend is the last resort, and so is never marked.
    pub fn on(device: &Descriptor) -> Self {
        let folder = Shelf::Crashes
            .folder()
            .filter(|folder| device.backend != Backend::Native && fs::create_dir_all(folder).is_ok());
        #[cfg(unix)]
        if folder.is_some() && crate::workers::is_initialised() {
            super::signals::install();
        }
        let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
        Self {
            prefix: folder.map(|folder| folder.join(super::route_key(device))),
            busy: Slot::new(),
            is_dead: AtomicBool::new(false),
        }
    }

    pub fn suspect(&self, kernel: &Kernel) -> Option<&'static Suspect> {
        let mut path = self.prefix.clone()?;
        path.as_mut_os_string().push(format!("-{}", kernel.needs().kernels.first()?));
        let c_path = CString::new(path.as_os_str().as_encoded_bytes()).ok()?;
        Some(lock(&SUSPECTS).entry(path.clone()).or_insert_with(|| Box::leak(Box::new(Suspect { path, c_path }))))
    }

    /// Makes a call that gives the device a kernel to work on.
    #[inline]
    pub fn starting<T>(&self, suspect: Option<&'static Suspect>, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(suspect) = suspect else { return call() };
        self.busy.set(suspect);
        BUSY.set(suspect);
        self.during(call)
    }

    /// Makes a call that works on a kernel and is done with it on return, as compiling is.
    pub fn briefly<T>(&self, suspect: Option<&'static Suspect>, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let unfinished = self.busy.get();
        let value = self.starting(suspect, call)?;
        self.release();
        self.starting(unfinished, || Ok(value))
    }

    /// Makes a call after which, if it succeeds, the device has nothing left to do.
    pub fn finishing<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.during(call).inspect(|_| self.release())
    }

    #[inline]
    pub fn during<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let was_in_driver = IS_IN_DRIVER.replace(true);
        let outcome = call();
        IS_IN_DRIVER.set(was_in_driver);
        outcome.inspect_err(|error| self.failed(error.kind()))
    }

    #[cold]
    fn failed(&self, kind: ErrorKind) {
        // Whatever is tried on a device that is already dead is not to blame.
        if matches!(kind, ErrorKind::DeviceLost | ErrorKind::Crashed) && !self.is_dead.swap(true, Ordering::Relaxed) {
            self.busy.get().into_iter().for_each(|suspect| _ = fs::File::create(&suspect.path));
        }
        self.release();
    }

    fn release(&self) {
        let finished = self.busy.0.swap(null_mut(), Ordering::AcqRel);
        _ = BUSY.0.compare_exchange(finished, null_mut(), Ordering::AcqRel, Ordering::Relaxed);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.release();
    }
}
