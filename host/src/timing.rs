//! Timing a launch on any backend.

use devpick_core::Result;
use devpick_core::backend::{Command, Context};
use std::time::{Duration, Instant};

/// How long one launch took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// By the device's clock, if it has one.
    pub device: Option<Duration>,
    /// By the host's. This includes the wait, and with a device's clock any work that was queued before.
    pub host: Duration,
}

impl Timing {
    /// The device's figure if there is one.
    pub fn reported(self) -> Duration {
        self.device.unwrap_or(self.host)
    }
}

/// Runs a command to its end.
///
/// # Safety
///
/// As for [`Command::run`].
pub unsafe fn time_command<C: Context>(context: &C, command: Command<'_, C::Memory, C::Program>) -> Result<Timing> {
    let start = Instant::now();
    // SAFETY: it is the caller's command, unchanged.
    if let Some(fence) = unsafe { context.time(command) }? {
        return fence.wait().map(|()| Timing { device: fence.device_time(), host: start.elapsed() });
    }
    // SAFETY: as above.
    unsafe { time_on_host(context, command) }.map(|host| Timing { device: None, host })
}

/// Waits for queued work, and then runs a command to its end by the host's clock.
///
/// # Safety
///
/// As for [`Command::run`].
pub unsafe fn time_on_host<C: Context>(context: &C, command: Command<'_, C::Memory, C::Program>) -> Result<Duration> {
    context.finish()?;
    let start = Instant::now();
    // SAFETY: it is the caller's command, unchanged.
    unsafe { command.run(context) }?;
    context.finish().map(|()| start.elapsed())
}
