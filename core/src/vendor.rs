//! The makers behind the ids that graphics APIs report.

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
