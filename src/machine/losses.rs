//! The devices that this process has lost, so that opening again moves on.
//!
//! It is not kept on disk: a reset or a new process may well find the device sound.

use super::{Machine, routes_to_card};
use crate::run::LossHook;
use devpick_core::{Descriptor, Error, Inventory, Position};
use devpick_host::lock;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The machine, the platform's owner, and the device's id.
type Key = (u64, String, String);

static LOSSES: Mutex<BTreeMap<Key, Error>> = Mutex::new(BTreeMap::new());

impl Machine {
    fn loss_key(&self, device: &Descriptor) -> Key {
        let machine = self.backends.iter().find(|info| info.backend == device.backend).map_or(0, |info| info.machine);
        (machine, self.owner.clone(), device.id.clone())
    }

    pub(super) fn loss_hook(&self, device: &Descriptor) -> LossHook {
        let key = self.loss_key(device);
        Box::new(move |error| _ = lock(&LOSSES).entry(key.clone()).or_insert_with(|| error.clone()))
    }

    /// Whether any device has been lost, here or on another machine.
    pub fn has_losses(&self) -> bool {
        !lock(&LOSSES).is_empty()
    }

    /// Each lost device of an inventory, and how it was lost.
    pub fn losses(&self, inventory: &Inventory) -> Vec<(Position, Error)> {
        let losses = lock(&LOSSES);
        let loss = |device: &Descriptor| Some((device.position, losses.get(&self.loss_key(device))?.clone()));
        if losses.is_empty() { Vec::new() } else { inventory.devices().filter_map(loss).collect() }
    }

    /// Whether this is a route to a card that has been lost, by this route or by another.
    pub fn is_on_lost_card(&self, device: &Descriptor, inventory: &Inventory) -> bool {
        let routes = routes_to_card(device, inventory);
        self.losses(inventory).iter().any(|(lost, _)| routes.contains(lost))
    }
}

/// Those of the real machine.
pub(super) fn forget() {
    lock(&LOSSES).retain(|(machine, ..), _| *machine != 0);
}
