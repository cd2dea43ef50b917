//! Several devices for one process, and several processes on one machine.

use super::{Decision, Verdict, rank::Rank};
use crate::knowledge::{Subject, identity};
use crate::{Class, Descriptor, Inventory, Variables};

/// The innermost launcher comes first: `torchrun` and `mpirun` are often started by `srun`.
const LOCAL_RANK_VARIABLES: [&str; 7] = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "PMI_LOCAL_RANK",
    "SLURM_LOCALID",
];

/// A process's number among those that a launcher started on this machine, and the variable that gave it.
pub(crate) type LocalRank = (usize, &'static str);

/// Some tools set a variable to -1 to say that there is no launcher.
pub(crate) fn local_rank(variables: &Variables) -> Option<LocalRank> {
    LOCAL_RANK_VARIABLES.into_iter().find_map(|name| Some((variables.filled(name)?.parse().ok()?, name)))
}

/// Moves this rank's share of the equally good devices to the front, and says how many there are if several.
pub(super) fn take_turn(ranking: &mut [&Rank], rank: usize) -> Option<usize> {
    let best = *ranking.first()?;
    let mut peers: Vec<_> = (0..ranking.len()).filter(|&index| ranking[index].is_as_good_as(best)).collect();
    // Vulkan may list a card twice.
    let cards = identity::representatives(&Vec::from_iter(peers.iter().map(|&index| ranking[index].device)));
    peers = peers.into_iter().zip(cards).enumerate().filter(|(at, (_, card))| at == card).map(|(_, it)| it.0).collect();
    // Every rank must count in the same order, and the memory that a driver reports can differ between processes.
    peers.sort_by_key(|&index| (ranking[index].device.pci, &ranking[index].device.id));
    ranking[..=peers[rank % peers.len()]].rotate_right(1);
    (peers.len() > 1).then_some(peers.len())
}

impl Decision {
    /// Makes it a choice of `count` distinct pieces of hardware, or of none if there are too few.
    pub(super) fn widen(&mut self, inventory: &Inventory, count: usize) {
        let available = self.distinct(inventory);
        let is_enough = available.len() >= count;
        let chosen = if is_enough { &available[..count] } else { &[] };
        let places: std::collections::HashMap<_, _> = chosen.iter().map(|device| device.position).zip(1..).collect();
        for assessment in &mut self.devices {
            if let Some(place) = places.get(&assessment.position) {
                (assessment.verdict, assessment.reason) =
                    (Verdict::Chosen, format!("is number {place} of the {count} wanted"));
            } else if !is_enough && matches!(assessment.verdict, Verdict::Chosen | Verdict::Outranked) {
                (assessment.verdict, assessment.reason) =
                    (Verdict::Outranked, "would do, if there were enough others".into());
            }
        }
        if !is_enough {
            self.notes.push(format!("{count} distinct devices are wanted, and only {} would do", available.len()));
        }
        self.all_chosen = chosen.iter().copied().cloned().collect();
        self.chosen = self.all_chosen.first().cloned();
    }
}

impl Inventory {
    /// A name for the physical device behind `device`, the same through every route and in every process.
    pub fn hardware_name(&self, device: &Descriptor) -> String {
        let routes = self.routes_to(device);
        let is_elsewhere = |other: &&Descriptor| !routes.iter().any(|route| route.position == other.position);
        let is_sibling = |other: &&Descriptor| (other.backend, &other.platform) == (device.backend, &device.platform);
        let siblings = || self.devices().filter(is_sibling).filter(is_elsewhere);
        if device.class == Class::Cpu {
            return if siblings().any(|other| other.class == Class::Cpu) { device.id.clone() } else { "cpu".into() };
        }
        // The partitions of one card share its address, and some drivers give equal cards one UUID.
        let address =
            routes.iter().find_map(|route| route.pci).filter(|&pci| !siblings().any(|other| other.pci == Some(pci)));
        let by_address = address.map(|pci| crate::PciAddress { domain: pci.domain.or(Some(0)), ..pci }.to_string());
        let uuid = routes.iter().find_map(|route| Subject::new(route).real_uuid());
        let by_uuid = || Some(uuid.filter(|&uuid| !siblings().any(|other| other.uuid == Some(uuid)))?.to_string());
        let by_model = || {
            let model = |route: &Descriptor| Subject::new(route).model_names().into_iter().next();
            let (own, first) =
                (model(routes.first()?)?, |card: &[&Descriptor]| card.iter().map(|it| it.position).min());
            let is_earlier_twin =
                |card: &&Vec<&Descriptor>| first(card) < first(&routes) && model(card[0]).as_ref() == Some(&own);
            Some(format!("{own:?} {}", self.hardware().iter().filter(is_earlier_twin).count()))
        };
        by_address.or_else(by_uuid).or_else(by_model).unwrap_or_else(|| device.id.clone())
    }

    /// Every route to the hardware behind `device`, best first.
    pub(crate) fn routes_to(&self, device: &Descriptor) -> Vec<&Descriptor> {
        let is_its_card = |routes: &Vec<&Descriptor>| routes.iter().any(|route| route.position == device.position);
        self.hardware().into_iter().find(is_its_card).unwrap_or_default()
    }
}
