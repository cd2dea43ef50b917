//! Peak arithmetic speed, estimated by architecture, since a "compute unit" means something else to each maker.

use super::{Maker, Subject, amd};
use crate::Class;

/// GFLOP/s in each precision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Peak {
    pub f32: f64,
    pub f64: f64,
}

/// No real device has so many. Drivers that do not know say 0, 1 or 2^32 - 1.
const TOO_MANY_UNITS: u32 = 4097;
const TYPICAL_CLOCK_MHZ: u32 = 1500;

impl Subject<'_> {
    pub fn peak(&self) -> Option<Peak> {
        let device = self.device;
        let (lanes, f64_penalty) = self.unit();
        let f32 = match device.compute_units {
            None if matches!(device.class, Class::Discrete | Class::Gpu) => self.speed_by_model()?,
            None | Some(TOO_MANY_UNITS..) => return None,
            // Runtimes for one processor disagree on its clock, and count its threads.
            Some(units) if device.class.is_host() => f64::from(units) * lanes * 2.0,
            Some(units) => {
                // Apple reports a Radeon's idle clock of 300 MHz, and others 0 or 1.
                let slowest = if device.class == Class::Discrete { 400 } else { 100 };
                let clock = device.clock_mhz.filter(|clock| (slowest..=7000).contains(clock));
                f64::from(units) * lanes * 2.0 * f64::from(clock.unwrap_or(TYPICAL_CLOCK_MHZ)) / 1000.0
            }
        };
        Some(Peak { f32, f64: f32 / f64_penalty })
    }

    /// Fused multiply-adds per compute unit and cycle, and how many times slower f64 is.
    fn unit(&self) -> (f64, f64) {
        match (self.device.class, self.maker) {
            (Class::Cpu | Class::Software | Class::Accelerator, _) => (16.0, 2.0),
            (_, Maker::Nvidia) => self.nvidia_unit(),
            (_, Maker::Amd) => {
                let chip = amd::chip_of(self);
                let counts_pairs = chip.is_paired && self.platform.starts_with("amd");
                (chip.lanes * if counts_pairs { 2.0 } else { 1.0 }, chip.f64_penalty)
            }
            (_, Maker::Intel) => self.intel_unit(),
            (_, Maker::Apple) => (128.0, 32.0),
            (_, Maker::Other) => {
                (if self.has(&["adreno"]) || self.name.starts_with("fd") { 128.0 } else { 32.0 }, 16.0)
            }
        }
    }

    fn nvidia_unit(&self) -> (f64, f64) {
        let part = |names: [&str; 2]| names.into_iter().find_map(|name| self.device.properties.number(name));
        let major = part(["CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV", "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR"]);
        let minor = part(["CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV", "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR"]);
        match major.zip(minor).unwrap_or_else(|| self.nvidia_capability_by_name()) {
            (..=1, _) => (8.0, 8.0),
            (2, minor) => (if minor == 0 { 32.0 } else { 48.0 }, if self.has(&["tesla"]) { 2.0 } else { 8.0 }),
            (3, 5..) if self.has(&["tesla", "titan"]) => (192.0, 3.0),
            (3, _) => (192.0, 24.0),
            (4 | 5, _) | (6, 1..) => (128.0, 32.0),
            (6..9, 0) => (64.0, 2.0),
            (7, _) => (64.0, 32.0),
            (9 | 10, 0) => (128.0, 2.0),
            _ => (128.0, 64.0),
        }
    }

    /// AMD's `clinfo` and other drivers for these cards leave the compute capability out.
    fn nvidia_capability_by_name(&self) -> (u64, u64) {
        let models = [
            ("h100 h200 h800 gh200 b100 b200 gb200", (9, 0)),
            ("a100 a800 a30 v100 v100s gv100 p100 gp100", (8, 0)),
            ("k20 k20c k20m k40 k40c k40m k80", (3, 5)),
            ("t4 1630 1650 1660 2060 2070 2080", (7, 5)),
        ];
        match models.into_iter().find(|(words, _)| self.has_word(words)) {
            Some((_, capability)) => capability,
            None if self.has(&["quadro rtx", "titan rtx"]) => (7, 5),
            None if self.has_word("gtx gt quadro mx") => (6, 1),
            None => (8, 6),
        }
    }

    /// Intel counts execution units, which are far narrower than other makers' units.
    fn intel_unit(&self) -> (f64, f64) {
        let is_xe2 = self.words().any(|word| word.len() == 4 && (word.starts_with('b') || word.ends_with("0v")));
        match self.has(&["gpu max"]) {
            true => (16.0, 1.0),
            false if is_xe2 && self.has_word("arc") => (16.0, 16.0),
            false => (8.0, if self.has(&["arc", "xe", "flex"]) { 32.0 } else { 4.0 }),
        }
    }
}
