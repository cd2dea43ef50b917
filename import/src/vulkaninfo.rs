//! `vulkaninfo --summary`, as the wgpu backend would describe the same devices.

use crate::paste::{Line, number};
use devpick_core::{
    Backend, Class, Descriptor, Inventory, PlatformRecord, Position, Problem, Result, Uuid, vendor_name,
};
use std::collections::HashMap;

type Fields<'a> = HashMap<&'a str, &'a str>;

pub fn parse(lines: &[Line]) -> Result<Option<Inventory>> {
    let mut records: Vec<(u32, Fields)> = Vec::new();
    let mut has_lost_value = false;
    for line in lines {
        if let Some(index) = line.text.strip_prefix("GPU").and_then(|rest| rest.strip_suffix(':')?.parse().ok()) {
            // A second listing repeats the first.
            if records.last().is_some_and(|(last, _)| index <= *last) {
                break;
            }
            records.push((index, Fields::new()));
        } else if let (Some((key, value)), Some((_, fields))) = (line.text.split_once(" = "), records.last_mut()) {
            let is_whole = !line.unfinished || key.ends_with("UUID");
            has_lost_value = !is_whole;
            if is_whole {
                fields.entry(key).or_insert(value);
            }
        }
    }
    let has_banner = lines.iter().any(|line| line.text == "VULKANINFO");
    if !has_banner && !records.iter().any(|(_, fields)| fields.contains_key("deviceName")) {
        return Ok(None);
    }
    Inventory::check_counts(1, records.len())?;
    let is_whole = |(_, fields): &(u32, Fields)| fields.contains_key("deviceName") && fields.contains_key("deviceType");
    let cut_off = has_lost_value || records.is_empty() || !records.iter().all(is_whole);
    let problem = cut_off.then(|| Problem::new(Backend::Wgpu, "the output of vulkaninfo is cut off or filtered"));
    let described = records.iter().filter(|(_, fields)| !fields.is_empty());
    let devices = described.map(|(index, fields)| describe(*index, fields)).collect();
    let platform = PlatformRecord::new(Backend::Wgpu, "Vulkan", devices);
    Ok(Some(Inventory::new(vec![platform], problem.into_iter().collect())))
}

fn describe(index: u32, fields: &Fields) -> Descriptor {
    let field = |key| fields.get(key).copied();
    let kind = field("deviceType").and_then(|kind| kind.split_once("DEVICE_TYPE_"));
    let (class, device_type) = match kind.map(|(_, kind)| kind) {
        Some("DISCRETE_GPU") => (Class::Discrete, Some("DiscreteGpu")),
        Some("INTEGRATED_GPU") => (Class::Integrated, Some("IntegratedGpu")),
        Some("VIRTUAL_GPU") => (Class::Gpu, Some("VirtualGpu")),
        Some("CPU") => (Class::Software, Some("Cpu")),
        other => (Class::Gpu, other.map(|_| "Other")),
    };
    let name = field("deviceName").unwrap_or("unnamed device");
    let [vendor, model] = ["vendorID", "deviceID"].map(|key| field(key).and_then(number));
    let mut device = Descriptor::new(Position::new(Backend::Wgpu, 0, index), name, class);
    device.vendor = vendor_name(vendor.unwrap_or_default(), name).into();
    device.driver_version = field("driverInfo").or(field("driverName")).map(Into::into);
    device.uuid = field("deviceUUID").and_then(|uuid| uuid.parse().ok()).filter(|uuid| *uuid != Uuid([0; 16]));
    // Only the full report has these.
    [device.f64, device.f16] =
        ["shaderFloat64", "shaderFloat16"].map(|key| field(key).map(|flag| matches!(flag, "true" | "1")));
    device.subgroup_size = field("subgroupSize").and_then(|size| size.parse().ok());
    device.features.subgroups = device.subgroup_size.is_some();
    let texts = [
        ("name", field("deviceName")),
        ("backend", Some("vulkan")),
        ("device_type", device_type),
        ("driver", field("driverName")),
        ("driver_info", field("driverInfo")),
    ];
    for (key, text) in texts {
        text.into_iter().for_each(|text| device.properties.insert(key, text));
    }
    for (key, id) in [("vendor", vendor), ("device", model)] {
        id.into_iter().for_each(|id| device.properties.insert(key, id));
    }
    device
}
