//! From the bytes that a driver answers to a [`Property`].

use devpick_core::{PciAddress, Property, Uuid, opencl::Kind, text};

const TOPOLOGY_TYPE_PCIE_AMD: u32 = 1;

/// `None` if the answer does not have the shape of its kind.
pub fn property(kind: Kind, answer: &[u8]) -> Option<Property> {
    let line = || text::one_line(&String::from_utf8_lossy(answer));
    Some(match kind {
        Kind::Flag => Property::Flag(number(answer)? != 0),
        Kind::Number => Property::Number(number(answer)?),
        Kind::Sizes => Property::Numbers(answer.chunks(size_of::<usize>()).map(size).collect::<Option<_>>()?),
        Kind::Text => Property::Text(line()),
        Kind::Words => Property::Words(words(answer)),
        Kind::Bits(names) => Property::Words(bits(names, number(answer)?)),
        Kind::Choice(names) => {
            let value = number(answer)?;
            let name = usize::try_from(value).ok().and_then(|index| names.get(index));
            Property::Text(name.map_or_else(|| format!("{value:#x}"), ToString::to_string))
        }
        Kind::Uuid => Property::Text(Uuid(answer.try_into().ok()?).to_string()),
        Kind::PciBusInfo => Property::Text(pci_bus_info(answer)?.to_string()),
        Kind::Topology => Property::Text(amd_topology(answer)?.to_string()),
        _ => return None,
    })
}

pub fn number(answer: &[u8]) -> Option<u64> {
    answer.try_into().map(u64::from_ne_bytes).or_else(|_| answer.try_into().map(|b| u32::from_ne_bytes(b).into())).ok()
}

fn size(bytes: &[u8]) -> Option<u64> {
    Some(usize::from_ne_bytes(bytes.try_into().ok()?) as u64)
}

/// The text before the first NUL.
pub fn c_string(answer: &[u8]) -> String {
    String::from_utf8_lossy(answer.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

fn words(answer: &[u8]) -> Vec<String> {
    c_string(answer).split_whitespace().map(text::one_line).collect()
}

fn bits(names: &[&str], field: u64) -> Vec<String> {
    let name = |bit: usize| names.get(bit).map_or_else(|| format!("{:#x}", 1u64 << bit), ToString::to_string);
    (0..64).filter(|bit| field >> bit & 1 == 1).map(name).collect()
}

fn pci_bus_info(answer: &[u8]) -> Option<PciAddress> {
    let (&[domain, bus, device, function], []) = answer.as_chunks::<4>() else { return None };
    let byte = |field| u8::try_from(u32::from_ne_bytes(field)).ok();
    let domain = Some(u32::from_ne_bytes(domain));
    Some(PciAddress { domain, bus: byte(bus)?, device: byte(device)?, function: byte(function)? })
}

fn amd_topology(answer: &[u8]) -> Option<PciAddress> {
    let [a, b, c, d, .., bus, device, function] = <[u8; 24]>::try_from(answer).ok()?;
    let is_pcie = u32::from_ne_bytes([a, b, c, d]) == TOPOLOGY_TYPE_PCIE_AMD;
    is_pcie.then_some(PciAddress { domain: None, bus, device, function })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(kind: Kind, answer: &[u8]) -> Option<String> {
        property(kind, answer).map(|property| property.to_string())
    }

    #[test]
    fn strings_end_at_the_first_nul() {
        assert_eq!(shown(Kind::Text, b"  Xeon  Gold \0junk").unwrap(), "Xeon Gold");
        assert_eq!(property(Kind::Words, b"a  b \0c"), Some(Property::Words(vec!["a".into(), "b".into()])));
    }

    #[test]
    fn unknown_bits_and_values_are_kept() {
        assert_eq!(shown(Kind::Bits(&["A", "B"]), &0b10010u64.to_ne_bytes()).unwrap(), "B 0x10");
        assert_eq!(shown(Kind::Choice(&["A", "B"]), &1u32.to_ne_bytes()).unwrap(), "B");
        assert_eq!(shown(Kind::Choice(&["A", "B"]), &7u32.to_ne_bytes()).unwrap(), "0x7");
    }

    #[test]
    fn both_forms_of_pci_address_are_read() {
        assert_eq!(shown(Kind::PciBusInfo, &[1, 0x65, 2, 3].map(u32::to_ne_bytes).concat()).unwrap(), "0001:65:02.3");
        let topology = |kind: u32| [&kind.to_ne_bytes()[..], &[0; 17], &[0xc3, 0, 1]].concat();
        assert_eq!(shown(Kind::Topology, &topology(1)).unwrap(), "c3:00.1");
        assert_eq!(shown(Kind::Topology, &topology(0)), None);
    }

    #[test]
    fn an_answer_of_the_wrong_length_is_dropped() {
        for kind in [Kind::Flag, Kind::Number, Kind::Sizes, Kind::Uuid, Kind::PciBusInfo, Kind::Topology] {
            assert_eq!(property(kind, &[1; 13]), None, "{kind:?}");
        }
    }
}
