//! Holds a device's clock to the host's.
//!
//! Some drivers give the same times for every launch, and some count in another unit. One launch cannot show that: the
//! host also sees the wait and any late compiling, so an honest clock may read a thousandth of the host's. The first
//! reading that is in doubt is therefore followed by launches of our own, each longer than the last, until the two
//! clocks agree or the wait can no longer explain why they do not.

use super::{Context, Kernel};
use crate::{Platform, Result};
use devpick_core::backend::{Argument, Binding, Command, Context as _, Launch};
use devpick_host::{Timing, time_command};
use std::{sync::OnceLock, time::Duration};

/// No device starts and ends a kernel sooner.
const SHORTEST_LAUNCH: Duration = Duration::from_nanos(100);
/// A wait is a small part of this.
const LONG_LAUNCH: Duration = Duration::from_millis(5);
/// A busy host may be late for some.
const LONG_LAUNCHES: usize = 4;
const MOST_GROUPS: u32 = 1 << 22;

const BUSY: &str = "
    @group(0) @binding(0) var<storage, read_write> sink: atomic<u32>;
    @compute @workgroup_size(8) fn clock_check(@builtin(global_invocation_id) id: vec3u) {
        var x = id.x;
        for (var i = 0u; i < 4096u; i++) { x = (x ^ (x >> 7u)) * 1664525u + i; }
        if x == 1u { atomicAdd(&sink, x); }
    }";

/// Whether one device's clock keeps time, once that is known.
#[derive(Default)]
pub(super) struct Clock(OnceLock<bool>);

impl Clock {
    /// The device's figure if that can be believed, and otherwise the host's. Nothing was queued before the launch.
    pub fn settle<P: Platform>(&self, timing: Timing, context: &Context<P>) -> Duration {
        let keeps_time = || {
            *self.0.get_or_init(|| {
                let verdict = if agree(timing) { Ok(true) } else { examine(context) };
                if verdict != Ok(true) {
                    log::warn!(
                        "the clock of {} is not borne out, so launches are timed by the host's",
                        context.device()
                    );
                }
                verdict.unwrap_or(false)
            })
        };
        timing.device.filter(|&time| is_possible(time, timing.host) && keeps_time()).unwrap_or(timing.host)
    }
}

fn is_possible(device: Duration, host: Duration) -> bool {
    (SHORTEST_LAUNCH..=host.mul_f64(1.1)).contains(&device)
}

fn agree(Timing { device, host }: Timing) -> bool {
    device.is_some_and(|device| is_possible(device, host) && device >= host.mul_f64(0.6))
}

fn examine<P: Platform>(context: &Context<P>) -> Result<bool> {
    let backend = context.backend()?;
    let (program, sink) = (backend.compile(&Kernel::wgsl(BUSY)?.0)?, backend.allocate(size_of::<u32>())?);
    let arguments = [Argument::Buffer(Binding::new(&sink, size_of::<u32>()))];
    let (mut groups, mut long_launches) = (1, 0);
    while long_launches < LONG_LAUNCHES {
        // SAFETY: the kernel takes one word, which is ours alone, and the grid is within every limit.
        let timing =
            unsafe { time_command(backend, Command::Launch(&program, Launch::new([groups, 1, 1], &arguments))) }?;
        if agree(timing) {
            return Ok(true);
        }
        long_launches += usize::from(timing.host >= LONG_LAUNCH || groups == MOST_GROUPS);
        // A launch that was long only because it was compiled is followed by a short one, which moves on.
        groups = if timing.host < LONG_LAUNCH { MOST_GROUPS.min(4 * groups) } else { groups };
    }
    Ok(false)
}
