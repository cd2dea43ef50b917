//! Keeps three queues looking like one.
//!
//! Launches go to the main queue, and large copies to a queue for each direction. A copy must follow the launches that
//! use its memory, and no others. An event after every launch would tell that exactly, but would cost as much as the
//! launch. So the main queue's time is cut into *epochs*, each ended by an event that is recorded only when a copy or a
//! fence comes, and a launch merely notes the current epoch on its memory. A copy then waits for the end of that epoch.
//! In the other direction, memory remembers its last copy, which the main queue waits for when it next uses it.

use super::{Lane, Queues};
use crate::lock;
use devpick_core::Result;
use devpick_core::backend::Fence;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

/// An event of any queue.
pub type Event = Arc<dyn QueueEvent>;

/// A fence that the driver can make a queue wait for.
pub trait QueueEvent: Fence {
    /// The driver's handle, valid while this lives.
    fn raw(&self) -> *mut std::ffi::c_void;
}

/// What has been queued on one allocation.
#[derive(Default)]
pub struct Usage {
    /// The last epoch in which the main queue used it.
    epoch: AtomicU64,
    /// Its last copy on another queue, which follows all earlier ones.
    copy: Mutex<Option<Event>>,
    /// Whether the main queue has yet to be made to wait for that.
    is_ahead: AtomicBool,
    /// Whether the program has its handle, and may queue work on it that we do not see.
    is_exposed: AtomicBool,
}

impl std::fmt::Debug for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Usage")
    }
}

impl Usage {
    /// From now on, all work on it goes through the main queue. It waits for a copy that did not.
    pub fn expose(&self) {
        if !self.is_exposed.swap(true, SeqCst)
            && let Some(Err(error)) = lock(&self.copy).as_ref().map(|copy| copy.wait())
        {
            log::debug!("a copy failed, as the next wait will report: {error}");
        }
    }

    pub(super) fn is_exposed(&self) -> bool {
        self.is_exposed.load(SeqCst)
    }
}

#[derive(Default)]
pub(super) struct Order {
    /// How many epochs have ended. They are counted from one.
    ended: AtomicU64,
    /// The last epoch that the device is known to be done with.
    settled: AtomicU64,
    /// The last epoch that has any work.
    latest: AtomicU64,
    /// The events that end epochs, oldest first. An epoch that a wait ended has none, and shares the next.
    ends: Mutex<VecDeque<(u64, Event)>>,
    /// The last copy in each direction.
    copies: Mutex<[Option<Event>; 2]>,
    /// What uploads have been made to wait for, and so keeps all later ones waiting too.
    before_uploads: Mutex<Vec<Event>>,
}

impl Order {
    /// Queues `work` on the main queue, after the copies of the memory that it uses.
    #[inline]
    pub fn on_main<'a, T>(
        &self,
        queues: &impl Queues,
        used: impl Iterator<Item = &'a Usage> + Clone,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        for usage in used.clone().filter(|usage| usage.is_ahead.load(SeqCst)) {
            let copy = lock(&usage.copy);
            copy.iter().filter(|copy| !copy.is_signaled()).try_for_each(|copy| queues.hold(Lane::Main, &**copy))?;
            usage.is_ahead.store(false, SeqCst);
        }
        let outcome = work();
        // Read only now, so that the epoch's event is recorded after the work whatever other threads do.
        let epoch = self.ended.load(SeqCst) + 1;
        for stamp in used.map(|usage| &usage.epoch).chain([&self.latest]) {
            if stamp.load(SeqCst) < epoch {
                stamp.fetch_max(epoch, SeqCst);
            }
        }
        outcome
    }

    /// Queues `copy` on a lane of its own, after all that uses its memory.
    pub fn beside(
        &self,
        queues: &impl Queues,
        lane: Lane,
        usage: &Usage,
        copy: impl FnOnce() -> Result<Event>,
    ) -> Result<Event> {
        let mut last_copy = lock(&usage.copy);
        for obstacle in self.obstacles(queues, usage, &last_copy)?.into_iter().flatten() {
            queues.hold(lane, &*obstacle)?;
            lock(&self.before_uploads).extend((lane == Lane::Up).then_some(obstacle));
        }
        let mut copies = lock(&self.copies);
        let event = copy()?;
        (*last_copy, copies[usize::from(lane == Lane::Down)]) = (Some(event.clone()), Some(event.clone()));
        usage.is_ahead.store(true, SeqCst);
        Ok(event)
    }

    /// Whether an upload to this memory would have to wait for other work than uploads.
    pub fn holds_up_upload(&self, queues: &impl Queues, usage: &Usage) -> Result<bool> {
        let is_in_use = self.obstacles(queues, usage, &lock(&usage.copy))?.iter().any(Option::is_some);
        let mut obstacles = lock(&self.before_uploads);
        let passed = obstacles.iter().take_while(|obstacle| obstacle.is_signaled()).count();
        obstacles.drain(..passed);
        Ok(is_in_use || !obstacles.is_empty())
    }

    fn obstacles(&self, queues: &impl Queues, usage: &Usage, last_copy: &Option<Event>) -> Result<[Option<Event>; 2]> {
        let (mut ends, epoch) = (lock(&self.ends), usage.epoch.load(SeqCst));
        // Even if this copy does not need it: a later one may, and by then there may be more work in the epoch.
        let latest = self.latest.load(SeqCst).max(epoch);
        if latest > self.settled.load(SeqCst) && ends.back().is_none_or(|&(ended, _)| ended < latest) {
            self.end_epoch(queues, &mut ends)?;
        }
        self.forget_settled(&mut ends);
        let end = ends.iter().find(|&&(ended, _)| ended >= epoch).filter(|_| epoch > self.settled.load(SeqCst));
        Ok([end.map(|(_, event)| event.clone()), last_copy.clone().filter(|copy| !copy.is_signaled())])
    }

    fn end_epoch(&self, queues: &impl Queues, ends: &mut VecDeque<(u64, Event)>) -> Result<Event> {
        let epoch = self.ended.fetch_add(1, SeqCst) + 1;
        queues.mark().inspect(|event| ends.push_back((epoch, event.clone())))
    }

    fn forget_settled(&self, ends: &mut VecDeque<(u64, Event)>) {
        while let Some((epoch, _)) = ends.pop_front_if(|(_, event)| event.is_signaled()) {
            self.settled.fetch_max(epoch, SeqCst);
        }
    }

    /// Whether the main queue may have work.
    pub fn is_computing(&self) -> bool {
        self.latest.load(SeqCst) > self.settled.load(SeqCst)
    }

    /// Whether any queue may.
    pub fn is_busy(&self) -> bool {
        self.is_computing() || lock(&self.copies).iter().flatten().any(|copy| !copy.is_signaled())
    }

    /// The ends of all three queues.
    pub fn fence(&self, queues: &impl Queues) -> Result<Vec<Event>> {
        let mut ends = lock(&self.ends);
        self.forget_settled(&mut ends);
        let end = self.end_epoch(queues, &mut ends)?;
        Ok(lock(&self.copies).iter().flatten().cloned().chain([end]).collect())
    }

    /// Runs `wait`, which leaves the main queue with nothing to do, and then waits for the others.
    #[inline]
    pub fn drain(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        let (epoch, copies) = (self.ended.fetch_add(1, SeqCst) + 1, lock(&self.copies).clone());
        wait()?;
        self.settled.fetch_max(epoch, SeqCst);
        // Forgotten once they are done, so that the next wait does not ask the driver about them again.
        for (lane, copy) in copies.into_iter().enumerate().filter_map(|(lane, copy)| Some((lane, copy?))) {
            copy.wait()?;
            lock(&self.copies)[lane].take_if(|last| Arc::ptr_eq(last, &copy));
        }
        Ok(())
    }
}
