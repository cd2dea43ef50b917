//! Decides which platform and device each fact belongs to.
//!
//! Most versions describe every platform first, and then repeat each name above a section of devices. Others put
//! the devices straight after their platform. Names need not be unique, so sections are matched in order.

use super::lex::Fact;
use super::{Dump, EXTENSIONS, NAME, PLATFORM_NAME, Platform, Record, TYPE};
use devpick_core::{Inventory, Result};

pub fn arrange(facts: Vec<Fact>) -> Result<Dump> {
    let mut layout = Layout::default();
    let mut facts = facts.into_iter().peekable();
    while let Some(fact) = facts.next() {
        let unfinished = matches!(facts.peek(), Some(Fact::Unfinished));
        match fact {
            Fact::PlatformCount(0) => return Ok(Dump { declared_platforms: Some(0), ..Dump::default() }),
            Fact::PlatformCount(count) => layout.dump.declared_platforms = Some(count),
            Fact::DeviceCount(count) => layout.current().declared_devices = Some(count),
            Fact::Listed(name) => {
                layout.dump.is_list = true;
                layout.open(Some(name));
            }
            Fact::Section(_) if unfinished => {}
            Fact::Section(name) => layout.open(name),
            Fact::Device(index) => layout.add_device(index),
            Fact::Value(name, value) if unfinished && !layout.is_credible(name, &value) => {}
            // What follows the last platform is another program's.
            Fact::Value(PLATFORM_NAME, _) if layout.is_at_last_section() => break,
            Fact::Value(name, value) if is_for_platform(name) => {
                let devices_follow = match facts.peek() {
                    Some(Fact::DeviceCount(_)) => true,
                    Some(Fact::Value(next, _)) => !is_for_platform(next),
                    _ => false,
                };
                layout.platform_value(name, value, devices_follow);
            }
            Fact::Value(name, value) => layout.device_value(name, value),
            Fact::Unfinished => layout.dump.cut_off = true,
        }
        // Each section is sought among the platforms, so their number must not wait to be checked.
        Inventory::check_counts(layout.dump.platforms.len(), 0)?;
    }
    Ok(layout.dump)
}

fn is_for_platform(name: &str) -> bool {
    name.starts_with("CL_PLATFORM_")
}

#[derive(Default)]
struct Layout {
    dump: Dump,
    /// How many platforms have had, or been passed over for, their section.
    opened: usize,
    in_section: bool,
}

impl Layout {
    /// Whether to keep the value of a last line that has no line ending. Pasting often trims that of a whole dump.
    fn is_credible(&self, name: &str, value: &str) -> bool {
        let device = self.dump.platforms[..self.opened].last().and_then(|platform| platform.devices.last());
        let double_width = device.and_then(|(_, record)| record.get("CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE"));
        match name {
            // A list cut before `cl_khr_fp64` would deny what the device has.
            EXTENSIONS => {
                value.starts_with("cl_")
                    && (value.contains("cl_khr_fp64") || double_width.is_some_and(|width| width == "0"))
            }
            NAME => self.dump.declared_platforms.is_none(),
            _ => false,
        }
    }

    fn is_at_last_section(&self) -> bool {
        self.dump.declared_platforms.is_some_and(|count| self.opened as u64 >= count)
    }

    fn open(&mut self, name: Option<String>) {
        let platforms = &mut self.dump.platforms;
        let fits = |platform: &Platform| {
            name.is_none() || platform.record.get(PLATFORM_NAME).is_none_or(|own| Some(own) == name.as_ref())
        };
        let index = (self.opened..platforms.len()).find(|&index| fits(&platforms[index])).unwrap_or_else(|| {
            platforms.push(Platform::default());
            platforms.len() - 1
        });
        platforms[index].record.extend(name.map(|name| (PLATFORM_NAME, name)));
        (self.opened, self.in_section) = (index + 1, true);
    }

    fn current(&mut self) -> &mut Platform {
        if !self.in_section {
            self.open(None);
        }
        &mut self.dump.platforms[self.opened - 1]
    }

    fn platform_value(&mut self, name: &'static str, value: String, devices_follow: bool) {
        let platforms = &mut self.dump.platforms;
        let continues = !self.in_section && platforms.last().is_some_and(|last| !last.record.contains_key(name));
        let all_described = self.dump.declared_platforms.is_some_and(|count| platforms.len() as u64 >= count);
        let sections_remain = self.in_section && self.opened < platforms.len();
        if name == PLATFORM_NAME && !continues && (devices_follow || all_described || sections_remain) {
            return self.open(Some(value));
        }
        match platforms.last_mut() {
            Some(last) if continues => drop(last.record.insert(name, value)),
            _ => platforms.push(Platform { record: Record::from([(name, value)]), ..Platform::default() }),
        }
        self.in_section = false;
    }

    fn add_device(&mut self, index: u32) {
        let devices = &mut self.current().devices;
        // Positions must be unique, whatever the text claims.
        let next = devices.last().map_or(0, |(last, _)| last + 1);
        devices.push((index.min(u16::MAX.into()).max(next), Record::new()));
    }

    /// clinfo begins a device with its name, and AMD's program with its type. Otherwise the first value wins.
    fn device_value(&mut self, name: &'static str, value: String) {
        let platform = self.current();
        let is_full = platform.declared_devices.is_some_and(|count| platform.devices.len() as u64 >= count);
        let begins = match platform.devices.last() {
            Some((_, record)) => matches!(name, NAME | TYPE) && record.contains_key(name),
            None => matches!(name, NAME | TYPE) || platform.declared_devices.is_some(),
        };
        if begins && !is_full {
            self.add_device(0);
        }
        if let Some((_, record)) = self.current().devices.last_mut() {
            record.entry(name).or_insert(value);
        }
    }
}
