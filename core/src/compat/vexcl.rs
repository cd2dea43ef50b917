//! VexCL's `Filter::Env`: every available device that passes, in the loader's order.

use super::opencl::{self, ACCELERATOR, CPU, GPU};
use crate::{Inventory, Position, Result, Variables, fail};

const PLATFORM: &str = "OCL_PLATFORM";
const VENDOR: &str = "OCL_VENDOR";
const DEVICE: &str = "OCL_DEVICE";
const TYPE: &str = "OCL_TYPE";
const EXTENSION: &str = "OCL_EXTENSION";
const COUNT: &str = "OCL_MAX_DEVICES";
const POSITION: &str = "OCL_POSITION";
pub const VARIABLES: &[&str] = &[PLATFORM, VENDOR, DEVICE, TYPE, EXTENSION, COUNT, POSITION];

/// The first keyword that the value contains is the only one that counts.
const TYPES: [(&str, &str); 3] = [("CPU", CPU), ("GPU", GPU), ("ACCELERATOR", ACCELERATOR)];

pub fn choose(variables: &Variables, inventory: &Inventory, notes: &mut Vec<String>) -> Result<Vec<Position>> {
    let (count, position) = (number(variables, COUNT)?, number(variables, POSITION)?);
    let mut devices = opencl::devices(inventory);
    devices.retain(|device| device.available);
    if devices.is_empty() {
        fail!(NoDevice, "VexCL finds no available OpenCL device");
    }
    for &name in VARIABLES {
        let Some(value) = variables.get(name) else { continue };
        match name {
            PLATFORM => devices.retain(|device| device.platform.contains(value)),
            VENDOR => devices.retain(|device| device.vendor.contains(value)),
            DEVICE => devices.retain(|device| device.name.contains(value)),
            EXTENSION => devices.retain(|device| device.extensions.contains(value)),
            TYPE => match TYPES.iter().find(|(keyword, _)| value.contains(keyword)) {
                Some((_, bit)) => devices.retain(|device| device.has_type(bit)),
                None => notes.push(format!(
                    "VexCL ignores {TYPE}=`{value}`: it knows `CPU`, `GPU` and `ACCELERATOR`, in capitals"
                )),
            },
            COUNT => devices.truncate(count.unwrap_or(0)),
            _ => devices = position.and_then(|index| devices.into_iter().nth(index)).into_iter().collect(),
        }
        if devices.is_empty() {
            fail!(NoDevice, "{name}=`{value}` leaves VexCL with no device");
        }
    }
    Ok(devices.iter().map(|device| device.position).collect())
}

/// The number as C++'s `stoi` reads it, which ignores whatever follows the digits. `None` if unset or negative.
fn number(variables: &Variables, name: &str) -> Result<Option<usize>> {
    let Some(value) = variables.get(name) else { return Ok(None) };
    let signed = value.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let rest = signed.strip_prefix(['+', '-']).unwrap_or(signed).trim_start_matches(|c: char| c.is_ascii_digit());
    match signed[..signed.len() - rest.len()].parse::<i32>() {
        Ok(number) => Ok(number.try_into().ok()),
        Err(_) => fail!(Input, "{name}=`{value}` is not a whole number of 32 bits"),
    }
}
