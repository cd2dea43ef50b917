//! The processor's name and instruction sets.

use std::io::{BufRead, BufReader};
use std::{fs::File, sync::LazyLock};
use sysinfo::{CpuRefreshKind, System};

pub(super) struct Identity {
    pub name: String,
    pub vendor: String,
}

pub(super) static IDENTITY: LazyLock<Identity> = LazyLock::new(|| {
    let quick = File::open("/proc/cpuinfo").ok().and_then(|file| first_processor(BufReader::new(file)));
    quick.or_else(ask_system).unwrap_or_else(|| Identity::new("", ""))
});

impl Identity {
    fn new(name: &str, vendor: &str) -> Self {
        let vendor = match vendor.trim() {
            "GenuineIntel" => "Intel",
            "AuthenticAMD" => "AMD",
            other => other,
        };
        let name = match name.trim() {
            "" => format!("{} processor", std::env::consts::ARCH),
            name => name.into(),
        };
        Self { name, vendor: vendor.into() }
    }
}

/// Stops after one processor, because Linux takes milliseconds to describe all of a large machine's.
fn first_processor(cpuinfo: impl BufRead) -> Option<Identity> {
    let lines: Vec<_> = cpuinfo.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let field = |name| lines.iter().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name);
    Some(Identity::new(field("model name")?.1, field("vendor_id")?.1))
}

fn ask_system() -> Option<Identity> {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.cpus().first().map(|cpu| Identity::new(cpu.brand(), cpu.vendor_id()))
}

/// The vector extensions that the processor has, whether or not compiled kernels use them.
pub(super) fn simd() -> Vec<String> {
    #[allow(unused_macros, reason = "other architectures list none")]
    macro_rules! detect {
        ($has:ident: $($name:tt)*) => { [$(($name, std::arch::$has!($name))),*] };
    }
    #[cfg(target_arch = "x86_64")]
    let known = detect!(is_x86_feature_detected: "sse2" "ssse3" "sse4.1" "sse4.2" "avx" "avx2" "fma" "f16c" "avx512f");
    #[cfg(target_arch = "aarch64")]
    let known = detect!(is_aarch64_feature_detected: "neon" "fp16" "sve" "sve2");
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let known: [(&str, bool); 0] = [];
    known.into_iter().filter(|&(_, present)| present).map(|(name, _)| name.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_processor_is_read() {
        let text = "vendor_id\t: AuthenticAMD\nmodel\t: 1\nmodel name\t: EPYC: 7B13 \n\nmodel name\t: other\n";
        let identity = first_processor(text.as_bytes()).unwrap();
        assert_eq!((&*identity.name, &*identity.vendor), ("EPYC: 7B13", "AMD"));
        assert!(first_processor("processor: 0\n\nvendor_id: a\nmodel name: b\n".as_bytes()).is_none());
    }
}
