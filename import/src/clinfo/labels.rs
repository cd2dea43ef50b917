//! The labels of the readable formats: clinfo's own, and those of AMD's program of the same name.

use Meaning::*;
use std::{collections::HashMap, sync::LazyLock};

const MAX_LABEL_BYTES: usize = 48;

#[derive(Clone, Copy)]
pub enum Meaning {
    PlatformCount,
    DeviceCount,
    /// Devices that can be compiled for, but are not in the machine, follow.
    Offline,
    /// What follows repeats names, or describes the loader.
    End,
    One(&'static str),
    /// A label so common in other text that it counts only inside a device of AMD's format.
    Bare(&'static str),
    /// A size that is followed by its rounded form in brackets, unless the line is cut short.
    Memory(&'static str),
    /// Several properties on one line.
    Split(char, &'static [&'static str]),
    NvidiaTopology,
    /// One of the three work item sizes.
    Extent,
    /// The heading of a bit field, of which each [`Bit`] has a line.
    Bits(&'static str),
    Bit(&'static str),
    /// Not recorded, but it ends a bit field or begins like a label that is.
    Other,
}

/// In lower case. A colon may follow any label, and must follow one that is written with it.
const LABELS: &[(&[&str], Meaning)] = &[
    (&["number of platforms", "#platforms"], PlatformCount),
    (&["number of devices", "#devices"], DeviceCount),
    (&["number of offline devices", "#offline_devices"], Offline),
    (&["null platform behavior", "icd loader properties"], End),
    (&["platform name"], One("CL_PLATFORM_NAME")),
    (&["platform vendor"], One("CL_PLATFORM_VENDOR")),
    (&["platform version"], One("CL_PLATFORM_VERSION")),
    (&["platform profile"], One("CL_PLATFORM_PROFILE")),
    (&["platform extensions"], One("CL_PLATFORM_EXTENSIONS")),
    (&["device name"], One("CL_DEVICE_NAME")),
    (&["name:"], Bare("CL_DEVICE_NAME")),
    (&["device vendor"], One("CL_DEVICE_VENDOR")),
    (&["vendor:"], Bare("CL_DEVICE_VENDOR")),
    (&["device version"], One("CL_DEVICE_VERSION")),
    (&["version:"], Bare("CL_DEVICE_VERSION")),
    (&["device profile"], One("CL_DEVICE_PROFILE")),
    (&["profile:"], Bare("CL_DEVICE_PROFILE")),
    (&["device extensions"], One("CL_DEVICE_EXTENSIONS")),
    (&["extensions:"], Bare("CL_DEVICE_EXTENSIONS")),
    (&["device type"], One("CL_DEVICE_TYPE")),
    (&["device vendor id", "vendor id:"], One("CL_DEVICE_VENDOR_ID")),
    (&["driver version"], One("CL_DRIVER_VERSION")),
    (&["device opencl c version"], One("CL_DEVICE_OPENCL_C_VERSION")),
    (&["device uuid"], One("CL_DEVICE_UUID_KHR")),
    (&["device board name (amd)", "board name:"], One("CL_DEVICE_BOARD_NAME_AMD")),
    (&["device topology (amd)", "device topology:"], One("CL_DEVICE_TOPOLOGY_AMD")),
    (&["device pci bus info (khr)"], One("CL_DEVICE_PCI_BUS_INFO_KHR")),
    (&["device available"], One("CL_DEVICE_AVAILABLE")),
    (&["available:"], Bare("CL_DEVICE_AVAILABLE")),
    (&["compiler available"], One("CL_DEVICE_COMPILER_AVAILABLE")),
    (&["max compute units"], One("CL_DEVICE_MAX_COMPUTE_UNITS")),
    (&["max clock frequency"], One("CL_DEVICE_MAX_CLOCK_FREQUENCY")),
    (&["max work item dimensions", "max work items dimensions"], One("CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS")),
    (&["max work item sizes"], One("CL_DEVICE_MAX_WORK_ITEM_SIZES")),
    (&["max work group size"], One("CL_DEVICE_MAX_WORK_GROUP_SIZE")),
    (&["max work group size (amd)"], One("CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD")),
    (&["device endianess", "device endianness"], One("CL_DEVICE_ENDIAN_LITTLE")),
    (&["error correction support"], One("CL_DEVICE_ERROR_CORRECTION_SUPPORT")),
    (&["unified memory for host and device"], One("CL_DEVICE_HOST_UNIFIED_MEMORY")),
    (&["warp size (nv)"], One("CL_DEVICE_WARP_SIZE_NV")),
    (&["wavefront width (amd)"], One("CL_DEVICE_WAVEFRONT_WIDTH_AMD")),
    (&["integrated memory (nv)"], One("CL_DEVICE_INTEGRATED_MEMORY_NV")),
    (&["kernel execution timeout (nv)"], One("CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV")),
    (
        &["minimum alignment for any data type", "minimum alignment (bytes) for any datatype"],
        One("CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE"),
    ),
    (&["alignment of base address", "alignment (bits) of base address"], One("CL_DEVICE_MEM_BASE_ADDR_ALIGN")),
    (&["global memory cache type", "cache type:"], One("CL_DEVICE_GLOBAL_MEM_CACHE_TYPE")),
    (&["global memory cache size", "cache size:"], One("CL_DEVICE_GLOBAL_MEM_CACHE_SIZE")),
    (
        &["global memory cache line size", "global memory cache line", "cache line size:"],
        One("CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE"),
    ),
    (&["image support"], One("CL_DEVICE_IMAGE_SUPPORT")),
    (&["max number of samplers per kernel", "max samplers within kernel"], One("CL_DEVICE_MAX_SAMPLERS")),
    (&["max number of read image args", "max number of images read arguments"], One("CL_DEVICE_MAX_READ_IMAGE_ARGS")),
    (
        &["max number of write image args", "max number of images write arguments"],
        One("CL_DEVICE_MAX_WRITE_IMAGE_ARGS"),
    ),
    (&["max image 2d width"], One("CL_DEVICE_IMAGE2D_MAX_WIDTH")),
    (&["max image 2d height"], One("CL_DEVICE_IMAGE2D_MAX_HEIGHT")),
    (&["max image 3d width"], One("CL_DEVICE_IMAGE3D_MAX_WIDTH")),
    (&["max image 3d height"], One("CL_DEVICE_IMAGE3D_MAX_HEIGHT")),
    (&["max image 3d depth"], One("CL_DEVICE_IMAGE3D_MAX_DEPTH")),
    (&["local memory type"], One("CL_DEVICE_LOCAL_MEM_TYPE")),
    (&["local memory size"], One("CL_DEVICE_LOCAL_MEM_SIZE")),
    (&["max number of constant args"], One("CL_DEVICE_MAX_CONSTANT_ARGS")),
    (&["max constant buffer size", "constant buffer size:"], One("CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE")),
    (&["max size of kernel argument"], One("CL_DEVICE_MAX_PARAMETER_SIZE")),
    (&["profiling timer resolution"], One("CL_DEVICE_PROFILING_TIMER_RESOLUTION")),
    (&["global memory size:"], One("CL_DEVICE_GLOBAL_MEM_SIZE")),
    (&["max memory allocation:"], One("CL_DEVICE_MAX_MEM_ALLOC_SIZE")),
    (&["global memory size"], Memory("CL_DEVICE_GLOBAL_MEM_SIZE")),
    (&["max memory allocation"], Memory("CL_DEVICE_MAX_MEM_ALLOC_SIZE")),
    (&["address bits"], Split(',', &["CL_DEVICE_ADDRESS_BITS", "CL_DEVICE_ENDIAN_LITTLE"])),
    (
        &["compute capability (nv)", "nvidia compute capability"],
        Split('.', &["CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV", "CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV"]),
    ),
    (&["max 2d image size"], Split('x', &["CL_DEVICE_IMAGE2D_MAX_WIDTH", "CL_DEVICE_IMAGE2D_MAX_HEIGHT"])),
    (
        &["max 3d image size"],
        Split('x', &["CL_DEVICE_IMAGE3D_MAX_WIDTH", "CL_DEVICE_IMAGE3D_MAX_HEIGHT", "CL_DEVICE_IMAGE3D_MAX_DEPTH"]),
    ),
    (&["char"], Split('/', &["CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR", "CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR"])),
    (&["preferred vector width char"], One("CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR")),
    (&["native vector width char"], One("CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR")),
    (&["short"], Split('/', &["CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT", "CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT"])),
    (&["preferred vector width short"], One("CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT")),
    (&["native vector width short"], One("CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT")),
    (&["int"], Split('/', &["CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT", "CL_DEVICE_NATIVE_VECTOR_WIDTH_INT"])),
    (&["preferred vector width int"], One("CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT")),
    (&["native vector width int"], One("CL_DEVICE_NATIVE_VECTOR_WIDTH_INT")),
    (&["long"], Split('/', &["CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG", "CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG"])),
    (&["preferred vector width long"], One("CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG")),
    (&["native vector width long"], One("CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG")),
    (&["float"], Split('/', &["CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT", "CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT"])),
    (&["preferred vector width float"], One("CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT")),
    (&["native vector width float"], One("CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT")),
    (&["double"], Split('/', &["CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE", "CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE"])),
    (&["preferred vector width double"], One("CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE")),
    (&["native vector width double"], One("CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE")),
    (&["device topology (nv)"], NvidiaTopology),
    (
        &[
            "max work items[0]",
            "max work items[1]",
            "max work items[2]",
            "max work item size[0]",
            "max work item size[1]",
            "max work item size[2]",
        ],
        Extent,
    ),
    (&["half-precision floating-point support"], Bits("CL_DEVICE_HALF_FP_CONFIG")),
    (
        &["single-precision floating-point support", "single precision floating point capability"],
        Bits("CL_DEVICE_SINGLE_FP_CONFIG"),
    ),
    (&["double-precision floating-point support"], Bits("CL_DEVICE_DOUBLE_FP_CONFIG")),
    (
        &["queue properties", "queue properties (on host)", "queue on host properties"],
        Bits("CL_DEVICE_QUEUE_PROPERTIES"),
    ),
    (&["execution capabilities"], Bits("CL_DEVICE_EXECUTION_CAPABILITIES")),
    (&["denormals", "denorms"], Bit("CL_FP_DENORM")),
    (&["infinity and nans", "quiet nans"], Bit("CL_FP_INF_NAN")),
    (&["round to nearest", "round to nearest even"], Bit("CL_FP_ROUND_TO_NEAREST")),
    (&["round to zero"], Bit("CL_FP_ROUND_TO_ZERO")),
    (&["round to infinity", "round to +ve and infinity"], Bit("CL_FP_ROUND_TO_INF")),
    (&["ieee754-2008 fused multiply-add"], Bit("CL_FP_FMA")),
    (&["support is emulated in software"], Bit("CL_FP_SOFT_FLOAT")),
    (&["correctly-rounded divide and sqrt operations"], Bit("CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT")),
    (&["out-of-order execution", "out-of-order"], Bit("CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE")),
    (&["profiling"], Bit("CL_QUEUE_PROFILING_ENABLE")),
    (&["run opencl kernels", "execute opencl kernels"], Bit("CL_EXEC_KERNEL")),
    (&["run native kernels", "execute native function"], Bit("CL_EXEC_NATIVE_KERNEL")),
    (
        &[
            "platform extensions with version",
            "platform extensions function suffix",
            "device extensions with version",
            "queue properties (on device)",
            "queue on device properties",
            "platform id",
            "printf() buffer size",
        ],
        Other,
    ),
];

/// The longest label that begins a line, and the value after it. Columns are no guide: pasting destroys them.
pub fn split(line: &str) -> Option<(Meaning, &str)> {
    static MEANINGS: LazyLock<HashMap<&str, Meaning>> = LazyLock::new(|| {
        LABELS.iter().flat_map(|(labels, meaning)| labels.iter().map(|label| (*label, *meaning))).collect()
    });
    let head = line[..line.floor_char_boundary(MAX_LABEL_BYTES)].to_ascii_lowercase();
    let ends_label = |&end: &usize| matches!(line.as_bytes().get(end), None | Some(b' ' | b':'));
    (1..=head.len()).rev().filter(ends_label).find_map(|end| {
        let meaning = MEANINGS.get(&head[..end])?;
        let value = line[end..].trim_start();
        Some((*meaning, value.strip_prefix(':').unwrap_or(value).trim_start()))
    })
}
