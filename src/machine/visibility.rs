//! Keeps every backend off the cards that `CUDA_VISIBLE_DEVICES` and its like hide.

use super::Machine;
use crate::platforms::makers_compute;
use devpick_core::{Inventory, backend::BackendInfo};

impl Machine {
    /// Only a maker's own compute drivers know which cards are hidden, so those that the platform lacks are asked too.
    pub(super) fn without_hidden_cards(&self, mut inventory: Inventory) -> Inventory {
        let variables = self.environment.variables_of_drivers();
        if inventory.may_show_hidden_cards(&variables) {
            let witnesses = makers_compute();
            let is_unheard = |info: &BackendInfo| self.real(info.backend).is_none();
            let others = Self::under(&witnesses).list(&witnesses, is_unheard);
            inventory.hide_cards(&variables, &Inventory::merge([inventory.clone(), others]));
        }
        inventory
    }
}
