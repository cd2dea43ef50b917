//! Looks after the fences that nobody is blocked on: it wakes their tasks, and keeps the failures of dropped ones.
//!
//! One thread polls them, for as long as there are any. Blocking on one would keep it from an earlier one that is
//! awaited later, and a driver's callback may come late or not at all once the device is lost.

use crate::{Error, Result};
use devpick_core::backend::Fence;
use devpick_host::{Backoff, lock};
use std::sync::{Arc, Mutex};
use std::{task::Waker, thread};

#[derive(Default)]
pub(super) struct Watcher {
    awaited: Arc<Mutex<Awaited>>,
    unclaimed: Mutex<Unclaimed>,
}

#[derive(Default)]
struct Awaited {
    fences: Vec<(Arc<dyn Fence>, Waker)>,
    /// `Some` while the thread runs.
    backoff: Option<Backoff>,
}

/// Some failures are reported only once, and must not be lost with a future that was dropped.
#[derive(Default)]
struct Unclaimed {
    fences: Vec<Arc<dyn Fence>>,
    failure: Option<Error>,
}

impl Watcher {
    pub fn wake_when_signaled(&self, fence: &Arc<dyn Fence>, waker: &Waker) {
        self.forget(fence);
        let mut awaited = lock(&self.awaited);
        let shared = Arc::clone(&self.awaited);
        let spawn = || thread::Builder::new().name("devpick-futures".into()).spawn(move || watch(&shared));
        if awaited.backoff.is_some() || spawn().is_ok() {
            awaited.fences.push((Arc::clone(fence), waker.clone()));
            awaited.backoff = Some(Backoff::start());
        } else {
            // With no thread to be had, the task does its own polling.
            drop(awaited);
            waker.wake_by_ref();
        }
    }

    /// After this, the thread no longer touches the fence.
    pub fn forget(&self, fence: &Arc<dyn Fence>) {
        // Dropping a waker may drop a task, and so another future: not under the lock.
        let _forgotten: Vec<_> = lock(&self.awaited).fences.extract_if(.., |(it, _)| Arc::ptr_eq(it, fence)).collect();
    }

    /// Takes over a fence that nobody will wait for.
    pub fn abandon(&self, fence: Arc<dyn Fence>) {
        self.forget(&fence);
        lock(&self.unclaimed).fences.push(fence);
        self.sweep();
    }

    /// Keeps a failure of the device for the next wait.
    pub fn keep(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            lock(&self.unclaimed).failure.get_or_insert(error);
        }
    }

    /// Waits for all queued work by `wait`, and reports first what has been kept.
    #[inline]
    pub fn after_all<T>(&self, wait: impl FnOnce() -> Result<T>) -> Result<T> {
        let earlier = std::mem::take(&mut lock(&self.unclaimed).fences);
        let outcome = wait();
        earlier.iter().for_each(|fence| self.keep(fence.wait()));
        self.take_failure().and(outcome)
    }

    /// What has been kept of the fences that are signaled.
    pub fn take_failure(&self) -> Result<()> {
        self.sweep();
        lock(&self.unclaimed).failure.take().map_or(Ok(()), Err)
    }

    fn sweep(&self) {
        let Unclaimed { fences, failure } = &mut *lock(&self.unclaimed);
        let signaled = fences.iter().take_while(|fence| fence.is_signaled()).count();
        for error in fences.drain(..signaled).filter_map(|fence| fence.wait().err()) {
            failure.get_or_insert(error);
        }
    }
}

fn watch(awaited: &Mutex<Awaited>) {
    loop {
        let mut state = lock(awaited);
        let due: Vec<_> =
            state.fences.extract_if(.., |(fence, _)| fence.is_signaled()).map(|(_, waker)| waker).collect();
        if state.fences.is_empty() {
            state.backoff = None;
        }
        let backoff = state.backoff;
        drop(state);
        due.into_iter().for_each(Waker::wake);
        let Some(backoff) = backoff else { return };
        backoff.pause();
    }
}
