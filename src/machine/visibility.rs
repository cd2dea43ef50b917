//! Keeps every backend off the cards that `CUDA_VISIBLE_DEVICES` hides.

use super::Machine;
use crate::platforms::nvidia_compute;
use devpick_core::{Inventory, backend::BackendInfo};
use std::ffi::OsStr;

impl Machine {
    /// Only NVIDIA's own compute drivers know which cards are hidden, so those that the platform lacks are asked too.
    pub(super) fn without_hidden_cards(&self, mut inventory: Inventory) -> Inventory {
        let is_restricted = self.environment.variables.contains_key(OsStr::new("CUDA_VISIBLE_DEVICES"));
        if is_restricted && inventory.may_show_hidden_cards() {
            let witnesses = nvidia_compute();
            let is_unheard = |info: &BackendInfo| self.real(info.backend).is_none();
            let others = Self::under(&witnesses).list(&witnesses, is_unheard);
            inventory.hide_nvidia_cards(&Inventory::merge([inventory.clone(), others]));
        }
        inventory
    }
}
