//! Leaves each maker's compute driver with the chosen card alone, or with none.

use super::View;
use crate::knowledge::visibility::{CUDA, Fleet, HIP, LEVEL_ZERO, ORDINAL, ROCR, card_maker, entries};
use crate::knowledge::{Maker, Subject};
use crate::{Backend, Descriptor, Inventory, Variables};

/// An empty mask means no mask to Intel's driver, so this names a card that no machine has.
const NO_INTEL_CARD: &str = "255";

/// What narrows one maker's cards.
pub struct Mask {
    pub maker: Maker,
    /// The variable that notes name.
    pub name: &'static str,
    /// Each variable with its value, or why there are none to give.
    pub values: Result<Vec<(&'static str, String)>, &'static str>,
}

/// `routes` are all that lead to the chosen hardware.
pub(super) fn for_choice(routes: &[&Descriptor], is_gpu_off: bool, view: &View, inherited: &Variables) -> Vec<Mask> {
    let machine = view.machine;
    let chosen_maker = routes.first().and_then(|route| card_maker(route));
    let mask = |(maker, name, nothing): (Maker, &'static str, &str)| {
        let fleet = Fleet::of(maker, machine);
        let card = Card { routes, fleet: &fleet, view, inherited };
        let values = match (maker, chosen_maker) {
            (Maker::Nvidia, Some(Maker::Nvidia)) => card.for_nvidia().ok_or("this card's name under CUDA is unknown"),
            (Maker::Amd, Some(Maker::Amd)) => card.for_amd().ok_or("this card's number under ROCm is unknown"),
            (Maker::Intel, Some(Maker::Intel)) => card.for_intel().ok_or("this card's number is unknown"),
            // A card that only CUDA or HIP can see is kept from the child only if the user wants no GPU.
            _ if fleet.cards.is_empty() && !(maker == Maker::Nvidia && is_gpu_off) => return None,
            (Maker::Nvidia, Some(Maker::Amd)) => Err("HIP reads it too, and would lose this card"),
            _ => Ok(vec![(name, nothing.into())]),
        };
        Some(Mask { maker, name, values })
    };
    let amd = if has_rocm_runtime(machine) { ROCR } else { ORDINAL };
    let makers = [(Maker::Nvidia, CUDA, ""), (Maker::Amd, amd, "-1"), (Maker::Intel, LEVEL_ZERO, NO_INTEL_CARD)];
    makers.into_iter().filter_map(mask).collect()
}

/// AMD's drivers for Windows, and its old ones for Linux, are not built on ROCm's runtime.
fn has_rocm_runtime(machine: &Inventory) -> bool {
    !machine.devices().any(|device| {
        let is_other = device.driver_version.as_ref().is_some_and(|version| !version.contains("HSA"));
        device.platform == "Direct3D 12" || device.platform.starts_with("AMD Accelerated") && is_other
    })
}

/// The chosen card, among those of its maker.
struct Card<'a> {
    routes: &'a [&'a Descriptor],
    fleet: &'a Fleet<'a>,
    view: &'a View<'a>,
    inherited: &'a Variables,
}

impl Card<'_> {
    fn for_nvidia(&self) -> Option<Vec<(&'static str, String)>> {
        let by_uuid = self.routes.iter().find_map(|route| {
            let uuid = Subject::new(route).real_uuid()?;
            Some(format!("{}-{uuid}", if route.name.contains(" MIG ") { "MIG" } else { "GPU" }))
        });
        let is_numbered = self.routes.iter().any(|route| route.backend == Backend::Cuda);
        Some(vec![(CUDA, by_uuid.or_else(|| self.entry(&[CUDA]).filter(|_| is_numbered))?)])
    }

    fn for_amd(&self) -> Option<Vec<(&'static str, String)>> {
        if !has_rocm_runtime(self.view.machine) {
            return self.entry(&[ORDINAL]).map(|entry| vec![(ORDINAL, entry.clone()), (HIP, entry)]);
        }
        // The others count among what is left. HIP's also overrules an inherited `CUDA_VISIBLE_DEVICES`.
        let mut values = vec![(ROCR, self.entry(&[ORDINAL, ROCR])?), (HIP, "0".into())];
        values.extend(self.inherited.get(ORDINAL).map(|_| (ORDINAL, "0".into())));
        Some(values)
    }

    fn for_intel(&self) -> Option<Vec<(&'static str, String)>> {
        // The entries may be tiles of one card.
        let count = entries(self.inherited, LEVEL_ZERO).map(|entries| entries.len());
        let is_one_each = self.fleet.witnessed.is_empty() || count.is_none_or(|it| it == self.fleet.witnessed.len());
        self.entry(&[LEVEL_ZERO]).filter(|_| is_one_each).map(|entry| vec![(LEVEL_ZERO, entry)])
    }

    /// What the last of `masks` calls the card. Each of them that is inherited counts among those that the next leaves.
    fn entry(&self, masks: &[&str]) -> Option<String> {
        let Fleet { cards, witnessed, .. } = self.fleet;
        let card = cards.iter().position(|routes| routes[0].position == self.routes[0].position)?;
        if witnessed.is_empty() {
            // It is our own count, which a child can repeat only if its one driver has all the cards.
            let are_all_shown = cards.iter().all(|routes| routes.iter().any(|route| self.view.shows(route)));
            return are_all_shown.then(|| card.to_string());
        }
        let lists: Vec<_> = masks.iter().filter_map(|name| entries(self.inherited, name)).collect();
        // A card that the driver leaves out for no known reason may still have a number.
        if lists.is_empty() && witnessed.len() < cards.len() {
            return None;
        }
        let index = witnessed.iter().position(|&shown| shown == card)?.to_string();
        lists.iter().try_fold(index, |entry, list| match entry.parse::<usize>() {
            Ok(index) => list.get(index).map(|&entry| entry.into()),
            Err(_) => Some(entry),
        })
    }
}
