//! PyOpenCL's `choose_devices`, when it has nobody to ask.

use super::opencl::{self, RawDevice, RawPlatform};
use crate::{Inventory, Position, Result, Variables, fail};

pub const CONTEXT: &str = "PYOPENCL_CTX";
pub const TEST: &str = "PYOPENCL_TEST";
pub const VARIABLES: &[&str] = &[TEST, CONTEXT];

pub fn choose(variables: &Variables, inventory: &Inventory, notes: &mut Vec<String>) -> Result<Vec<Position>> {
    choose_by((CONTEXT, variables.get(CONTEXT)), variables, inventory, notes)
}

/// The choice with another variable's name and value in the place of `PYOPENCL_CTX`.
pub fn choose_by(
    (name, value): (&str, Option<&str>),
    variables: &Variables,
    inventory: &Inventory,
    notes: &mut Vec<String>,
) -> Result<Vec<Position>> {
    let platforms = opencl::platforms(inventory);
    if platforms.is_empty() {
        fail!(NoDevice, "PyOpenCL finds no OpenCL platform");
    }
    if let Some(test) = variables.get(TEST) {
        let first = first_under_test(test, &platforms).map_err(|error| error.about(format_args!("{TEST}=`{test}`")))?;
        if let Some(position) = first {
            notes.extend(value.map(|_| format!("{TEST} overrules {name}")));
            return Ok(vec![position]);
        }
    }
    context(value.unwrap_or_default(), &platforms, notes).map_err(|error| match value {
        Some(value) => error.about(format_args!("{name}=`{value}`")),
        None => error.about("PyOpenCL's default"),
    })
}

/// Reads `platform[:device[,device]...]`.
fn context(value: &str, platforms: &[RawPlatform], notes: &mut Vec<String>) -> Result<Vec<Position>> {
    let (platform, devices) = value.split_once(':').unwrap_or((value, ""));
    if devices.contains(':') {
        fail!(Input, "there is a field too many: expected PLATFORM or PLATFORM:DEVICE");
    }
    let platform = context_platform(platform, platforms, notes)?;
    if platform.devices.is_empty() {
        fail!(NoDevice, "platform {} ({}) has no devices, and no other is tried", platform.index, platform.name);
    }
    devices.split(',').map(|item| context_device(item, platform, notes)).collect()
}

fn context_platform<'a>(
    field: &str,
    platforms: &'a [RawPlatform<'a>],
    notes: &mut Vec<String>,
) -> Result<&'a RawPlatform<'a>> {
    let index = if field.is_empty() { Some(0) } else { integer(field) };
    if let Some(platform) = platforms.iter().find(|platform| Some(platform.index.into()) == index) {
        return Ok(platform);
    }
    let matching: Vec<_> = platforms.iter().filter(|platform| has(platform.name, field)).collect();
    let Some(last) = matching.last() else { fail!(NoDevice, "no platform has the index or name `{field}`") };
    if matching.len() > 1 {
        notes.push(format!("`{field}` matches {} platforms, and PyOpenCL takes the last", matching.len()));
    }
    notes.extend(index.map(|_| format!("there is no platform {field}, so PyOpenCL finds that in `{}`", last.name)));
    Ok(last)
}

fn context_device(item: &str, platform: &RawPlatform, notes: &mut Vec<String>) -> Result<Position> {
    let index = integer(item);
    if let Some(device) = platform.devices.iter().find(|device| Some(device.position.device.into()) == index) {
        return Ok(device.position);
    }
    let Some(device) = platform.devices.iter().find(|device| has(device.name, item)) else {
        fail!(NoDevice, "no device of platform {} ({}) has the index or name `{item}`", platform.index, platform.name)
    };
    notes.extend(index.map(|_| format!("there is no device {item}, so PyOpenCL finds that in `{}`", device.name)));
    Ok(device.position)
}

/// The first device of `platform[:device[,device]...][;...]`, every entry of which must resolve.
fn first_under_test(value: &str, platforms: &[RawPlatform]) -> Result<Option<Position>> {
    if value.is_empty() {
        return Ok(platforms.iter().find_map(|platform| platform.devices.first()).map(|device| device.position));
    }
    let platform_label = |platform: &RawPlatform| {
        format!("{} {}", platform.name, platform.devices.first().map_or("", |device| device.platform_vendor))
    };
    let device_label = |device: &RawDevice| format!("{} {}", device.name, device.vendor);
    let mut chosen = Vec::new();
    for entry in value.split(';') {
        let fields: Vec<_> = entry.split(':').collect();
        let devices = &test_item(fields[0], platforms, platform_label)?.devices;
        match fields[1..] {
            [] => chosen.extend(devices),
            [items] => {
                for item in items.split(',') {
                    chosen.push(test_item(item, devices, device_label)?);
                }
            }
            _ => fail!(Input, "`{entry}` has a field too many: expected PLATFORM or PLATFORM:DEVICE"),
        }
    }
    Ok(chosen.first().map(|device| device.position))
}

/// An index into a Python list, where a negative one counts from the end; or else the first match.
fn test_item<'a, T>(text: &str, items: &'a [T], label: impl Fn(&T) -> String) -> Result<&'a T> {
    let found = match integer(text) {
        Some(index) if index < 0 => usize::try_from(-1 - index).ok().and_then(|back| items.iter().nth_back(back)),
        Some(index) => usize::try_from(index).ok().and_then(|index| items.get(index)),
        None => items.iter().find(|item| has(&label(item), text)),
    };
    let Some(item) = found else { fail!(NoDevice, "nothing has the index or name `{text}`") };
    Ok(item)
}

fn has(name: &str, fragment: &str) -> bool {
    name.to_lowercase().contains(&fragment.to_lowercase())
}

/// Python's `int`, for ASCII digits: it allows surrounding space, a sign, and single underscores between digits.
pub fn integer(text: &str) -> Option<i64> {
    let signed = text.trim();
    let mut groups = signed.strip_prefix(['+', '-']).unwrap_or(signed).split('_');
    let well_formed = groups.all(|group| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit()));
    well_formed.then(|| signed.replace('_', "").parse().unwrap_or(i64::MAX))
}
