//! Which thread runs which workgroups.
//!
//! Each thread has a run of them to itself, the same from launch to launch, so that a small problem stays in the cores'
//! own caches. It takes that run a chunk at a time, and then takes chunks from the others' runs.

use crate::block::Block;
use devpick_core::Result;
use devpick_host::Pool;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{cell::Cell, ops::Range};

/// A shorter launch is over before helpers could make up for waking them.
const WORTH_SHARING: Duration = Duration::from_micros(50);
/// The same, for helpers that are still awake from the last launch.
const WORTH_SHARING_AWAKE: Duration = Duration::from_micros(4);
/// Launches between the two wake the helpers once they add up to this, in case more are coming.
const WORTH_WAKING: Duration = Duration::from_millis(1);
/// A shorter chunk spends too much of its time on the shared counter.
const SHORTEST_CHUNK: Duration = Duration::from_micros(2);
/// More chunks balance uneven workgroups better.
const MOST_CHUNKS_PER_THREAD: u64 = 64;
/// About how often a launch that runs alone looks at the clock.
const CLOCK_CHECKS: u32 = 16;

thread_local! {
    static SCRATCH: Cell<Option<Block>> = const { Cell::new(None) };
}

/// Lends this thread's scratch memory, grown to `bytes`.
fn with_scratch(bytes: usize, work: impl FnOnce(*mut u8)) -> Result<()> {
    // A launch from another thread-local's destructor may find ours gone.
    let kept = SCRATCH.try_with(Cell::take).ok().flatten().filter(|block| block.bytes() >= bytes);
    let block = kept.map_or_else(|| Block::new(bytes), Ok)?;
    work(block.start());
    let _ = SCRATCH.try_with(|scratch| scratch.set(Some(block)));
    Ok(())
}

/// How long a program's workgroups take.
#[derive(Debug, Default)]
pub(crate) struct GroupTime {
    /// Picoseconds for each, last time; zero before the first launch.
    each: AtomicU64,
    /// The workgroups that have run alone since helpers were last woken, though helpers that are awake would have paid.
    unshared: AtomicU64,
}

impl GroupTime {
    fn picoseconds(time: Duration) -> u64 {
        u64::try_from(time.as_nanos() * 1000).unwrap_or(u64::MAX)
    }

    fn note(&self, groups: u64, time: Duration) {
        if let Some(each) = Self::picoseconds(time).checked_div(groups) {
            self.each.store(each.max(1), Relaxed);
        }
    }

    /// How many workgroups are expected to fit in `time`: none, while that time is unknown.
    fn groups_in(&self, time: Duration) -> u64 {
        Self::picoseconds(time).checked_div(self.each.load(Relaxed)).unwrap_or(0)
    }

    fn is_worth_sharing(&self, groups: u64, pool: &Pool) -> bool {
        if groups <= self.groups_in(WORTH_SHARING_AWAKE) {
            return false;
        }
        let is_worth_it = pool.is_awake()
            || groups > self.groups_in(WORTH_SHARING)
            || self.unshared.fetch_add(groups, Relaxed) > self.groups_in(WORTH_WAKING);
        if is_worth_it {
            self.unshared.store(0, Relaxed);
        }
        is_worth_it
    }
}

/// One launch. `run` is given each workgroup once, with scratch memory that no other thread has.
pub(crate) struct Job<'a, F> {
    pub groups: u32,
    pub scratch_bytes: usize,
    pub group_time: &'a GroupTime,
    pub run: F,
}

impl<F: Fn(*mut u8, Range<u32>) + Sync> Job<'_, F> {
    pub fn finish(&self, pool: &Pool) -> Result<()> {
        with_scratch(self.scratch_bytes, |scratch| {
            if self.groups == 1 || pool.threads() == 1 {
                return (self.run)(scratch, 0..self.groups);
            }
            let is_shared = self.group_time.is_worth_sharing(self.groups.into(), pool);
            let done = if is_shared { 0 } else { self.run_while_short(scratch) };
            if done < self.groups {
                self.run_shared(pool, scratch, done);
            }
        })
    }

    /// Returns how many workgroups ran. Other arguments can make the same program far slower, hence the clock.
    fn run_while_short(&self, scratch: *mut u8) -> u32 {
        let (start, mut done) = (Instant::now(), 0u32);
        loop {
            let step = done.saturating_mul(3).clamp(1, self.groups.div_ceil(CLOCK_CHECKS));
            let end = self.groups.min(done + step);
            (self.run)(scratch, done..end);
            done = end;
            let elapsed = start.elapsed();
            if done == self.groups || elapsed > WORTH_SHARING {
                self.group_time.note(done.into(), elapsed);
                return done;
            }
        }
    }

    fn run_shared(&self, pool: &Pool, scratch: *mut u8, first: u32) {
        let left = u64::from(self.groups - first);
        let threads = left.min(pool.threads() as u64);
        let share = |chunks: u64| left.div_ceil(chunks * threads);
        let chunk = self.group_time.groups_in(SHORTEST_CHUNK).clamp(share(MOST_CHUNKS_PER_THREAD), share(1));
        let edge = |thread: u64| u64::from(first) + left * thread / threads;
        let runs: Vec<_> = (0..threads).map(|it| Run { next: AtomicU64::new(edge(it)), end: edge(it + 1) }).collect();
        let work = |scratch, own: usize| {
            let mut ran = 0;
            for run in runs.iter().cycle().skip(own % runs.len()).take(runs.len()) {
                while let Some(range) = run.take(chunk) {
                    ran += range.len() as u64;
                    (self.run)(scratch, range);
                }
            }
            ran
        };
        // A helper that gets no scratch memory leaves its share to the others.
        let help = || drop(with_scratch(self.scratch_bytes, |scratch| _ = work(scratch, Pool::helper_number())));
        pool.share(runs.len(), &help, || {
            let start = Instant::now();
            self.group_time.note(work(scratch, 0), start.elapsed());
        });
    }
}

/// One thread's workgroups. It is alone on its cache lines, so that taking a chunk disturbs no other thread.
#[repr(align(128))]
struct Run {
    next: AtomicU64,
    end: u64,
}

impl Run {
    fn take(&self, chunk: u64) -> Option<Range<u32>> {
        // Looking first leaves the line shared among those who find nothing.
        let start = (self.next.load(Relaxed) < self.end).then(|| self.next.fetch_add(chunk, Relaxed))?;
        (start < self.end).then(|| start as u32..self.end.min(start + chunk) as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{collections::HashSet, sync::Mutex, thread};

    fn group_time(picoseconds: u64) -> GroupTime {
        GroupTime { each: AtomicU64::new(picoseconds), ..GroupTime::default() }
    }

    #[test]
    fn every_workgroup_runs_once_whatever_the_estimate() {
        for pool in [1, 2, 7].map(Pool::new) {
            for groups in [1, 2, 3, 17, 1000, 100_003, i32::MAX as u32] {
                for group_time in [0, 1, 1000, u64::MAX].map(group_time) {
                    let ranges = Mutex::new(Vec::new());
                    let run = |_, range| ranges.lock().unwrap().push(range);
                    Job { groups, scratch_bytes: 64, group_time: &group_time, run }.finish(&pool).unwrap();
                    let mut ranges: Vec<Range<u32>> = ranges.into_inner().unwrap();
                    ranges.sort_by_key(|range| range.start);
                    let end = ranges.iter().try_fold(0, |end, range| (range.start == end).then_some(range.end));
                    assert_eq!(end, Some(groups));
                }
            }
        }
    }

    #[test]
    fn a_launch_that_turns_out_long_gets_help() {
        let (threads, deadline) = (Mutex::new(HashSet::new()), Instant::now() + Duration::from_secs(20));
        let run = |_, range: Range<u32>| {
            threads.lock().unwrap().insert(thread::current().id());
            thread::sleep(2 * WORTH_SHARING);
            while range.start > 0 && threads.lock().unwrap().len() < 2 && Instant::now() < deadline {
                thread::yield_now();
            }
        };
        Job { groups: 8, scratch_bytes: 0, group_time: &group_time(1), run }.finish(&Pool::new(2)).unwrap();
        assert_eq!(threads.into_inner().unwrap().len(), 2);
    }

    #[test]
    fn scratch_that_cannot_be_had_is_an_error() {
        let job = Job { groups: 1, scratch_bytes: usize::MAX, group_time: &group_time(0), run: |_, _| unreachable!() };
        assert_eq!(job.finish(&Pool::new(1)).unwrap_err().kind(), devpick_core::ErrorKind::OutOfMemory);
    }
}
