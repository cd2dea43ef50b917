//! Times each command by the device's clock, for the trace and for totals, without ever waiting for one.
//!
//! A device tells how long a command took, on a clock of its own. So in the trace, a command starts when it was queued
//! or when the one before it ended, whichever is later.

use super::Context;
use super::context::{Compiled, Memory};
use crate::{Descriptor, Platform, Result};
use devpick_core::backend::{Command, Context as _, Fence, Signaled};
use devpick_host::lock;
use devpick_host::trace::{Interval, Trace, Track};
use serde_json::json;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// What one kernel has taken of a device. [`Context::kernel_times`] gives them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel's name.
    pub kernel: String,
    /// How many times it was launched.
    pub launches: u64,
    /// What those took together: by the device's clock, or by the host's where it has none.
    pub time: Duration,
}

pub(super) struct Profile {
    is_on: AtomicBool,
    trace: Option<(&'static Trace, Track)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: VecDeque<Timed>,
    /// How many have left that list.
    ended: u64,
    totals: BTreeMap<String, (u64, Duration)>,
    /// When the last command ended.
    idle_from: Option<Instant>,
}

struct Timed {
    name: String,
    /// `None` for a launch.
    bytes: Option<usize>,
    queued: Instant,
    /// How long the call took.
    on_host: Duration,
    fence: Option<Box<dyn Fence>>,
}

impl Profile {
    pub fn new(device: &Descriptor, trace: Option<&'static Trace>) -> Self {
        let trace = trace.map(|trace| (trace, trace.track(&device.to_string())));
        Self { is_on: trace.is_some().into(), trace, state: Mutex::default() }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    /// How many commands have been timed so far.
    #[inline]
    pub fn queued(&self) -> u64 {
        let count = |state: &State| state.ended + state.running.len() as u64;
        if self.is_on() { count(&lock(&self.state)) } else { 0 }
    }

    /// Takes in the commands that have ended, as the first `done` are known to have, and returns the first failure.
    fn collect(&self, done: u64) -> Result<()> {
        let (State { running, ended, totals, idle_from }, mut outcome) = (&mut *lock(&self.state), Ok(()));
        while let Some(timed) =
            running.pop_front_if(|it| *ended < done || it.fence.iter().all(|fence| fence.is_signaled()))
        {
            *ended += 1;
            outcome = outcome.and(timed.fence.iter().try_for_each(|fence| fence.wait()));
            let on_device = timed.fence.and_then(|fence| fence.device_time());
            let (time, start) =
                (on_device.unwrap_or(timed.on_host), timed.queued.max(idle_from.unwrap_or(timed.queued)));
            *idle_from = start.checked_add(time);
            if let Some((trace, track)) = self.trace {
                let mut details = json!({ "clock": if on_device.is_some() { "device" } else { "host" } });
                timed.bytes.inspect(|&bytes| details["bytes"] = bytes.into());
                let category = if timed.bytes.is_some() { "copy" } else { "launch" };
                trace.add(track, Interval { name: &timed.name, category, start, time, details });
            }
            if timed.bytes.is_none() {
                let (launches, total) = totals.entry(timed.name).or_default();
                (*launches, *total) = (*launches + 1, total.saturating_add(time));
            }
        }
        outcome
    }

    fn flush(&self) {
        self.trace.inspect(|(trace, _)| trace.flush());
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        _ = self.collect(0);
        self.flush();
    }
}

impl<P: Platform> Context<P> {
    /// Times every launch from now on, for [`Context::kernel_times`]. `DEVPICK_TRACE` does so from the start.
    ///
    /// That adds no waits, but some microseconds to each launch, and has sequences queue their steps one by one.
    pub fn start_profiling(&self) {
        self.profile().is_on.store(true, Relaxed);
    }

    /// Waits for queued work, and tells what each kernel has taken since [`Context::start_profiling`], longest first.
    ///
    /// ```
    /// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
    /// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
    /// # let (scale, mut values) = (context.compile(&kernel)?, context.upload(&[1.0f32])?);
    /// context.start_profiling();
    /// (0..3).try_for_each(|_| scale.launch(1, (2.0f32, &mut values)))?;
    /// let times = context.kernel_times()?;
    /// assert_eq!((&*times[0].kernel, times[0].launches), ("scale", 3));
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn kernel_times(&self) -> Result<Vec<KernelTime>> {
        self.finish()?;
        let totals = lock(&self.profile().state).totals.clone().into_iter();
        let mut times: Vec<_> =
            totals.map(|(kernel, (launches, time))| KernelTime { kernel, launches, time }).collect();
        times.sort_by_key(|each| std::cmp::Reverse(each.time));
        Ok(times)
    }

    /// Queues a command, and times it if that is wanted.
    ///
    /// # Safety
    ///
    /// As for [`Command::run`].
    pub(super) unsafe fn run_command(&self, name: &str, command: Command<Memory<P>, Compiled<P>>) -> Result<()> {
        let (backend, profile) = (self.backend()?, self.profile());
        // SAFETY: it is the caller's command, and is queued once.
        let run = || unsafe { command.run(backend) };
        if !profile.is_on() {
            return run();
        }
        let queued = Instant::now();
        // SAFETY: as above, since `None` means that nothing was queued.
        let fence = unsafe { backend.time(command) }?;
        if fence.is_none() {
            run()?;
        }
        let bytes =
            command.ranges().next().filter(|_| !matches!(command, Command::Launch(..))).map(|range| range.bytes);
        let timed = Timed { name: name.into(), bytes, queued, on_host: queued.elapsed(), fence };
        lock(&profile.state).running.push_back(timed);
        self.keep_failure(profile.collect(0));
        Ok(())
    }

    /// Notes a launch that was timed to its end.
    pub(super) fn note_time(&self, name: &str, queued: Instant, time: Option<Duration>) {
        if self.profile().is_on() {
            let (mut signaled, on_host) = (Signaled::default(), queued.elapsed());
            signaled.time = time;
            let timed = Timed { name: name.into(), bytes: None, queued, on_host, fence: Some(Box::new(signaled)) };
            lock(&self.profile().state).running.push_back(timed);
            self.collect_times(0);
        }
    }

    /// For after a wait, which covered at least the first `done` of [`Profile::queued`].
    #[inline]
    pub(super) fn collect_times(&self, done: u64) {
        if self.profile().is_on() && self.backend().is_ok() {
            self.keep_failure(self.profile().collect(done));
            self.profile().flush();
        }
    }

    fn keep_failure(&self, outcome: Result<()>) {
        if let (Err(_), Ok(failures)) = (&outcome, self.failures()) {
            failures.keep(outcome);
        }
    }
}
