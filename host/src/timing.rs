//! Timing a launch on any backend.

use devpick_core::Result;
use devpick_core::backend::{Context, Launch};
use std::time::{Duration, Instant};

/// Runs a launch to its end, and returns its time: by the device's clock if it has one, and otherwise by the host's.
///
/// # Safety
///
/// As for [`Context::launch`].
pub unsafe fn time_launch<C: Context>(
    context: &C,
    program: &C::Program,
    launch: Launch<'_, C::Memory>,
) -> Result<Duration> {
    // SAFETY: it is the caller's launch, unchanged.
    if let Some(time) = unsafe { context.time(program, launch) }? {
        return Ok(time);
    }
    context.finish()?;
    let start = Instant::now();
    // SAFETY: as above.
    unsafe { context.launch(program, launch) }?;
    context.finish().map(|()| start.elapsed())
}
