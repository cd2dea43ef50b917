//! Pausing between looks at something that cannot wake its watcher.

use std::thread;
use std::time::{Duration, Instant};

/// About what it costs to sleep and be woken.
const SPIN: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// Pauses that lengthen with the wait, so that they add about a sixteenth to it, and at most a millisecond.
#[derive(Clone, Copy, Debug)]
pub struct Backoff(Instant);

impl Backoff {
    /// For a wait that starts now.
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// Lets other threads run for a while.
    pub fn pause(&self) {
        match self.0.elapsed() {
            waited if waited < SPIN => thread::yield_now(),
            waited => thread::sleep((waited / 16).min(LONGEST_PAUSE)),
        }
    }
}
