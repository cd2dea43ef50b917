//! What Vulkan tells of a device, and wgpu does not pass on.

use ash::vk;
use devpick_core::graphics::{Heap, memory_bytes};
use devpick_core::{Descriptor, Uuid};

/// Adds its memory, cores, identity and conformance, if the adapter is Vulkan's.
pub fn complete(device: &mut Descriptor, adapter: &wgpu::Adapter) {
    // SAFETY: the adapter is only questioned.
    let Some(adapter) = (unsafe { adapter.as_hal::<wgpu::hal::api::Vulkan>() }) else { return };
    let (shared, physical) = (adapter.shared_instance(), adapter.raw_physical_device());
    let (instance, capabilities) = (shared.raw_instance(), adapter.physical_device_capabilities());
    // SAFETY: the instance listed this device.
    let memory = unsafe { instance.get_physical_device_memory_properties(physical) };
    let heaps = memory.memory_heaps.iter().take(memory.memory_heap_count as usize);
    let heaps = heaps.map(|it| Heap { bytes: it.size, is_local: it.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL) });
    device.global_memory_bytes = memory_bytes(device.class, heaps);

    let version = shared.instance_api_version().min(capabilities.properties().api_version);
    if version < vk::API_VERSION_1_1 {
        return;
    }
    let mut ids = vk::PhysicalDeviceIDProperties::default();
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut amd = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
    let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut arm = vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
    let has_driver =
        version >= vk::API_VERSION_1_2 || capabilities.supports_extension(ash::khr::driver_properties::NAME);
    if has_driver {
        all = all.push_next(&mut driver);
    }
    if capabilities.supports_extension(ash::amd::shader_core_properties2::NAME) {
        all = all.push_next(&mut amd);
    }
    if capabilities.supports_extension(ash::nv::shader_sm_builtins::NAME) {
        all = all.push_next(&mut nvidia);
    }
    if capabilities.supports_extension(ash::arm::shader_core_builtins::NAME) {
        all = all.push_next(&mut arm);
    }
    // SAFETY: the call is part of Vulkan 1.1, and each struct in the chain is of an extension that the device has.
    unsafe { instance.get_physical_device_properties2(physical, &mut all) };

    let counts = [amd.active_compute_unit_count, nvidia.shader_sm_count, arm.shader_core_count];
    device.compute_units = counts.into_iter().find(|&count| count > 0);
    device.uuid = Some(Uuid(ids.device_uuid));
    if ids.device_luid_valid == vk::TRUE {
        device.properties.insert("luid", &*format!("{:016x}", u64::from_be_bytes(ids.device_luid)));
    }
    if has_driver {
        let vk::ConformanceVersion { major, minor, subminor, patch } = driver.conformance_version;
        device.properties.insert("conformance_version", &*format!("{major}.{minor}.{subminor}.{patch}"));
    }
}
