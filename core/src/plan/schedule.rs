//! Handing out pieces as devices ask for them.

use super::Capacity;
use std::{collections::VecDeque, ops::Range};

/// A piece is at most this many times the device's last, so one wrong measurement costs little.
const GROWTH: usize = 8;
/// Or as large as should take this part of the time that a piece may, which costs as little.
const BRIEF: f64 = 1.0 / 16.0;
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
    /// Nothing more, until a piece has finished or a device has failed.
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
    /// Oldest first.
    running: VecDeque<Running>,
    finished_items: usize,
    seen: Option<Seen>,
}

#[derive(Clone, Debug)]
struct Running {
    piece: Range<usize>,
    /// When it was given, and what the device had finished by then.
    given: (f64, usize),
}

impl Worker {
    /// The items that it has been given, and is not expected to have done by now.
    fn backlog(&self, now: f64) -> f64 {
        let (Some(oldest), Some(seen)) = (self.running.front(), self.seen) else { return 0.0 };
        let items: usize = self.running.iter().map(|running| running.piece.len()).sum();
        (items as f64 - (now - oldest.given.0.max(seen.at)) * seen.rate).max(0.0)
    }
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    /// Items per second while the last piece was under way, transfers included.
    rate: f64,
    items: usize,
    /// When that piece finished.
    at: f64,
    /// The quickest piece so far, which bounds what any piece costs however small it is.
    least_seconds: f64,
}

impl Scheduler {
    /// A job that has not begun. A device with no capacity takes no part.
    pub fn new(items: usize, alignment: usize, capacities: impl IntoIterator<Item = Option<Capacity>>) -> Self {
        let worker = |mut capacity: Capacity| {
            capacity.speed = if capacity.speed.is_normal() { capacity.speed.abs() } else { 1.0 };
            Worker { capacity, running: VecDeque::new(), finished_items: 0, seen: None }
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
        let depth = if worker.seen.is_some() { worker.capacity.depth.max(1) } else { 1 };
        let size = if worker.running.len() < depth { self.size_for(worker, now) } else { 0 };
        let Some(range) = self.pending.pop_if(|_| size > 0) else { return Step::Wait };
        let piece = range.start..range.start + size.min(range.len());
        self.pending.extend((piece.end < range.end).then_some(piece.end..range.end));
        if let Some(worker) = &mut self.workers[device] {
            worker.running.push_back(Running { piece: piece.clone(), given: (now, worker.finished_items) });
        }
        Step::Run(piece)
    }

    /// Notes that the device has finished its oldest piece.
    pub fn finished(&mut self, device: usize, now: f64) {
        let Some(Some(worker)) = self.workers.get_mut(device) else { return };
        let Some(Running { piece, given: (since, items_before) }) = worker.running.pop_front() else { return };
        let seconds = (now - since).max(TICK_SECONDS);
        let least_seconds = worker.seen.map_or(seconds, |seen| seen.least_seconds.min(seconds));
        worker.finished_items += piece.len();
        let rate = (worker.finished_items - items_before) as f64 / seconds;
        worker.seen = Some(Seen { rate, items: piece.len(), at: now, least_seconds });
        self.unfinished -= piece.len();
    }

    /// Takes the device out of the job. Its pieces go to the others.
    pub fn failed(&mut self, device: usize) {
        let worker = self.workers.get_mut(device).and_then(Option::take);
        self.pending.extend(worker.into_iter().flat_map(|worker| worker.running).map(|running| running.piece));
    }

    /// Takes back a device's pieces, for which it had no room. From now on it gets one at a time, or if it did, ones of
    /// half the size. Returns the most items in one, or `None` if there is no less to give.
    pub fn shrink(&mut self, device: usize) -> Option<usize> {
        let Worker { capacity, running, .. } = self.workers.get_mut(device)?.as_mut()?;
        if std::mem::replace(&mut capacity.depth, 1) <= 1 {
            let half = (capacity.items > self.alignment).then_some(capacity.items / 2)?;
            capacity.items = (half - half % self.alignment).max(self.alignment);
        }
        self.pending.extend(running.drain(..).map(|running| running.piece));
        Some(capacity.items)
    }

    /// Items per second. Until a device is timed, its expected speed is scaled by how the timed ones have done.
    fn rate(&self, worker: &Worker) -> f64 {
        let scales = self.workers.iter().flatten().filter_map(|each| Some(each.seen?.rate / each.capacity.speed));
        worker.seen.map_or_else(|| worker.capacity.speed * scales.reduce(f64::max).unwrap_or(1.0), |seen| seen.rate)
    }

    /// Zero if the others would finish everything before this device finished anything.
    fn size_for(&self, worker: &Worker, now: f64) -> usize {
        let rate = self.rate(worker);
        let unclaimed: usize = self.pending.iter().map(Range::len).sum();
        let (mut left, mut total_rate) = (unclaimed as f64, 0.0);
        let mut is_fastest = true;
        for each in self.workers.iter().flatten() {
            let its_rate = self.rate(each);
            total_rate += its_rate;
            is_fastest &= its_rate <= rate;
            left += each.backlog(now);
        }
        let share = left * rate / total_rate - worker.backlog(now);
        let is_quick_enough = share >= self.alignment as f64
            && worker.seen.is_none_or(|seen| seen.least_seconds <= left / (total_rate - rate).max(0.0));
        // The fastest never waits, so the job always advances.
        if !is_fastest && !is_quick_enough {
            return 0;
        }
        // What it has queued can be neither cancelled nor taken by another.
        if worker.running.len() > 1 && worker.backlog(now) > worker.capacity.seconds * rate {
            return 0;
        }
        let is_dominant = rate >= DOMINANT * total_rate;
        let wave = worker.capacity.wave.max(self.alignment);
        let Some(seen) = worker.seen else {
            // A wave takes no longer than one workgroup does, unless the device has fewer units than it says.
            return self.whole(worker, wave.min((share * CAUTION) as usize));
        };
        // Halving to the very end would pay for many launches that do next to nothing.
        let worthwhile = if is_fastest { 4.0 * seen.least_seconds * rate } else { 0.0 };
        // Where even the smallest piece overruns, as when one item is slow, smaller pieces only waste the device.
        let longest = worker.capacity.seconds.max(1.5 * seen.least_seconds) * rate;
        let wanted = (share * if is_dominant { DOMINANT } else { CAUTION }).max(worthwhile).min(longest) as usize;
        let wanted = wanted.checked_next_multiple_of(self.alignment).unwrap_or(wanted);
        let trusted = seen.items.saturating_mul(GROWTH).max((BRIEF * worker.capacity.seconds * rate) as usize);
        // Each launch ends with idle units, which costs more than waiting to see how large the next may be.
        if wanted.min(worker.capacity.items) > trusted && !worker.running.is_empty() {
            return 0;
        }
        // For the same reason, it leaves no scrap.
        let (size, rest) = (self.whole(worker, wanted.min(trusted)), unclaimed.next_multiple_of(self.alignment));
        let may_take_rest = rest <= trusted.min(longest as usize).min(worker.capacity.items);
        if may_take_rest && (rest.saturating_sub(size) as f64) < worthwhile { rest } else { size }
    }

    /// Cuts a size to the device's capacity, and to whole waves or else whole workgroups.
    fn whole(&self, worker: &Worker, size: usize) -> usize {
        let (size, wave) = (size.min(worker.capacity.items), worker.capacity.wave);
        let unit = if (1..=size).contains(&wave) { wave } else { self.alignment };
        (size - size % unit).max(self.alignment)
    }
}
