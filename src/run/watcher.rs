//! Wakes the tasks that await fences.
//!
//! One thread polls them, for as long as there are any. Blocking on one would keep it from an earlier one that is
//! awaited later, and a driver's callback may come late or not at all once the device is lost.

use devpick_core::backend::Fence;
use devpick_host::{Backoff, lock};
use std::sync::{Arc, Mutex};
use std::{task::Waker, thread};

#[derive(Default)]
pub(super) struct Watcher {
    awaited: Arc<Mutex<Awaited>>,
}

#[derive(Default)]
struct Awaited {
    fences: Vec<(Arc<dyn Fence>, Waker)>,
    /// `Some` while the thread runs.
    backoff: Option<Backoff>,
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
