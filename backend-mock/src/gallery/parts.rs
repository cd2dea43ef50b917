//! Devices as their drivers would report them. OpenCL ones go through the code that describes live devices.

use devpick_core::{Backend, Class, Descriptor, Features, Position, Properties, Property, opencl};

pub const GIB: u64 = 1 << 30;

/// The properties of an OpenCL device.
pub struct Chip(Properties);

impl Chip {
    pub fn nvidia(name: &str, [major, minor]: [u64; 2], units: u64, clock_mhz: u64, memory: u64) -> Self {
        Self::gpu(name, units, clock_mhz, memory)
            .driver("NVIDIA CUDA", "NVIDIA Corporation", 0x10de, "OpenCL 3.0 CUDA", "550.120")
            .words("CL_DEVICE_EXTENSIONS", "cl_khr_fp64 cl_khr_int64_base_atomics cl_nv_device_attribute_query")
            .set("CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV", major)
            .set("CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV", minor)
            .set("CL_DEVICE_WARP_SIZE_NV", 32)
            .set("CL_DEVICE_HOST_UNIFIED_MEMORY", false)
            .set("CL_DEVICE_INTEGRATED_MEMORY_NV", false)
            .set("CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV", false)
            .set("CL_DEVICE_LOCAL_MEM_SIZE", 48 << 10)
            .workgroup([1024, 1024, 64])
    }

    pub fn intel_graphics(name: &str, units: u64, clock_mhz: u64, memory: u64) -> Self {
        Self::gpu(name, units, clock_mhz, memory)
            .driver("Intel(R) OpenCL Graphics", "Intel(R) Corporation", 0x8086, "OpenCL 3.0 NEO", "24.35.30872")
            .words("CL_DEVICE_EXTENSIONS", "cl_khr_fp16 cl_khr_int64_base_atomics cl_khr_pci_bus_info")
            .set("CL_DEVICE_PCI_BUS_INFO_KHR", "0000:00:02.0")
            .set("CL_DEVICE_LOCAL_MEM_SIZE", 64 << 10)
            .workgroup([512; 3])
    }

    pub fn instinct(name: &str, board: &str, units: u64, bus: u8) -> Self {
        let vendor = "Advanced Micro Devices, Inc.";
        Self::gpu(name, units, 1700, 64 * GIB)
            .driver("AMD Accelerated Parallel Processing", vendor, 0x1002, "OpenCL 2.0", "3635.0 (HSA1.1,LC)")
            .words(
                "CL_DEVICE_EXTENSIONS",
                "cl_khr_fp64 cl_khr_fp16 cl_khr_int64_base_atomics cl_amd_device_attribute_query",
            )
            .set("CL_DEVICE_BOARD_NAME_AMD", board)
            .set("CL_DEVICE_TOPOLOGY_AMD", &*format!("{bus:02x}:00.0"))
            .set("CL_DEVICE_WAVEFRONT_WIDTH_AMD", 64)
            .set("CL_DEVICE_HOST_UNIFIED_MEMORY", false)
            .set("CL_DEVICE_LOCAL_MEM_SIZE", 64 << 10)
            .workgroup([1024; 3])
            .set("CL_DEVICE_MAX_WORK_GROUP_SIZE", 256)
            .set("CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD", 1024)
    }

    pub fn apple(name: &str, units: u64, memory: u64) -> Self {
        Self::gpu(name, units, 1000, memory)
            .driver("Apple", "Apple", 0x0102_7f00, "OpenCL 1.2", "1.2 1.0")
            .words("CL_DEVICE_EXTENSIONS", "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics")
            .workgroup([256; 3])
    }

    pub fn fpga_emulator(units: u64, clock_mhz: u64, memory: u64) -> Self {
        let platform = "Intel(R) FPGA Emulation Platform for OpenCL(TM)";
        Self::gpu("Intel(R) FPGA Emulation Device", units, clock_mhz, memory)
            .driver(platform, "Intel(R) Corporation", 0x1172, "OpenCL 1.2", "2023.16.7.0")
            .words("CL_DEVICE_TYPE", "CL_DEVICE_TYPE_ACCELERATOR")
            .words("CL_DEVICE_EXTENSIONS", "cl_khr_fp64 cles_khr_int64 cl_intel_fpga_host_pipe")
            .set("CL_DEVICE_PROFILE", "EMBEDDED_PROFILE")
            .workgroup([1 << 26; 3])
    }

    /// Gives an NVIDIA card its address.
    pub fn on_bus(self, bus: u64) -> Self {
        self.set("CL_DEVICE_PCI_DOMAIN_ID_NV", 0).set("CL_DEVICE_PCI_BUS_ID_NV", bus).set("CL_DEVICE_PCI_SLOT_ID_NV", 0)
    }

    pub fn at(self, platform: u32, device: u32) -> Descriptor {
        opencl::describe(Position::new(Backend::OpenCl, platform, device), self.0)
    }

    fn gpu(name: &str, units: u64, clock_mhz: u64, memory: u64) -> Self {
        Self(Properties::default())
            .words("CL_DEVICE_TYPE", "CL_DEVICE_TYPE_GPU")
            .set("CL_DEVICE_NAME", name)
            .set("CL_DEVICE_PROFILE", "FULL_PROFILE")
            .set("CL_DEVICE_AVAILABLE", true)
            .set("CL_DEVICE_COMPILER_AVAILABLE", true)
            .set("CL_DEVICE_HOST_UNIFIED_MEMORY", true)
            .set("CL_DEVICE_MAX_COMPUTE_UNITS", units)
            .set("CL_DEVICE_MAX_CLOCK_FREQUENCY", clock_mhz)
            .set("CL_DEVICE_GLOBAL_MEM_SIZE", memory)
            .set("CL_DEVICE_MAX_MEM_ALLOC_SIZE", memory / 4)
            .set("CL_DEVICE_LOCAL_MEM_SIZE", 32 << 10)
    }

    fn driver(self, platform: &str, vendor: &str, vendor_id: u64, opencl: &str, version: &str) -> Self {
        self.set("CL_PLATFORM_NAME", platform)
            .set("CL_PLATFORM_VENDOR", vendor)
            .set("CL_DEVICE_VENDOR", vendor)
            .set("CL_DEVICE_VENDOR_ID", vendor_id)
            .set("CL_DEVICE_VERSION", opencl)
            .set("CL_DRIVER_VERSION", version)
    }

    fn workgroup(self, extents: [u64; 3]) -> Self {
        self.set("CL_DEVICE_MAX_WORK_GROUP_SIZE", extents[0])
            .set("CL_DEVICE_MAX_WORK_ITEM_SIZES", Property::Numbers(extents.into()))
    }

    fn words(self, name: &str, words: &str) -> Self {
        self.set(name, Property::Words(words.split(' ').map(Into::into).collect()))
    }

    fn set(mut self, name: &str, value: impl Into<Property>) -> Self {
        self.0.insert(name, value);
        self
    }
}

/// The same card through CUDA.
pub fn cuda(card: &Descriptor) -> Descriptor {
    let mut device = Descriptor::new(Position::new(Backend::Cuda, 0, card.position.device), &card.name, card.class);
    (device.platform, device.vendor) = ("CUDA".into(), "NVIDIA".into());
    (device.compute_units, device.clock_mhz, device.pci) = (card.compute_units, card.clock_mhz, card.pci);
    (device.f64, device.f16, device.features) = (Some(true), Some(true), Features::ALL);
    (device.global_memory_bytes, device.limits) = (card.global_memory_bytes, card.limits);
    (device.limits.buffer_bytes, device.subgroup_size) = (card.global_memory_bytes, Some(32));
    device
}

/// The same card through Mesa's Vulkan on Direct3D 12.
pub fn dozen(index: u32, card: &Descriptor, class: Class) -> Descriptor {
    let mut device = adapter("Vulkan", index, card, class);
    device.name = format!("Microsoft Direct3D12 ({})", card.name);
    (device.pci, device.global_memory_bytes) = (None, card.global_memory_bytes);
    device.properties.insert("driver", "Dozen");
    device.properties.insert("conformance_version", "0.0.0.0");
    device
}

pub fn rasteriser(api: &str, index: u32, name: &str, vendor: &str) -> Descriptor {
    let mut device = Descriptor::new(Position::new(Backend::Wgpu, 0, index), name, Class::Software);
    (device.platform, device.vendor, device.f64) = (api.into(), vendor.into(), Some(true));
    device
}

/// The same card through wgpu, which tells nothing of its clock.
pub fn adapter(api: &str, index: u32, card: &Descriptor, class: Class) -> Descriptor {
    let mut device = Descriptor::new(Position::new(Backend::Wgpu, 0, index), &card.name, class);
    device.platform = api.into();
    device.vendor = card.vendor.split([' ', '(']).take(1).collect();
    (device.pci, device.f64, device.f16) = (card.pci.filter(|_| api == "Vulkan"), card.f64, Some(true));
    (device.features.f16, device.features.int64, device.features.subgroups) = (true, true, true);
    device.limits.workgroup_invocations = Some(1024);
    device.limits.workgroup_memory_bytes = card.limits.workgroup_memory_bytes;
    device.limits.binding_bytes = Some(2 * GIB - 4);
    device
}

pub fn native(name: &str, vendor: &str, threads: u32, memory: u64) -> Descriptor {
    let mut device = Descriptor::new(Position::new(Backend::Native, 0, 0), name, Class::Cpu);
    (device.platform, device.vendor) = ("native".into(), vendor.into());
    (device.compute_units, device.global_memory_bytes) = (Some(threads), Some(memory));
    (device.f64, device.f16, device.display) = (Some(true), Some(false), Some(false));
    device.features = Features::ALL;
    device.limits.workgroup_invocations = Some(1024);
    device.limits.workgroup_memory_bytes = Some(1 << 20);
    device
}
