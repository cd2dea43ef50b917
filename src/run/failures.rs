//! Makes sure that a wait hears of every failure before it.
//!
//! A backend tells some failures only once, to the next fence. That fence's future may have been dropped, or may be
//! waited for only later, and a wait that came after it would meanwhile pass stale data for a result.

use crate::{Error, Result};
use devpick_core::backend::Fence;
use devpick_host::lock;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// A place in the order in which futures were made.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place(u64);

#[derive(Default)]
pub(super) struct Failures(Mutex<State>);

#[derive(Default)]
struct State {
    next: Place,
    /// The fences that are not known to be signaled.
    open: BTreeMap<Place, Arc<dyn Fence>>,
    untold: BTreeMap<Place, Error>,
}

impl State {
    fn take_place(&mut self) -> Place {
        let place = self.next;
        self.next.0 += 1;
        place
    }

    /// Closes the fences that are signaled, and waits for those before `done`.
    fn sweep(&mut self, done: Place) {
        while let Some(first) = self.open.first_entry().filter(|first| *first.key() < done || first.get().is_signaled())
        {
            let (place, fence) = first.remove_entry();
            self.untold.extend(fence.wait().err().map(|error| (place, error)));
        }
    }

    fn tell_before(&mut self, place: Place) -> Result<()> {
        if self.untold.is_empty() {
            return Ok(());
        }
        let later = self.untold.split_off(&place);
        std::mem::replace(&mut self.untold, later).into_values().next().map_or(Ok(()), Err)
    }
}

impl Failures {
    /// Notes a new future's fence.
    pub fn open(&self, fence: &Arc<dyn Fence>) -> Place {
        let mut state = lock(&self.0);
        state.sweep(Place::default());
        let place = state.take_place();
        state.open.insert(place, Arc::clone(fence));
        place
    }

    /// Notes what became of work that no caller is waiting for.
    pub fn keep(&self, outcome: Result<()>) -> Place {
        let mut state = lock(&self.0);
        let place = state.take_place();
        state.untold.extend(outcome.err().map(|error| (place, error)));
        place
    }

    /// For a future that has been waited for, and reports its own failure. Returns the first of those before it.
    pub fn close(&self, place: Place) -> Result<()> {
        let mut state = lock(&self.0);
        state.open.remove(&place);
        state.untold.remove(&place);
        state.sweep(Place::default());
        state.tell_before(place)
    }

    /// Waits for all queued work by `wait`, and reports an earlier failure in place of its outcome.
    #[inline]
    pub fn after_all(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        let before = lock(&self.0).next;
        let outcome = wait();
        let mut state = lock(&self.0);
        state.sweep(before);
        let now = state.next;
        state.tell_before(now).and(outcome)
    }
}
