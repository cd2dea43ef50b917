//! A device of `vulkaninfo`, as the wgpu backend would describe it.

use super::Record;
use crate::paste::number;
use devpick_core::graphics::{memory_bytes, vendor_name};
use devpick_core::{Backend, Class, Descriptor, Limits, PciAddress, Position};

impl Record<'_> {
    fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key).copied()
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.text(key).and_then(number)
    }

    fn flag(&self, key: &str) -> Option<bool> {
        self.text(key).map(|flag| matches!(flag, "true" | "1"))
    }

    fn class(&self) -> (Class, Option<&'static str>) {
        match self.text("deviceType").and_then(|kind| kind.rsplit("DEVICE_TYPE_").next()) {
            Some("DISCRETE_GPU") => (Class::Discrete, Some("DiscreteGpu")),
            Some("INTEGRATED_GPU") => (Class::Integrated, Some("IntegratedGpu")),
            Some("VIRTUAL_GPU") => (Class::Gpu, Some("VirtualGpu")),
            Some("CPU") => (Class::Software, Some("Cpu")),
            other => (Class::Gpu, other.map(|_| "Other")),
        }
    }

    fn pci(&self) -> Option<PciAddress> {
        let [bus, device, function] =
            ["pciBus", "pciDevice", "pciFunction"].map(|key| self.number(key)?.try_into().ok());
        let domain = self.number("pciDomain").and_then(|domain| domain.try_into().ok());
        Some(PciAddress { domain, bus: bus?, device: device?, function: function? })
    }

    /// AMD's, NVIDIA's and Arm's extensions each count their own.
    fn compute_units(&self) -> Option<u32> {
        let counts = ["activeComputeUnitCount", "shaderSMCount", "shaderCoreCount"];
        counts.into_iter().find_map(|key| self.number(key))?.try_into().ok()
    }

    fn limits(&self) -> Limits {
        let extents = self.lists.get("maxComputeWorkGroupSize").and_then(|sizes| sizes.first_chunk::<3>());
        let mut limits = Limits::default();
        limits.workgroup_invocations = self.number("maxComputeWorkGroupInvocations");
        limits.workgroup_size = extents.and_then(|[x, y, z]| Some([x.parse().ok()?, y.parse().ok()?, z.parse().ok()?]));
        limits.workgroup_memory_bytes = self.number("maxComputeSharedMemorySize");
        limits.storage_buffers = self.number("maxPerStageDescriptorStorageBuffers");
        limits.binding_bytes = self.number("maxStorageBufferRange");
        limits
    }
}

pub fn device(record: &Record) -> Descriptor {
    let ((class, device_type), name) = (record.class(), record.text("deviceName").unwrap_or("unnamed device"));
    let [vendor, model] = ["vendorID", "deviceID"].map(|key| record.number(key));
    let mut device = Descriptor::new(Position::new(Backend::Wgpu, 0, record.index), name, class);
    device.vendor = vendor_name(vendor.unwrap_or_default(), name).into();
    device.driver_version = record.text("driverInfo").or(record.text("driverName")).map(Into::into);
    device.uuid = record.text("deviceUUID").and_then(|uuid| uuid.parse().ok());
    // Only the full report has these.
    (device.pci, device.compute_units, device.limits) = (record.pci(), record.compute_units(), record.limits());
    device.global_memory_bytes = memory_bytes(class, record.heaps.iter().copied());
    [device.f64, device.f16] = ["shaderFloat64", "shaderFloat16"].map(|key| record.flag(key));
    device.subgroup_size = record.text("subgroupSize").and_then(|size| size.parse().ok());
    let has = |keys: &[&str]| keys.iter().all(|key| record.flag(key) == Some(true));
    device.features.subgroups = device.subgroup_size.is_some();
    device.features.f16 = has(&["shaderFloat16", "storageBuffer16BitAccess"]);
    device.features.int64 = has(&["shaderInt64"]);
    device.features.int64_atomics = has(&["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"]);
    device.features.float_atomics = has(&["shaderBufferFloat32Atomics", "shaderBufferFloat32AtomicAdd"]);
    let texts = [
        ("name", record.text("deviceName")),
        ("backend", Some("vulkan")),
        ("device_type", device_type),
        ("driver", record.text("driverName")),
        ("driver_info", record.text("driverInfo")),
        ("conformance_version", record.text("conformanceVersion")),
        ("luid", record.text("deviceLUID").filter(|_| has(&["deviceLUIDValid"]))),
    ];
    for (key, text) in texts {
        text.into_iter().for_each(|text| device.properties.insert(key, text));
    }
    for (key, id) in [("vendor", vendor), ("device", model)] {
        id.into_iter().for_each(|id| device.properties.insert(key, id));
    }
    device
}
