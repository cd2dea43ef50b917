//! How to start a worker, and how long it may take.

use crate::call::{Activity, Call};
use crate::{IsolatedDevice, connection::Connection, message::Request, os, serve};
use devpick_core::backend::Isolation;
use devpick_core::{Descriptor, Inventory, Result};
use devpick_host::environment::{DRIVER_LIST, driver_list};
use std::ffi::{OsStr, OsString};
use std::{env, path::PathBuf, process::Command, time::Duration};

/// The longest that a worker may take to exit, once it has answered.
const EXIT_LIMIT: Duration = Duration::from_secs(5);

/// A recipe for worker processes. It starts none by itself.
#[derive(Clone, Debug)]
#[must_use]
pub struct Worker {
    pub(crate) program: PathBuf,
    pub(crate) name: String,
    pub(crate) limits: Limits,
    arguments: Vec<OsString>,
    variables: Vec<(String, Option<OsString>)>,
}

/// What a worker found.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Listing {
    /// The devices, and the problems that the backend reported.
    pub inventory: Inventory,
    /// False if drivers wrote to standard output, or the worker then crashed or hung in a normal exit.
    pub is_well_behaved: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub call: Duration,
    pub launch: Option<Duration>,
}

impl Limits {
    pub fn of(self, activity: Activity) -> Option<Duration> {
        match activity.call {
            Call::Clear | Call::Write | Call::Read | Call::Copy | Call::Launch | Call::Finish => self.launch,
            Call::Allocate | Call::Compile | Call::Release if activity.has_queued_work => self.launch,
            Call::Exit => Some(self.call.min(EXIT_LIMIT)),
            _ => Some(self.call),
        }
    }
}

impl Worker {
    /// This executable, if [`serve`](crate::serve()) has run here for `name`. Without that, starting it would run `main` again.
    pub fn own(name: &str) -> Option<Self> {
        serve::can_serve(name).then(os::own_executable)?.ok().map(|program| Self::helper(program, name))
    }

    /// Another executable that serves `name`, such as the `devpick` command of the same version.
    pub fn helper(program: impl Into<PathBuf>, name: &str) -> Self {
        let limits = Limits { call: Duration::from_secs(60), launch: None };
        Self { program: program.into(), name: name.into(), limits, arguments: Vec::new(), variables: Vec::new() }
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
        self.arguments.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable in the worker, or with `None` removes it.
    pub fn env(mut self, name: &str, value: Option<&OsStr>) -> Self {
        self.variables.push((name.into(), value.map(Into::into)));
        self
    }

    /// Limits starting, listing, opening, allocating, compiling, releasing and closing. The default is 60 s.
    pub fn call_limit(mut self, limit: Duration) -> Self {
        self.limits.call = limit;
        self
    }

    /// Limits each launch, transfer and wait. The worker then runs launches one at a time. The default is no limit.
    pub fn launch_limit(mut self, limit: Duration) -> Self {
        self.limits.launch = Some(limit);
        self
    }

    /// Sets whichever limits `isolation` has.
    #[doc(hidden)]
    pub fn limited(self, isolation: Isolation) -> Self {
        let worker = isolation.call_limit.into_iter().fold(self, Self::call_limit);
        isolation.launch_limit.into_iter().fold(worker, Self::launch_limit)
    }

    /// Lists the devices in a short-lived worker.
    #[doc(hidden)]
    pub fn list(&self) -> Result<Listing> {
        let connection = Connection::start(self, format!("the {} driver", self.name))?;
        let inventory = connection.call(Request::List {}, &[])?;
        Ok(Listing { inventory, is_well_behaved: connection.process.ends_well() })
    }

    /// A handle to a device. Opening it starts a worker, which finds the device by its id.
    #[doc(hidden)]
    pub fn device(&self, descriptor: &Descriptor) -> IsolatedDevice {
        IsolatedDevice { worker: self.clone(), descriptor: descriptor.clone() }
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(driver_list().map(|list| (DRIVER_LIST, list)));
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        os::detach(&mut command);
        command
    }
}
