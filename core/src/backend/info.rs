//! What a platform says of itself.

use crate::Backend;
use std::{ffi::OsString, path::PathBuf, time::Duration};

/// One API of a [`Platform`](super::Platform), as plain data. It is all that devpick goes by in handling its devices.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BackendInfo {
    /// Its name in positions, selectors and recordings.
    pub backend: Backend,
    /// What it loads.
    pub drivers: Drivers,
    /// Where it may load that.
    pub process: Process,
    /// Whether its devices are imaginary. Their health and speed are then what their descriptors say: nothing is
    /// tested, measured or remembered, every buffer is allocated anew, and isolation needs no worker.
    pub is_simulated: bool,
    /// Tells one imaginary machine from another in this process, so that each has its own lost devices. The real one
    /// is zero.
    pub machine: u64,
}

impl BackendInfo {
    /// A real backend, which runs in the caller's process.
    pub fn new(backend: Backend, drivers: Drivers) -> Self {
        Self { backend, drivers, process: Process::Caller, is_simulated: false, machine: 0 }
    }
}

/// The code of others that a backend loads. What devpick remembers of the backend is renewed when those files change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Drivers {
    /// It loads none, and so is trusted: it is listed and checked in the caller's process, even with the GPU turned
    /// off, and is never barred from a kernel for having crashed.
    None,
    /// These shared libraries, by the names that it opens them with. They stand or fall together.
    Libraries(&'static [&'static str]),
    /// Those that OpenCL's ICD loader finds, which can be tried one by one.
    OpenClLoader,
    /// Those that the Vulkan loader finds, which can be tried one by one.
    VulkanLoader,
}

/// The process in which a backend's devices are listed and opened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Process {
    /// Always the caller's, where the program can reach the API's own handles.
    Caller,
    /// A worker that serves the backend's name, if there is one, until its drivers have proved sound; and later too,
    /// if the user asks for isolation. `Auto` says this of every backend in it.
    ///
    /// A device in a worker is reached without this platform. A wrapper that must see every call changes this to
    /// [`Process::Caller`].
    Any,
    /// Always a worker, which the platform starts by this command. devpick starts the same when it needs time limits.
    Worker(WorkerCommand),
}

/// How to start a worker process, and how long it may take. `isolate::Worker` builds one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkerCommand {
    /// The executable.
    pub program: PathBuf,
    /// What it is asked to serve.
    pub name: String,
    /// Its command line.
    pub arguments: Vec<OsString>,
    /// Changes to its environment; `None` removes the variable.
    pub variables: Vec<(String, Option<OsString>)>,
    /// On starting, listing, opening, allocating, compiling, releasing and closing.
    pub call_limit: Duration,
    /// On each launch, transfer and wait.
    pub launch_limit: Option<Duration>,
}

impl WorkerCommand {
    /// `program` as it is, with a minute for each call and no limit on launches.
    pub fn new(program: PathBuf, name: &str) -> Self {
        let (arguments, variables) = Default::default();
        Self {
            program,
            name: name.into(),
            arguments,
            variables,
            call_limit: Duration::from_secs(60),
            launch_limit: None,
        }
    }
}
