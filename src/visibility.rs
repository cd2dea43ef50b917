//! Keeps every backend off the cards that `CUDA_VISIBLE_DEVICES` hides.

use crate::{Auto, Backend, Inventory, Platform};
use devpick_core::backend::Nature;

fn is_restricted(inventory: &Inventory) -> bool {
    std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() && inventory.has_nvidia_card()
}

/// For an inventory of every backend, which is its own evidence.
pub(crate) fn restricted(mut inventory: Inventory) -> Inventory {
    if is_restricted(&inventory) {
        inventory.hide_nvidia_cards(&inventory.clone());
    }
    inventory
}

/// A platform's devices. One API alone cannot tell which cards are hidden, so the others are asked.
pub(crate) fn inventory(platform: &impl Platform) -> Inventory {
    let mut inventory = platform.inventory();
    let may_ignore = platform.nature() != Nature::Scripted && platform.backend().is_some_and(|it| it != Backend::Cuda);
    if may_ignore && is_restricted(&inventory) {
        inventory.hide_nvidia_cards(&Auto::new().inventory());
    }
    inventory
}
