//! The instruction sets that kernels are compiled for, and which of them this process may use.

use devpick_core::{Backend, Problem};

const CAP_VARIABLE: &str = "DEVPICK_NATIVE_ISA";

/// In the order of their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum InstructionSet {
    /// Vectors of 128 bits, through Cranelift: SSE 4.2, or Arm's NEON.
    Baseline,
    /// With FMA and BMI.
    Avx2,
    /// Its F, BW, DQ and VL parts.
    Avx512,
}

impl InstructionSet {
    pub const ALL: [Self; 3] = [Self::Baseline, Self::Avx2, Self::Avx512];

    /// The widest that the processor has and the user allows.
    pub fn allowed() -> Result<Self, Problem> {
        let cap = std::env::var_os(CAP_VARIABLE).unwrap_or_default();
        Ok(Self::of_cap(&cap.to_string_lossy())?.min(Self::widest()))
    }

    fn of_cap(text: &str) -> Result<Self, Problem> {
        let name = text.trim();
        match Self::ALL.into_iter().find(|set| name.eq_ignore_ascii_case(set.name())) {
            Some(set) => Ok(set),
            None if name.is_empty() => Ok(Self::Avx512),
            None => Err(Problem::new(Backend::Native, format_args!("{CAP_VARIABLE} is `{name:.40}`"))
                .with_remedy("Set it to avx512, avx2 or baseline, or unset it")),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    pub fn widest() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2" "fma" "bmi1" "bmi2") {
                return if has!("avx512f" "avx512bw" "avx512dq" "avx512vl") { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }

    /// The 32-bit lanes in a vector.
    pub fn width(self) -> u32 {
        match self {
            Self::Baseline => 4,
            Self::Avx2 => 8,
            Self::Avx512 => 16,
        }
    }

    pub fn vector_bytes(self) -> u32 {
        4 * self.width()
    }

    pub fn vector_registers(self) -> u32 {
        if self == Self::Avx512 || cfg!(target_arch = "aarch64") { 32 } else { 16 }
    }

    pub fn has_fma(self) -> bool {
        self != Self::Baseline || cfg!(target_arch = "aarch64")
    }
}

/// What a processor does well, among the things that it can do. Results do not depend on it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tuning {
    /// Intel's server cores since 2023, and AMD's since Zen 5. Intel's older ones were slowed to close a leak.
    pub has_fast_gathers: bool,
    pub has_fast_scatters: bool,
}

impl Tuning {
    #[cfg(target_arch = "x86_64")]
    pub fn of_host() -> Self {
        use std::arch::is_x86_feature_detected as has;
        let is_intel = crate::host::is_intel();
        // Each generation is known by a feature that came with it.
        let has_fast_gathers = if is_intel { has!("avx512fp16") } else { has!("avx512vp2intersect") };
        Self { has_fast_gathers, has_fast_scatters: is_intel }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn of_host() -> Self {
        Self::default()
    }
}

/// Why kernels cannot be compiled for this processor.
pub(crate) fn unsupported_host() -> Option<String> {
    #[cfg(target_arch = "x86_64")]
    let supported = std::arch::is_x86_feature_detected!("sse4.2");
    #[cfg(not(target_arch = "x86_64"))]
    let supported = cfg!(all(target_arch = "aarch64", target_endian = "little"));
    (!supported).then(|| "is neither x86-64 with SSE 4.2 nor 64-bit Arm".into())
}

#[cfg(test)]
mod tests {
    use super::InstructionSet::{self, *};

    #[test]
    fn a_cap_is_read_as_people_write_it() {
        let caps = ["", " ", "AVX512", " avx2\r", "baseline"].map(|text| InstructionSet::of_cap(text).unwrap());
        assert_eq!(caps, [Avx512, Avx512, Avx512, Avx2, Baseline]);
        assert!(InstructionSet::of_cap("sse").is_err());
    }
}
