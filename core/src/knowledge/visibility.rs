//! The variables with which NVIDIA, AMD and Intel hide cards. On a cluster, a hidden card is someone else's.
//!
//! Only the maker's own compute driver reads them, so the cards that it lists are the witnesses, and a card that it
//! leaves out is hidden on every route. Where there is no such driver, the variables are read here, and the cards are
//! counted as it would count them.

use super::{Maker, Subject, identity};
use crate::{Backend, Class, Descriptor, Inventory, Position, Uuid, Variables};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

pub(crate) const CUDA: &str = "CUDA_VISIBLE_DEVICES";
/// For all of ROCm. The next two count among the cards that it leaves.
pub(crate) const ROCR: &str = "ROCR_VISIBLE_DEVICES";
/// For HIP alone.
pub(crate) const HIP: &str = "HIP_VISIBLE_DEVICES";
/// For AMD's OpenCL alone.
pub(crate) const ORDINAL: &str = "GPU_DEVICE_ORDINAL";
pub(crate) const LEVEL_ZERO: &str = "ZE_AFFINITY_MASK";

const MASKS: [(Maker, &[&str]); 3] =
    [(Maker::Nvidia, &[CUDA]), (Maker::Amd, &[ROCR, HIP, ORDINAL]), (Maker::Intel, &[LEVEL_ZERO])];

impl Inventory {
    /// Marks as unusable each card that `variables` hide. `evidence` is this inventory with whatever else the makers'
    /// compute drivers list under the same variables.
    #[doc(hidden)]
    pub fn hide_cards(&mut self, variables: &Variables, evidence: &Inventory) {
        for (maker, names) in masks_in_force(variables) {
            let fleet = Fleet::of(maker, evidence);
            let visible = fleet.visible_routes(variables);
            self.update(|device| {
                if card_maker(device) == Some(maker) && !visible.contains(&device.position) {
                    device.unusable = Some(format!("is hidden by {}", names.join(" or ")));
                }
            });
        }
    }

    /// Whether a card is listed by an API that may ignore one of `variables`.
    #[doc(hidden)]
    pub fn may_show_hidden_cards(&self, variables: &Variables) -> bool {
        let mut others = self.devices().filter(|device| device.backend != Backend::Cuda);
        let makers: Vec<_> = masks_in_force(variables).map(|(maker, _)| Some(maker)).collect();
        !makers.is_empty() && others.any(|device| makers.contains(&card_maker(device)))
    }
}

fn masks_in_force(variables: &Variables) -> impl Iterator<Item = (Maker, Vec<&'static str>)> {
    let in_force =
        |names: &[&'static str]| names.iter().copied().filter(|name| entries(variables, name).is_some()).collect();
    MASKS.into_iter().map(move |(maker, names)| (maker, in_force(names))).filter(|(_, names)| !Vec::is_empty(names))
}

/// What a variable lists, unless it restricts nothing.
pub(crate) fn entries<'a>(variables: &'a Variables, name: &str) -> Option<Vec<&'a str>> {
    let list = variables.get(name)?.trim();
    let is_no_mask = name == LEVEL_ZERO && matches!(list, "" | "default");
    (!is_no_mask).then(|| list.split(',').map(str::trim).filter(|_| !list.is_empty()).collect())
}

pub(crate) fn card_maker(device: &Descriptor) -> Option<Maker> {
    // An FPGA is none of its maker's GPUs.
    device.class.is_gpu().then(|| Subject::new(device).maker)
}

/// Whether its driver reads its maker's variables.
pub(crate) fn is_witness(device: &Descriptor) -> bool {
    let drivers = ["NVIDIA CUDA", "AMD Accelerated", "Intel(R) OpenCL"];
    let is_makers_own = drivers.iter().any(|name| device.platform.starts_with(name));
    device.class.is_gpu() && (device.backend == Backend::Cuda || device.backend == Backend::OpenCl && is_makers_own)
}

/// One maker's cards.
pub(crate) struct Fleet<'a> {
    maker: Maker,
    /// The routes to each, in the order in which the maker's driver would number them.
    pub cards: Vec<Vec<&'a Descriptor>>,
    /// The cards that this driver does list, in its order, as indices into `cards`.
    pub witnessed: Vec<usize>,
}

impl<'a> Fleet<'a> {
    pub fn of(maker: Maker, machine: &'a Inventory) -> Self {
        let mut cards = machine.hardware();
        cards.retain(|routes| card_maker(routes[0]) == Some(maker));
        // CUDA begins with the fastest, and Intel with the discrete ones.
        cards.sort_by_cached_key(|routes| {
            let speed = Subject::new(routes[0]).peak().filter(|_| maker == Maker::Nvidia).map(|peak| peak.f32 as u64);
            let is_integrated = maker == Maker::Intel && routes[0].class == Class::Integrated;
            let position = routes.iter().map(|route| route.position).min();
            (Reverse(speed), is_integrated, routes.iter().find_map(|route| route.pci), position)
        });
        let witness = |routes: &[&Descriptor]| routes.iter().filter(|it| is_witness(it)).map(|it| it.position).min();
        let mut witnessed: Vec<_> = (0..cards.len()).filter(|&card| witness(&cards[card]).is_some()).collect();
        // Intel's driver spreads its cards over platforms, which the loader shuffles.
        if maker != Maker::Intel {
            witnessed.sort_by_key(|&card| witness(&cards[card]));
        }
        Self { maker, cards, witnessed }
    }

    fn visible_routes(&self, variables: &Variables) -> HashSet<Position> {
        let visible: HashSet<_> = self.visible_cards(variables).into_iter().collect();
        let routes =
            || self.cards.iter().enumerate().flat_map(|(card, routes)| routes.iter().map(move |it| (card, *it)));
        let mut has_hidden_twin = HashMap::<_, bool>::new();
        for (card, route) in routes() {
            *has_hidden_twin.entry((identity::driver(route), &route.name)).or_default() |= !visible.contains(&card);
        }
        // A route that was joined to its card by name alone may as well lead to a twin.
        let is_certain = |card: usize, route: &Descriptor| {
            let is_identified = route.pci.is_some() || Subject::new(route).real_uuid().is_some();
            is_identified || is_witness(route) || self.cards[card].len() == 1
        };
        let is_visible = |&(card, route): &(usize, &Descriptor)| {
            visible.contains(&card)
                && (is_certain(card, route) || !has_hidden_twin[&(identity::driver(route), &route.name)])
        };
        routes().filter(is_visible).map(|(_, route)| route.position).collect()
    }

    fn visible_cards(&self, variables: &Variables) -> Vec<usize> {
        let is_witnessed = !self.witnessed.is_empty();
        let keep = |name, cards: Vec<usize>| {
            let Some(entries) = entries(variables, name) else { return cards };
            // A driver that lists more cards than a variable names has not read it.
            let is_obeyed = is_witnessed && cards.len() <= entries.iter().take_while(|it| !it.starts_with('-')).count();
            if is_obeyed && name != HIP { cards } else { self.named(&entries, &cards) }
        };
        let listed = if is_witnessed { self.witnessed.clone() } else { (0..self.cards.len()).collect() };
        match self.maker {
            Maker::Amd => {
                let for_opencl = keep(ORDINAL, keep(ROCR, listed));
                match entries(variables, ORDINAL).zip(entries(variables, HIP)) {
                    // OpenCL's cards have lost the numbers by which HIP knows them.
                    Some((ordinals, for_hip)) => for_opencl
                        .into_iter()
                        .zip(ordinals)
                        .filter(|(_, it)| for_hip.contains(it))
                        .map(|it| it.0)
                        .collect(),
                    None => keep(HIP, for_opencl),
                }
            }
            Maker::Intel => keep(LEVEL_ZERO, listed),
            _ => keep(CUDA, listed),
        }
    }

    /// Those of `cards` that `entries` name. Intel's driver skips an entry that names none, and the others stop at it.
    fn named(&self, entries: &[&str], cards: &[usize]) -> Vec<usize> {
        let by_uuid = |entry: &str| {
            let digits = Uuid::digits_in(entry.starts_with(['G', 'M']).then_some(entry)?);
            let has_it =
                |route: &&Descriptor| Subject::new(route).real_uuid().is_some_and(|uuid| uuid.starts_with(&digits));
            cards.iter().copied().find(|&card| self.cards[card].iter().any(has_it))
        };
        // The 1 of Intel's `0.1` is a tile.
        let by_index = |entry: &str| cards.get(entry.split('.').next()?.parse::<usize>().ok()?).copied();
        let found = entries.iter().map(|entry| by_index(entry).or_else(|| by_uuid(entry)));
        match self.maker {
            Maker::Intel => found.flatten().collect(),
            // No other API knows ROCm's UUIDs, but as many of them as there are cards leave none out.
            Maker::Amd if entries.iter().filter(|it| it.starts_with("GPU-")).count() >= cards.len() => cards.to_vec(),
            _ => found.map_while(|card| card).collect(),
        }
    }
}
