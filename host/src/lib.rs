//! What devpick and its backends need of the host, and the pure core may not touch: threads, files and variables.
//!
//! It is plumbing between devpick's own crates, and may change in any release.
#![deny(unsafe_op_in_unsafe_fn)]

mod backoff;
pub mod binaries;
mod board;
pub mod cache;
pub mod digest;
pub mod environment;
pub mod files;
pub mod fork;
pub mod heap;
pub mod input;
pub mod limits;
pub mod loop_cap;
pub mod modules;
pub mod overlap;
pub mod package;
mod pool;
mod range;
pub mod staging;
mod timing;
pub mod trace;

pub use backoff::Backoff;
pub use pool::{Pool, Reservation};
pub use range::check_range;
pub use timing::{Timing, time_command, time_on_host};

use std::{collections::BTreeMap, sync::Arc};

/// Locks a mutex even if a thread panicked with it held, so that one failure does not spread to every later call.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Each of these once, by its address, for a recording to keep.
pub fn distinct<'a, T: 'a>(all: impl Iterator<Item = &'a Arc<T>>) -> Vec<Arc<T>> {
    let by_address: BTreeMap<_, _> = all.map(|each| (Arc::as_ptr(each), each)).collect();
    by_address.into_values().cloned().collect()
}
