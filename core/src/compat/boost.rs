//! Boost.Compute's default device: the first that passes every filter, else the first GPU, else the first CPU.

use super::opencl::{self, CPU, GPU, RawDevice};
use crate::{Inventory, Position, Result, Variables, fail};

const DEVICE: &str = "BOOST_COMPUTE_DEFAULT_DEVICE";
const PLATFORM: &str = "BOOST_COMPUTE_DEFAULT_PLATFORM";
const VENDOR: &str = "BOOST_COMPUTE_DEFAULT_VENDOR";
const TYPE: &str = "BOOST_COMPUTE_DEFAULT_DEVICE_TYPE";
const ENFORCE: &str = "BOOST_COMPUTE_DEFAULT_ENFORCE";
pub const VARIABLES: &[&str] = &[DEVICE, PLATFORM, VENDOR, TYPE, ENFORCE];

pub fn choose(variables: &Variables, inventory: &Inventory, notes: &mut Vec<String>) -> Result<Vec<Position>> {
    let devices = opencl::devices(inventory);
    let Some(first) = devices.first() else { fail!(NoDevice, "Boost.Compute finds no OpenCL device") };

    let filters: Vec<_> = [DEVICE, PLATFORM, VENDOR, TYPE]
        .iter()
        .filter_map(|name| Some(format!("{name}=`{}`", variables.get(name)?)))
        .collect();
    if !filters.is_empty() {
        if let Some(word) = variables.get(TYPE).filter(|word| required_types(word).next().is_none()) {
            notes.push(format!("Boost.Compute ignores {TYPE}=`{word}`: it knows `GPU` and `CPU`, in capitals"));
        }
        if let Some(device) = devices.iter().find(|device| passes(device, variables)) {
            return Ok(vec![device.position]);
        }
        let miss = format!("no device matches {} (case matters)", filters.join(" and "));
        if variables.get(ENFORCE).is_some_and(|value| value.starts_with('1')) {
            fail!(NoDevice, "{miss}, and {ENFORCE} forbids any other");
        }
        notes.push(format!("{miss}, so Boost.Compute takes its default; {ENFORCE}=1 makes this an error"));
    }
    let first_of = |bit| devices.iter().find(|device| device.has_type(bit));
    Ok(vec![first_of(GPU).or(first_of(CPU)).unwrap_or(first).position])
}

fn passes(device: &RawDevice, variables: &Variables) -> bool {
    let fields = [(DEVICE, device.name), (PLATFORM, device.platform), (VENDOR, device.vendor)];
    fields.iter().all(|(name, field)| variables.get(name).is_none_or(|fragment| field.contains(fragment)))
        && variables.get(TYPE).is_none_or(|word| required_types(word).all(|bit| device.has_type(bit)))
}

/// Boost looks for the value in the keyword, and not for the keyword in the value, so `PU` requires both.
fn required_types(word: &str) -> impl Iterator<Item = &'static str> {
    [("GPU", GPU), ("CPU", CPU)].into_iter().filter(move |(keyword, _)| keyword.contains(word)).map(|(_, bit)| bit)
}
