//! The hook through which whoever opened a context hears what its device is at.

use super::Kernel;
use crate::Error;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// A call into the backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// It works on the kernel, and is done with it on return.
    Compile,
    /// It leaves the device working on the kernel.
    Launch,
    /// It may wait for earlier work, or may not: a copy, a fence, or the wait for one.
    Write,
    /// If it succeeds, the device has nothing left to do.
    Wait,
}

pub trait Observer: Send + Sync + UnwindSafe + RefUnwindSafe {
    /// The observer for the calls that concern one kernel.
    fn of_kernel(&self, kernel: &Kernel) -> Option<Box<dyn Observer>>;

    /// Whether each launch is to include the wait for it.
    fn awaits_launches(&self) -> bool;

    fn before(&self, call: Call);

    fn after(&self, call: Call, failure: Option<&Error>);
}
