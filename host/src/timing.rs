//! Timing a launch on any backend.

use devpick_core::Result;
use devpick_core::backend::{Context, Launch};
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

/// Runs a launch to its end.
///
/// # Safety
///
/// As for [`Context::launch`].
pub unsafe fn time_launch<C: Context>(
    context: &C,
    program: &C::Program,
    launch: Launch<'_, C::Memory>,
) -> Result<Timing> {
    let start = Instant::now();
    // SAFETY: it is the caller's launch, unchanged.
    if let device @ Some(_) = unsafe { context.time(program, launch) }? {
        return Ok(Timing { device, host: start.elapsed() });
    }
    context.finish()?;
    let start = Instant::now();
    // SAFETY: as above.
    unsafe { context.launch(program, launch) }?;
    context.finish().map(|()| Timing { device: None, host: start.elapsed() })
}
