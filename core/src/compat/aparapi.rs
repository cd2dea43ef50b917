//! Aparapi: a list of devices that it works down until one can run the kernel, ending in Java (here `native`).

use super::NATIVE;
use super::opencl::{self, ACCELERATOR, CPU, GPU, RawDevice};
use crate::text::keywords;
use crate::{Inventory, Needs, Position, Result, Variables};

const PROPERTY: &str = "com.aparapi.executionMode";
const VARIABLE: &str = "APARAPI_EXECUTION_MODE";
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

keywords! {
    enum Mode ("an execution mode") {
        Auto = "AUTO",
        None = "NONE",
        Gpu = "GPU",
        Cpu = "CPU",
        ThreadPool = "JTP",
        Sequential = "SEQ",
        Accelerator = "ACC",
    }
}

impl Mode {
    fn is_java(self) -> bool {
        matches!(self, Self::None | Self::ThreadPool | Self::Sequential)
    }
}

/// The variable that gives the list of modes, and the list.
pub fn setting(variables: &Variables) -> Option<(&'static str, &str)> {
    let option = || {
        // Of two definitions, Java keeps the later.
        let mut options = variables.get(JAVA_OPTIONS)?.split_whitespace().rev();
        let list = options.find_map(|option| {
            option.trim_matches(['"', '\'']).strip_prefix("-D")?.strip_prefix(PROPERTY)?.strip_prefix('=')
        })?;
        Some((JAVA_OPTIONS, list.trim_matches(['"', '\''])))
    };
    [PROPERTY, VARIABLE].into_iter().find_map(|name| Some((name, variables.get(name)?))).or_else(option)
}

fn modes(variables: &Variables) -> Result<Vec<Mode>> {
    let Some((name, list)) = setting(variables) else { return Ok(vec![Mode::Auto]) };
    // Java's `split` drops empty items at the end.
    list.trim_end_matches(',').split(',').map(str::parse).collect::<Result<_>>().map_err(|error| error.about(name))
}

pub fn is_off(variables: &Variables) -> bool {
    modes(variables).is_ok_and(|modes| modes.first().is_some_and(|mode| mode.is_java()))
}

pub fn choose(
    variables: &Variables,
    inventory: &Inventory,
    needs: &Needs,
    notes: &mut Vec<String>,
) -> Result<Vec<Position>> {
    let devices = opencl::devices(inventory);
    let accelerators = ranked(&devices, ACCELERATOR, has_more_units);
    let gpus = ranked(&devices, GPU, is_better_gpu);
    let cpus = ranked(&devices, CPU, |_, _| false);

    let modes = modes(variables)?;
    let mut order: Vec<&RawDevice> = Vec::new();
    for mode in modes.iter().take_while(|mode| !mode.is_java()) {
        let candidates = match mode {
            Mode::Accelerator => accelerators.first().copied().into_iter().collect(),
            Mode::Gpu => gpus.first().copied().into_iter().collect(),
            Mode::Cpu => cpus.first().copied().into_iter().collect(),
            _ => [accelerators.as_slice(), &gpus, &cpus].concat(),
        };
        if candidates.is_empty() && order.is_empty() {
            notes.push(format!("Aparapi finds no OpenCL device for the mode {mode}, and moves on"));
        }
        order.extend(candidates);
    }
    let passed_over: Vec<_> = order.iter().map_while(|raw| Some((raw, needs.shortfall(raw.descriptor)?))).collect();
    for (raw, reason) in &passed_over {
        notes.push(format!("Aparapi moves on from {}, as it {reason}", raw.descriptor));
    }
    if passed_over.len() == order.len() && !is_off(variables) {
        notes.push("Aparapi falls back on Java, which here is `native`".into());
    }
    Ok(order.iter().map(|device| device.position).chain([NATIVE]).collect())
}

/// The devices of one type, best first. An insertion sort, because `sort_by` may panic on an order that is not
/// transitive, as Aparapi's is not among GPUs of several vendors.
fn ranked<'a, 'b>(
    devices: &'a [RawDevice<'b>],
    bit: &str,
    beats: fn(&RawDevice, &RawDevice) -> bool,
) -> Vec<&'a RawDevice<'b>> {
    let mut ranked: Vec<&RawDevice> = Vec::new();
    for device in devices.iter().filter(|device| device.has_type(bit)) {
        let beaten = ranked.iter().rev().take_while(|other| beats(device, other)).count();
        ranked.insert(ranked.len() - beaten, device);
    }
    ranked
}

fn has_more_units(device: &RawDevice, other: &RawDevice) -> bool {
    device.descriptor.compute_units > other.descriptor.compute_units
}

fn is_better_gpu(device: &RawDevice, other: &RawDevice) -> bool {
    let size = |raw: &RawDevice| (raw.descriptor.limits.workgroup_invocations, raw.descriptor.global_memory_bytes);
    if [device, other].iter().any(|raw| raw.platform_vendor.to_lowercase().contains("nvidia")) {
        size(device) > size(other)
    } else {
        has_more_units(device, other)
    }
}
