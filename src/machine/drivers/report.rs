//! What became of each driver, and what the user can do about it.

use devpick_core::{Backend, Problem, text::one_line};
use serde::{Deserialize, Serialize};
use std::{fmt, path::Path};

/// The state of one driver, or the reason why a backend has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DriverStatus {
    /// It lists devices.
    Working,
    /// It is installed, and was not tried apart from the others.
    Installed,
    /// It does no harm, and finds nothing to drive.
    NoDevice,
    /// The library that loads the backend's drivers is missing.
    NoLoader,
    /// No driver is registered with the loader.
    NoDriver,
    /// Its file names a library that does not exist.
    Dangling,
    /// Its file, its library or a device node is closed to this user.
    NoPermission,
    /// It lists devices, but prints to stdout or fails at exit, so it runs in workers only.
    Misbehaving,
    /// It crashed, hung or reported an error, or its file is malformed.
    Broken,
    /// It could not be given a fair trial: this process is short of memory, files or time, or its worker was killed.
    Hindered,
}

impl DriverStatus {
    /// Whether something needs mending.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Dangling | Self::NoPermission | Self::Misbehaving | Self::Broken | Self::Hindered)
    }
}

impl fmt::Display for DriverStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Working => "working",
            Self::Installed => "installed",
            Self::NoDevice => "no device",
            Self::NoLoader => "no loader",
            Self::NoDriver => "no driver",
            Self::Dangling => "dangling",
            Self::NoPermission => "no permission",
            Self::Misbehaving => "misbehaving",
            Self::Broken => "broken",
            Self::Hindered => "hindered",
        })
    }
}

/// What was found out about one driver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DriverReport {
    /// The API.
    pub backend: Backend,
    /// The `.icd` file, manifest, library or device node; `None` for the backend as a whole.
    pub file: Option<String>,
    /// Its state.
    pub status: DriverStatus,
    /// What was seen.
    pub detail: String,
    /// What the user can do about it.
    pub remedy: Option<String>,
}

impl DriverReport {
    pub(super) fn new(backend: Backend, file: Option<&Path>, status: DriverStatus, detail: impl fmt::Display) -> Self {
        let remedy = match status {
            DriverStatus::Dangling => Some("Reinstall the driver, or delete this file if the driver was removed"),
            DriverStatus::NoPermission => Some("Make it readable to this user (chmod a+r)"),
            DriverStatus::Misbehaving | DriverStatus::Broken => {
                Some("Update, reinstall or remove the driver, then run `devpick doctor`")
            }
            DriverStatus::Hindered => Some(
                "The driver may be sound. Try again; check DEVPICK_PROBE_TIMEOUT and DEVPICK_WORKER, and that the \
                 program calls `devpick::init()` first in `main`",
            ),
            _ => None,
        };
        let file = file.map(|file| one_line(&file.to_string_lossy()));
        Self { backend, file, status, detail: one_line(&detail.to_string()), remedy: remedy.map(Into::into) }
    }

    pub(super) fn with_remedy(self, remedy: &str) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    /// The same, as a line of an inventory.
    pub(super) fn problem(&self) -> Problem {
        let subject = self.file.as_ref().map(|file| format!("{file}: ")).unwrap_or_default();
        let problem = Problem::new(self.backend, subject + &self.detail);
        self.remedy.iter().fold(problem, |problem, remedy| problem.with_remedy(remedy))
    }
}
