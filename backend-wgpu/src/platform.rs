//! Finds adapters and opens them.

use crate::context::WgpuContext;
use crate::describe::{COMPUTE_FEATURES, api_name, describe};
use crate::gpu::{Gpu, catch, creation_lock};
use devpick_core::backend::{BackendInfo, Device, Drivers, Platform, find_device};
use devpick_core::{Backend, Descriptor, Error, ErrorKind, Inventory, PlatformRecord, Position, Problem, Result, fail};
use devpick_wgsl::with_deep_stack;

const REMEDY: &str = if cfg!(target_vendor = "apple") {
    "Run on a machine whose GPU supports Metal; some virtual machines have none"
} else if cfg!(windows) {
    "Install your GPU vendor's current driver, which provides Direct3D 12 and Vulkan"
} else {
    "Install the Vulkan loader and a driver: libvulkan1 and mesa-vulkan-drivers on Debian and Ubuntu, or NVIDIA's driver"
};

/// The blocks that buffers are cut from start small and grow. By default wgpu takes 192 MiB for the first few bytes.
const BLOCK_BYTES: std::ops::Range<u64> = 16 << 20..256 << 20;

/// The devices that Vulkan, Metal and Direct3D 12 offer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Wgpu;

impl Wgpu {
    /// The platform. No driver is loaded until devices are listed.
    pub fn new() -> Self {
        Self
    }

    /// wgpu's handle for a chosen device. Nothing is opened.
    pub fn raw_adapter(&self, device: &Descriptor) -> Result<wgpu::Adapter> {
        if device.backend != Backend::Wgpu {
            fail!(Argument, "{device} is not a wgpu device");
        }
        Ok(self.device(device)?.adapter)
    }
}

impl Platform for Wgpu {
    type Device = WgpuDevice;

    fn backends(&self) -> Vec<BackendInfo> {
        vec![BackendInfo::new(Backend::Wgpu, Drivers::VulkanLoader)]
    }

    fn list(&self, _: &[Backend]) -> Inventory {
        discover().0
    }

    fn device(&self, descriptor: &Descriptor) -> Result<WgpuDevice> {
        let (inventory, adapters) = discover();
        let (descriptor, adapter) = find_device(&inventory, adapters, descriptor)?;
        Ok(WgpuDevice { descriptor, adapter })
    }
}

/// The inventory, and the adapter of each of its devices.
fn discover() -> (Inventory, Vec<wgpu::Adapter>) {
    // Another crate may have compiled GL in, and its start-up crashes on machines whose Vulkan works.
    let wanted = wgpu::Backends::VULKAN | wgpu::Backends::METAL | wgpu::Backends::DX12;
    let backends = wanted & wgpu::Instance::enabled_backend_features();
    let nothing = |problem: Problem| (problem.into(), Vec::new());
    if backends.is_empty() {
        return nothing(Problem::new(Backend::Wgpu, "wgpu has no graphics API for this operating system"));
    }
    if let Err(problem) = devpick_host::fork::claim_drivers(Backend::Wgpu) {
        return nothing(problem);
    }
    devpick_host::limits::widen_driver_stacks();
    let list = || {
        let mut instance = creation_lock();
        let instance = instance.get_or_insert_with(|| {
            // The default flags differ between debug and release builds. Dozen, the only route to a GPU under WSL, has
            // not passed Vulkan's tests, so the health check is left to judge it.
            let flags = wgpu::InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER;
            let defaults = wgpu::InstanceDescriptor::new_without_display_handle();
            wgpu::Instance::new(wgpu::InstanceDescriptor { backends, flags, ..defaults })
        });
        let adapters = pollster::block_on(instance.enumerate_adapters(backends));
        (Inventory::new(platforms(&adapters), Vec::new()), adapters)
    };
    // wgpu and its drivers need more stack than the caller may have.
    match with_deep_stack(|| Ok(catch(list))).unwrap_or_else(|error| Err(error.to_string())) {
        Ok((_, adapters)) if adapters.is_empty() => {
            nothing(Problem::absence(Backend::Wgpu, "no graphics adapter was found").with_remedy(REMEDY))
        }
        Ok(found) => found,
        Err(panic) => {
            nothing(Problem::new(Backend::Wgpu, format_args!("listing adapters failed: {panic}")).with_remedy(REMEDY))
        }
    }
}

/// wgpu lists the adapters of one API together.
fn platforms(adapters: &[wgpu::Adapter]) -> Vec<PlatformRecord> {
    let mut positions = (0..).map(|index| Position::new(Backend::Wgpu, 0, index));
    let records = adapters.chunk_by(|a, b| a.get_info().backend == b.get_info().backend).map(|adapters| {
        let devices = adapters.iter().zip(&mut positions).map(|(adapter, position)| {
            let mut device = describe(position, &adapter.get_info(), adapter.features(), &adapter.limits());
            #[cfg(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd"))]
            crate::vulkan::complete(&mut device, adapter);
            if !adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS) {
                device.unusable = Some("has no compute shaders".into());
            }
            device
        });
        PlatformRecord::new(Backend::Wgpu, api_name(adapters[0].get_info().backend), devices.collect())
    });
    records.collect()
}

/// An adapter that is not yet opened.
#[derive(Clone, Debug)]
pub struct WgpuDevice {
    descriptor: Descriptor,
    adapter: wgpu::Adapter,
}

impl WgpuDevice {
    /// wgpu's own handle.
    pub fn adapter(&self) -> &wgpu::Adapter {
        &self.adapter
    }
}

impl Device for WgpuDevice {
    type Context = WgpuContext;

    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn open(&self) -> Result<WgpuContext> {
        let request = wgpu::DeviceDescriptor {
            label: Some("devpick"),
            required_features: self.adapter.features() & (COMPUTE_FEATURES | wgpu::Features::PIPELINE_CACHE),
            required_limits: self.adapter.limits(),
            memory_hints: wgpu::MemoryHints::Manual { suballocated_device_memory_block_size: BLOCK_BYTES },
            ..Default::default()
        };
        let _creating = creation_lock();
        let open = || {
            let (device, queue) = pollster::block_on(self.adapter.request_device(&request))
                .map_err(|error| Error::new(ErrorKind::Driver, error))?;
            WgpuContext::new(Gpu::new(device, queue))
        };
        with_deep_stack(|| catch(open).map_err(|panic| Error::new(ErrorKind::Driver, panic))?)
    }
}
