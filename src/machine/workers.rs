//! Where worker processes come from, and how long they may take.

use super::environment::Environment;
use devpick_core::backend::{BackendInfo, Process};
use devpick_core::{Backend, Error, ErrorKind, Result};
use devpick_isolate::Worker;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{ffi::OsString, path::PathBuf, sync::OnceLock, time::Duration};

pub const DEADLINE_VARIABLE: &str = "DEVPICK_PROBE_TIMEOUT";
pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(10);

static IS_INITIALISED: AtomicBool = AtomicBool::new(false);
static HELPER: OnceLock<Helper> = OnceLock::new();

/// A program and its arguments.
type Helper = (PathBuf, Vec<OsString>);

/// Lets devpick try drivers in worker processes, so that a broken one cannot take the program down.
///
/// Call it first thing in `main`. A worker is this same executable, and in a worker the call never returns. It also
/// lets devpick note which kernel was running if a driver does crash this process.
///
/// A plug-in has no executable of its own, so there it does nothing. Without it, and without `DEVPICK_WORKER` or
/// [`set_helper`] naming the `devpick` command, everything happens in this process.
pub fn init() {
    crate::platforms::serve_builtin();
    devpick_host::environment::driver_list();
    // Signal handlers must not outlive a plug-in that is unloaded.
    IS_INITIALISED.store(!devpick_host::modules::is_plug_in(), Ordering::Relaxed);
}

/// Names the command that is a plug-in's worker: one that calls [`init`], built from the same version of devpick.
///
/// It is `DEVPICK_WORKER` for a plug-in that brings its own command, and that variable comes first. Only the first
/// call counts.
pub fn set_helper(program: impl Into<PathBuf>, arguments: impl IntoIterator<Item = impl Into<OsString>>) {
    HELPER.get_or_init(|| (program.into(), arguments.into_iter().map(Into::into).collect()));
    devpick_host::environment::driver_list();
}

#[cfg(unix)]
pub fn is_initialised() -> bool {
    IS_INITIALISED.load(Ordering::Relaxed)
}

pub struct Workers {
    /// The `devpick` command, for a program that cannot be its own worker.
    helper: Option<Helper>,
    deadline: Result<Duration>,
}

impl Workers {
    pub fn new(environment: &Environment) -> Self {
        let deadline = match environment
            .variable(DEADLINE_VARIABLE)
            .map(|value| value.to_string_lossy())
            .unwrap_or_default()
            .trim()
        {
            "" => Ok(DEFAULT_DEADLINE),
            text => text.parse().ok().and_then(devpick_core::config::seconds).ok_or_else(|| {
                Error::new(
                    ErrorKind::Input,
                    format_args!("{DEADLINE_VARIABLE} is `{text}`, and should be a number of seconds"),
                )
            }),
        };
        let named = environment.variable("DEVPICK_WORKER").map(|program| (program.into(), Vec::new()));
        Self { helper: named.or_else(|| HELPER.get().cloned()), deadline }
    }

    /// How long a driver may take over listing its devices, or over one step of a health check.
    pub fn deadline(&self) -> Result<Duration> {
        self.deadline.clone()
    }

    /// The worker for a backend, if it may go to one and there is one.
    pub fn serving(&self, info: &BackendInfo) -> Option<Worker> {
        let name = info.backend.as_str();
        let helper = || self.helper.as_ref().filter(|_| Backend::ALL.contains(&info.backend));
        match &info.process {
            Process::Any => Worker::own(name)
                .or_else(|| helper().map(|(program, arguments)| Worker::helper(program, name).args(arguments))),
            Process::Worker(command) => Some(command.clone().into()),
            _ => None,
        }
    }
}
