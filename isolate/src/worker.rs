//! How to start a worker, and how long it may take.

use crate::call::{Activity, Call};
use crate::{os, serve};
use devpick_core::backend::WorkerCommand;
use devpick_host::environment::{DRIVER_LIST, driver_list};
use std::ffi::{OsStr, OsString};
use std::{env, path::PathBuf, process::Command, time::Duration};

/// The longest that a worker may take to exit, once it has answered.
const EXIT_LIMIT: Duration = Duration::from_secs(5);

/// A recipe for worker processes. It starts none by itself.
#[derive(Clone, Debug)]
#[must_use]
pub struct Worker(pub(crate) WorkerCommand);

impl Worker {
    /// This executable, if [`serve`](crate::serve()) has run here for `name`. Without that, starting it would run `main` again.
    pub fn own(name: &str) -> Option<Self> {
        serve::can_serve(name).then(os::own_executable)?.ok().map(|program| Self::helper(program, name))
    }

    /// Another executable that serves `name`, such as the `devpick` command of the same version.
    pub fn helper(program: impl Into<PathBuf>, name: &str) -> Self {
        Self(WorkerCommand::new(program.into(), name))
    }

    /// For [`test_worker!`](crate::test_worker). `path` begins with the crate's name.
    #[doc(hidden)]
    pub fn for_test(name: &str, path: &str) -> Self {
        let test = path.split_once("::").map_or(path, |(_, test)| test);
        let program = os::own_executable().unwrap_or_else(|_| env::args_os().next().unwrap_or_default().into());
        Self::helper(program, name).args([test, "--exact", "--include-ignored", "--nocapture", "--test-threads=1"])
    }

    /// Adds arguments to the worker's command line.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.0.arguments.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable in the worker, or with `None` removes it.
    pub fn env(mut self, name: &str, value: Option<&OsStr>) -> Self {
        self.0.variables.push((name.into(), value.map(Into::into)));
        self
    }

    /// Limits starting, listing, opening, allocating, compiling, releasing and closing. The default is 60 s.
    pub fn call_limit(mut self, limit: Duration) -> Self {
        self.0.call_limit = limit;
        self
    }

    /// Limits each launch, transfer and wait. The worker then runs launches one at a time. The default is no limit.
    pub fn launch_limit(mut self, limit: Duration) -> Self {
        self.0.launch_limit = Some(limit);
        self
    }

    /// How long the worker may stay at this.
    pub(crate) fn limit_of(&self, activity: Activity) -> Option<Duration> {
        let WorkerCommand { call_limit, launch_limit, .. } = self.0;
        match activity.call {
            Call::Clear | Call::Write | Call::Read | Call::Copy | Call::Launch | Call::Finish => launch_limit,
            Call::Allocate | Call::Compile | Call::Release if activity.has_queued_work => launch_limit,
            Call::Exit => Some(call_limit.min(EXIT_LIMIT)),
            _ => Some(call_limit),
        }
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.0.program);
        command.args(&self.0.arguments).envs(driver_list().map(|list| (DRIVER_LIST, list)));
        for (name, value) in &self.0.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        os::detach(&mut command);
        command
    }
}

impl From<WorkerCommand> for Worker {
    fn from(command: WorkerCommand) -> Self {
        Self(command)
    }
}
