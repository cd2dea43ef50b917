//! Lists the cards, without making a context on any.

use crate::Compiler;
use crate::api::{self, Driver, INSTALL_DRIVER, REPLACE_STUB, call};
use cudarc::driver::sys::{CUdevice_attribute::*, CUresult};
use devpick_core::{Backend, Class, Descriptor, Features, Inventory, PciAddress, PlatformRecord, Position, Problem};
use devpick_core::{Result, Uuid};

/// The most devices that are listed.
const MAX_DEVICES: i32 = 1024;
/// More than this has to be allocated dynamically.
const STATIC_SHARED_BYTES: u64 = 48 << 10;
const PREFIX: &str = "CU_DEVICE_ATTRIBUTE_";

const ATTRIBUTES: &[cudarc::driver::sys::CUdevice_attribute] = &[
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
    CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY,
    CU_DEVICE_ATTRIBUTE_WARP_SIZE,
    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK,
    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
    CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT,
    CU_DEVICE_ATTRIBUTE_INTEGRATED,
    CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY,
    CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
    CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS,
    CU_DEVICE_ATTRIBUTE_ECC_ENABLED,
    CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
    CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
    CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
    CU_DEVICE_ATTRIBUTE_TCC_DRIVER,
    CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
    CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR,
    CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT,
    CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY,
    CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD,
    CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
    CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED,
    CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH,
    CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
];

/// The inventory, and the compiler for each of its devices.
pub fn discover() -> (Inventory, Vec<Result<Compiler>>) {
    let (driver, version, count) = match start() {
        Ok(started) => started,
        Err(problem) => return (problem.into(), Vec::new()),
    };
    let (mut devices, mut compilers, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for ordinal in 0..count {
        let mut device = match describe(driver, ordinal) {
            Ok(device) => device,
            Err(error) => {
                problems.push(Problem::new(Backend::Cuda, error.about(format_args!("device {ordinal}"))));
                continue;
            }
        };
        device.driver_version = Some(format!("CUDA {}.{}", version / 1000, version % 1000 / 10));
        let [major, minor] = ["MAJOR", "MINOR"].map(|part| number(&device, &format!("COMPUTE_CAPABILITY_{part}")));
        let architecture = major.unwrap_or(0).saturating_mul(10).saturating_add(minor.unwrap_or(0));
        let compiler = Compiler::find(version / 1000, architecture);
        if let Err(error) = &compiler {
            device.unusable = Some("has no compiler: a suitable NVRTC is missing".into());
            let remedy = "Install NVRTC (the CUDA toolkit has it), and put it on the library path or set CUDA_PATH";
            problems.push(Problem::absence(Backend::Cuda, error).with_remedy(remedy));
        }
        devices.push(device);
        compilers.push(compiler);
    }
    problems.dedup();
    (Inventory::new(vec![PlatformRecord::new(Backend::Cuda, "CUDA", devices)], problems), compilers)
}

/// The driver, its version and how many devices it has.
fn start() -> Result<(&'static Driver, u32, i32), Problem> {
    let driver = api::driver()?;
    let mut count = 0;
    // SAFETY: the pointer is to a place for the answer.
    let started = unsafe { call!(driver, cuInit(0)).and_then(|()| call!(driver, cuDeviceGetCount(&raw mut count))) };
    let absence = |message: &str, remedy| Err(Problem::absence(Backend::Cuda, message).with_remedy(remedy));
    match started.and_then(|()| driver.version()) {
        Ok(version) if count > 0 => Ok((driver, version, count.min(MAX_DEVICES))),
        Err(error) if error.driver_code() == Some(CUresult::CUDA_ERROR_STUB_LIBRARY as i32) => {
            absence("no driver was loaded, only the toolkit's stub", REPLACE_STUB)
        }
        Err(error) if error.driver_code() != Some(CUresult::CUDA_ERROR_NO_DEVICE as i32) => {
            let remedy = format!("{INSTALL_DRIVER}; after an update, restart the machine");
            Err(Problem::new(Backend::Cuda, error).with_remedy(&remedy))
        }
        _ => absence("no installed driver has a device", "Check CUDA_VISIBLE_DEVICES if it is set"),
    }
}

fn number(device: &Descriptor, attribute: &str) -> Option<u32> {
    device.properties.number(&format!("{PREFIX}{attribute}"))?.try_into().ok()
}

fn describe(driver: &Driver, ordinal: i32) -> Result<Descriptor> {
    let (mut handle, mut name, mut memory, mut uuid) = (0, [0u8; 256], 0, [0; 16]);
    // SAFETY: each pointer is to a place for the answer, and the name's is longer than stated.
    let has_uuid = unsafe {
        call!(driver, cuDeviceGet(&raw mut handle, ordinal))?;
        call!(driver, cuDeviceGetName(name.as_mut_ptr().cast(), 255, handle))?;
        call!(driver, cuDeviceTotalMem_v2(&raw mut memory, handle))?;
        call!(driver, cuDeviceGetUuid_v2(&raw mut uuid, handle)).is_ok()
    };
    let name = String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default());
    let mut device = Descriptor::new(Position::new(Backend::Cuda, 0, ordinal.unsigned_abs()), &name, Class::Discrete);
    for &attribute in ATTRIBUTES {
        let mut value = 0;
        // SAFETY: the pointer is to a place for the answer.
        let answer = unsafe { call!(driver, cuDeviceGetAttribute(&raw mut value, attribute as u32, handle)) };
        if let (Ok(()), Ok(value)) = (answer, u64::try_from(value)) {
            device.properties.insert(&format!("{attribute:?}"), value);
        }
    }
    let known = device.clone();
    let number = |attribute| number(&known, attribute);
    let byte = |attribute| u8::try_from(number(attribute)?).ok();
    if number("INTEGRATED") == Some(1) {
        device.class = Class::Integrated;
    }
    device.vendor = "NVIDIA".into();
    device.compute_units = number("MULTIPROCESSOR_COUNT");
    device.clock_mhz = number("CLOCK_RATE").map(|khz| khz / 1000);
    device.global_memory_bytes = Some(memory as u64);
    device.f64 = Some(true);
    device.f16 = number("COMPUTE_CAPABILITY_MAJOR").map(|major| major >= 6);
    device.display = number("KERNEL_EXEC_TIMEOUT").map(|watchdog| watchdog != 0);
    device.uuid = has_uuid.then_some(Uuid(uuid));
    let address = |(bus, device)| PciAddress { domain: number("PCI_DOMAIN_ID"), bus, device, function: 0 };
    device.pci = byte("PCI_BUS_ID").zip(byte("PCI_DEVICE_ID")).map(address);
    device.features = Features::ALL;
    let limits = &mut device.limits;
    limits.workgroup_invocations = number("MAX_THREADS_PER_BLOCK").map(u64::from);
    if let [Some(x), Some(y), Some(z)] = ["MAX_BLOCK_DIM_X", "MAX_BLOCK_DIM_Y", "MAX_BLOCK_DIM_Z"].map(number) {
        limits.workgroup_size = Some([x, y, z]);
    }
    limits.workgroup_memory_bytes = Some(STATIC_SHARED_BYTES);
    limits.buffer_bytes = device.global_memory_bytes;
    Ok(device)
}
