//! From the lines of any text format to a sequence of facts. Lines that are not understood are noise.

use super::labels::{self, Meaning};
use super::{EXTENSIONS, NAME, PLATFORM_NAME, TYPE, query, value};
use crate::paste::{Line, number};
use std::collections::HashMap;

pub enum Fact {
    PlatformCount(u64),
    DeviceCount(u64),
    /// A platform of `clinfo -l`.
    Listed(String),
    /// The devices of a platform follow.
    Section(Option<String>),
    /// The device with this index follows.
    Device(u32),
    Value(&'static str, String),
    /// The input ends inside the line that gave the last value.
    Unfinished,
}

#[derive(Default)]
pub struct Lexer<'a> {
    pub facts: Vec<Fact>,
    /// The bit field being read. It counts only once something follows it.
    bits: Option<(&'static str, Option<String>)>,
    extents: Vec<&'a str>,
    /// The last `[platform/device]` of `--raw`.
    tag: Option<(&'a str, Option<u32>)>,
    name_indents: HashMap<&'a str, usize>,
    in_extensions: bool,
    has_device_type: bool,
    offline: bool,
    pub ended: bool,
}

impl<'a> Lexer<'a> {
    pub fn line(&mut self, line: &'a Line, label: Option<(Meaning, &'a str)>) {
        let text = line.text.as_str();
        if self.in_extensions && text.starts_with("cl_") {
            if let Some(Fact::Value(_, list)) = self.facts.last_mut() {
                list.extend([" ", text]);
            }
            return;
        }
        self.in_extensions = false;
        let before = self.facts.len();
        match label {
            Some((Meaning::One(NAME | PLATFORM_NAME), name)) if self.is_echo(name, line.indent) => self.ended = true,
            Some((meaning, value)) => self.labelled(meaning, value, line.unfinished),
            None if text.starts_with("clCreateContextFromType(NULL") => self.ended = true,
            None => self.raw(text),
        }
        if line.unfinished && self.facts.len() > before && !self.ended {
            self.facts.push(Fact::Unfinished);
        }
    }

    /// `grep` drops the heading of the NULL platform section, but keeps its names, which are indented further.
    fn is_echo(&mut self, name: &'a str, indent: usize) -> bool {
        let first = *self.name_indents.entry(name).or_insert(indent);
        let is_filtered = !matches!(self.facts.first(), Some(Fact::PlatformCount(_)));
        is_filtered && first > 0 && indent == first + 2
    }

    pub fn listed(&mut self, text: &str) -> Option<()> {
        let (place, name) = text.trim_start_matches(['+', '`', '|', '-', '\\', ' ']).split_once(':')?;
        let (what, index) = place.split_once(" #")?;
        let (index, name) = (index.parse().ok()?, name.trim().into());
        match what {
            "Platform" => self.facts.push(Fact::Listed(name)),
            "Device" => self.facts.extend([Fact::Device(index), Fact::Value(NAME, name)]),
            _ => return None,
        }
        Some(())
    }

    fn raw(&mut self, text: &'a str) {
        let tagged = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let text = tagged.map_or(text, |(_, rest)| rest.trim_start());
        let (key, value) = text.split_once(' ').unwrap_or((text, ""));
        let name = query(key).map(|query| query.name);
        let count = labels::split(text).filter(|_| key.starts_with('#'));
        if name.is_none() && count.is_none() {
            return;
        }
        if let Some((platform, device)) = tagged.and_then(|(tag, _)| tag.rsplit_once('/')) {
            let device = device.trim().parse().ok();
            let last = self.tag.replace((platform, device));
            if name == Some(PLATFORM_NAME) {
                self.offline = false;
                return self.facts.push(Fact::Section(Some(value.into())));
            }
            // Two platforms may share a tag, and a filter may have dropped their names.
            let restarts = |last: Option<u32>| device < last && !self.offline && key != "#OFFLINE_DEVICES";
            if last.is_none_or(|last| last.0 != platform || restarts(last.1)) {
                self.offline = false;
                self.facts.push(Fact::Section(None));
            }
            if last != self.tag && !self.offline {
                self.facts.extend(device.map(Fact::Device));
            }
        }
        if let Some((meaning, value)) = count.or(name.map(|name| (Meaning::One(name), value))) {
            self.labelled(meaning, value, false);
        }
    }

    fn labelled(&mut self, meaning: Meaning, value: &'a str, unfinished: bool) {
        // A label that is cut short can look like another.
        if unfinished
            && !matches!(meaning, Meaning::One(_) | Meaning::Bare(_) | Meaning::PlatformCount | Meaning::DeviceCount)
        {
            return;
        }
        if !matches!(meaning, Meaning::Bit(_))
            && let Some((name, Some(bits))) = self.bits.take()
        {
            self.value(name, &bits);
        }
        match meaning {
            Meaning::PlatformCount => self.facts.extend(number(value).map(Fact::PlatformCount)),
            Meaning::DeviceCount => self.facts.extend(number(value).map(Fact::DeviceCount)),
            Meaning::Offline => self.offline = true,
            Meaning::End => self.ended = true,
            Meaning::One(name) => self.value(name, value),
            Meaning::Bare(name) if self.has_device_type => self.value(name, value),
            Meaning::Memory(name) if value.contains('(') => self.value(name, value),
            Meaning::Split(separator, names) => {
                names.iter().zip(value.split(separator)).for_each(|(name, part)| self.value(name, part.trim()));
            }
            Meaning::NvidiaTopology => self.nvidia_topology(value),
            Meaning::Extent => {
                self.extents.push(value);
                if self.extents.len() == 3 {
                    let sizes = std::mem::take(&mut self.extents).join(" ");
                    self.value("CL_DEVICE_MAX_WORK_ITEM_SIZES", &sizes);
                }
            }
            Meaning::Bits(name) => {
                // Drivers answer the query for doubles even where they have none; that for halves is then not asked.
                let is_empty = value == "(n/a)" && name == "CL_DEVICE_DOUBLE_FP_CONFIG";
                self.bits = Some((name, is_empty.then(String::new)));
            }
            Meaning::Bit(bit) => {
                if let (Some((_, bits)), Some(is_set)) = (&mut self.bits, value::flag(value)) {
                    bits.get_or_insert_default().extend([" ", if is_set { bit } else { "" }]);
                }
            }
            Meaning::Bare(_) | Meaning::Memory(_) | Meaning::Other => {}
        }
    }

    /// Undoes clinfo's arithmetic, to give what the driver answered.
    fn nvidia_topology(&mut self, value: &str) {
        let Some(address) = value::pci_address(value) else { return };
        let slot = u32::from(address.device) << 3 | u32::from(address.function);
        self.value("CL_DEVICE_PCI_BUS_ID_NV", &address.bus.to_string());
        self.value("CL_DEVICE_PCI_SLOT_ID_NV", &slot.to_string());
        if let Some(domain) = address.domain {
            self.value("CL_DEVICE_PCI_DOMAIN_ID_NV", &domain.to_string());
        }
    }

    fn value(&mut self, name: &'static str, value: &str) {
        self.offline &= name != PLATFORM_NAME;
        self.has_device_type |= name == TYPE;
        if !self.offline {
            self.in_extensions = matches!(name, EXTENSIONS | "CL_PLATFORM_EXTENSIONS");
            self.facts.push(Fact::Value(name, value.into()));
        }
    }
}
