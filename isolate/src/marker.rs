//! How a process knows that it is a worker.
//!
//! A variable alone would also mark whatever the worker starts. So it names the pipe that is the worker's standard
//! input, which the worker then keeps to itself.

use crate::{message::VERSION, os};
use std::path::{Path, PathBuf};
use std::{env, io, io::PipeReader, process::Command};

/// `PIPE VERSION NAME`. Every version must keep this form, to be able to refuse the others.
pub(crate) const ROLE: &str = "DEVPICK_WORKER_ROLE";
const MEMORY: &str = "DEVPICK_WORKER_MEMORY";

pub(crate) struct Marker {
    pub version: String,
    pub name: String,
    pub memory: PathBuf,
}

impl Marker {
    pub fn put(command: &mut Command, name: &str, memory: &Path, input: PipeReader) -> io::Result<()> {
        command.env(ROLE, format!("{} {VERSION} {name}", os::identity(&input)?)).env(MEMORY, memory).stdin(input);
        Ok(())
    }

    /// This process's marker, if it was started as a worker.
    pub fn find() -> Option<Self> {
        let role = env::var(ROLE).ok()?;
        let (pipe, rest) = role.split_once(' ')?;
        let (version, name) = rest.split_once(' ')?;
        let memory = env::var_os(MEMORY).unwrap_or_default().into();
        let is_ours = pipe.parse() == Ok(os::identity(&io::stdin()).ok()?);
        is_ours.then(|| Self { version: version.into(), name: name.into(), memory })
    }
}
