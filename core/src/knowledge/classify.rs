//! What kind of hardware a device really is.

use super::{Maker, Subject, Treatment, amd};
use crate::opencl::Info;
use crate::{Class, Descriptor};

/// The class that an OpenCL device's properties point to, or its names where a dump has nothing else.
pub(crate) fn opencl(device: &Descriptor, info: &Info) -> Class {
    let subject = Subject::new(device);
    let has = |name| {
        info.device_type
            .is_some_and(|types| types.iter().any(|held| held.strip_prefix("CL_DEVICE_TYPE_") == Some(name)))
    };
    let (cpu, gpu, accelerator) = (has("CPU"), has("GPU"), has("ACCELERATOR") || has("CUSTOM"));
    let shares_memory = info.integrated_memory_nv.or(info.host_unified_memory);
    match (cpu, gpu, accelerator) {
        _ if subject.is_software() => Class::Software,
        // Only a simulator can be both.
        (true, true, _) => Class::Software,
        (true, ..) => Class::Cpu,
        (_, true, _) => subject.gpu_class(shares_memory),
        (.., true) => Class::Accelerator,
        _ if subject.looks_like_a_cpu() => Class::Cpu,
        _ if subject.platform.contains("fpga") => Class::Accelerator,
        _ => subject.gpu_class(shares_memory),
    }
}

/// Corrects what any API, or a recording of one, claims.
pub(crate) fn corrected(device: &Descriptor) -> Class {
    let (subject, has) = (Subject::new(device), |name| device.properties.get(name).is_some());
    match device.class {
        _ if subject.is_software() => Class::Software,
        // From a `vulkaninfo` that was filtered down to its names.
        Class::Gpu if has("backend") && !has("device_type") => subject.gpu_class(None),
        class => class,
    }
}

impl Subject<'_> {
    fn is_software(&self) -> bool {
        self.quirk().is_some_and(|quirk| quirk.treatment == Treatment::Software)
    }

    fn looks_like_a_cpu(&self) -> bool {
        self.has_word("cpu processor pthread basic xeon ryzen epyc threadripper athlon opteron celeron pentium apu")
            || (self.maker == Maker::Intel && self.has_word("core atom"))
    }

    fn gpu_class(&self, shares_memory: Option<bool>) -> Class {
        let by_name = match self.maker {
            Maker::Amd if amd::chip_of(self).is_integrated => Some(true),
            // Intel's cards are known by name, since translation layers call everything unified.
            Maker::Intel if self.is_intel_card() => Some(false),
            _ => None,
        };
        let by_maker = || match self.maker {
            Maker::Nvidia => Some(self.has(&["tegra", "orin", "xavier", "gb10"])),
            Maker::Amd
                if self.has(&["radeon graphics"]) || self.name.contains("vega") && self.name.contains("graphics") =>
            {
                Some(true)
            }
            Maker::Amd => (self.has_word("rx instinct firepro pro") || self.name.starts_with("gfx")).then_some(false),
            Maker::Intel | Maker::Apple => Some(true),
            Maker::Other => self.has(&["adreno", "mali", "powervr", "videocore", "vivante"]).then_some(true),
        };
        match by_name.or(shares_memory).or_else(by_maker) {
            Some(true) => Class::Integrated,
            Some(false) => Class::Discrete,
            None => Class::Gpu,
        }
    }

    /// Arc cards have a model such as A770 or B580; the Arc graphics in processors have none, or one such as 140V.
    pub(super) fn is_intel_card(&self) -> bool {
        let is_model = |word: &str| {
            word.starts_with(['a', 'b']) && word.bytes().skip(1).take(2).filter(u8::is_ascii_digit).count() == 2
        };
        let is_in_processor = self.has_word("b370 b390");
        (self.has_word("arc") && self.words().any(is_model) && !is_in_processor)
            || self.has(&["data center gpu", "xe max"])
            || self.intel_card_by_id().is_some()
    }
}
