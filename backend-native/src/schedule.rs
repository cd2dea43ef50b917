//! Which thread runs which workgroups.

use crate::block::Block;
use devpick_core::Result;
use devpick_host::Pool;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{cell::Cell, ops::Range};

/// A shorter launch is over before helpers could make up for waking them.
const WORTH_SHARING: Duration = Duration::from_micros(50);
/// A shorter chunk spends too much of its time on the shared counter.
const SHORTEST_CHUNK: Duration = Duration::from_micros(2);
/// The fewest and the most chunks for each thread. More of them balance uneven workgroups better.
const CHUNKS_PER_THREAD: (u64, u64) = (4, 64);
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

/// How long a program's workgroups took last time, in picoseconds each; zero before the first launch.
#[derive(Debug, Default)]
pub(crate) struct GroupTime(AtomicU64);

impl GroupTime {
    fn picoseconds(time: Duration) -> u64 {
        u64::try_from(time.as_nanos() * 1000).unwrap_or(u64::MAX)
    }

    fn note(&self, groups: u64, time: Duration) {
        if let Some(each) = Self::picoseconds(time).checked_div(groups) {
            self.0.store(each.max(1), Relaxed);
        }
    }

    /// How many workgroups are expected to fit in `time`: none, while that time is unknown.
    fn groups_in(&self, time: Duration) -> u64 {
        Self::picoseconds(time).checked_div(self.0.load(Relaxed)).unwrap_or(0)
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
            let looks_short = u64::from(self.groups) <= self.group_time.groups_in(WORTH_SHARING);
            let done = if looks_short { self.run_while_short(scratch) } else { 0 };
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
        let (total, left) = (u64::from(self.groups), u64::from(self.groups - first));
        let share = |chunks: u64| (left / (chunks * pool.threads() as u64)).max(1);
        let chunk =
            self.group_time.groups_in(SHORTEST_CHUNK).clamp(share(CHUNKS_PER_THREAD.1), share(CHUNKS_PER_THREAD.0));
        let next = Counter(AtomicU64::new(first.into()));
        let work = |scratch| {
            let mut ran = 0;
            loop {
                let start = next.0.fetch_add(chunk, Relaxed);
                if start >= total {
                    return ran;
                }
                let end = total.min(start + chunk);
                (self.run)(scratch, start as u32..end as u32);
                ran += end - start;
            }
        };
        let (measured_groups, measured_nanoseconds) = (AtomicU64::new(0), AtomicU64::new(0));
        let measured_work = |scratch| {
            let start = Instant::now();
            measured_groups.fetch_add(work(scratch), Relaxed);
            measured_nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        };
        // A helper that gets no scratch memory leaves its share to the others.
        let help = || drop(with_scratch(self.scratch_bytes, measured_work));
        pool.share(left.div_ceil(chunk) as usize, &help, || measured_work(scratch));
        self.group_time.note(measured_groups.into_inner(), Duration::from_nanos(measured_nanoseconds.into_inner()));
    }
}

/// Alone on its cache lines, so that taking a chunk does not evict what the threads only read.
#[repr(align(128))]
struct Counter(AtomicU64);

#[cfg(test)]
mod tests {
    use super::*;
    use std::{collections::HashSet, sync::Mutex, thread};

    fn group_time(picoseconds: u64) -> GroupTime {
        GroupTime(AtomicU64::new(picoseconds))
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
