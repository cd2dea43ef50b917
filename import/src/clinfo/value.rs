//! From a printed value to the [`Property`] that the live backend would record.

use crate::paste::number;
use devpick_core::opencl::{Kind, Query};
use devpick_core::{PciAddress, Property, Uuid, text};

/// Longer text is no driver's answer. Each device copies its platform's, so it must be bounded.
const MAX_VALUE_BYTES: usize = 16 << 10;

/// Words of the readable formats, and the constants that they stand for.
const SYNONYMS: &[(&str, &str)] = &[
    ("Default", "CL_DEVICE_TYPE_DEFAULT"),
    ("CPU", "CL_DEVICE_TYPE_CPU"),
    ("GPU", "CL_DEVICE_TYPE_GPU"),
    ("Accelerator", "CL_DEVICE_TYPE_ACCELERATOR"),
    // As AMD's clinfo spells it.
    ("CL_DEVICE_TYPE_ACCRLERATOR", "CL_DEVICE_TYPE_ACCELERATOR"),
    ("Custom", "CL_DEVICE_TYPE_CUSTOM"),
    ("None", "CL_NONE"),
    ("Read-Only", "CL_READ_ONLY_CACHE"),
    ("Read only", "CL_READ_ONLY_CACHE"),
    ("Read/Write", "CL_READ_WRITE_CACHE"),
    ("Local", "CL_LOCAL"),
    ("Scratchpad", "CL_LOCAL"),
    ("Global", "CL_GLOBAL"),
];

/// `None` for error text, and for anything else that does not have the shape of its kind.
pub fn property(query: &Query, value: &str) -> Option<Property> {
    if value.starts_with('<') || value.len() > MAX_VALUE_BYTES {
        return None;
    }
    let value = if value == "(n/a)" { "" } else { value };
    Some(match query.kind {
        Kind::Flag => flag(value)?.into(),
        Kind::Number => number(value)?.into(),
        Kind::Sizes => Property::Numbers(value.split([' ', 'x']).map(number).collect::<Option<_>>()?),
        Kind::Text => value.into(),
        Kind::Words => Property::Words(value.split_whitespace().map(text::one_line).collect()),
        Kind::Bits(names) => Property::Words(bits(names, value)?),
        Kind::Choice(names) => names[position(names, value)?].into(),
        Kind::Uuid => Property::Text(value.parse::<Uuid>().ok()?.to_string()),
        Kind::PciBusInfo => Property::Text(pci_address(value)?.to_string()),
        // AMD's query has no domain: clinfo makes one up.
        Kind::Topology => Property::Text(PciAddress { domain: None, ..pci_address(value)? }.to_string()),
        _ => return None,
    })
}

pub fn flag(value: &str) -> Option<bool> {
    match value.split(' ').next()?.to_ascii_lowercase().as_str() {
        "yes" | "true" | "cl_true" | "1" | "little" | "little-endian" => Some(true),
        "no" | "false" | "cl_false" | "0" | "big" | "big-endian" => Some(false),
        _ => None,
    }
}

fn position(names: &[&str], word: &str) -> Option<usize> {
    let synonym = SYNONYMS.iter().find(|(synonym, _)| synonym.eq_ignore_ascii_case(word));
    names.iter().position(|name| name.eq_ignore_ascii_case(synonym.map_or(word, |(_, name)| name)))
}

fn bits(names: &[&str], value: &str) -> Option<Vec<String>> {
    let mut words = value.split([' ', ',', '|']).filter(|word| !word.is_empty());
    let field = words
        .try_fold(0, |field, word| Some(field | position(names, word).map(|bit| 1 << bit).or_else(|| number(word))?))?;
    let name = |bit: usize| names.get(bit).map_or_else(|| format!("{:#x}", 1u64 << bit), ToString::to_string);
    Some((0..64).filter(|bit| field >> bit & 1 == 1).map(name).collect())
}

/// `PCI-E, 0000:c1:00.0` or `PCI[ B#193, D#0, F#0 ]`. Both programs may print a bus above 127 as a signed byte.
pub fn pci_address(value: &str) -> Option<PciAddress> {
    if let Some(fields) = value.strip_prefix("PCI[") {
        let byte = |field: &str| Some(field.split_once('#')?.1.trim().parse::<i64>().ok()? as u8);
        let mut fields = fields.strip_suffix(']')?.split(',').map(byte);
        return Some(PciAddress {
            domain: None,
            bus: fields.next()??,
            device: fields.next()??,
            function: fields.next()??,
        });
    }
    value.rsplit(' ').next().filter(|address| address.contains('.'))?.replace("ffffff", "").parse().ok()
}
