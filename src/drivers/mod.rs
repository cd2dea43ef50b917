//! Finds out which drivers work, so that a bad one costs nothing but its own devices.

mod diagnose;
mod fingerprint;
mod host;
mod installed;
mod loader;
mod probe;
mod report;
#[cfg(all(test, target_os = "linux"))]
mod tests;

pub(crate) use fingerprint::fingerprint;
pub use report::{DriverReport, DriverStatus};

use devpick_core::backend::device_gone;
use devpick_core::{Backend, Descriptor, Inventory, Result};
use devpick_isolate::{IsolatedDevice, Listing, Worker};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, time::Duration};
use {host::Host, installed::Installed, probe::Probes};

/// One backend's devices, the state of its drivers, and how each device is safely reached.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Discovery {
    pub inventory: Inventory,
    pub drivers: Vec<DriverReport>,
    /// Whether the application itself may load every installed driver.
    pub is_safe_in_process: bool,
    /// By id; empty if the drivers were listed together.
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
    pub fn in_process(backend: Backend, inventory: Inventory) -> Self {
        let probes = Probes { together: Ok(Listing { inventory, is_well_behaved: true }), alone: Vec::new() };
        diagnose::conclude(&Installed::find(backend, &Host::current()), probes)
    }

    /// Lists within `deadline`. Whatever fails becomes a problem in the inventory.
    pub fn through_workers(backend: Backend, worker: &Worker, deadline: Duration) -> Self {
        Self::probe(backend, worker, deadline, false)
    }

    /// The same, but tries each driver alone even if all is well, so that each has a result of its own.
    pub fn driver_by_driver(backend: Backend, worker: &Worker, deadline: Duration) -> Self {
        Self::probe(backend, worker, deadline, true)
    }

    fn probe(backend: Backend, worker: &Worker, deadline: Duration, is_thorough: bool) -> Self {
        let installed = Installed::find(backend, &Host::current());
        diagnose::conclude(&installed, probe::probe(&installed, worker, deadline, is_thorough))
    }

    /// Whether anything crashed, hung or reported an error.
    pub fn has_failures(&self) -> bool {
        self.drivers.iter().any(|driver| matches!(driver.status, DriverStatus::Broken | DriverStatus::Misbehaving))
    }

    /// The device, in a worker that loads the drivers with which it was listed.
    pub fn device(&self, worker: &Worker, descriptor: &Descriptor) -> Result<IsolatedDevice> {
        if !self.inventory.devices().any(|device| device.id == descriptor.id) {
            return Err(device_gone(descriptor));
        }
        let Some(route) = self.routes.get(&descriptor.id) else { return Ok(worker.device(descriptor)) };
        let mut descriptor = descriptor.clone();
        descriptor.id.clone_from(&route.id);
        Ok(probe::filtered(worker, &route.filter).device(&descriptor))
    }
}
