//! How a device runs workgroups side by side, which no API says.

use super::{Maker, Subject};
use crate::{Backend, Descriptor, text::contains_any};

impl Descriptor {
    /// Whether a workgroup that has started is known to go on while others spin, so that they may wait for it.
    ///
    /// That is known of NVIDIA's GPUs, whose own libraries rely on it. On Apple's GPUs, on software devices and on the
    /// CPU, such a kernel can hang. Nowhere may a workgroup wait for one that has not started.
    pub fn has_forward_progress(&self) -> bool {
        self.has_nvidias_driver()
    }

    /// Whether a compute unit is known to hold several workgroups that each use tens of KiB of workgroup memory.
    ///
    /// That is known of NVIDIA's GPUs under CUDA and OpenCL. Under Vulkan, the same cards hold few.
    pub fn has_ample_workgroup_memory(&self) -> bool {
        self.has_nvidias_driver() && self.backend != Backend::Wgpu
    }

    fn has_nvidias_driver(&self) -> bool {
        let subject = Subject::new(self);
        // Apple's drivers for other makers' cards are their own.
        let is_apples = contains_any(&subject.platform, &["apple", "metal"]);
        self.class.is_gpu() && subject.maker == Maker::Nvidia && !subject.is_translated() && !is_apples
    }
}

#[cfg(test)]
mod tests {
    use crate::{Class, Descriptor};

    #[test]
    fn both_are_known_only_of_nvidias_own_gpus() {
        for (position, name, platform, class, expected) in [
            ("cuda:0", "NVIDIA H200", "CUDA", Class::Discrete, [true, true]),
            ("opencl:0.0", "NVIDIA H200", "NVIDIA CUDA", Class::Discrete, [true, true]),
            ("wgpu:0", "GeForce RTX 4060", "Vulkan", Class::Gpu, [true, false]),
            ("wgpu:0", "Apple M2", "Metal", Class::Integrated, [false; 2]),
            ("opencl:0.0", "GeForce GT 750M", "Apple", Class::Discrete, [false; 2]),
            ("wgpu:0", "Microsoft Direct3D12 (NVIDIA GeForce RTX 4060)", "Vulkan", Class::Discrete, [false; 2]),
            ("opencl:0.0", "NVIDIA Grace", "Portable Computing Language", Class::Cpu, [false; 2]),
            ("wgpu:0", "llvmpipe", "Vulkan", Class::Software, [false; 2]),
            ("opencl:0.0", "Mali-G78", "ARM Platform", Class::Integrated, [false; 2]),
        ] {
            let mut device = Descriptor::new(position.parse().unwrap(), name, class);
            device.platform = platform.into();
            assert_eq!([device.has_forward_progress(), device.has_ample_workgroup_memory()], expected, "{name}");
        }
    }
}
