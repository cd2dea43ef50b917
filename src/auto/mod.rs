//! Every backend behind one type.

mod any;

use crate::{Backend, Descriptor, Inventory, Platform, Result};
use any::{AnyDevice, AnyPlatform};
use devpick_core::backend::device_gone;

/// The best device of any backend that the program was built with, chosen at run time.
pub struct Auto {
    platforms: Vec<AnyPlatform>,
}

impl Auto {
    /// Loads no driver until devices are listed.
    pub fn new() -> Self {
        Self { platforms: AnyPlatform::all() }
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
        Inventory::merge(self.platforms.iter().map(Platform::inventory))
    }

    fn inventory_without_drivers(&self) -> Inventory {
        Inventory::merge(self.platforms.iter().map(Platform::inventory_without_drivers))
    }

    fn device(&self, descriptor: &Descriptor) -> Result<AnyDevice> {
        let platform = self.platforms.iter().find(|platform| platform.backend() == Some(descriptor.backend));
        platform.ok_or_else(|| device_gone(descriptor))?.device(descriptor)
    }
}
