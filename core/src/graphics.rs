//! What graphics APIs report, read alike from a live driver and from a pasted dump.

use crate::{Class, Descriptor};

/// The maker with this PCI or Khronos id, or else the one that begins the device's name. Empty if unknown.
pub fn vendor_name(id: u64, device_name: &str) -> &'static str {
    match id {
        0x1002 | 0x1022 => "AMD",
        0x1010 => "Imagination",
        0x106b => "Apple",
        0x13b5 => "Arm",
        0x1414 => "Microsoft",
        0x14e4 => "Broadcom",
        0x15ad => "VMware",
        0x1ae0 => "Google",
        0x10de => "NVIDIA",
        0x5143 | 0x4d4f_4351 => "Qualcomm",
        0x8086 => "Intel",
        0x1_0005 => "Mesa",
        // Metal has no ids, and its names begin with the vendor's.
        _ => ["Apple", "AMD", "Intel", "NVIDIA"].into_iter().find(|name| device_name.starts_with(name)).unwrap_or(""),
    }
}

/// Whether its Vulkan driver says that it has not passed the conformance tests.
pub(crate) fn is_nonconformant(device: &Descriptor) -> bool {
    device.properties.text("conformance_version").is_some_and(|version| version.starts_with("0."))
}

/// A Vulkan heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heap {
    /// Its size.
    pub bytes: u64,
    /// Whether it is the device's own memory.
    pub is_local: bool,
}

/// The memory that buffers live in. Heaps can overlap, so they are not added up.
pub fn memory_bytes(class: Class, heaps: impl IntoIterator<Item = Heap>) -> Option<u64> {
    // An integrated GPU's own heap may be only what the firmware set aside.
    heaps.into_iter().filter(|heap| heap.is_local || class == Class::Integrated).map(|heap| heap.bytes).max()
}
