//! Made-up machines, and short ways to question them.

use devpick_core::{Class, Decision, Descriptor, Inventory, Origin, Preference, Request, select};

pub fn device(position: &str, name: &str, class: Class, platform: &str) -> Descriptor {
    let mut device = Descriptor::new(position.parse().unwrap(), name, class);
    device.platform = platform.into();
    device
}

/// Its GPUs lack doubles.
pub fn laptop() -> Inventory {
    let described = |position, name, class, platform, f64, gibibytes: u64| {
        let mut device = device(position, name, class, platform);
        (device.f64, device.global_memory_bytes) = (Some(f64), Some(gibibytes << 30));
        device.vendor = if class == Class::Software { "Mesa" } else { "Intel" }.into();
        device.limits.workgroup_invocations = Some(if class.is_gpu() { 512 } else { 4096 });
        device
    };
    Inventory::from_iter([
        described("opencl:0.0", "Core i7", Class::Cpu, "Intel(R) OpenCL", true, 32),
        described("opencl:1.0", "Iris Xe", Class::Integrated, "Intel(R) OpenCL Graphics", false, 2),
        described("opencl:1.1", "Arc A770", Class::Discrete, "Intel(R) OpenCL Graphics", false, 16),
        described("wgpu:0", "llvmpipe (LLVM 19.1.7, 256 bits)", Class::Software, "Vulkan", true, 32),
    ])
}

pub fn asking(selector: &str) -> Request {
    let mut request = Request::default();
    request.preference = Preference::new(selector.parse().unwrap(), Origin::Input("--device".into()));
    request
}

pub fn winner(decision: &Decision) -> String {
    decision.chosen.as_ref().map_or("none".into(), |device| device.position.to_string())
}

/// The position that `selector` chooses, or `none`.
pub fn choice(machine: &Inventory, selector: &str) -> String {
    winner(&select(machine, &asking(selector)))
}
