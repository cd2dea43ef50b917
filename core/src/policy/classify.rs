//! What kind of hardware a device is, and what kind of driver reaches it.

use crate::opencl::Info;
use crate::text::contains_any;
use crate::{Backend, Class, Descriptor};

const SOFTWARE: &[&str] =
    &["llvmpipe", "softpipe", "swiftshader", "basic render", "emulation", "simulator", "oclgrind"];

pub(crate) fn opencl(device: &Descriptor, info: &Info) -> Class {
    let has_type = |name| info.device_type.is_some_and(|types| types.iter().any(|held| held == name));
    if contains_any(&device.name.to_lowercase(), SOFTWARE) {
        Class::Software
    } else if has_type("CL_DEVICE_TYPE_CPU") {
        Class::Cpu
    } else if has_type("CL_DEVICE_TYPE_ACCELERATOR") {
        Class::Accelerator
    } else {
        match info.integrated_memory_nv.or(info.host_unified_memory) {
            Some(true) => Class::Integrated,
            Some(false) => Class::Discrete,
            None => Class::Gpu,
        }
    }
}

/// How directly a driver reaches its hardware, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Route {
    /// Measured at over twice the speed of hand-written OpenCL on a CPU runtime.
    Native,
    Vendor,
    Generic,
    Outdated,
}

impl Route {
    pub fn of(device: &Descriptor) -> Self {
        let platform = device.platform.to_lowercase();
        if device.backend == Backend::Native {
            Self::Native
        } else if platform.starts_with("amd") && device.class == Class::Cpu {
            Self::Outdated
        } else if device.backend == Backend::Wgpu
            || contains_any(&platform, &["portable", "rusticl", "clover", "clvk", "openclon12"])
        {
            Self::Generic
        } else {
            Self::Vendor
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Native => "the native backend",
            Self::Vendor => "the vendor's compute driver",
            Self::Generic => "a generic driver",
            Self::Outdated => "an outdated driver",
        }
    }

    pub fn describe(self) -> String {
        format!("runs through {}", self.noun())
    }
}
