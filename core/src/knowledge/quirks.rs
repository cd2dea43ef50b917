//! Drivers that are not what they claim, or are best tried last.
//!
//! Rules are narrow, and none denies a device: a selector that names one always gets it.

use super::Subject;
use crate::{Backend, Class, Descriptor, graphics::is_nonconformant, text::contains_any};

/// Something known about a driver that lowers its devices' rank.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Quirk {
    /// What is the matter, as the rest of a sentence that starts with the device's name.
    pub reason: &'static str,
    /// Where that is known from.
    pub source: &'static str,
    /// Whether it silently cuts a kernel's loops short, so that each launch is watched, and fails if that happens.
    pub caps_loops: bool,
    pub(crate) treatment: Treatment,
    applies: fn(&Subject) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Treatment {
    Software,
    Demoted,
}

const fn quirk(
    treatment: Treatment,
    applies: fn(&Subject) -> bool,
    reason: &'static str,
    source: &'static str,
) -> Quirk {
    Quirk { reason, source, caps_loops: false, treatment, applies }
}

use Treatment::{Demoted, Software};

const QUIRKS: &[Quirk] = &[
    Quirk {
        caps_loops: true,
        ..quirk(
            Software,
            |it| it.has(&["llvmpipe", "lavapipe"]) && it.mesa_release().is_none_or(|release| release < 26),
            "is a software rasteriser that stops a kernel's loops after 65,535 trips",
            "seen in Mesa 22.3, and not in 26.2",
        )
    },
    quirk(
        Software,
        |it| it.has(&["llvmpipe", "lavapipe", "softpipe", "swiftshader", "basic render"]),
        "is a software rasteriser, whatever type it reports",
        "llama.cpp pull 14099; mesa-dist-win report 244",
    ),
    quirk(
        Software,
        |it| it.has(&["emulat", "simulat"]) || contains_any(&it.platform, &["emulat", "simulat", "oclgrind"]),
        "is an emulator or simulator that runs on the CPU",
        "hashcat pull 3191",
    ),
    quirk(
        Demoted,
        |it| it.platform == "clover",
        "runs through Clover, whose builds often fail",
        "hashcat's backend.c; CPU-X pull 375",
    ),
    quirk(
        Demoted,
        |it| it.platform.starts_with("intel gen ocl"),
        "runs through Beignet, which is incomplete",
        "darktable's and hashcat's driver lists",
    ),
    quirk(
        Demoted,
        |it| it.is_translated(),
        "runs through a translation to another API",
        "darktable report 8700; llama.cpp report 9516",
    ),
    quirk(
        Demoted,
        |it| {
            let is_moltenvk = it.device.properties.text("driver") == Some("MoltenVK");
            it.device.backend == Backend::Wgpu && is_nonconformant(it.device) && !is_moltenvk
        },
        "has a Vulkan driver that has not passed the conformance tests",
        "the driver's own conformance version",
    ),
    quirk(
        Demoted,
        |it| it.platform.starts_with("amd accelerated") && it.device.class == Class::Cpu,
        "runs through AMD's old CPU runtime, which is slower than Intel's or Apple's",
        "sasmodels' kernelcl.py",
    ),
    quirk(
        Demoted,
        |it| {
            it.platform.starts_with("intel")
                && matches!(it.device.driver_version.as_deref(), Some("9.17.10.2884" | "27.20.100.8681"))
        },
        "has a version of Intel's driver that is known to misbehave",
        "LibreOffice's openclconfig.cxx",
    ),
];

/// How directly a driver reaches its hardware, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Route {
    /// Measured at over twice the speed of hand-written OpenCL on PoCL.
    Native,
    Vendor,
    Generic,
    Demoted,
}

impl Route {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Native => "the native backend",
            Self::Vendor => "the vendor's compute driver",
            Self::Generic => "a generic driver",
            Self::Demoted => "a driver with known faults",
        }
    }
}

impl Subject<'_> {
    /// The 22 of `Mesa 22.3.6 (LLVM 15.0.6)`, or of rusticl's `22.3.6`.
    fn mesa_release(&self) -> Option<u32> {
        self.device.driver_version.as_deref()?.trim_start_matches("Mesa ").split('.').next()?.parse().ok()
    }

    pub(super) fn quirk(&self) -> Option<&'static Quirk> {
        // An emulated processor is still this machine's processor.
        QUIRKS.iter().find(|quirk| self.device.backend != Backend::Native && (quirk.applies)(self))
    }

    pub fn route(&self) -> Route {
        match self.device.backend {
            Backend::Native => Route::Native,
            _ if self.quirk().is_some_and(|quirk| quirk.treatment == Demoted) => Route::Demoted,
            Backend::Wgpu => Route::Generic,
            _ if contains_any(&self.platform, &["portable computing", "rusticl"]) => Route::Generic,
            _ => Route::Vendor,
        }
    }
}

impl Descriptor {
    /// What is known against this device's driver.
    pub fn quirk(&self) -> Option<Quirk> {
        Subject::new(self).quirk().copied()
    }
}
