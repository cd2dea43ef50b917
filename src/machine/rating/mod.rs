//! Measuring how fast a device is.

mod trials;

use super::{Machine, opening::open_for_trial};
use devpick_core::backend::{Platform, device_gone};
use devpick_core::{Checkup, Descriptor, Rating, Result, fail};
use std::time::Instant;

/// Measures a device in about two seconds, and remembers the result as its [`Descriptor::measured`].
///
/// `progress` is told the name of each step as it starts. The device must pass its health check, and every kernel's
/// result is checked. Opening is timed in a new worker process if there is one to be had: see [`init`](crate::init).
/// Without one, a driver that this process has already loaded seems quicker to open than it is.
pub fn rate<P: Platform>(platform: &P, device: &Descriptor, mut progress: impl FnMut(&str)) -> Result<Rating> {
    let machine = Machine::under(platform);
    match machine.real(device.backend) {
        Some(_) => {}
        None if machine.backends.iter().all(|info| !info.is_simulated) => return Err(device_gone(device)),
        None => fail!(Input, "{device} is scripted, and has no speed to measure"),
    }
    progress("health");
    let mut device = device.clone();
    machine.check_health(platform, &mut device, true);
    match (&device.unusable, &device.health.single) {
        (Some(cause), _) => fail!(NoDevice, "{device} is unusable: {cause}"),
        (_, Some(Checkup::Failed(cause))) => fail!(NoDevice, "{device} failed its health check: {cause}"),
        _ => {}
    }

    let mut rating = Rating::default();
    progress("opening");
    let in_worker = open_in_worker(&machine, platform, &device)?;
    let start = Instant::now();
    let context = open_for_trial::<P>(&machine.device(platform, &device, None)?, &device)?;
    rating.open_seconds = in_worker.unwrap_or(start.elapsed().as_secs_f64());
    progress("compiling");
    rating.compile_seconds = trials::compile(&context)?;
    progress("launches");
    [rating.launch_seconds, rating.round_trip_seconds] = trials::launches(&context)?;
    progress("memory");
    [rating.upload_rate, rating.download_rate, rating.memory_rate] = trials::memory(&context)?;
    progress("f32");
    rating.f32_rate = trials::arithmetic(&context, false)?;
    if matches!(device.health.double, Some(Checkup::Passed | Checkup::PassedInWorker)) {
        progress("f64");
        rating.f64_rate = Some(trials::arithmetic(&context, true)?);
    }
    context.close()?;
    machine.remember_rating(&device, &rating);
    Ok(rating)
}

/// A backend with no driver is not sent to a worker, which would add only the cost of its own start.
fn open_in_worker<P: Platform>(machine: &Machine, platform: &P, device: &Descriptor) -> Result<Option<f64>> {
    let Some(handle) = machine.device_on_trial(platform, device)? else { return Ok(None) };
    let start = Instant::now();
    let context = open_for_trial::<P>(&handle, device)?;
    context.finish()?;
    Ok(Some(start.elapsed().as_secs_f64()))
}
