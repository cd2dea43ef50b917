//! Handing out pieces as devices ask for them.

use super::Capacity;
use std::ops::Range;

/// A piece is at most this many times the device's last, so one wrong measurement costs little.
const GROWTH: usize = 4;
/// The part of its fair share of what is left that a device takes at once. The rest absorbs errors in the speeds.
const CAUTION: f64 = 0.5;
/// A device with this part of all the speed hardly depends on the others' being measured well.
const DOMINANT: f64 = 0.95;
/// Stands in for a time that a clock was too coarse to see.
const TICK_SECONDS: f64 = 1e-9;

/// What a device is to do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// These items.
    Run(Range<usize>),
    /// Nothing, until another device has finished or failed.
    Wait,
    /// Nothing ever: the job is complete, or this device is out of it.
    Stop,
}

/// Shares out `0..items`. Every item is in exactly one piece that finishes, as long as one device is left.
///
/// Devices are numbered in the order of their capacities. Times are seconds on any one clock.
#[derive(Clone, Debug)]
pub struct Scheduler {
    alignment: usize,
    /// A stack. Pieces are cut from the front of its top.
    pending: Vec<Range<usize>>,
    unfinished: usize,
    /// `None` once it has failed.
    workers: Vec<Option<Worker>>,
}

#[derive(Clone, Debug)]
struct Worker {
    capacity: Capacity,
    /// Its piece, and when that was given.
    running: Option<(Range<usize>, f64)>,
    seen: Option<Seen>,
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    /// Items per second in the last piece, transfers included.
    rate: f64,
    items: usize,
    /// The quickest piece so far, which bounds what any piece costs however small it is.
    least_seconds: f64,
}

impl Scheduler {
    /// A job that has not begun. A device with no capacity takes no part.
    pub fn new(items: usize, alignment: usize, capacities: impl IntoIterator<Item = Option<Capacity>>) -> Self {
        let worker = |mut capacity: Capacity| {
            capacity.speed = if capacity.speed.is_normal() { capacity.speed.abs() } else { 1.0 };
            Worker { capacity, running: None, seen: None }
        };
        let workers = capacities.into_iter().map(|capacity| capacity.map(worker)).collect();
        let pending = (items > 0).then_some(0..items).into_iter().collect();
        Self { alignment: alignment.max(1), pending, unfinished: items, workers }
    }

    /// The items that no finished piece has covered.
    pub fn unfinished(&self) -> usize {
        self.unfinished
    }

    /// Answers a device that is ready for work.
    pub fn next(&mut self, device: usize, now: f64) -> Step {
        let Some(Some(worker)) = self.workers.get(device).filter(|_| self.unfinished > 0) else { return Step::Stop };
        let size = if worker.running.is_some() { 0 } else { self.size_for(worker, now) };
        let Some(range) = self.pending.pop_if(|_| size > 0) else { return Step::Wait };
        let piece = range.start..range.start + size.min(range.len());
        self.pending.extend((piece.end < range.end).then_some(piece.end..range.end));
        if let Some(worker) = &mut self.workers[device] {
            worker.running = Some((piece.clone(), now));
        }
        Step::Run(piece)
    }

    /// Notes that the device has finished its piece.
    pub fn finished(&mut self, device: usize, now: f64) {
        let Some(Some(worker)) = self.workers.get_mut(device) else { return };
        let Some((piece, since)) = worker.running.take() else { return };
        let seconds = (now - since).max(TICK_SECONDS);
        let least_seconds = worker.seen.map_or(seconds, |seen| seen.least_seconds.min(seconds));
        worker.seen = Some(Seen { rate: piece.len() as f64 / seconds, items: piece.len(), least_seconds });
        self.unfinished -= piece.len();
    }

    /// Takes the device out of the job. Its piece goes to the others.
    pub fn failed(&mut self, device: usize) {
        let worker = self.workers.get_mut(device).and_then(Option::take);
        self.pending.extend(worker.and_then(|worker| worker.running).map(|(piece, _)| piece));
    }

    /// Takes back a piece that was too large, and halves the device's pieces. False if there is none smaller.
    pub fn shrink(&mut self, device: usize) -> bool {
        let Some(Some(worker)) = self.workers.get_mut(device) else { return false };
        let Some((piece, _)) = worker.running.take_if(|(piece, _)| piece.len() > self.alignment) else { return false };
        worker.capacity.items = piece.len() / 2;
        self.pending.push(piece);
        true
    }

    /// Items per second. Until a device is timed, its expected speed is scaled by how the timed ones have done.
    fn rate(&self, worker: &Worker) -> f64 {
        let scales = self.workers.iter().flatten().filter_map(|each| Some(each.seen?.rate / each.capacity.speed));
        worker.seen.map_or_else(|| worker.capacity.speed * scales.reduce(f64::max).unwrap_or(1.0), |seen| seen.rate)
    }

    /// Zero if the others would finish everything before this device finished anything.
    fn size_for(&self, worker: &Worker, now: f64) -> usize {
        let rate = self.rate(worker);
        let (mut left, mut total_rate) = (self.pending.iter().map(Range::len).sum::<usize>() as f64, 0.0);
        let mut is_fastest = true;
        for each in self.workers.iter().flatten() {
            let its_rate = self.rate(each);
            total_rate += its_rate;
            is_fastest &= its_rate <= rate;
            if let (Some((piece, since)), Some(seen)) = (&each.running, each.seen) {
                left += (piece.len() as f64 - (now - since) * seen.rate).max(0.0);
            }
        }
        let share = left * rate / total_rate;
        let is_quick_enough = share >= self.alignment as f64
            && worker.seen.is_none_or(|seen| seen.least_seconds <= left / (total_rate - rate).max(0.0));
        // The fastest never waits, so the job always advances.
        if !is_fastest && !is_quick_enough {
            return 0;
        }
        let is_dominant = rate >= DOMINANT * total_rate;
        let Some(seen) = worker.seen else {
            return self.alignment;
        };
        // Halving to the very end would pay for many launches that do next to nothing.
        let worthwhile = if is_fastest { 4.0 * seen.least_seconds * rate } else { 0.0 };
        // Where even the smallest piece overruns, as when one item is slow, smaller pieces only waste the device.
        let longest = worker.capacity.seconds.max(1.5 * seen.least_seconds) * rate;
        let wanted = (share * if is_dominant { DOMINANT } else { CAUTION }).max(worthwhile).min(longest) as usize;
        let wanted = wanted.checked_next_multiple_of(self.alignment).unwrap_or(wanted);
        let size = wanted.min(seen.items.saturating_mul(GROWTH)).min(worker.capacity.items);
        (size - size % self.alignment).max(self.alignment)
    }
}
