//! Which descriptors are routes to one piece of hardware.
//!
//! A false merge hides a card, while a missed one only adds a row. So two are merged only on positive evidence.

use super::{Maker, Subject};
use crate::{Backend, Class, Descriptor, PciAddress, Uuid};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Evidence {
    Uuid(Uuid),
    Pci(PciAddress),
    /// A machine has one set of processors, whichever runtimes offer it.
    Host,
}

/// One driver, which never lists the same card twice.
fn driver(device: &Descriptor) -> (Backend, u32, &str) {
    (device.backend, device.position.platform, &device.platform)
}

/// For each device, the index of the first that is the same hardware.
pub(crate) fn representatives(devices: &[&Descriptor]) -> Vec<usize> {
    let mut domains = HashMap::<_, HashSet<_>>::new();
    for pci in devices.iter().filter_map(|device| device.pci).filter(|pci| pci.domain.is_some()) {
        domains.entry(PciAddress { domain: None, ..pci }).or_default().insert(pci.domain);
    }
    let mut witnesses = HashMap::<_, Vec<usize>>::new();
    let mut keys = Vec::new();
    for (index, device) in devices.iter().enumerate().filter(|(_, device)| device.class != Class::Software) {
        let (maker, is_cpu) = (
            if device.class == Class::Cpu { Maker::Other } else { Subject::new(device).maker },
            device.class == Class::Cpu,
        );
        let pci = device.pci.and_then(|pci| completed(pci, &domains)).map(Evidence::Pci);
        let evidence = if is_cpu { [Some(Evidence::Host), None] } else { [device.uuid.map(Evidence::Uuid), pci] };
        for key in evidence.into_iter().flatten().map(|evidence| (maker, evidence)) {
            let indices = witnesses.entry(key).or_default();
            keys.extend(indices.is_empty().then_some(key));
            indices.push(index);
        }
    }
    // UUIDs first: they tell apart the partitions of a card, which share its address.
    keys.sort_by_key(|(_, evidence)| !matches!(evidence, Evidence::Uuid(_)));

    let mut groups: Vec<Vec<usize>> = (0..devices.len()).map(|index| vec![index]).collect();
    let mut representatives: Vec<_> = (0..devices.len()).collect();
    for key in keys.into_iter().filter(|key| witnesses[key].len() > 1) {
        let roots: HashSet<_> = witnesses[&key].iter().map(|&index| representatives[index]).collect();
        let members: Vec<_> = roots.iter().flat_map(|&root| groups[root].iter().copied()).collect();
        let drivers: HashSet<_> = members.iter().map(|&index| driver(devices[index])).collect();
        // Evidence that would make one card of two that a driver lists apart is worthless.
        if drivers.len() == members.len() && !addresses_conflict(members.iter().filter_map(|&index| devices[index].pci))
        {
            let first = members.iter().copied().min().unwrap_or_default();
            members.iter().for_each(|&index| representatives[index] = first);
            groups[first] = members;
        }
    }
    representatives
}

fn addresses_conflict(mut addresses: impl Iterator<Item = PciAddress>) -> bool {
    addresses.next().is_some_and(|first| addresses.any(|other| !other.agrees_with(first)))
}

/// An address with no domain takes the only one that its bus and device are seen in. All zeros means unknown.
fn completed(pci: PciAddress, domains: &HashMap<PciAddress, HashSet<Option<u32>>>) -> Option<PciAddress> {
    if (pci.domain.unwrap_or(0), pci.bus, pci.device, pci.function) == (0, 0, 0, 0) {
        return None;
    }
    match domains.get(&pci) {
        None => Some(pci),
        Some(seen) if seen.len() == 1 => seen.iter().next().map(|&domain| PciAddress { domain, ..pci }),
        Some(_) => None,
    }
}
