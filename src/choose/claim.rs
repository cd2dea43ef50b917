//! Having a card to oneself, among the processes that ask for that.

use crate::{Descriptor, Inventory, Result};
use devpick_host::files::{LockFile, io_error};
use devpick_host::{digest::digest, environment::path_variable};
use std::fs::TryLockError;

/// A lock on a physical device. The system releases it when this is dropped or the process ends, however it ends.
#[derive(Debug)]
pub struct Claim(#[cfg_attr(not(unix), expect(dead_code, reason = "it is only held"))] LockFile);

impl Claim {
    /// `None` if another holds it.
    pub(super) fn on(device: &Descriptor, inventory: &Inventory) -> Result<Option<Self>> {
        // Not the temporary folder, which batch systems make private to each job.
        let shared =
            || if cfg!(unix) { "/tmp".into() } else { path_variable("PROGRAMDATA").unwrap_or_else(std::env::temp_dir) };
        let name = format!("devpick-{}.lock", digest(inventory.hardware_name(device)));
        let path = path_variable("DEVPICK_LOCK_DIR").unwrap_or_else(shared).join(name);
        let lock = LockFile::open(&path).map_err(|error| io_error("open", &path, &error))?;
        match lock.file.try_lock() {
            Ok(()) => Ok(Some(Self(lock))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(io_error("lock", &path, &error)),
        }
    }

    /// Keeps the lock for as long as this process, or any program that it goes on to start or become, is running.
    pub fn keep_across_exec(self) {
        #[cfg(unix)]
        // SAFETY: the descriptor is open, and this only clears its close-on-exec flag.
        unsafe {
            libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&self.0.file), libc::F_SETFD, 0)
        };
        std::mem::forget(self);
    }
}
