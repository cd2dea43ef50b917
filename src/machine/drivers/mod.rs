//! Finds out which drivers work, so that a bad one costs nothing but its own devices.

mod choice;
mod diagnose;
mod installed;
mod loader;
mod probe;
mod report;
#[cfg(all(test, target_os = "linux"))]
mod tests;

pub use choice::DriverChoice;
pub use loader::Loader;
pub use probe::Thoroughness;
pub use report::{DriverReport, DriverStatus};

use super::environment::Environment;
use devpick_core::backend::{BackendInfo, device_gone};
use devpick_core::{Descriptor, Inventory, Result};
use devpick_isolate::{Exit, IsolatedDevice, Listing, Worker};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, time::Duration};
use {installed::Installed, probe::Probes};

/// One backend's devices, the state of its drivers, and how each device is safely reached.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discovery {
    pub inventory: Inventory,
    pub drivers: Vec<DriverReport>,
    /// Whether the application itself may load every installed driver.
    pub is_safe_in_process: bool,
    /// For how long all this can be believed.
    pub lifetime: Duration,
    pub has_tried_each: bool,
    /// Whether the inventory was put together from drivers that were listed alone.
    is_apart: bool,
    /// By id, for the drivers that were tried alone.
    routes: BTreeMap<String, Route>,
}

/// How a worker that loads a single driver finds a device.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Route {
    filter: loader::Filter,
    /// It differs from the inventory's only where two drivers list the same device.
    id: String,
}

impl Discovery {
    /// Explains an inventory that was listed with no worker.
    pub fn in_process(info: &BackendInfo, environment: &Environment, inventory: Inventory) -> Self {
        let probes = Probes { together: Ok(Listing { inventory, exit: Exit::Clean }), alone: Vec::new() };
        diagnose::conclude(&Installed::find(info, environment), probes)
    }

    /// Lists within `deadline`. Whatever fails becomes a problem in the inventory.
    pub fn through_workers(
        info: &BackendInfo,
        environment: &Environment,
        worker: &Worker,
        deadline: Duration,
        thoroughness: Thoroughness,
    ) -> Self {
        let installed = Installed::find(info, environment);
        diagnose::conclude(&installed, probe::probe(&installed, worker, deadline, thoroughness))
    }

    /// The device, in a worker that loads the drivers with which it was listed.
    pub fn device(&self, worker: Worker, descriptor: &Descriptor) -> Result<IsolatedDevice> {
        if !self.inventory.devices().any(|device| device.id == descriptor.id) {
            return Err(device_gone(descriptor));
        }
        let mut descriptor = descriptor.clone();
        let Some(route) = self.routes.get(&descriptor.id).filter(|_| self.is_apart) else {
            return Ok(IsolatedDevice::new(worker, descriptor));
        };
        descriptor.id.clone_from(&route.id);
        Ok(IsolatedDevice::new(probe::filtered(&worker, &route.filter), descriptor))
    }
}
