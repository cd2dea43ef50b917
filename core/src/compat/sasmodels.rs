//! sasmodels: OpenCL, CUDA or compiled C (here `native`), and then the first device that has the precision.

use super::opencl::{self, CPU, GPU, RawDevice};
use super::{NATIVE, pyopencl};
use crate::{Backend, Descriptor, Inventory, Needs, Position, Result, Variables, fail};

const ENGINE: &str = "SAS_OPENCL";
const CUDA_DEVICE: &str = "CUDA_DEVICE";
pub const VARIABLES: &[&str] = &[ENGINE, pyopencl::TEST, pyopencl::CONTEXT];

/// A device on which sasmodels has made a context.
struct Context<'a> {
    device: &'a Descriptor,
    double: bool,
}

pub fn is_off(variables: &Variables) -> bool {
    variables.get(ENGINE).is_some_and(|value| value.eq_ignore_ascii_case("none"))
}

pub fn choose(
    variables: &Variables,
    inventory: &Inventory,
    needs: &Needs,
    notes: &mut Vec<String>,
) -> Result<Vec<Position>> {
    let value = variables.get(ENGINE);
    let users_context = (pyopencl::CONTEXT, variables.get(pyopencl::CONTEXT));
    let contexts = match value.map(str::to_lowercase).as_deref() {
        Some("none") => return Ok(vec![NATIVE]),
        None => match opencl_contexts(users_context, variables, inventory, notes) {
            contexts if contexts.is_empty() => cuda_contexts(None, variables, inventory, notes)?,
            contexts => contexts,
        },
        Some("opencl") => opencl_contexts(users_context, variables, inventory, notes),
        Some(word) if word.starts_with("cuda") => {
            cuda_contexts(word.strip_prefix("cuda:"), variables, inventory, notes)?
        }
        Some(_) => opencl_contexts((ENGINE, value), variables, inventory, notes),
    };
    for context in contexts {
        match shortfall(&context, needs) {
            Some(reason) => notes.push(format!("sasmodels passes over {}: {reason}", context.device)),
            None => return Ok(vec![context.device.position]),
        }
    }
    notes.push("sasmodels falls back on compiled C, which here is `native`".into());
    Ok(vec![NATIVE])
}

/// The reasons for which sasmodels moves on. It has no fallback for any other.
fn shortfall(context: &Context, needs: &Needs) -> Option<String> {
    if needs.features.f16 {
        Some("it uses no device for half precision".into())
    } else if needs.is_double() && !context.double {
        Some("the device lacks cl_khr_fp64".into())
    } else {
        // The counterpart of a model that declares `opencl = False`.
        let unmet = needs.conditions.iter().find(|condition| !condition.matches(context.device))?;
        Some(format!("the kernel demands `{unmet}`"))
    }
}

fn opencl_contexts<'a>(
    setting: (&str, Option<&str>),
    variables: &Variables,
    inventory: &'a Inventory,
    notes: &mut Vec<String>,
) -> Vec<Context<'a>> {
    // sasmodels tries PyOpenCL's own choice on import, before it reads SAS_OPENCL.
    if let Err(error) = pyopencl::choose(variables, inventory, &mut Vec::new()) {
        notes.push(format!("sasmodels turns OpenCL off: {error}"));
        return Vec::new();
    }
    let devices = opencl::devices(inventory);
    let chosen = match setting.1.map(|_| pyopencl::choose_by(setting, variables, inventory, notes)) {
        Some(Ok(positions)) => devices.iter().filter(|device| Some(&device.position) == positions.first()).collect(),
        Some(Err(error)) => {
            notes.push(format!("{error}; so sasmodels uses its own order"));
            own_order(&devices)
        }
        None => own_order(&devices),
    };
    let context =
        |raw: &RawDevice<'a>| Context { device: raw.descriptor, double: raw.extensions.contains("cl_khr_fp64") };
    chosen.into_iter().map(context).collect()
}

/// A primary device and a CPU. Each is the last of a preferred kind, or else the first.
fn own_order<'a, 'b>(devices: &'a [RawDevice<'b>]) -> Vec<&'a RawDevice<'b>> {
    let (mut primary, mut cpu) = (None::<&RawDevice>, None);
    for device in devices {
        let is_from = |vendors: [&str; 2]| vendors.iter().any(|vendor| device.platform_vendor.starts_with(vendor));
        if device.has_only_type(GPU) {
            if primary.is_none_or(|holder| holder.has_only_type(GPU) && is_from(["Advanced", "NVIDIA"])) {
                primary = Some(device);
            }
        } else if !device.has_only_type(CPU) {
            primary = Some(device);
        } else if cpu.is_none() || is_from(["Intel", "Apple"]) {
            cpu = Some(device);
        }
    }
    primary.into_iter().chain(cpu).collect()
}

fn cuda_contexts<'a>(
    number: Option<&str>,
    variables: &Variables,
    inventory: &'a Inventory,
    notes: &mut Vec<String>,
) -> Result<Vec<Context<'a>>> {
    let mut devices = inventory.devices().filter(|device| device.backend == Backend::Cuda);
    let numbered = |index| devices.clone().find(|device| i64::from(device.position.device) == index);
    let named_default = variables.get(CUDA_DEVICE).map(|value| pyopencl::integer(value).and_then(numbered));
    let named = number.map(|number| (number, pyopencl::integer(number).map(numbered)));
    let Some(default) = named_default.unwrap_or_else(|| devices.find(|device| device.unusable.is_none())) else {
        let which = variables.get(CUDA_DEVICE).map(|value| format!(" at {CUDA_DEVICE}=`{value}`")).unwrap_or_default();
        notes.push(format!("sasmodels finds no CUDA device{which}"));
        return Ok(Vec::new());
    };
    let device = match named {
        None => default,
        Some((_, Some(Some(device)))) => device,
        Some((number, Some(None))) => fail!(NoDevice, "{ENGINE} names CUDA device {number}, and there is none"),
        Some((number, None)) => fail!(Input, "{ENGINE}=`cuda:{number}` needs a device's number after the colon"),
    };
    Ok(vec![Context { device, double: true }])
}
