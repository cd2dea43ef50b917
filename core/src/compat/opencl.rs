//! OpenCL devices as other tools see them: by what the driver reports, and not by devpick's reading of it.

use crate::opencl::Info;
use crate::{Backend, Class, Descriptor, Inventory, Position};

pub const CPU: &str = "CL_DEVICE_TYPE_CPU";
pub const GPU: &str = "CL_DEVICE_TYPE_GPU";
pub const ACCELERATOR: &str = "CL_DEVICE_TYPE_ACCELERATOR";

/// A device's raw facts, with the descriptor's typed fields standing in for those that it lacks.
pub struct RawDevice<'a> {
    pub descriptor: &'a Descriptor,
    pub position: Position,
    pub name: &'a str,
    pub vendor: &'a str,
    pub platform: &'a str,
    pub platform_vendor: &'a str,
    pub available: bool,
    /// One string, as the driver gives it.
    pub extensions: String,
    types: Vec<&'a str>,
}

impl<'a> RawDevice<'a> {
    fn new(descriptor: &'a Descriptor) -> Self {
        let info = Info::new(&descriptor.properties);
        let type_by_class = match descriptor.class {
            Class::Discrete | Class::Gpu | Class::Integrated => GPU,
            Class::Accelerator => ACCELERATOR,
            Class::Cpu | Class::Software => CPU,
        };
        let precisions = || {
            let precisions = [(descriptor.f64, "cl_khr_fp64"), (descriptor.f16, "cl_khr_fp16")];
            precisions.map(|(held, name)| if held == Some(true) { name } else { "" }).join(" ")
        };
        let vendor = info.vendor.unwrap_or(&descriptor.vendor);
        Self {
            descriptor,
            position: descriptor.position,
            name: info.name.unwrap_or(&descriptor.name),
            vendor,
            platform: info.platform_name.unwrap_or(&descriptor.platform),
            platform_vendor: info.platform_vendor.unwrap_or(vendor),
            available: info.available != Some(false),
            extensions: info.extensions.map_or_else(precisions, |words| words.join(" ")),
            types: info.device_type.map_or(vec![type_by_class], |bits| bits.iter().map(String::as_str).collect()),
        }
    }

    pub fn has_type(&self, bit: &str) -> bool {
        self.types.contains(&bit)
    }

    pub fn has_only_type(&self, bit: &str) -> bool {
        self.types == [bit]
    }
}

/// A platform, which keeps its index even if it has no devices.
pub struct RawPlatform<'a> {
    pub index: u32,
    pub name: &'a str,
    pub devices: Vec<RawDevice<'a>>,
}

/// The platforms, in the loader's order.
pub fn platforms(inventory: &Inventory) -> Vec<RawPlatform<'_>> {
    let mut next = 0;
    let records = inventory.platforms().iter().filter(|record| record.backend == Backend::OpenCl);
    let platforms = records.map(|record| {
        let index = record.devices.first().map_or(next, |device| device.position.platform);
        next = index.saturating_add(1);
        RawPlatform { index, name: &record.name, devices: record.devices.iter().map(RawDevice::new).collect() }
    });
    platforms.collect()
}

/// Every device, in the loader's order.
pub fn devices(inventory: &Inventory) -> Vec<RawDevice<'_>> {
    platforms(inventory).into_iter().flat_map(|platform| platform.devices).collect()
}
