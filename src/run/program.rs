use super::argument::{Argument, Arguments};
use super::loaded::{Code, Loaded};
use super::step::{Held, RecordedLaunch, Step};
use super::{Context, Grid, observer::Call};
use crate::{Auto, Kernel, Platform, Result};
use devpick_core::backend::{Command, Launch};
use devpick_host::time_command;
use std::time::{Duration, Instant};
use std::{fmt, sync::Arc};

/// A kernel compiled for one device.
///
/// ```
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// let program = context.compile(&kernel)?;
/// let mut values = context.upload(&[1.0f32, 2.0])?;
/// program.launch(values.len(), (2.0f32, &mut values))?;
/// program.launch(devpick::Grid::groups(1), (5.0f32, &mut values))?;
/// assert_eq!(values.to_vec()?, [10.0, 20.0]);
///
/// let error = program.launch(2, (2u32, &mut values)).unwrap_err();
/// assert_eq!(error.to_string(), "argument `factor: f32` was given u32");
/// # Ok::<(), devpick::Error>(())
/// ```
pub struct Program<P: Platform = Auto>(Arc<Loaded<P>>);

impl<P: Platform> Program<P> {
    pub(super) fn new(context: &Context<P>, code: Arc<Code<P>>) -> Self {
        Self(Arc::new(Loaded { code, context: context.clone() }))
    }

    /// Checks the arguments against the kernel's signature, and queues a launch.
    ///
    /// A failure on the device itself is reported by the next call that waits: a read, or [`Context::finish`]. So
    /// are the bugs that a mock finds. Those that `DEVPICK_CHECK` finds fail this call, and nothing is launched.
    pub fn launch(&self, grid: impl Into<Grid>, arguments: impl Arguments<P>) -> Result<()> {
        let (grid, loaded) = (grid.into(), &*self.0);
        let start = |groups, arguments: &[Argument<P>]| {
            if loaded.context.sequences().is_recording() {
                let (program, arguments) = (Arc::clone(&self.0), arguments.iter().map(Held::of).collect());
                return Step::Launch(RecordedLaunch { program, groups, arguments }).submit(&loaded.context);
            }
            // SAFETY: `checked` passes on only what has met every condition, and keeps sequences away from it.
            unsafe { loaded.queue(groups, arguments) }
        };
        arguments.pass(loaded.kernel.signature(), |arguments| loaded.checked(grid, arguments, start))
    }

    /// Launches, waits, and returns the time that this launch alone took on the device.
    ///
    /// The device's clock is held to the host's, whose time is given instead if the two cannot be reconciled. To find
    /// that out, the first call on a context may run a small kernel of its own for some milliseconds.
    pub fn time(&self, grid: impl Into<Grid>, arguments: impl Arguments<P>) -> Result<Duration> {
        let (grid, loaded, context) = (grid.into(), &*self.0, &self.0.context);
        context.sequences().refuse_while_recording("a timed launch")?;
        let (backend, program, clock) = (context.backend()?, loaded.compiled()?, context.clock());
        let start = |groups, arguments: &[Argument<P>]| {
            if clock.is_some() {
                context.finish()?;
            }
            let (bound, queued) = (loaded.bind(arguments, |memory| Some(memory))?, Instant::now());
            // SAFETY: as in `launch`.
            let time = || unsafe { time_command(backend, Command::Launch(program, Launch::new(groups, &bound))) };
            let timing = loaded.watching(groups, arguments, time)?;
            context.note_time(loaded.kernel.name(), queued, timing.device);
            context.waiting(|| context.observed(context.observer(), Call::Wait, || Ok(()))).map(|()| Some(timing))
        };
        let timing = arguments.pass(loaded.kernel.signature(), |arguments| loaded.checked(grid, arguments, start))?;
        Ok(match (timing, clock) {
            (Some(timing), Some(clock)) => clock.settle(timing, context),
            (timing, _) => timing.map_or(Duration::ZERO, |timing| timing.reported()),
        })
    }

    /// The kernel that it was compiled from.
    pub fn kernel(&self) -> &Kernel {
        &self.0.kernel
    }

    pub(super) fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<P: Platform> fmt::Debug for Program<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} on {})", self.0.kernel.name(), self.0.context.device())
    }
}
