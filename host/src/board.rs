//! How a pool's helpers learn of work.
//!
//! Waking a thread takes tens of microseconds, which is longer than a step of a small simulation. So a helper that has
//! been woken watches a board for a while, and a caller only pins its work there. It wakes just the helpers that the
//! board lacks. A helper that leaves looks once more after it has signed off, so no offer falls between the two.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};
use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};
use std::{hint, mem, thread};

/// Callers beyond these work alone: there are then enough to keep the cores busy.
const PLACES: usize = 8;
/// About what it costs to sleep and be woken.
const SPIN: Duration = Duration::from_micros(50);
/// How long a helper stays awake for more work. Woken threads often share a core for a while, which halves their speed.
const LINGER: Duration = Duration::from_micros(500);

type Work<'a> = &'a (dyn Fn() + Sync);

#[derive(Default)]
pub struct Board {
    /// How many offers each place has had. It is all that an idle helper reads.
    serials: Apart<[AtomicUsize; PLACES]>,
    places: [Apart<Place>; PLACES],
    /// The helpers that will look at the board again.
    watchers: Apart<AtomicUsize>,
    /// The helpers that the present offers want, together.
    demand: AtomicUsize,
}

/// On cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

#[derive(Default)]
struct Place {
    is_taken: AtomicBool,
    /// A helper holds the read lock while it works.
    work: RwLock<Option<Work<'static>>>,
    seats: AtomicIsize,
}

/// Dropping it withdraws the work, and waits for the helpers that have joined.
struct Offer<'a> {
    board: &'a Board,
    place: &'a Place,
    wanted: usize,
}

impl Board {
    /// Runs `own` while up to `wanted` of all `helpers` run `help`. `wake` must have one more of them [serve](Self::serve).
    pub fn offer<R>(
        &self,
        help: Work<'_>,
        wanted: usize,
        helpers: usize,
        wake: impl Fn(),
        own: impl FnOnce() -> R,
    ) -> R {
        let Some(index) = self.places.iter().position(|place| !place.0.is_taken.swap(true, Acquire)) else {
            return own();
        };
        let (place, demand) = (&self.places[index].0, self.demand.fetch_add(wanted, Relaxed) + wanted);
        let _offer = Offer { board: self, place, wanted };
        // SAFETY: helpers reach `help` only under the read lock, and dropping the offer, on return or on unwinding,
        // takes it away under the write lock.
        let help = unsafe { mem::transmute::<Work<'_>, Work<'static>>(help) };
        let mut work = place.work.write().unwrap_or_else(PoisonError::into_inner);
        *work = Some(help);
        place.seats.store(wanted as isize, Relaxed);
        drop(work);
        self.serials.0[index].fetch_add(1, SeqCst);
        for _ in self.watchers.0.load(SeqCst)..demand.min(helpers) {
            self.watchers.0.fetch_add(1, SeqCst);
            wake();
        }
        own()
    }

    pub fn has_watchers(&self) -> bool {
        self.watchers.0.load(Relaxed) > 0
    }

    /// Joins each offer, until none has come for a while.
    pub fn serve(&self) {
        let (mut seen, mut idle_since) = ([0; PLACES], Instant::now());
        let fresh = |seen: &[usize; PLACES]| (0..PLACES).find(|&it| self.serials.0[it].load(SeqCst) != seen[it]);
        loop {
            if let Some(index) = fresh(&seen) {
                seen[index] = self.serials.0[index].load(SeqCst);
                if self.places[index].0.join() {
                    idle_since = Instant::now();
                }
                continue;
            }
            match idle_since.elapsed() {
                idle if idle < SPIN => hint::spin_loop(),
                idle if idle < LINGER => thread::yield_now(),
                _ => {
                    self.watchers.0.fetch_sub(1, SeqCst);
                    if fresh(&seen).is_none() {
                        return;
                    }
                    self.watchers.0.fetch_add(1, SeqCst);
                }
            }
        }
    }
}

impl std::fmt::Debug for Board {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Board").field("watchers", &self.watchers.0).finish_non_exhaustive()
    }
}

impl Place {
    /// Whether it was wanted, or would have been had it come in time.
    fn join(&self) -> bool {
        let Ok(work) = self.work.try_read() else { return true };
        let has_seat = self.seats.fetch_sub(1, Relaxed) > 0;
        work.iter().filter(|_| has_seat).for_each(|help| help());
        has_seat
    }
}

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        let (work, start) = (&self.place.work, Instant::now());
        let mut guard = work.try_write().ok();
        while guard.is_none() && start.elapsed() < SPIN {
            hint::spin_loop();
            guard = work.try_write().ok();
        }
        *guard.unwrap_or_else(|| work.write().unwrap_or_else(PoisonError::into_inner)) = None;
        self.board.demand.fetch_sub(self.wanted, Relaxed);
        self.place.is_taken.store(false, Release);
    }
}
