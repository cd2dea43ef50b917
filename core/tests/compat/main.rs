//! Each reader against what the original tool does on made-up machines.

mod neon;
mod readers;

use devpick_core::{Backend, Class, Descriptor, Inventory, PlatformRecord, Properties, Property, opencl};

/// An OpenCL device as a driver describes it. `types` are the ends of the names of its type bits.
fn device(position: &str, platform: &str, vendor: &str, name: &str, types: &[&str], double: bool) -> Descriptor {
    let mut properties = Properties::default();
    properties.insert("CL_PLATFORM_NAME", platform);
    properties.insert("CL_PLATFORM_VENDOR", vendor);
    properties.insert("CL_DEVICE_VENDOR", vendor);
    properties.insert("CL_DEVICE_NAME", name);
    let types = types.iter().map(|bit| format!("CL_DEVICE_TYPE_{bit}")).collect();
    properties.insert("CL_DEVICE_TYPE", Property::Words(types));
    let extension = if double { "cl_khr_fp64" } else { "cl_khr_icd" };
    properties.insert("CL_DEVICE_EXTENSIONS", Property::Words(vec![extension.into()]));
    opencl::describe(position.parse().unwrap(), properties)
}

fn plain(position: &str, platform: &str, name: &str, class: Class) -> Descriptor {
    let mut device = Descriptor::new(position.parse().unwrap(), name, class);
    (device.platform, device.f64) = (platform.into(), Some(true));
    device
}

fn workstation() -> Vec<Descriptor> {
    let sized = |mut device: Descriptor, invocations, gibibytes: u64| {
        (device.limits.workgroup_invocations, device.global_memory_bytes) = (Some(invocations), Some(gibibytes << 30));
        device
    };
    let (intel, nvidia) = ("Intel(R) Corporation", "NVIDIA Corporation");
    let graphics = "Intel(R) OpenCL Graphics";
    vec![
        sized(device("opencl:0.0", graphics, intel, "Intel(R) UHD Graphics 770", &["GPU"], false), 512, 32),
        sized(device("opencl:1.0", "NVIDIA CUDA", nvidia, "NVIDIA GeForce RTX 4090", &["GPU"], true), 1024, 24),
        sized(device("opencl:1.1", "NVIDIA CUDA", nvidia, "NVIDIA GeForce GTX 1080", &["GPU"], true), 1024, 8),
        device("opencl:2.0", "Intel(R) OpenCL", intel, "Intel(R) Core(TM) i7-12700", &["CPU"], true),
        plain("cuda:0", "CUDA", "NVIDIA GeForce RTX 4090", Class::Discrete),
        plain("cuda:1", "CUDA", "NVIDIA GeForce GTX 1080", Class::Discrete),
        plain("wgpu:0", "Vulkan", "llvmpipe", Class::Software),
        plain("wgpu:1", "Vulkan", "Intel UHD 770", Class::Integrated),
        plain("wgpu:2", "Direct3D 12", "NVIDIA GeForce RTX 4090", Class::Discrete),
        plain("native:0", "native", "i7-12700", Class::Cpu),
    ]
}

fn machine() -> Inventory {
    workstation().into_iter().collect()
}

/// Platform 0 has no devices, as Mesa's has not on a machine with no GPU.
fn behind_an_empty_platform() -> Inventory {
    let cpu = device("opencl:1.0", "PoCL", "The pocl project", "cpu-skylake", &["CPU"], true);
    let platforms = vec![
        PlatformRecord::new(Backend::OpenCl, "rusticl", vec![]),
        PlatformRecord::new(Backend::OpenCl, "PoCL", vec![cpu]),
    ];
    Inventory::new(platforms, vec![])
}
