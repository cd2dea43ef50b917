//! A thread for each device, fed by the scheduler.

use super::job::{Job, JobInputs, Progress};
use super::{Contribution, member::Member};
use crate::{Class, Context, Error, ErrorKind, Platform, Result};
use devpick_core::plan::{Capacity, Scheduler, Step};
use devpick_host::{Reservation, lock};
use std::sync::{Condvar, Mutex, PoisonError, atomic::Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{collections::HashMap, ops::Range, thread};

/// A run of items' part of each output.
type Outputs<'a> = Vec<&'a mut [u8]>;

struct Run<'a> {
    inputs: JobInputs<'a>,
    /// The bytes per item of each output.
    strides: Vec<usize>,
    start: Instant,
    state: Mutex<State<'a>>,
    changed: Condvar,
}

struct State<'a> {
    scheduler: Scheduler,
    /// The outputs of each range that awaits a device, by its first item. A piece takes its own away.
    unclaimed: HashMap<usize, Outputs<'a>>,
    progress: Option<Progress<'a>>,
    contributions: Vec<Contribution>,
    /// What ended the job for every device.
    halt: Option<Error>,
}

pub(super) fn run<P: Platform>(
    contexts: &[Context<P>],
    Job { inputs, outputs, progress }: Job,
) -> Result<Vec<Contribution>> {
    let shape = inputs.shape()?;
    let (mut capacities, mut contributions) = (Vec::new(), Vec::new());
    for device in contexts.iter().map(Context::device) {
        let capacity = Capacity::of(device, &shape);
        // Keeps a piece within one launch.
        let most = (i32::MAX as usize / inputs.invocations_per_item).max(1);
        capacities
            .push(capacity.as_ref().ok().map(|&capacity| Capacity { items: capacity.items.min(most), ..capacity }));
        let failure = capacity.err();
        contributions.push(Contribution { device: device.clone(), items: 0, pieces: 0, busy: Duration::ZERO, failure });
    }
    if inputs.items == 0 {
        return Ok(contributions);
    }
    let able: Vec<_> = contexts.iter().enumerate().filter(|&(index, _)| capacities[index].is_some()).collect();
    let scheduler = Scheduler::new(inputs.items, shape.alignment, capacities);
    let strides = outputs.iter().map(|output| output.len() / inputs.items).collect();
    let state = State { scheduler, unclaimed: [(0, outputs)].into(), progress, contributions, halt: None };
    let run = Run { inputs, strides, start: Instant::now(), state: state.into(), changed: Condvar::new() };
    let _feeders = Reservation::new(able.iter().filter(|(_, context)| context.device().class != Class::Cpu).count());
    thread::scope(|scope| {
        for (index, context) in able {
            let run = &run;
            let work = move || {
                let _guard = WakeOnExit(run);
                run.work(index, context).unwrap_or_else(|error| run.fail(index, error));
            };
            if let Err(error) = thread::Builder::new().name(format!("devpick-group-{index}")).spawn_scoped(scope, work)
            {
                run.fail(
                    index,
                    Error::new(ErrorKind::OutOfMemory, format_args!("no thread could be started: {error}")),
                );
            }
        }
    });
    let state = run.state.into_inner().unwrap_or_else(PoisonError::into_inner);
    if state.scheduler.unfinished() == 0 {
        return Ok(state.contributions);
    }
    let failure = state.contributions.into_iter().find_map(|each| each.failure);
    let error = state.halt.or(failure.map(|error| error.about("every device of the group failed, the first with")));
    Err(error.unwrap_or_else(|| Error::new(ErrorKind::NoDevice, "no device finished the job")))
}

impl<'a> Run<'a> {
    fn work<P: Platform>(&self, index: usize, context: &Context<P>) -> Result<()> {
        let mut member = Member::new(context, &self.inputs)?;
        while let Some((piece, mut outputs)) = self.claim(index) {
            let began = Instant::now();
            let outcome = member.run(&piece, &mut outputs);
            let (busy, now) = (began.elapsed(), self.start.elapsed().as_secs_f64());
            let state = &mut *lock(&self.state);
            self.changed.notify_all();
            if let Err(error) = outcome {
                state.unclaimed.insert(piece.start, outputs);
                if error.kind() == ErrorKind::OutOfMemory && state.scheduler.shrink(index) {
                    continue;
                }
                return Err(error);
            }
            state.scheduler.finished(index, now);
            let own = &mut state.contributions[index];
            (own.items, own.pieces, own.busy) = (own.items + piece.len(), own.pieces + 1, own.busy + busy);
            if let Some(report) = &mut state.progress {
                report(self.inputs.items - state.scheduler.unfinished());
            }
        }
        Ok(())
    }

    /// Waits for a piece. `None` when there will be no more.
    fn claim(&self, index: usize) -> Option<(Range<usize>, Outputs<'a>)> {
        let mut state = lock(&self.state);
        let piece = loop {
            if self.inputs.cancel.is_some_and(|flag| flag.load(Relaxed)) {
                state.halt.get_or_insert_with(|| Error::new(ErrorKind::Cancelled, "the job was cancelled"));
            }
            if state.halt.is_some() {
                return None;
            }
            match state.scheduler.next(index, self.start.elapsed().as_secs_f64()) {
                Step::Run(piece) => break piece,
                Step::Wait => state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
                Step::Stop => return None,
            }
        };
        let whole = state.unclaimed.remove(&piece.start).unwrap_or_default().into_iter().zip(&self.strides);
        let (own, rest): (Outputs, Outputs) =
            whole.map(|(output, stride)| output.split_at_mut(piece.len() * stride)).unzip();
        if rest.iter().any(|output| !output.is_empty()) {
            state.unclaimed.insert(piece.end, rest);
        }
        Some((piece, own))
    }

    fn fail(&self, index: usize, error: Error) {
        let mut state = lock(&self.state);
        state.scheduler.failed(index);
        if error.kind().is_device_fault() {
            log::warn!("{} left the group: {error}", state.contributions[index].device);
            state.contributions[index].failure = Some(error);
        } else {
            state.halt.get_or_insert(error);
        }
        self.changed.notify_all();
    }
}

/// Wakes the other threads when one ends, even by a panic in the program's callback.
struct WakeOnExit<'r, 'a>(&'r Run<'a>);

impl Drop for WakeOnExit<'_, '_> {
    fn drop(&mut self) {
        if thread::panicking() {
            lock(&self.0.state).halt = Some(Error::new(ErrorKind::Cancelled, "a thread of the group panicked"));
        }
        self.0.changed.notify_all();
    }
}
