//! Lists platforms and devices, losing no more than what actually failed.

use crate::api::{Failure, Outcome, call, library, query};
use crate::decode;
use devpick_core::opencl::{QUERIES, Query, describe};
use devpick_core::{Backend, Inventory, PlatformRecord, Position, Problem, Properties, text::one_line};
use devpick_host::{fork::claim_drivers, lock};
use devpick_wgsl::with_deep_stack;
use opencl3::device::CL_DEVICE_TYPE_ALL;
use opencl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR};
use opencl3::types::{cl_device_id, cl_platform_id};
use std::{ffi::c_void, ptr::null_mut, sync::Mutex};

/// The most platforms, or devices of one platform, that are listed.
const MAX_IDS: u32 = 1024;

const REMEDY: &str = if cfg!(windows) {
    "Install the GPU maker's driver, which includes OpenCL"
} else if cfg!(target_os = "macos") {
    "OpenCL is part of macOS; where it is missing, the wgpu backend reaches the GPU through Metal"
} else {
    "Install the GPU maker's OpenCL driver, or PoCL for the CPU (Debian and Ubuntu: apt install pocl-opencl-icd)"
};

/// Drivers race when several threads list or open their devices at once.
pub static DRIVER_START: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy, Debug)]
pub struct DeviceIds {
    pub platform: cl_platform_id,
    pub device: cl_device_id,
}

// SAFETY: ids of platforms and root devices are never freed, and may be used from any thread.
unsafe impl Send for DeviceIds {}
// SAFETY: as for `Send`.
unsafe impl Sync for DeviceIds {}

/// The inventory, and the ids of its devices in the same order.
pub fn discover() -> (Inventory, Vec<DeviceIds>) {
    discover_where(|_| true)
}

/// As [`discover`], for the platforms whose names are wanted. Listing a driver's devices is what starts it up.
pub fn discover_where(is_wanted: impl Fn(&str) -> bool + Send) -> (Inventory, Vec<DeviceIds>) {
    with_deep_stack(|| Ok(discover_here(is_wanted))).unwrap_or_else(|error| (problem(error).into(), Vec::new()))
}

fn discover_here(is_wanted: impl Fn(&str) -> bool) -> (Inventory, Vec<DeviceIds>) {
    if let Err(problem) = claim_drivers(Backend::OpenCl) {
        return (problem.into(), Vec::new());
    }
    let _alone = lock(&DRIVER_START);
    let platforms = match platforms() {
        Ok(platforms) => platforms,
        Err(problem) => return (problem.into(), Vec::new()),
    };
    let (mut records, mut problems, mut ids) = (Vec::new(), Vec::new(), Vec::new());
    for (index, platform) in (0..).zip(platforms) {
        let shared = platform_properties(platform);
        let name = shared.text("CL_PLATFORM_NAME").unwrap_or("unnamed platform");
        if !is_wanted(&one_line(name)) {
            continue;
        }
        let devices = devices(platform).unwrap_or_else(|failure| {
            problems.push(problem(format_args!("platform {index} ({name}) cannot list its devices: {failure}")));
            Vec::new()
        });
        let descriptors = (0..).zip(&devices).map(|(place, &device)| {
            describe(Position::new(Backend::OpenCl, index, place), device_properties(device, shared.clone()))
        });
        records.push(PlatformRecord::new(Backend::OpenCl, name, descriptors.collect()));
        ids.extend(devices.into_iter().map(|device| DeviceIds { platform, device }));
    }
    if ids.is_empty() && problems.is_empty() {
        problems.push(Problem::absence(Backend::OpenCl, "no installed driver has a device").with_remedy(REMEDY));
    }
    (Inventory::new(records, problems), ids)
}

fn problem(message: impl std::fmt::Display) -> Problem {
    Problem::new(Backend::OpenCl, message)
}

fn platforms() -> Result<Vec<cl_platform_id>, Problem> {
    // Noted before the loader can cut it short.
    devpick_host::environment::driver_list();
    devpick_host::limits::widen_driver_stacks();
    if let Err(error) = library() {
        let remedy = format!("{REMEDY}. OPENCL_DYLIB_PATH names a loader in an unusual place");
        return Err(Problem::absence(Backend::OpenCl, format_args!("the OpenCL library cannot be loaded ({error})"))
            .with_remedy(&remedy));
    }
    // SAFETY: `list` passes room for `capacity` ids.
    let ask = |capacity, ids, count| unsafe { call!(clGetPlatformIDs(capacity, ids, count)) };
    match list(CL_PLATFORM_NOT_FOUND_KHR, ask) {
        Ok(platforms) if platforms.is_empty() => {
            Err(Problem::absence(Backend::OpenCl, "no driver is installed").with_remedy(REMEDY))
        }
        outcome => outcome.map_err(|failure| problem(failure).with_remedy(REMEDY)),
    }
}

fn devices(platform: cl_platform_id) -> Outcome<Vec<cl_device_id>> {
    // SAFETY: the loader listed the platform, and `list` passes room for `capacity` ids.
    list(CL_DEVICE_NOT_FOUND, |capacity, ids, count| unsafe {
        call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, capacity, ids, count))
    })
}

/// The ids from a `clGet*IDs` call, which returns `none_found` for an empty list.
fn list(none_found: i32, ask: impl Fn(u32, *mut *mut c_void, *mut u32) -> Outcome) -> Outcome<Vec<*mut c_void>> {
    let mut count = 0;
    match ask(0, null_mut(), &raw mut count) {
        Err(Failure { code, .. }) if code == none_found => return Ok(Vec::new()),
        outcome => outcome?,
    }
    let capacity = count.min(MAX_IDS);
    let mut ids = vec![null_mut(); capacity as usize];
    if capacity > 0 {
        ask(capacity, ids.as_mut_ptr(), &raw mut count)?;
    }
    ids.retain(|id| !id.is_null());
    Ok(ids)
}

fn platform_properties(platform: cl_platform_id) -> Properties {
    let mut properties = Properties::default();
    for wanted in QUERIES.iter().filter(|wanted| wanted.is_for_platform()) {
        // SAFETY: the loader listed the platform, and `query` passes room for `capacity` bytes.
        let ask =
            |capacity, into, size| unsafe { call!(clGetPlatformInfo(platform, wanted.code, capacity, into, size)) };
        record(&mut properties, wanted, query(ask));
    }
    properties
}

fn device_properties(device: cl_device_id, mut properties: Properties) -> Properties {
    for wanted in QUERIES.iter().filter(|wanted| !wanted.is_for_platform()) {
        if wanted.extension.is_none_or(|name| properties.has_word("CL_DEVICE_EXTENSIONS", name) == Some(true)) {
            // SAFETY: the driver listed the device, and `query` passes room for `capacity` bytes.
            let ask =
                |capacity, into, size| unsafe { call!(clGetDeviceInfo(device, wanted.code, capacity, into, size)) };
            record(&mut properties, wanted, query(ask));
        }
    }
    properties
}

fn record(properties: &mut Properties, wanted: &Query, answer: Option<Vec<u8>>) {
    match answer.and_then(|answer| decode::property(wanted.kind, &answer)) {
        Some(value) => properties.insert(wanted.name, value),
        None => log::debug!("an OpenCL driver gave no usable {}", wanted.name),
    }
}
