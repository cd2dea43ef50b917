//! A thread for each device, fed by the scheduler. The first device has the caller's.

use super::job::{Job, JobInputs, Progress};
use super::member::{Member, Piece, Route, can_borrow};
use super::{Contribution, Group};
use crate::{Class, Context, Error, ErrorKind, Platform, Result};
use devpick_core::plan::{Capacity, Scheduler, Shape, Step};
use devpick_host::{Reservation, lock};
use std::sync::{Condvar, Mutex, PoisonError, atomic::Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{collections::HashMap, thread};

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
    Group { contexts, programs }: &Group<P>,
    Job { inputs, outputs, progress }: Job,
) -> Result<Vec<Contribution>> {
    let shape = Shape { is_watched: progress.is_some() || inputs.cancel.is_some(), ..inputs.shape()? };
    let gpus = contexts.iter().filter(|context| context.device().class != Class::Cpu).count();
    contexts.iter().try_for_each(|context| context.sequences().refuse_while_recording("a group's job"))?;
    let borrows: Vec<_> = contexts.iter().map(|context| can_borrow(context, &inputs, &outputs)).collect();
    let (mut capacities, mut contributions) = (Vec::new(), Vec::new());
    // Keeps a piece within one launch, and a buffer within the job.
    let most = (i32::MAX as usize / inputs.invocations_per_item).min(inputs.items.next_multiple_of(shape.alignment));
    let most = (most - most % shape.alignment).max(shape.alignment);
    for (device, &borrows) in contexts.iter().map(Context::device).zip(&borrows) {
        let capacity = Capacity::of(device, &shape, borrows);
        // A processor leaves a core to feed each GPU, so a piece is shared among fewer.
        let spared = if borrows { gpus * shape.alignment } else { 0 };
        let fit = |it: &Capacity| Capacity { items: it.items.min(most), wave: it.wave.saturating_sub(spared), ..*it };
        capacities.push(capacity.as_ref().ok().map(fit));
        let failure = capacity.err();
        contributions.push(Contribution { device: device.clone(), items: 0, pieces: 0, busy: Duration::ZERO, failure });
    }
    if inputs.items == 0 {
        return Ok(contributions);
    }
    let able: Vec<_> =
        capacities.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref()?.items))).collect();
    let scheduler = Scheduler::new(inputs.items, shape.alignment, capacities);
    let strides = outputs.iter().map(|output| output.len() / inputs.items).collect();
    let state = State { scheduler, unclaimed: [(0, outputs)].into(), progress, contributions, halt: None };
    let run = Run { inputs, strides, start: Instant::now(), state: state.into(), changed: Condvar::new() };
    let _feeders =
        Reservation::new(able.iter().filter(|&&(index, _)| contexts[index].device().class != Class::Cpu).count());
    let work = |(index, slot_items): (usize, usize)| {
        let (_guard, context) = (WakeOnExit(&run), &contexts[index]);
        let route = Route { borrows: borrows[index], is_alone: able.len() == 1 };
        let program = programs[index].get_or_compile(context, run.inputs.kernel);
        let slot_items = slot_items.min(run.inputs.items);
        let member = program.and_then(|program| Member::new(context, &run.inputs, program, route, slot_items));
        member.and_then(|member| run.work(index, member)).unwrap_or_else(|error| run.fail(index, error));
    };
    thread::scope(|scope| {
        for &(index, slot_items) in able.iter().skip(1) {
            let thread = thread::Builder::new().name(format!("devpick-group-{index}"));
            if let Err(error) = thread.spawn_scoped(scope, move || work((index, slot_items))) {
                run.fail(
                    index,
                    Error::new(ErrorKind::OutOfMemory, format_args!("no thread could be started: {error}")),
                );
            }
        }
        able.first().copied().into_iter().for_each(work);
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
    fn work<P: Platform>(&self, index: usize, mut member: Member<'_, 'a, P>) -> Result<()> {
        let mut busy_since = Instant::now();
        loop {
            // A device with no queue is done with a piece once it has started it, and must not seem slower than it is.
            let is_behind = !member.is_copying_out() && member.has_result();
            let (error, refused) = match (!is_behind).then(|| self.claim(index, member.is_idle())).flatten() {
                Some(piece) => {
                    busy_since = if member.is_idle() { Instant::now() } else { busy_since };
                    let Err((error, piece)) = member.start(piece) else { continue };
                    // What was started before it may already be changing the caller's memory.
                    let mut rest = std::iter::from_fn(|| {
                        (!member.is_idle()).then(|| self.finish(index, &mut member, &mut busy_since))
                    });
                    (rest.find_map(Result::err).unwrap_or(error), Some(piece))
                }
                None if member.is_idle() => return member.leave(),
                None => match self.finish(index, &mut member, &mut busy_since) {
                    Ok(()) => continue,
                    Err(error) => (error, None),
                },
            };
            let pieces = member.reset();
            let mut state = lock(&self.state);
            state.unclaimed.extend(pieces.into_iter().chain(refused).map(|piece| (piece.items.start, piece.outputs)));
            let smaller = (error.kind() == ErrorKind::OutOfMemory).then(|| state.scheduler.shrink(index));
            member.slot_items = smaller.flatten().ok_or(error)?.min(self.inputs.items);
            self.changed.notify_all();
        }
    }

    fn finish<P: Platform>(
        &self,
        index: usize,
        member: &mut Member<'_, 'a, P>,
        busy_since: &mut Instant,
    ) -> Result<()> {
        let items = member.finish_oldest()?;
        let (busy, now) = (std::mem::replace(busy_since, Instant::now()).elapsed(), self.start.elapsed().as_secs_f64());
        let state = &mut *lock(&self.state);
        self.changed.notify_all();
        state.scheduler.finished(index, now);
        let own = &mut state.contributions[index];
        (own.items, own.pieces, own.busy) = (own.items + items, own.pieces + 1, own.busy + busy);
        if let Some(report) = &mut state.progress {
            report(self.inputs.items - state.scheduler.unfinished());
        }
        Ok(())
    }

    /// The device's next piece. One that is idle waits for it, and gets `None` only when there will be no more.
    fn claim(&self, index: usize, is_idle: bool) -> Option<Piece<'a>> {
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
                Step::Wait if is_idle => state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
                Step::Wait | Step::Stop => return None,
            }
        };
        let whole = state.unclaimed.remove(&piece.start).unwrap_or_default().into_iter().zip(&self.strides);
        let (own, rest): (Outputs, Outputs) =
            whole.map(|(output, stride)| output.split_at_mut(piece.len() * stride)).unzip();
        if rest.iter().any(|output| !output.is_empty()) {
            state.unclaimed.insert(piece.end, rest);
        }
        Some(Piece { items: piece, outputs: own })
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
