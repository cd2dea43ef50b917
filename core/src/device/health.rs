//! What trying a device has shown.

use crate::{Needs, text};
use serde::{Deserialize, Serialize};

/// The results of running kernels on a device. They are data, so a recording replays them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Health {
    /// The known-answer kernel in `f32`, if it has been tried.
    pub single: Option<Checkup>,
    /// The one in `f64`.
    pub double: Option<Checkup>,
    /// The fingerprints of kernels that have crashed or lost this device.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fatal_kernels: Vec<String>,
    /// Those of kernels that were under way when something else may have done so. They are watched, and not barred.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suspect_kernels: Vec<String>,
}

/// The result of one known-answer kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Checkup {
    /// It built, ran and gave the right answer.
    Passed,
    /// It gave the right answer, but its driver wrote to standard output or failed at exit.
    PassedInWorker,
    /// What happened instead.
    Failed(String),
}

impl Health {
    /// Why the device is not to be trusted with work that has these needs.
    pub(crate) fn objection(&self, needs: &Needs) -> Option<String> {
        match (&self.single, &self.double) {
            (Some(Checkup::Failed(cause)), _) => Some(format!("failed its health check: {}", text::one_line(cause))),
            (_, Some(Checkup::Failed(cause))) if needs.is_double() => {
                Some(format!("failed its f64 health check: {}", text::one_line(cause)))
            }
            _ => needs.kernels.iter().any(|kernel| self.fatal_kernels.contains(kernel)).then(|| {
                "crashed or was lost when it last ran this kernel; `devpick doctor --reset` forgets that".into()
            }),
        }
    }

    /// Whether any check has failed.
    pub fn has_failed(&self) -> bool {
        [&self.single, &self.double].into_iter().any(|checkup| matches!(checkup, Some(Checkup::Failed(_))))
    }
}
