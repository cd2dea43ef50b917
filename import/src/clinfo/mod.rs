//! Every form of clinfo's output. Each is read into a [`Dump`] of text, which is then typed in one place.

mod json;
mod labels;
mod layout;
mod lex;
mod runs;
mod value;

pub use json::from_json;

use crate::paste::Line;
use devpick_core::opencl::{self, QUERIES};
use devpick_core::{Backend, Inventory, PlatformRecord, Position, Problem, Properties, Result};
use std::collections::BTreeMap;

const PLATFORM_NAME: &str = "CL_PLATFORM_NAME";
const NAME: &str = "CL_DEVICE_NAME";
const TYPE: &str = "CL_DEVICE_TYPE";
const EXTENSIONS: &str = "CL_DEVICE_EXTENSIONS";

/// Values as printed, under the names in [`QUERIES`].
type Record = BTreeMap<&'static str, String>;

#[derive(Default)]
struct Dump {
    declared_platforms: Option<u64>,
    platforms: Vec<Platform>,
    /// Only names are to be expected, as from `clinfo -l`.
    is_list: bool,
    cut_off: bool,
}

#[derive(Default)]
struct Platform {
    record: Record,
    declared_devices: Option<u64>,
    devices: Vec<(u32, Record)>,
}

/// `None` if the text holds no run of clinfo.
pub fn from_text(lines: &[Line]) -> Result<Option<Inventory>> {
    let dump = layout::arrange(runs::best(lines))?;
    let names = |platform: &Platform| {
        platform.record.contains_key(PLATFORM_NAME)
            || platform.devices.iter().any(|(_, device)| device.contains_key(NAME))
    };
    (dump.declared_platforms.is_some() || dump.platforms.iter().any(names)).then(|| dump.into_inventory()).transpose()
}

/// The entry of [`QUERIES`] with this name.
fn query(name: &str) -> Option<&'static opencl::Query> {
    // Since OpenCL 2.0 the same constant has a second name.
    let name = if name == "CL_DEVICE_QUEUE_ON_HOST_PROPERTIES" { "CL_DEVICE_QUEUE_PROPERTIES" } else { name };
    QUERIES.iter().find(|query| query.name == name)
}

impl Dump {
    fn into_inventory(self) -> Result<Inventory> {
        // Each device copies its platform's properties, so a small file could otherwise fill memory.
        Inventory::check_counts(
            self.platforms.len(),
            self.platforms.iter().map(|platform| platform.devices.len()).sum(),
        )?;
        let problem = self.shortfall().map(|what| {
            Problem::new(Backend::OpenCl, format_args!("the output of clinfo is cut off or filtered: {what}"))
                .with_remedy("Send all of it, or the output of `devpick record`")
        });
        let platforms = self.platforms.iter().zip(0..).map(|(platform, index)| {
            let shared = typed(&platform.record, Properties::default());
            let devices = platform.devices.iter().map(|(device, record)| {
                opencl::describe(Position::new(Backend::OpenCl, index, *device), typed(record, shared.clone()))
            });
            PlatformRecord::new(Backend::OpenCl, shared.text(PLATFORM_NAME).unwrap_or_default(), devices.collect())
        });
        Ok(Inventory::new(platforms.collect(), problem.into_iter().collect()))
    }

    /// The first sign that something is missing.
    fn shortfall(&self) -> Option<String> {
        if let Some(declared) = self.declared_platforms.filter(|&declared| declared > self.platforms.len() as u64) {
            return Some(format!("it has {} of {declared} platforms", self.platforms.len()));
        }
        let in_platform = |(index, platform): (usize, &Platform)| {
            let found = platform.devices.len();
            match platform.declared_devices {
                Some(declared) if declared > found as u64 => {
                    Some(format!("platform {index} has {found} of {declared} devices"))
                }
                None if found == 0 => Some(format!("the devices of platform {index} are not listed")),
                _ => {
                    let (device, _) = platform.devices.iter().find(|(_, record)| !record.contains_key(EXTENSIONS))?;
                    Some(format!("device {index}.{device} is incomplete"))
                }
            }
        };
        let missing = self.platforms.iter().enumerate().filter(|_| !self.is_list).find_map(in_platform);
        missing.or_else(|| self.cut_off.then(|| "its last line is unfinished".into()))
    }
}

/// Adds what the live backend would have recorded, which excludes the queries of absent extensions.
fn typed(record: &Record, mut properties: Properties) -> Properties {
    for query in QUERIES {
        let absent = query.extension.is_some_and(|name| properties.has_word(EXTENSIONS, name) == Some(false));
        let text = record.get(query.name).filter(|_| !absent);
        if let Some(property) = text.and_then(|text| value::property(query, text)) {
            properties.insert(query.name, property);
        }
    }
    properties
}
