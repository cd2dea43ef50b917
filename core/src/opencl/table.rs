//! The OpenCL properties that devpick records: one table for queries, importers and typed access.

use crate::Properties;

/// How a driver encodes a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A `cl_bool`.
    Flag,
    /// An unsigned integer of 4 or 8 bytes.
    Number,
    /// An array of `size_t`.
    Sizes,
    /// A C string.
    Text,
    /// A C string of words.
    Words,
    /// A bit field, with the name of each bit from the lowest.
    Bits(&'static [&'static str]),
    /// An enumeration, with the name of each value from zero.
    Choice(&'static [&'static str]),
    /// Sixteen bytes.
    Uuid,
    /// A `cl_device_pci_bus_info_khr`.
    PciBusInfo,
    /// A `cl_device_topology_amd`.
    Topology,
}

/// One question to `clGetPlatformInfo` or `clGetDeviceInfo`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The name in the OpenCL headers.
    pub name: &'static str,
    /// The value of that constant.
    pub code: u32,
    /// How the answer is encoded.
    pub kind: Kind,
    /// The extension without which it must not be asked.
    pub extension: Option<&'static str>,
}

impl Query {
    /// Whether the platform, not the device, is asked.
    pub fn is_for_platform(&self) -> bool {
        self.name.starts_with("CL_PLATFORM_")
    }
}

const DEVICE_TYPES: &[&str] = &[
    "CL_DEVICE_TYPE_DEFAULT",
    "CL_DEVICE_TYPE_CPU",
    "CL_DEVICE_TYPE_GPU",
    "CL_DEVICE_TYPE_ACCELERATOR",
    "CL_DEVICE_TYPE_CUSTOM",
];
const FP_CONFIG: &[&str] = &[
    "CL_FP_DENORM",
    "CL_FP_INF_NAN",
    "CL_FP_ROUND_TO_NEAREST",
    "CL_FP_ROUND_TO_ZERO",
    "CL_FP_ROUND_TO_INF",
    "CL_FP_FMA",
    "CL_FP_SOFT_FLOAT",
    "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT",
];
const CACHE_TYPES: &[&str] = &["CL_NONE", "CL_READ_ONLY_CACHE", "CL_READ_WRITE_CACHE"];
const LOCAL_MEMORY_TYPES: &[&str] = &["CL_NONE", "CL_LOCAL", "CL_GLOBAL"];
const EXECUTION: &[&str] = &["CL_EXEC_KERNEL", "CL_EXEC_NATIVE_KERNEL"];
const QUEUE: &[&str] = &["CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE", "CL_QUEUE_PROFILING_ENABLE"];
const NVIDIA: &str = "cl_nv_device_attribute_query";
const AMD: &str = "cl_amd_device_attribute_query";

macro_rules! table {
    (@type flag) => { bool };
    (@type number) => { u64 };
    (@type text) => { &'a str };
    (@type numbers) => { &'a [u64] };
    (@type words) => { &'a [String] };
    (@extension) => { None };
    (@extension $extension:expr) => { Some($extension) };
    ($($field:ident: $getter:ident = $name:literal, $code:literal, $kind:ident $(($names:ident))? $(if $extension:expr)?;)*) => {
        /// Every property that is recorded. `CL_DEVICE_EXTENSIONS` comes before those that depend on it.
        pub const QUERIES: &[Query] = &[$(
            Query { name: $name, code: $code, kind: Kind::$kind $(($names))?, extension: table!(@extension $($extension)?) },
        )*];

        /// An OpenCL device's properties as typed fields.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub struct Info<'a> {$(
            #[doc = concat!("`", $name, "`")]
            pub $field: Option<table!(@type $getter)>,
        )*}

        impl<'a> Info<'a> {
            /// A view of [`Descriptor::properties`](crate::Descriptor::properties).
            pub fn new(properties: &'a Properties) -> Self {
                Self { $($field: properties.$getter($name),)* }
            }
        }
    };
}

table! {
    platform_profile: text = "CL_PLATFORM_PROFILE", 0x0900, Text;
    platform_version: text = "CL_PLATFORM_VERSION", 0x0901, Text;
    platform_name: text = "CL_PLATFORM_NAME", 0x0902, Text;
    platform_vendor: text = "CL_PLATFORM_VENDOR", 0x0903, Text;
    platform_extensions: words = "CL_PLATFORM_EXTENSIONS", 0x0904, Words;
    device_type: words = "CL_DEVICE_TYPE", 0x1000, Bits(DEVICE_TYPES);
    vendor_id: number = "CL_DEVICE_VENDOR_ID", 0x1001, Number;
    max_compute_units: number = "CL_DEVICE_MAX_COMPUTE_UNITS", 0x1002, Number;
    max_work_item_dimensions: number = "CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS", 0x1003, Number;
    max_work_group_size: number = "CL_DEVICE_MAX_WORK_GROUP_SIZE", 0x1004, Number;
    max_work_item_sizes: numbers = "CL_DEVICE_MAX_WORK_ITEM_SIZES", 0x1005, Sizes;
    preferred_vector_width_char: number = "CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR", 0x1006, Number;
    preferred_vector_width_short: number = "CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT", 0x1007, Number;
    preferred_vector_width_int: number = "CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT", 0x1008, Number;
    preferred_vector_width_long: number = "CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG", 0x1009, Number;
    preferred_vector_width_float: number = "CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT", 0x100A, Number;
    preferred_vector_width_double: number = "CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE", 0x100B, Number;
    max_clock_frequency: number = "CL_DEVICE_MAX_CLOCK_FREQUENCY", 0x100C, Number;
    address_bits: number = "CL_DEVICE_ADDRESS_BITS", 0x100D, Number;
    max_read_image_args: number = "CL_DEVICE_MAX_READ_IMAGE_ARGS", 0x100E, Number;
    max_write_image_args: number = "CL_DEVICE_MAX_WRITE_IMAGE_ARGS", 0x100F, Number;
    max_mem_alloc_size: number = "CL_DEVICE_MAX_MEM_ALLOC_SIZE", 0x1010, Number;
    image2d_max_width: number = "CL_DEVICE_IMAGE2D_MAX_WIDTH", 0x1011, Number;
    image2d_max_height: number = "CL_DEVICE_IMAGE2D_MAX_HEIGHT", 0x1012, Number;
    image3d_max_width: number = "CL_DEVICE_IMAGE3D_MAX_WIDTH", 0x1013, Number;
    image3d_max_height: number = "CL_DEVICE_IMAGE3D_MAX_HEIGHT", 0x1014, Number;
    image3d_max_depth: number = "CL_DEVICE_IMAGE3D_MAX_DEPTH", 0x1015, Number;
    image_support: flag = "CL_DEVICE_IMAGE_SUPPORT", 0x1016, Flag;
    max_parameter_size: number = "CL_DEVICE_MAX_PARAMETER_SIZE", 0x1017, Number;
    max_samplers: number = "CL_DEVICE_MAX_SAMPLERS", 0x1018, Number;
    mem_base_addr_align: number = "CL_DEVICE_MEM_BASE_ADDR_ALIGN", 0x1019, Number;
    min_data_type_align_size: number = "CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE", 0x101A, Number;
    single_fp_config: words = "CL_DEVICE_SINGLE_FP_CONFIG", 0x101B, Bits(FP_CONFIG);
    global_mem_cache_type: text = "CL_DEVICE_GLOBAL_MEM_CACHE_TYPE", 0x101C, Choice(CACHE_TYPES);
    global_mem_cacheline_size: number = "CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE", 0x101D, Number;
    global_mem_cache_size: number = "CL_DEVICE_GLOBAL_MEM_CACHE_SIZE", 0x101E, Number;
    global_mem_size: number = "CL_DEVICE_GLOBAL_MEM_SIZE", 0x101F, Number;
    max_constant_buffer_size: number = "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", 0x1020, Number;
    max_constant_args: number = "CL_DEVICE_MAX_CONSTANT_ARGS", 0x1021, Number;
    local_mem_type: text = "CL_DEVICE_LOCAL_MEM_TYPE", 0x1022, Choice(LOCAL_MEMORY_TYPES);
    local_mem_size: number = "CL_DEVICE_LOCAL_MEM_SIZE", 0x1023, Number;
    error_correction_support: flag = "CL_DEVICE_ERROR_CORRECTION_SUPPORT", 0x1024, Flag;
    profiling_timer_resolution: number = "CL_DEVICE_PROFILING_TIMER_RESOLUTION", 0x1025, Number;
    endian_little: flag = "CL_DEVICE_ENDIAN_LITTLE", 0x1026, Flag;
    available: flag = "CL_DEVICE_AVAILABLE", 0x1027, Flag;
    compiler_available: flag = "CL_DEVICE_COMPILER_AVAILABLE", 0x1028, Flag;
    execution_capabilities: words = "CL_DEVICE_EXECUTION_CAPABILITIES", 0x1029, Bits(EXECUTION);
    queue_properties: words = "CL_DEVICE_QUEUE_PROPERTIES", 0x102A, Bits(QUEUE);
    name: text = "CL_DEVICE_NAME", 0x102B, Text;
    vendor: text = "CL_DEVICE_VENDOR", 0x102C, Text;
    driver_version: text = "CL_DRIVER_VERSION", 0x102D, Text;
    profile: text = "CL_DEVICE_PROFILE", 0x102E, Text;
    version: text = "CL_DEVICE_VERSION", 0x102F, Text;
    extensions: words = "CL_DEVICE_EXTENSIONS", 0x1030, Words;
    double_fp_config: words = "CL_DEVICE_DOUBLE_FP_CONFIG", 0x1032, Bits(FP_CONFIG);
    half_fp_config: words = "CL_DEVICE_HALF_FP_CONFIG", 0x1033, Bits(FP_CONFIG) if "cl_khr_fp16";
    host_unified_memory: flag = "CL_DEVICE_HOST_UNIFIED_MEMORY", 0x1035, Flag;
    native_vector_width_char: number = "CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR", 0x1036, Number;
    native_vector_width_short: number = "CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT", 0x1037, Number;
    native_vector_width_int: number = "CL_DEVICE_NATIVE_VECTOR_WIDTH_INT", 0x1038, Number;
    native_vector_width_long: number = "CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG", 0x1039, Number;
    native_vector_width_float: number = "CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT", 0x103A, Number;
    native_vector_width_double: number = "CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE", 0x103B, Number;
    opencl_c_version: text = "CL_DEVICE_OPENCL_C_VERSION", 0x103D, Text;
    uuid_khr: text = "CL_DEVICE_UUID_KHR", 0x106A, Uuid if "cl_khr_device_uuid";
    compute_capability_major_nv: number = "CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV", 0x4000, Number if NVIDIA;
    compute_capability_minor_nv: number = "CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV", 0x4001, Number if NVIDIA;
    warp_size_nv: number = "CL_DEVICE_WARP_SIZE_NV", 0x4003, Number if NVIDIA;
    kernel_exec_timeout_nv: flag = "CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV", 0x4005, Flag if NVIDIA;
    integrated_memory_nv: flag = "CL_DEVICE_INTEGRATED_MEMORY_NV", 0x4006, Flag if NVIDIA;
    pci_bus_id_nv: number = "CL_DEVICE_PCI_BUS_ID_NV", 0x4008, Number if NVIDIA;
    pci_slot_id_nv: number = "CL_DEVICE_PCI_SLOT_ID_NV", 0x4009, Number if NVIDIA;
    pci_domain_id_nv: number = "CL_DEVICE_PCI_DOMAIN_ID_NV", 0x400A, Number if NVIDIA;
    max_work_group_size_amd: number = "CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD", 0x4031, Number if AMD;
    topology_amd: text = "CL_DEVICE_TOPOLOGY_AMD", 0x4037, Topology if AMD;
    board_name_amd: text = "CL_DEVICE_BOARD_NAME_AMD", 0x4038, Text if AMD;
    wavefront_width_amd: number = "CL_DEVICE_WAVEFRONT_WIDTH_AMD", 0x4043, Number if AMD;
    pci_bus_info_khr: text = "CL_DEVICE_PCI_BUS_INFO_KHR", 0x410F, PciBusInfo if "cl_khr_pci_bus_info";
}
