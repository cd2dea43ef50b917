//! Results, as rows of a table and as JSON.

use serde::Serialize;
use std::fmt;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outcome {
    /// `ratio` is devpick's figure over the baseline's, so more is better for a rate and less for a time.
    Compared {
        unit: &'static str,
        devpick: Figure,
        baseline: Figure,
        ratio: f64,
    },
    /// There is no baseline on this machine.
    Alone {
        unit: &'static str,
        devpick: Figure,
    },
    /// What devpick takes in a worker process, beyond what it takes in this one.
    Added {
        unit: &'static str,
        added: f64,
        isolated: Figure,
        in_process: Figure,
    },
    /// Of the ratios of several kernels.
    Summary {
        geometric_mean: f64,
        minimum: f64,
    },
    Memory {
        launches: usize,
        resident_bytes_before: u64,
        resident_bytes_after: u64,
    },
    Skipped {
        skipped: &'static str,
    },
    Failed {
        error: String,
    },
}

#[derive(Serialize)]
pub struct Figure {
    median: f64,
    /// The interquartile range, as a fraction of the median.
    spread: f64,
    /// In the order of the rounds.
    samples: Vec<f64>,
}

impl Figure {
    fn of(samples: Vec<f64>) -> Self {
        let mut sorted = samples.clone();
        sorted.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarter| sorted[samples.len() * quarter / 4]);
        Self { median, spread: (high - low) / median, samples }
    }
}

impl Outcome {
    /// From the seconds that devpick and the baseline took in each round. An absent baseline has no rounds.
    pub fn compared(seconds: [Vec<f64>; 2], unit: &'static str, convert: impl Fn(f64) -> f64) -> Self {
        let [ours, theirs] = seconds.map(|side| side.into_iter().map(&convert).collect::<Vec<_>>());
        if theirs.is_empty() {
            return Self::Alone { unit, devpick: Figure::of(ours) };
        }
        let [devpick, baseline] = [ours, theirs].map(Figure::of);
        Self::Compared { unit, ratio: devpick.median / baseline.median, devpick, baseline }
    }

    /// From the seconds that each side took, in each round, for `count` operations.
    pub fn added(seconds: [Vec<f64>; 2], count: usize) -> Self {
        let [isolated, in_process] =
            seconds.map(|side| Figure::of(side.iter().map(|time| 1e6 * time / count as f64).collect()));
        Self::Added { unit: "µs", added: isolated.median - in_process.median, isolated, in_process }
    }

    pub fn summary(ratios: &[f64]) -> Self {
        let geometric_mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
        Self::Summary { geometric_mean, minimum: ratios.iter().copied().fold(f64::INFINITY, f64::min) }
    }

    /// devpick's own figure.
    pub fn median(&self) -> Option<f64> {
        match self {
            Self::Compared { devpick, .. } | Self::Alone { devpick, .. } => Some(devpick.median),
            _ => None,
        }
    }

    pub fn ratio(&self) -> Option<f64> {
        if let Self::Compared { ratio, .. } = self { Some(*ratio) } else { None }
    }
}

pub const HEADING: &str = "                              devpick          baseline           ratio";

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>10.2} {:>5}", self.median, format!("±{:.0}%", 50.0 * self.spread))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compared { unit, devpick, baseline, ratio } => {
                write!(f, "{devpick}  {baseline}  {unit:<8}{ratio:>6.3}")
            }
            Self::Alone { unit, devpick } => write!(f, "{devpick}  {:>16}  {unit}", "skipped"),
            Self::Added { unit, added, isolated, in_process } => {
                write!(
                    f,
                    "{added:>10.2} {unit} added: {:.2} isolated, {:.2} in process",
                    isolated.median, in_process.median
                )
            }
            Self::Summary { geometric_mean, minimum } => {
                write!(f, "{geometric_mean:>10.2} times as the geometric mean, and at least {minimum:.2}")
            }
            Self::Memory { launches, resident_bytes_before, resident_bytes_after } => {
                let [before, after] = [resident_bytes_before, resident_bytes_after].map(|&n| n as f64 / 1_048_576.0);
                write!(f, "{before:>10.1} MiB resident, and {after:.1} MiB after {launches} launches")
            }
            Self::Skipped { skipped } => write!(f, "skipped: {skipped}"),
            Self::Failed { error } => write!(f, "FAILED: {error}"),
        }
    }
}
