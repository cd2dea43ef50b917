//! A device's rating when nobody has measured it. The figures are typical ones, taken on a server with an H200.

use super::{Maker, Subject};
use crate::{Backend, Class, Descriptor, Rating};

impl Descriptor {
    /// Its speed: as measured, if it has been and the figures make sense, or else estimated.
    pub fn rating(&self) -> Rating {
        self.sane_measurement().unwrap_or_else(|| estimate(self))
    }

    pub(crate) fn sane_measurement(&self) -> Option<Rating> {
        self.measured.filter(|it| {
            let times = [it.open_seconds, it.compile_seconds, it.launch_seconds, it.round_trip_seconds];
            let rates = [it.upload_rate, it.download_rate, it.memory_rate, it.f32_rate];
            times.iter().all(|time| (0.0..=3600.0).contains(time))
                && rates.iter().chain(&it.f64_rate).all(|rate| (1.0..=1e18).contains(rate))
        })
    }
}

fn estimate(device: &Descriptor) -> Rating {
    let subject = Subject::new(device);
    let is_host = device.class.is_host();
    // The share of the peak that kernels reach, and the peak in GFLOP/s of a device that does not tell its size.
    let (share, typical) = match device.class {
        Class::Discrete => (0.7, 5000.0),
        Class::Accelerator | Class::Gpu | Class::Integrated => (0.7, 500.0),
        Class::Cpu => (0.5, 128.0),
        Class::Software => (0.1, 128.0),
    };
    let typical = (typical, typical / if is_host { 2.0 } else { 32.0 });
    let peak = subject.peak().filter(|peak| peak.f32 > 0.0).map_or(typical, |peak| (peak.f32, peak.f64));
    let (f32_rate, f64_rate) = (peak.0 * share * 1e9, peak.1 * share * 1e9);
    let memory_rate = match device.class {
        // Cards with fast doubles have stacked memory.
        Class::Discrete | Class::Accelerator => (f32_rate / 40.0).max(f64_rate / 7.0).clamp(30e9, 4e12),
        Class::Gpu | Class::Integrated => (f32_rate / 25.0).clamp(15e9, 400e9),
        Class::Cpu | Class::Software => (f32_rate / 3.2).clamp(8e9, 150e9),
    };
    let open_seconds = match device.backend {
        Backend::Native => 0.001,
        _ if is_host => 0.1,
        Backend::Wgpu => 0.45,
        _ if matches!(subject.maker, Maker::Nvidia) => 0.35,
        _ => 0.2,
    };
    let (compile_seconds, launch_seconds, round_trip_seconds) = match device.backend {
        Backend::Native => (0.004, 0.3e-6, 2e-6),
        Backend::Wgpu => (0.025, 6e-6, 80e-6),
        Backend::OpenCl if is_host => (0.5, 6e-6, 30e-6),
        Backend::OpenCl | Backend::Other { .. } => (0.08, 4e-6, 12e-6),
        Backend::Cuda => (0.08, 3e-6, 10e-6),
    };
    Rating {
        open_seconds,
        compile_seconds,
        launch_seconds,
        round_trip_seconds,
        upload_rate: 10e9,
        download_rate: if is_host { 10e9 } else { 7e9 },
        memory_rate,
        f32_rate,
        f64_rate: (device.f64 == Some(true)).then_some(f64_rate),
    }
}
