//! Which descriptors are routes to one piece of hardware.
//!
//! A false merge hides a card, and a missed one has it used twice. What settles most cases is that a driver lists each
//! card once, so a card never gets two routes through one driver. Within that rule, routes are joined by UUID, then by
//! PCI address, and those that are left without an address by the name of their model: a driver's first card of a
//! model is taken for another driver's first.

use super::{Maker, Subject, amd};
use crate::{Backend, Class, Descriptor, PciAddress, Uuid};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Evidence {
    Uuid(Uuid),
    Pci(PciAddress),
    /// A machine has one set of processors, whichever runtimes offer it.
    Host,
}

/// A way in which drivers name a card's model.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Model {
    Product(String),
    PciId(u32),
    Chip(String),
}

/// What tells one driver from another. Vulkan's are all one platform.
pub(crate) type Driver<'a> = (Backend, u32, &'a str, Option<&'a str>);

pub(crate) fn driver(device: &Descriptor) -> Driver<'_> {
    (device.backend, device.position.platform, &device.platform, device.properties.text("driver"))
}

/// For each device, the index of the first that is the same hardware.
pub(crate) fn representatives(devices: &[&Descriptor]) -> Vec<usize> {
    let subjects: Vec<_> = devices.iter().map(|device| Subject::new(device)).collect();
    let mut cards = Cards::new(&subjects);
    for witnesses in by_evidence(&subjects) {
        cards.join(&witnesses);
    }
    cards.join_by_model();
    cards.representatives
}

/// The devices that share each piece of evidence.
fn by_evidence(subjects: &[Subject]) -> Vec<Vec<usize>> {
    let mut domains = HashMap::<_, HashSet<_>>::new();
    for pci in subjects.iter().filter_map(|it| it.device.pci).filter(|pci| pci.domain.is_some()) {
        domains.entry(PciAddress { domain: None, ..pci }).or_default().insert(pci.domain);
    }
    let mut witnesses = HashMap::<_, Vec<usize>>::new();
    for (index, Subject { device, maker, .. }) in subjects.iter().enumerate() {
        let pci = device.pci.and_then(|pci| completed(pci, &domains)).map(Evidence::Pci);
        let (maker, evidence) = match device.class {
            Class::Software => continue,
            Class::Cpu => (Maker::Other, [Some(Evidence::Host), None]),
            _ => (*maker, [device.uuid.map(Evidence::Uuid), pci]),
        };
        evidence.into_iter().flatten().for_each(|evidence| witnesses.entry((maker, evidence)).or_default().push(index));
    }
    let mut shared: Vec<_> = witnesses.into_iter().filter(|(_, indices)| indices.len() > 1).collect();
    // UUIDs first: they tell apart the partitions of a card, which share its address.
    shared.sort_by_key(|((_, evidence), indices)| (!matches!(evidence, Evidence::Uuid(_)), indices[0]));
    shared.into_iter().map(|(_, indices)| indices).collect()
}

/// Devices as they are being sorted into cards.
struct Cards<'a> {
    subjects: &'a [Subject<'a>],
    representatives: Vec<usize>,
    /// The routes of the card that each device represents.
    routes: Vec<Vec<usize>>,
}

impl<'a> Cards<'a> {
    fn new(subjects: &'a [Subject<'a>]) -> Self {
        let indices = 0..subjects.len();
        Self { subjects, representatives: indices.clone().collect(), routes: indices.map(|it| vec![it]).collect() }
    }

    fn devices(&self, card: usize) -> impl Iterator<Item = &Subject<'a>> + Clone {
        self.routes[card].iter().map(|&index| &self.subjects[index])
    }

    /// Makes one card of these devices' cards, unless what is known of them forbids it.
    fn join(&mut self, devices: &[usize]) -> bool {
        let cards: HashSet<_> = devices.iter().map(|&index| self.representatives[index]).collect();
        let members: Vec<_> = cards.iter().flat_map(|&card| self.routes[card].iter().copied()).collect();
        if !may_be_one_card(members.iter().map(|&index| self.subjects[index].device)) {
            return false;
        }
        let first = members.iter().copied().min().unwrap_or_default();
        members.iter().for_each(|&index| self.representatives[index] = first);
        cards.into_iter().for_each(|card| self.routes[card].clear());
        self.routes[first] = members;
        true
    }

    fn join_by_model(&mut self) {
        let is_card = |&card: &usize| self.devices(card).next().is_some_and(|it| !it.device.class.is_host());
        let address = |card| self.devices(card).find_map(|it| it.device.pci.filter(|&pci| is_known(pci)));
        let mut cards: Vec<_> = (0..self.routes.len()).filter(is_card).map(|card| (address(card), card)).collect();
        if cards.iter().all(|(address, _)| address.is_some()) {
            return;
        }
        cards.sort_by_key(|&(address, card)| (address.is_none(), address, card));
        let mut namesakes = HashMap::<_, Vec<usize>>::new();
        // How many of a model's cards each driver has been tried against.
        let mut tried = HashMap::<_, usize>::new();
        for (address, card) in cards {
            let subjects = self.subjects;
            let mut models: Vec<_> = self.devices(card).flat_map(Subject::model_names).collect();
            models.sort();
            models.dedup();
            let finds_its_card = address.is_none()
                && models.iter().any(|model| {
                    let next = tried.entry((model.clone(), driver(subjects[card].device))).or_default();
                    let others = namesakes.get(model).into_iter().flat_map(|others| &others[*next..]).copied();
                    let found = others
                        .enumerate()
                        .find(|&(_, other)| !self.differ_in_uuid(card, other) && self.join(&[card, other]));
                    *next = found.map_or(namesakes.get(model).map_or(0, Vec::len), |(skipped, _)| *next + skipped + 1);
                    found.is_some()
                });
            if !finds_its_card {
                models.into_iter().for_each(|model| namesakes.entry(model).or_default().push(card));
            }
        }
    }

    /// A name is weaker evidence than UUIDs that differ.
    fn differ_in_uuid(&self, a: usize, b: usize) -> bool {
        let [mut own, others] = [a, b].map(|index| self.devices(self.representatives[index]));
        let differ = |a: &Subject, b: &Subject| {
            let have_one_scheme = a.maker == Maker::Nvidia || a.device.backend == b.device.backend;
            have_one_scheme && a.real_uuid().zip(b.real_uuid()).is_some_and(|(a, b)| a != b)
        };
        own.any(|a| others.clone().any(|b| differ(a, b)))
    }
}

fn may_be_one_card<'a>(routes: impl Iterator<Item = &'a Descriptor> + Clone) -> bool {
    let mut addresses = routes.clone().filter_map(|route| route.pci).filter(|&pci| is_known(pci));
    let addresses_agree = addresses.next().is_none_or(|first| addresses.all(|other| other.agrees_with(first)));
    let mut firsts = HashMap::new();
    let is_apart = |route| firsts.insert(driver(route), route).is_some_and(|other| !is_repeat(route, other));
    addresses_agree && !{ routes }.any(is_apart)
}

/// Vulkan's loader lists a driver's cards again for each file that names it. MoltenVK gives equal cards one UUID, and
/// so does Dozen, where their LUIDs differ.
fn is_repeat(a: &Descriptor, b: &Descriptor) -> bool {
    let is_moltenvk = a.properties.text("driver").is_some_and(|driver| driver.eq_ignore_ascii_case("MoltenVK"));
    let is_identified = a.uuid.is_some() || a.pci.is_some_and(is_known);
    let identity = |device: &Descriptor| (device.uuid, device.pci, device.properties.get("luid").cloned());
    a.platform == "Vulkan" && !is_moltenvk && is_identified && identity(a) == identity(b)
}

/// All zeros means unknown.
fn is_known(pci: PciAddress) -> bool {
    (pci.domain.unwrap_or(0), pci.bus, pci.device, pci.function) != (0, 0, 0, 0)
}

/// An address with no domain takes the only one that its bus and device are seen in.
fn completed(pci: PciAddress, domains: &HashMap<PciAddress, HashSet<Option<u32>>>) -> Option<PciAddress> {
    match domains.get(&pci) {
        _ if !is_known(pci) => None,
        None => Some(pci),
        Some(seen) if seen.len() == 1 => seen.iter().next().map(|&domain| PciAddress { domain, ..pci }),
        Some(_) => None,
    }
}

/// The words that one API adds to a model's name, and another leaves out.
const FILLERS: [&str; 9] = ["nvidia", "amd", "intel", "mesa", "graphics", "gpu", "series", "compute", "engine"];

impl Subject<'_> {
    /// A translation layer makes its UUIDs up.
    pub(crate) fn real_uuid(&self) -> Option<Uuid> {
        self.device.uuid.filter(|_| !self.is_translated())
    }

    /// What other APIs would call its model too, the most telling first.
    pub(crate) fn model_names(&self) -> Vec<(Model, Maker)> {
        let words = self.product().split(|c: char| !c.is_ascii_alphanumeric());
        let is_telling = |word: &&str| {
            !word.is_empty() && !FILLERS.contains(word) && !word.starts_with("gfx") && !word.starts_with("0x")
        };
        let product = words.filter(is_telling).collect::<Vec<_>>().join(" ");
        let names = [
            (!product.is_empty()).then_some(Model::Product(product)),
            self.pci_id().map(Model::PciId),
            amd::code_of(self).map(|code| Model::Chip(code.into())),
        ];
        names.into_iter().flatten().map(|name| (name, self.maker)).collect()
    }
}
