//! Telling what a process made from what it inherited.
//!
//! `fork` copies memory, but only the thread that called it. A driver, a thread pool or the connection to a worker
//! therefore looks whole in the child, which would wait for threads that are gone, or take its parent's replies.

use crate::lock;
use devpick_core::{Backend, Error, ErrorKind, Problem, Result};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{collections::BTreeMap, mem::ManuallyDrop};

/// The forks between the first process and this one. Asking the system for the process's id would slow every launch.
static FORKS: AtomicU32 = AtomicU32::new(0);
/// When each backend first loaded its drivers.
static DRIVERS: Mutex<BTreeMap<Backend, Generation>> = Mutex::new(BTreeMap::new());

/// A process, as opposed to those that it is forked from or into.
#[derive(Clone, Copy, Debug)]
pub struct Generation(u32);

impl Generation {
    /// This process.
    pub fn current() -> Self {
        #[cfg(unix)]
        {
            extern "C" fn count() {
                FORKS.fetch_add(1, Relaxed);
            }
            static COUNTING: std::sync::Once = std::sync::Once::new();
            // SAFETY: the handler only changes an atomic, which a child may do.
            COUNTING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count)) });
        }
        Self(FORKS.load(Relaxed))
    }

    /// Whether it is a process that this one was forked from.
    #[inline]
    pub fn is_ancestor(self) -> bool {
        self.0 != FORKS.load(Relaxed)
    }

    /// Fails in a child of that process.
    #[inline]
    pub fn check(self) -> Result<()> {
        if self.is_ancestor() { Err(inherited()) } else { Ok(()) }
    }
}

#[cold]
fn inherited() -> Error {
    Error::new(
        ErrorKind::DeviceLost,
        "the device was opened before a fork, and only the parent can use it: open it again",
    )
}

/// A value that a forked child may neither use nor drop.
#[derive(Debug)]
pub struct ProcessBound<T> {
    value: ManuallyDrop<T>,
    owner: Option<Generation>,
}

impl<T> ProcessBound<T> {
    /// With no owner, it is for any process.
    pub fn new(value: T, owner: Option<Generation>) -> Self {
        Self { value: ManuallyDrop::new(value), owner }
    }

    /// The process that it is bound to.
    pub fn owner(&self) -> Option<Generation> {
        self.owner
    }

    /// The value, in its own process.
    #[inline]
    pub fn get(&self) -> Result<&T> {
        self.owner.map_or(Ok(()), Generation::check).map(|()| &*self.value)
    }

    /// As [`ProcessBound::get`].
    pub fn get_mut(&mut self) -> Result<&mut T> {
        self.owner.map_or(Ok(()), Generation::check).map(|()| &mut *self.value)
    }

    /// The value in any process, for one who answers for its use.
    pub fn get_anywhere(&self) -> &T {
        &self.value
    }

    /// Gives it up, in its own process.
    pub fn into_inner(self) -> Result<T> {
        self.get()?;
        // SAFETY: `self` is never dropped, so the value is taken once.
        Ok(unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).value) })
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if !self.owner.is_some_and(Generation::is_ancestor) {
            // SAFETY: the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) };
        }
    }
}

/// Notes that a backend is about to call its drivers, or says why it must not.
pub fn claim_drivers(backend: Backend) -> Result<(), Problem> {
    if !lock(&DRIVERS).entry(backend).or_insert_with(Generation::current).is_ancestor() {
        return Ok(());
    }
    let remedy =
        "Use `Auto` and call `devpick::init()` first in `main`, so that a worker can load them; or fork earlier";
    Err(Problem::new(backend, "its drivers were loaded before a fork, and cannot work in the child")
        .with_remedy(remedy))
}

/// Whether any backend's drivers were loaded before a fork. Those of two backends may be one library, as NVIDIA's are.
pub fn has_inherited_drivers() -> bool {
    lock(&DRIVERS).values().any(|loader| loader.is_ancestor())
}
