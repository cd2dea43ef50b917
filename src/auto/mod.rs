//! Every backend behind one type.

mod any;
#[cfg(feature = "native")]
mod threads;

use crate::{Backend, Descriptor, Inventory, Platform, Problem, Result};
use any::{AnyDevice, AnyPlatform};
use devpick_core::backend::device_gone;

/// The best device of any backend that the program was built with, chosen at run time.
pub struct Auto {
    platforms: Vec<Result<AnyPlatform, Problem>>,
}

impl Auto {
    /// Loads no driver until devices are listed. `DEVPICK_THREADS` sets the native backend's thread count.
    pub fn new() -> Self {
        Self { platforms: AnyPlatform::all() }
    }

    fn gather(&self, list: fn(&AnyPlatform) -> Inventory) -> Inventory {
        let parts = self.platforms.iter().map(Result::as_ref);
        Inventory::merge(parts.map(|platform| platform.map_or_else(|problem| problem.clone().into(), list)))
    }
}

impl Default for Auto {
    fn default() -> Self {
        Self::new()
    }
}

impl Platform for Auto {
    type Device = AnyDevice;

    fn backend(&self) -> Option<Backend> {
        None
    }

    fn inventory(&self) -> Inventory {
        self.gather(Platform::inventory)
    }

    fn inventory_without_drivers(&self) -> Inventory {
        self.gather(Platform::inventory_without_drivers)
    }

    fn device(&self, descriptor: &Descriptor) -> Result<AnyDevice> {
        let platform = self.platforms.iter().flatten().find(|platform| platform.backend() == Some(descriptor.backend));
        platform.ok_or_else(|| device_gone(descriptor))?.device(descriptor)
    }
}
