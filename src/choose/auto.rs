//! The platforms that leave the backend to be chosen at run time.

use crate::machine::{DriverReport, Machine};
use crate::platforms::{Auto, Builtin, Either, Union, builtin};
use devpick_core::backend::{BackendInfo, Platform};
use devpick_core::{Backend, Descriptor, Inventory, Result};
use std::fmt;

impl Auto {
    /// Loads no driver until devices are listed. `DEVPICK_THREADS` sets the native backend's thread count.
    pub fn new() -> Self {
        Self(builtin())
    }

    /// Adds the backends of another platform, whose devices are then listed, tested and chosen with the others.
    ///
    /// Their drivers are tried in a worker if [`isolate::serve`](crate::isolate::serve) was called with the backend's
    /// name. One that has the name of a backend already here replaces that one, and gets no worker from `Auto`.
    ///
    /// ```
    /// use devpick::{Auto, Native, Picker};
    ///
    /// let picker = Picker::new(Auto::new().with(Native::with_threads(3))).device("native");
    /// assert_eq!(picker.open()?.device().properties.number("threads"), Some(3));
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn with<P: Platform>(self, other: P) -> Combined<Self, P> {
        Combined::new(self, other)
    }

    /// Tries every installed driver by itself, and reports what is wrong with it and how to mend that.
    pub fn drivers(&self) -> Vec<DriverReport> {
        Machine::under(self).driver_reports(self)
    }
}

impl Default for Auto {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Auto {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Auto")
    }
}

/// [`Auto`] with more backends. [`Auto::with`] makes one.
pub struct Combined<A, B>(Union<Either<A, B>>);

impl<A: Platform, B: Platform> Combined<A, B> {
    fn new(first: A, second: B) -> Self {
        Self(Union::new(Some(Either::First(first))).with(Either::Second(second)))
    }

    /// Adds yet another platform, as [`Auto::with`] does.
    pub fn with<P: Platform>(self, other: P) -> Combined<Self, P> {
        Combined::new(self, other)
    }
}

impl<A: Platform, B: Platform> fmt::Debug for Combined<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Combined").field(&Vec::from_iter(self.backends().iter().map(|it| it.backend.as_str()))).finish()
    }
}

macro_rules! forward_to_union {
    ($member:ty) => {
        type Device = <$member as Platform>::Device;

        fn backends(&self) -> Vec<BackendInfo> {
            self.0.backends()
        }

        fn list(&self, backends: &[Backend]) -> Inventory {
            self.0.list(backends)
        }

        fn device(&self, descriptor: &Descriptor) -> Result<Self::Device> {
            self.0.device(descriptor)
        }

        fn inventory(&self) -> Inventory {
            Machine::under(self).inventory(self)
        }
    };
}

impl Platform for Auto {
    forward_to_union!(Builtin);
}

impl<A: Platform, B: Platform> Platform for Combined<A, B> {
    forward_to_union!(Either<A, B>);
}
