//! The driver's compiled pipelines, kept on disk where the API can hand them over, as Vulkan can.

use crate::{gpu::Gpu, shader::Variant};
use devpick_core::{ErrorKind, kernel::KernelSpec};
use devpick_host::binaries::Entry;

/// The cache for one pipeline.
pub struct Cache {
    pub raw: wgpu::PipelineCache,
    entry: Entry,
    stored: Option<Vec<u8>>,
}

impl Cache {
    pub fn open(gpu: &Gpu, kernel: &KernelSpec, variant: &Variant) -> Option<Self> {
        if !gpu.device.features().contains(wgpu::Features::PIPELINE_CACHE) {
            return None;
        }
        let wgpu::AdapterInfo { backend, vendor, device, driver, driver_info, .. } = gpu.device.adapter_info();
        let entry = Entry::of(kernel, (backend, vendor, device, driver, driver_info, variant, &kernel.parts().source))?;
        let stored = entry.load();
        let descriptor = wgpu::PipelineCacheDescriptor { label: None, data: stored.as_deref(), fallback: true };
        // SAFETY: the data is what `get_data` gave for this device and driver, and its checksum holds.
        let raw = gpu.create(ErrorKind::Driver, |device| unsafe { device.create_pipeline_cache(&descriptor) }).ok()?;
        Some(Self { raw, entry, stored })
    }

    /// Keeps what the driver has put in it, if that is new.
    pub fn save(self) {
        if let Some(data) = self.raw.get_data().filter(|data| Some(data) != self.stored.as_ref()) {
            self.entry.store(&data);
        }
    }
}
