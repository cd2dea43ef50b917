//! Turns what an adapter reports into a descriptor.

use crate::shader::Driver;
use devpick_core::graphics::vendor_name;
use devpick_core::{Backend, Class, Descriptor, Inventory, PlatformRecord, Position, Properties, Property};
use devpick_host::loop_cap;
use wgpu::{AdapterInfo, DeviceType, Features};

/// The most uniforms in one launch, that of a folded grid included.
pub const MAX_UNIFORMS: usize = 16;
pub const MAX_UNIFORM_BYTES: usize = 64 << 10;

/// Every feature that a compute kernel on buffers, or the timing of one, can use.
pub const COMPUTE_FEATURES: Features = Features::SHADER_F64
    .union(Features::SHADER_F16)
    .union(Features::SHADER_I16)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_INT64_ATOMIC_MIN_MAX)
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SHADER_FLOAT32_ATOMIC)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER)
    .union(Features::MEMORY_DECORATION_COHERENT)
    .union(Features::MEMORY_DECORATION_VOLATILE)
    .union(Features::TIMESTAMP_QUERY);

pub fn api_name(api: wgpu::Backend) -> &'static str {
    match api {
        wgpu::Backend::Vulkan => "Vulkan",
        wgpu::Backend::Metal => "Metal",
        wgpu::Backend::Dx12 => "Direct3D 12",
        other => other.to_str(),
    }
}

pub fn describe(position: Position, info: &AdapterInfo, features: Features, limits: &wgpu::Limits) -> Descriptor {
    let class = match info.device_type {
        DeviceType::DiscreteGpu => Class::Discrete,
        DeviceType::IntegratedGpu => Class::Integrated,
        DeviceType::VirtualGpu | DeviceType::Other => Class::Gpu,
        DeviceType::Cpu => Class::Software,
    };
    let mut device = Descriptor::new(position, &info.name, class);
    device.vendor = vendor_name(info.vendor.into(), &info.name).into();
    device.driver_version = [&info.driver_info, &info.driver].into_iter().find(|text| !text.is_empty()).cloned();
    // On Direct3D, wgpu gives the address of the first card of the same model.
    device.pci = info.device_pci_bus_id.parse().ok().filter(|_| info.backend != wgpu::Backend::Dx12);
    device.f64 = Some(features.contains(Features::SHADER_F64));
    device.f16 = Some(features.contains(Features::SHADER_F16));
    device.features.f16 = features.contains(Features::SHADER_F16);
    device.features.int64 = features.contains(Features::SHADER_INT64);
    device.features.int64_atomics = features.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS);
    device.features.float_atomics = features.contains(Features::SHADER_FLOAT32_ATOMIC);
    device.features.subgroups = features.contains(Features::SUBGROUP);
    device.limits = usable_limits(limits);
    device.properties = properties(info, features, limits);
    if loop_cap::applies_to(&device) {
        // The check of a kernel's loops takes one.
        device.limits.storage_buffers = device.limits.storage_buffers.map(|count| count.saturating_sub(1));
    }
    device
}

pub fn driver_of(device: &wgpu::Device) -> Driver {
    let (info, described) = (device.adapter_info(), describe_opened(device));
    Driver {
        passes_over_nan: info.driver == "NVIDIA",
        misrounds_doubles: info.driver == "llvmpipe",
        caps_loops: described.as_ref().is_some_and(loop_cap::applies_to),
        limits: described.map(|it| it.limits).unwrap_or_default(),
    }
}

/// What is left for a kernel: buffers are padded to whole words, and a folded launch takes one uniform.
fn usable_limits(raw: &wgpu::Limits) -> devpick_core::Limits {
    let uniforms = raw.max_uniform_buffers_per_shader_stage.min(raw.max_dynamic_uniform_buffers_per_pipeline_layout);
    let mut limits = devpick_core::Limits::default();
    limits.workgroup_invocations = Some(raw.max_compute_invocations_per_workgroup.into());
    limits.workgroup_size =
        Some([raw.max_compute_workgroup_size_x, raw.max_compute_workgroup_size_y, raw.max_compute_workgroup_size_z]);
    limits.workgroup_memory_bytes = Some(raw.max_compute_workgroup_storage_size.into());
    limits.storage_buffers = Some(raw.max_storage_buffers_per_shader_stage.into());
    limits.uniforms = Some(u64::from(uniforms).min(MAX_UNIFORMS as u64).saturating_sub(1));
    let shared_slots = raw.max_buffers_and_acceleration_structures_per_shader_stage;
    limits.bindings = (shared_slots != u32::MAX).then(|| u64::from(shared_slots).saturating_sub(1));
    limits.uniform_bytes = Some(raw.max_uniform_buffer_binding_size.min(MAX_UNIFORM_BYTES as u64) & !15);
    limits.buffer_bytes = Some(raw.max_buffer_size & !3);
    limits.binding_bytes = Some(raw.max_storage_buffer_binding_size & !3);
    limits
}

fn properties(info: &AdapterInfo, features: Features, limits: &wgpu::Limits) -> Properties {
    let mut properties = Properties::default();
    let texts = [
        ("name", info.name.as_str()),
        ("backend", info.backend.to_str()),
        ("device_type", &format!("{:?}", info.device_type)),
        ("device_pci_bus_id", &info.device_pci_bus_id),
        ("driver", &info.driver),
        ("driver_info", &info.driver_info),
    ];
    for (name, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
        properties.insert(name, text);
    }
    properties.insert("features", Property::Words(features.iter_names().map(|(name, _)| name.into()).collect()));
    macro_rules! numbers {
        ($from:ident: $($field:ident)*) => { $(properties.insert(stringify!($field), u64::from($from.$field));)* };
    }
    numbers!(info: vendor device subgroup_min_size subgroup_max_size);
    numbers!(limits:
        max_bind_groups max_bindings_per_bind_group max_buffer_size max_immediate_size
        max_dynamic_uniform_buffers_per_pipeline_layout max_dynamic_storage_buffers_per_pipeline_layout
        max_storage_buffers_per_shader_stage max_uniform_buffers_per_shader_stage
        max_buffers_and_acceleration_structures_per_shader_stage
        max_uniform_buffer_binding_size max_storage_buffer_binding_size
        min_uniform_buffer_offset_alignment min_storage_buffer_offset_alignment
        max_compute_workgroup_storage_size max_compute_invocations_per_workgroup max_compute_workgroups_per_dimension
        max_compute_workgroup_size_x max_compute_workgroup_size_y max_compute_workgroup_size_z
    );
    properties
}

/// An opened device offers only what was asked for, which may be less than its adapter has.
pub(crate) fn describe_opened(device: &wgpu::Device) -> Option<Descriptor> {
    let info = device.adapter_info();
    let device = describe(Position::new(Backend::Wgpu, 0, 0), &info, device.features(), &device.limits());
    let platform = PlatformRecord::new(Backend::Wgpu, api_name(info.backend), vec![device]);
    Inventory::new(vec![platform], Vec::new()).devices().next().cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(api: wgpu::Backend, kind: DeviceType) -> Descriptor {
        let info =
            AdapterInfo { vendor: 0x10de, device_pci_bus_id: "0000:65:00.0".into(), ..AdapterInfo::new(kind, api) };
        describe("wgpu:0".parse().unwrap(), &info, Features::SHADER_F64, &wgpu::Limits::defaults())
    }

    #[test]
    fn typed_fields_follow_the_adapter() {
        let device = card(wgpu::Backend::Vulkan, DeviceType::DiscreteGpu);
        assert_eq!((device.vendor.as_str(), device.class), ("NVIDIA", Class::Discrete));
        assert_eq!((device.f64, device.f16, device.global_memory_bytes), (Some(true), Some(false), None));
        assert_eq!(device.pci.unwrap().to_string(), "0000:65:00.0");
        assert_eq!(device.properties.has_word("features", "SHADER_F64"), Some(true));
        assert_eq!(device.limits.uniforms, Some(7));
    }

    #[test]
    fn metals_buffers_and_uniforms_share_their_slots() {
        let with_slots = |slots| wgpu::Limits {
            max_storage_buffers_per_shader_stage: 29,
            max_buffers_and_acceleration_structures_per_shader_stage: slots,
            ..wgpu::Limits::defaults()
        };
        let mut needs = devpick_core::Needs::default();
        (needs.storage_buffers, needs.uniforms, needs.bindings) = (27, 2, 29);
        let mut device = card(wgpu::Backend::Metal, DeviceType::IntegratedGpu);
        device.limits = usable_limits(&with_slots(29));
        let shortfall = needs.shortfall(&device).unwrap();
        assert_eq!(shortfall, "allows 28 storage buffers and uniforms together, and the work needs 29");
        device.limits = usable_limits(&with_slots(u32::MAX));
        assert_eq!(needs.shortfall(&device), None);
    }

    #[test]
    fn direct3d_addresses_are_distrusted_and_a_cpu_is_software() {
        let device = card(wgpu::Backend::Dx12, DeviceType::Cpu);
        assert_eq!((device.pci, device.class), (None, Class::Software));
    }
}
