//! From OpenCL's properties to a [`Descriptor`].
//!
//! This is here, not in the backend, so that a live driver and a pasted dump are understood by the same code.

mod table;

pub use table::{Info, Kind, QUERIES, Query};

use crate::{Class, Descriptor, Features, Limits, PciAddress, Position, Properties, knowledge::classify};

/// Describes the device that reports these properties, its platform's included.
pub fn describe(position: Position, properties: Properties) -> Descriptor {
    let info = Info::new(&properties);
    let extension = |name| properties.has_word("CL_DEVICE_EXTENSIONS", name);
    let narrow = |number: Option<u64>| number.and_then(|number| u32::try_from(number).ok());
    // A driver may leave out either the extension or the configuration of a precision that it has.
    let precision = |name, config: Option<&[String]>| match (extension(name), config.map(|bits| !bits.is_empty())) {
        (None, None) => None,
        (listed, configured) => Some(listed == Some(true) || configured == Some(true)),
    };

    let mut device = Descriptor::new(position, info.name.unwrap_or("unnamed device"), Class::Gpu);
    device.platform = info.platform_name.unwrap_or_default().into();
    device.board_name = info.board_name_amd.map(Into::into);
    device.vendor = info.vendor.unwrap_or_default().into();
    device.driver_version = info.driver_version.map(Into::into);
    device.compute_units = narrow(info.max_compute_units);
    device.clock_mhz = narrow(info.max_clock_frequency);
    device.global_memory_bytes = info.global_mem_size;
    device.f64 = precision("cl_khr_fp64", info.double_fp_config);
    device.f16 = precision("cl_khr_fp16", info.half_fp_config);
    device.display = info.kernel_exec_timeout_nv;
    device.pci = pci_address(&info);
    device.uuid = info.uuid_khr.and_then(|uuid| uuid.parse().ok());
    device.unusable = unusable(&info).map(Into::into);
    device.features = Features {
        int64: info.profile != Some("EMBEDDED_PROFILE") || extension("cles_khr_int64") == Some(true),
        int64_atomics: extension("cl_khr_int64_base_atomics") == Some(true),
        ..Features::ALL
    };
    device.limits = limits(&info);
    device.class = classify::opencl(&device, &info);
    Descriptor { properties, ..device }
}

fn unusable(info: &Info) -> Option<&'static str> {
    let reasons = [
        (info.available, "is marked unavailable by its driver"),
        (info.compiler_available, "has no compiler, so it cannot build kernels"),
        (info.endian_little, "is big-endian"),
    ];
    reasons.into_iter().find(|(flag, _)| *flag == Some(false)).map(|(_, reason)| reason)
}

fn limits(info: &Info) -> Limits {
    let known = |limit: Option<u64>| limit.filter(|&limit| limit > 0);
    let extents = info.max_work_item_sizes.and_then(|sizes| sizes.first_chunk::<3>());
    // AMD's usual answer is for kernels that do not state their size, and ours do. Its own `clinfo` leaves the real
    // limit out, which is also that of each axis.
    let is_amds = info.platform_name.is_some_and(|name| name.starts_with("AMD Accelerated"));
    let stated_size = info.max_work_group_size_amd.or(extents.filter(|_| is_amds).map(|sizes| sizes[0]));
    Limits {
        workgroup_invocations: known(info.max_work_group_size.max(stated_size)),
        workgroup_size: extents.map(|sizes| sizes.map(|size| size.try_into().unwrap_or(u32::MAX))),
        workgroup_memory_bytes: known(info.local_mem_size),
        // Each buffer is passed as a pointer and a length.
        storage_buffers: known(info.max_parameter_size).map(|bytes| bytes / 16),
        buffer_bytes: known(info.max_mem_alloc_size),
        ..Limits::default()
    }
}

fn pci_address(info: &Info) -> Option<PciAddress> {
    let standard = [info.pci_bus_info_khr, info.topology_amd].into_iter().find_map(|text| text?.parse().ok());
    standard.or_else(|| {
        let slot = u8::try_from(info.pci_slot_id_nv?).ok()?;
        Some(PciAddress {
            domain: info.pci_domain_id_nv.and_then(|domain| domain.try_into().ok()),
            bus: info.pci_bus_id_nv?.try_into().ok()?,
            device: slot >> 3,
            function: slot & 7,
        })
    })
}
