//! Whether memory stays flat under a flood of launches.

use crate::{Result, report::Outcome};
use devpick::Context;
use std::time::{Duration, Instant};

const ENDURANCE_LAUNCHES: usize = 1_000_000;
const ENDURANCE_TIME: Duration = Duration::from_secs(20);

/// The uniform of `kernels/saxpy.wgsl`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Params {
    a: f32,
    n: u32,
}

/// Launches a million times without waiting, or as often as a slow device can in the time allowed.
pub fn measure(context: &Context) -> Result<Outcome> {
    const WARM_UP: usize = 20_000;
    if resident_bytes().is_none() {
        return Ok(Outcome::Skipped { skipped: "resident memory is read from /proc, which this system lacks" });
    }
    let program = context.compile(&devpick::Kernel::wgsl(include_str!("kernels/saxpy.wgsl"))?)?;
    // Each launch adds one, so the output counts those that ran.
    let (ones, mut counts) = (context.upload(&[1f32; 256])?, context.zeros::<f32>(256)?);
    let start = Instant::now();
    let mut launch = |most: usize| -> Result<(usize, u64)> {
        let mut launches = 0;
        while launches < most && start.elapsed() < ENDURANCE_TIME {
            program.launch(256, (Params { a: 1.0, n: 256 }, &ones, &mut counts))?;
            launches += 1;
        }
        context.finish()?;
        Ok((launches, resident_bytes().ok_or("resident memory cannot be read")?))
    };
    let (warm_up, resident_bytes_before) = launch(WARM_UP)?;
    let (launches, resident_bytes_after) = launch(ENDURANCE_LAUNCHES)?;
    match counts.to_vec()?.into_iter().find(|&count| count != (warm_up + launches) as f32) {
        Some(count) => Err(format!("{count} of {} launches ran", warm_up + launches).into()),
        None => Ok(Outcome::Memory { launches, resident_bytes_before, resident_bytes_after }),
    }
}

fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}
