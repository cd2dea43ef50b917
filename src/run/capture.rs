//! What a context knows of its sequences: which threads are recording one, and whether one is being queued.
//!
//! A sequence uses its buffers without borrowing them, so that a program can read and write them between replays. In
//! place of the borrow there is a lock: a replay takes it alone, and every other call on a recorded buffer shares it.
//! A buffer is marked as recorded while the recording call borrows it, so no call that conflicts can miss the mark.

use super::span::{Allocation, Span};
use super::{Context, step::Step};
use crate::{Platform, Result};
use devpick_core::fail;
use devpick_host::lock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread::{self, ThreadId};
use std::{cell::Cell, collections::HashMap};

pub(super) struct Sequences<P: Platform> {
    captured: Mutex<HashMap<ThreadId, Capture<P>>>,
    /// How many threads are recording, which spares every other call the lock above.
    recorders: AtomicUsize,
    replaying: RwLock<()>,
}

/// What one thread has recorded so far.
struct Capture<P: Platform> {
    steps: Vec<Step<P>>,
    /// Each scratch buffer that it has made, and how many references to that the steps have.
    scratch: Vec<(Arc<Allocation<P>>, usize)>,
}

impl<P: Platform> Context<P> {
    /// Makes several calls count as one: no sequence runs while this lives, if one of their slices `is_recorded`.
    pub(crate) fn keep_runs_away(&self, is_recorded: bool) -> impl Sized + '_ {
        self.sequences().turn(is_recorded)
    }
}

impl<P: Platform> Default for Capture<P> {
    fn default() -> Self {
        Self { steps: Vec::new(), scratch: Vec::new() }
    }
}

impl<P: Platform> Default for Sequences<P> {
    fn default() -> Self {
        Self { captured: Mutex::default(), recorders: AtomicUsize::new(0), replaying: RwLock::default() }
    }
}

impl<P: Platform> Sequences<P> {
    /// Whether this thread is.
    #[inline]
    pub fn is_recording(&self) -> bool {
        self.recorders.load(Relaxed) > 0 && lock(&self.captured).contains_key(&thread::current().id())
    }

    pub fn refuse_while_recording(&self, what: &str) -> Result<()> {
        if self.is_recording() {
            fail!(Argument, "{what} cannot be recorded in a sequence: do that before or after its runs");
        }
        Ok(())
    }

    /// The steps that this thread submits during `work`.
    pub fn record(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<Step<P>>> {
        self.refuse_while_recording("the recording of another")?;
        lock(&self.captured).insert(thread::current().id(), Capture::default());
        self.recorders.fetch_add(1, Relaxed);
        let recorder = Recorder(self);
        work().map(|()| recorder.take())
    }

    /// Gives the step back unless this thread is recording.
    pub fn capture(&self, step: Step<P>) -> Option<Step<P>> {
        if !self.is_recording() {
            return Some(step);
        }
        let mut captured = lock(&self.captured);
        let Capture { steps, scratch } = captured.entry(thread::current().id()).or_default();
        for Span { allocation, .. } in step.spans() {
            allocation.is_recorded.store(true, Relaxed);
            scratch.iter_mut().filter(|(it, _)| Arc::ptr_eq(it, allocation)).for_each(|(_, uses)| *uses += 1);
        }
        steps.push(step);
        None
    }

    /// Scratch memory of this thread's recording that only its steps still refer to.
    pub fn idle_scratch(&self, bytes: usize) -> Option<Arc<Allocation<P>>> {
        let is_idle = |(it, uses): &&(Arc<Allocation<P>>, usize)| {
            it.bytes == bytes && Arc::strong_count(it) == uses + 1 && !it.is_single_use.load(Relaxed)
        };
        self.with_capture(|capture| capture.scratch.iter().find(is_idle).map(|(it, _)| Arc::clone(it)))?
    }

    pub fn note_scratch(&self, allocation: &Arc<Allocation<P>>) {
        self.with_capture(|capture| capture.scratch.push((Arc::clone(allocation), 0)));
    }

    fn with_capture<R>(&self, work: impl FnOnce(&mut Capture<P>) -> R) -> Option<R> {
        self.is_recording().then(|| lock(&self.captured).get_mut(&thread::current().id()).map(work))?
    }

    /// Keeps replays away, for the whole of a call that has a recorded buffer.
    #[inline]
    pub fn turn(&self, is_recorded: bool) -> Option<Turn<RwLockReadGuard<'_, ()>>> {
        // A part of a call that has the turn must not lock again, which could deadlock with a waiting replay.
        let is_needed = is_recorded && HELD.get() != &raw const self.replaying;
        is_needed.then(|| Turn::new(self.replaying.read().unwrap_or_else(PoisonError::into_inner), &self.replaying))
    }

    /// Keeps every other call away from all recorded buffers.
    pub fn turn_to_replay(&self) -> Turn<RwLockWriteGuard<'_, ()>> {
        Turn::new(self.replaying.write().unwrap_or_else(PoisonError::into_inner), &self.replaying)
    }
}

thread_local! {
    /// The lock of the turn that this thread has.
    static HELD: Cell<*const RwLock<()>> = const { Cell::new(std::ptr::null()) };
}

pub(super) struct Turn<G> {
    _guard: G,
    outer: *const RwLock<()>,
}

impl<G> Turn<G> {
    fn new(guard: G, lock: &RwLock<()>) -> Self {
        Self { _guard: guard, outer: HELD.replace(lock) }
    }
}

impl<G> Drop for Turn<G> {
    fn drop(&mut self) {
        HELD.set(self.outer);
    }
}

/// Ends this thread's recording, even on a panic.
struct Recorder<'a, P: Platform>(&'a Sequences<P>);

impl<P: Platform> Recorder<'_, P> {
    fn take(&self) -> Vec<Step<P>> {
        let capture = lock(&self.0.captured).remove(&thread::current().id());
        capture.unwrap_or_default().steps
    }
}

impl<P: Platform> Drop for Recorder<'_, P> {
    fn drop(&mut self) {
        self.take();
        self.0.recorders.fetch_sub(1, Relaxed);
    }
}
