//! Whether one workgroup may wait for another, which no API promises.

use super::{Maker, Subject};
use crate::Descriptor;

impl Descriptor {
    /// Whether a workgroup that has started is known to go on while others spin, so that they may wait for it.
    ///
    /// That is known of NVIDIA's GPUs, whose own libraries rely on it. On Apple's GPUs, on software devices and on the
    /// CPU, such a kernel can hang. Nowhere may a workgroup wait for one that has not started.
    pub fn has_forward_progress(&self) -> bool {
        let subject = Subject::new(self);
        self.class.is_gpu() && subject.maker == Maker::Nvidia && !subject.is_translated() && subject.is_off_apple()
    }
}

impl Subject<'_> {
    /// Apple's drivers for other makers' cards are their own.
    fn is_off_apple(&self) -> bool {
        !crate::text::contains_any(&self.platform, &["apple", "metal"])
    }
}

#[cfg(test)]
mod tests {
    use crate::{Class, Descriptor};

    #[test]
    fn only_nvidias_own_gpus_have_it() {
        let has = |(name, platform, class): (&str, &str, Class)| {
            let mut device = Descriptor::new("opencl:0.0".parse().unwrap(), name, class);
            device.platform = platform.into();
            device.has_forward_progress()
        };
        assert!(
            [("NVIDIA H200", "NVIDIA CUDA", Class::Discrete), ("GeForce RTX 4060", "Vulkan", Class::Gpu)].map(has)
                == [true; 2]
        );
        let others = [
            ("Apple M2", "Metal", Class::Integrated),
            ("GeForce GT 750M", "Apple", Class::Discrete),
            ("Microsoft Direct3D12 (NVIDIA GeForce RTX 4060)", "Vulkan", Class::Discrete),
            ("NVIDIA Grace", "Portable Computing Language", Class::Cpu),
            ("llvmpipe", "Vulkan", Class::Software),
            ("Mali-G78", "ARM Platform", Class::Integrated),
        ];
        assert_eq!(others.map(has), [false; 6]);
    }
}
