//! Threads that help the caller with its work.

use crate::board::Board;
use crate::fork::{Generation, ProcessBound};
use crate::lock;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

/// Below this, one thread has copied the bytes before another is awake.
const SHARED_FROM_BYTES: usize = 2 << 20;
/// A huge page, so that two threads never fault on the same one.
const LARGEST_PART_BYTES: usize = 2 << 20;
const SMALLEST_PART_BYTES: usize = 256 << 10;

static RESERVED_CORES: AtomicUsize = AtomicUsize::new(0);

/// Keeps cores free of kernels while it lives. A GPU stands idle whenever the thread that feeds it waits for one.
#[derive(Debug)]
pub struct Reservation(usize);

impl Reservation {
    /// Reserves so many cores.
    pub fn new(cores: usize) -> Self {
        RESERVED_CORES.fetch_add(cores, Relaxed);
        Self(cores)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED_CORES.fetch_sub(self.0, Relaxed);
    }
}

/// Threads that join the caller for a while. The caller never does the work of another.
#[derive(Debug)]
pub struct Pool {
    threads: usize,
    honours_reservations: bool,
    board: Arc<Board>,
    /// Started on first use. If the system refused, or they stayed behind at a fork, all work is the caller's.
    helpers: OnceLock<Option<ProcessBound<ThreadPool>>>,
}

impl Pool {
    /// `threads` includes the caller. None is started until there is work for it.
    pub fn new(threads: usize) -> Self {
        Self {
            threads,
            honours_reservations: false,
            board: Arc::new(Board::new(threads.saturating_sub(1))),
            helpers: OnceLock::new(),
        }
    }

    /// As [`Pool::new`], with a thread for each core, up to `most`.
    pub fn of_at_most(most: usize) -> Self {
        Self::new(thread::available_parallelism().map_or(1, usize::from).min(most))
    }

    /// As [`Pool::new`], for work that would keep every core busy. It leaves one free for each [`Reservation`].
    pub fn for_kernels(threads: usize) -> Self {
        Self { honours_reservations: true, ..Self::new(threads) }
    }

    /// The helpers and the caller.
    pub fn threads(&self) -> usize {
        let reserved = if self.honours_reservations { RESERVED_CORES.load(Relaxed) } else { 0 };
        self.threads.saturating_sub(reserved).max(1)
    }

    /// Runs `own` here, while helpers run `help`, on `threads` threads at most. Any helper may stay away.
    ///
    /// Unlike a rayon scope, this does not wait for helpers that are still asleep, or busy with another caller's work.
    pub fn share<R>(&self, threads: usize, help: &(dyn Fn() + Sync), own: impl FnOnce() -> R) -> R {
        let wanted = threads.min(self.threads()).saturating_sub(1);
        let Some(helpers) = (wanted > 0).then(|| self.helpers()).flatten() else { return own() };
        let wake = || {
            let board = Arc::clone(&self.board);
            // SAFETY: each of the pool's threads has its own number, and runs one job at a time.
            helpers.spawn(move || unsafe { board.serve(Self::helper_number() - 1) });
        };
        self.board.offer(help, wanted, wake, own)
    }

    /// Whether helpers are at hand, so that sharing costs a microsecond or two and not tens of them.
    pub fn is_awake(&self) -> bool {
        self.board.has_watchers()
    }

    /// A number that stays with the helper that asks, from 1 up. Work that goes by it finds its data in the cache.
    pub fn helper_number() -> usize {
        rayon::current_thread_index().map_or(0, |index| index + 1)
    }

    /// Calls `each` with every part of `bytes` and its offset, on several threads if there is enough.
    pub fn for_parts(&self, bytes: &mut [u8], each: impl Fn(usize, &mut [u8]) + Sync) {
        if bytes.len() < SHARED_FROM_BYTES || self.threads == 1 {
            return each(0, bytes);
        }
        let size = (bytes.len() / (2 * self.threads)).next_power_of_two();
        let size = size.clamp(SMALLEST_PART_BYTES, LARGEST_PART_BYTES);
        self.for_each(bytes.chunks_mut(size).enumerate(), |(index, part)| each(index * size, part));
    }

    /// Calls `each` with every item, on as many threads as there are items.
    pub fn for_each<T>(&self, items: impl ExactSizeIterator<Item = T> + Send, each: impl Fn(T) + Sync) {
        let (count, items) = (items.len(), Mutex::new(items));
        let next = || lock(&items).next();
        let work = || std::iter::from_fn(next).for_each(&each);
        self.share(count, &work, work);
    }

    /// Copies the front of `from` over all of `to`.
    pub fn copy(&self, from: &[u8], to: &mut [u8]) {
        self.for_parts(to, |offset, part| part.copy_from_slice(&from[offset..][..part.len()]));
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.threads - 1);
            let pool = builder.thread_name(|index| format!("devpick-{index}")).build();
            let pool = pool.map(|pool| ProcessBound::new(pool, Some(Generation::current())));
            pool.inspect_err(|error| log::warn!("running on one thread, as no more could be started: {error}")).ok()
        };
        self.helpers.get_or_init(start).as_ref()?.get().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn as_many_threads_work_as_were_asked_for_and_all_are_waited_for() {
        for threads in [1, 2, 5] {
            let (all_here, finished) = (Barrier::new(threads), AtomicUsize::new(0));
            let work = || {
                all_here.wait();
                finished.fetch_add(1, Relaxed);
            };
            Pool::new(threads).share(usize::MAX, &work, work);
            assert_eq!(finished.into_inner(), threads);
        }
    }

    #[test]
    fn a_helper_that_is_falling_asleep_still_comes() {
        let pool = Pool::new(2);
        for pause in (0..200).map(|step| std::time::Duration::from_micros(400 + step)) {
            let both_here = Barrier::new(2);
            let leaders = AtomicUsize::new(0);
            let work = || _ = leaders.fetch_add(both_here.wait().is_leader().into(), Relaxed);
            pool.share(2, &work, work);
            assert_eq!(leaders.into_inner(), 1);
            thread::sleep(pause);
        }
    }

    #[test]
    fn callers_at_once_each_get_their_own_work_done_by_no_more_than_they_asked_for() {
        let pool = Pool::new(4);
        let call = || {
            let (items, entered) = (AtomicUsize::new(0), AtomicUsize::new(0));
            pool.for_each(1..101, |item| _ = items.fetch_add(item, Relaxed));
            pool.share(2, &|| _ = entered.fetch_add(1, Relaxed), thread::yield_now);
            assert_eq!((items.into_inner(), entered.into_inner() <= 1), (5050, true));
        };
        thread::scope(|scope| (0..12).for_each(|_| _ = scope.spawn(|| (0..50).for_each(|_| call()))));
    }

    #[test]
    fn kernels_make_way_for_as_long_as_cores_are_reserved() {
        let threads = || [Pool::for_kernels(4), Pool::for_kernels(2), Pool::new(4)].map(|pool| pool.threads());
        let reservation = Reservation::new(3);
        assert_eq!(threads(), [1, 1, 4]);
        drop(reservation);
        assert_eq!(threads(), [4, 2, 4]);
    }

    #[test]
    fn a_shared_copy_misses_nothing() {
        let from: Vec<u8> = (0..SHARED_FROM_BYTES + 77).map(|index| (index % 251) as u8).collect();
        let mut to = vec![255; from.len()];
        Pool::new(3).copy(&from, &mut to);
        assert!(from == to);
    }
}
