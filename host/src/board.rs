//! How a pool's helpers learn of work.
//!
//! Waking a thread takes tens of microseconds, which is longer than a step of a small simulation. So a helper that has
//! been woken watches a board for a while, and a caller only pins its work there, and wakes the helpers that it lacks.
//!
//! A lock would make the helpers queue for its cache line. Each writes to a line of its own instead, and two handshakes
//! rest on the one order of `SeqCst`. A helper marks where it works and then reads the offer, while a caller withdraws
//! the offer and then reads the marks. A helper that leaves signs off and then looks again, while a caller pins its
//! offer and then counts the helpers. In each, at least one side sees the other.

use crate::Backoff;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr, AtomicUsize};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

/// Callers beyond these work alone: there are then enough to keep the cores busy.
const PLACES: usize = 8;
const NOWHERE: usize = PLACES;
/// About what it costs to sleep and be woken.
const SPIN: Duration = Duration::from_micros(50);
/// How long a helper stays awake for more work. Woken threads often share a core for a while, which halves their speed.
const LINGER: Duration = Duration::from_micros(500);

#[derive(Debug)]
pub struct Board {
    /// All that an idle helper reads.
    places: Apart<[Place; PLACES]>,
    /// For each helper, the place whose offer it may be using.
    marks: Box<[Apart<AtomicUsize>]>,
    /// The helpers that will look at the board again.
    watchers: Apart<AtomicUsize>,
    is_taken: [AtomicBool; PLACES],
    /// The helpers that the present offers want, together.
    demand: AtomicUsize,
}

/// On cache lines of its own.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Apart<T>(T);

#[derive(Debug, Default)]
struct Place {
    /// How many offers it has had.
    serial: AtomicUsize,
    offer: AtomicPtr<Offer<'static>>,
}

struct Offer<'a> {
    help: &'a (dyn Fn() + Sync),
    /// How many more may join, unless all may.
    seats: Option<AtomicIsize>,
}

/// Dropping it withdraws an offer, and waits for the helpers that have joined.
struct Pinned<'a> {
    board: &'a Board,
    index: usize,
    wanted: usize,
}

impl Board {
    pub fn new(helpers: usize) -> Self {
        Self {
            places: Apart::default(),
            marks: (0..helpers).map(|_| Apart(NOWHERE.into())).collect(),
            watchers: Apart::default(),
            is_taken: Default::default(),
            demand: AtomicUsize::new(0),
        }
    }

    /// Runs `own` while up to `wanted` helpers run `help`. `wake` must have one more of them [serve](Self::serve).
    pub fn offer<R>(&self, help: &(dyn Fn() + Sync), wanted: usize, wake: impl Fn(), own: impl FnOnce() -> R) -> R {
        let Some(index) = self.is_taken.iter().position(|is_taken| !is_taken.swap(true, Acquire)) else { return own() };
        let (place, demand) = (&self.places.0[index], self.demand.fetch_add(wanted, Relaxed) + wanted);
        let offer = Offer { help, seats: (wanted < self.marks.len()).then(|| AtomicIsize::new(wanted as isize)) };
        let _pinned = Pinned { board: self, index, wanted };
        place.offer.store(ptr::from_ref(&offer).cast_mut().cast(), Release);
        place.serial.fetch_add(1, SeqCst);
        for _ in self.watchers.0.load(SeqCst)..demand.min(self.marks.len()) {
            self.watchers.0.fetch_add(1, SeqCst);
            wake();
        }
        own()
    }

    pub fn has_watchers(&self) -> bool {
        self.watchers.0.load(Relaxed) > 0
    }

    /// Joins each offer, until none has come for a while.
    ///
    /// # Safety
    ///
    /// No other thread serves as this helper meanwhile.
    pub unsafe fn serve(&self, helper: usize) {
        let (mut seen, mut idle_since) = ([0; PLACES], Instant::now());
        let serials = || self.places.0.iter().map(|place| place.serial.load(SeqCst)).enumerate();
        loop {
            if let Some((index, serial)) = serials().find(|&(index, serial)| serial != seen[index]) {
                seen[index] = serial;
                self.marks[helper].0.store(index, SeqCst);
                // SAFETY: the offer's owner waits for this mark to go before it lets the offer end, even by unwinding.
                let offer = unsafe { self.places.0[index].offer.load(SeqCst).as_ref() };
                let is_wanted = offer.is_none_or(Offer::join);
                self.marks[helper].0.store(NOWHERE, Release);
                if is_wanted {
                    idle_since = Instant::now();
                }
                continue;
            }
            match idle_since.elapsed() {
                idle if idle < SPIN => hint::spin_loop(),
                idle if idle < LINGER => thread::yield_now(),
                _ => {
                    self.watchers.0.fetch_sub(1, SeqCst);
                    if serials().all(|(index, serial)| serial == seen[index]) {
                        return;
                    }
                    self.watchers.0.fetch_add(1, SeqCst);
                }
            }
        }
    }
}

impl Offer<'_> {
    /// Helps, unless enough others do.
    fn join(&self) -> bool {
        let has_seat = self.seats.as_ref().is_none_or(|seats| seats.fetch_sub(1, Relaxed) > 0);
        if has_seat {
            (self.help)();
        }
        has_seat
    }
}

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        let (board, start, backoff) = (self.board, Instant::now(), Backoff::start());
        board.places.0[self.index].offer.store(ptr::null_mut(), SeqCst);
        for mark in &board.marks {
            while mark.0.load(SeqCst) == self.index {
                if start.elapsed() < SPIN { hint::spin_loop() } else { backoff.pause() }
            }
        }
        board.demand.fetch_sub(self.wanted, Relaxed);
        board.is_taken[self.index].store(false, Release);
    }
}
