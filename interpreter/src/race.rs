//! Finds data races by WGSL's memory model, whatever order the invocations ran in.
//!
//! Two accesses race if they reach one location, one of them writes, and nothing orders them. Only three things do: being
//! of one invocation, a barrier for that address space in one workgroup, and a subgroup's barrier. Atomics are relaxed,
//! and order nothing. So no vector clock is needed. One clock ticks at each workgroup and barrier, and an access is
//! ordered before the present one if its time lies between the start of this workgroup and the latest such barrier.
//!
//! A location cannot remember every access, and the latest is not enough: if A and B read and then B writes, B's read
//! hides A's. But two of a kind are. An access that is ordered before a later one can give way to it, and of those that
//! are not, any invocation conflicts with one of two. Writes of one value do not race, which needs one more: the last
//! write of another value.
//!
//! Most locations only ever have one reader and one writer, so the other three are kept apart, and both are allocated
//! by the page on first use.

use crate::code::Lane;
use crate::run::zeroed;
use bytemuck::Zeroable;
use devpick_core::{Result, fail};

const LANE_BITS: u32 = 14;
const SITE_BITS: u32 = 18;
pub const MOST_SITES: usize = 1 << SITE_BITS;
const PAGE_CELLS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    /// A write of the value that was there.
    Rewrite,
    /// Any other write.
    Change,
}

/// When an access was made, from where in the source, and by which lane. Zero stands for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Zeroable)]
pub struct Stamp(u64);

impl Stamp {
    const NONE: Self = Self(0);

    #[inline(always)]
    fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn site(self) -> usize {
        (self.0 as u32 >> LANE_BITS) as usize
    }

    #[inline(always)]
    pub fn lane(self) -> Lane {
        self.0 as Lane & ((1 << LANE_BITS) - 1)
    }
}

pub struct Clock {
    now: u32,
    /// The time at which each workgroup started, in the order that they ran.
    starts: Vec<u32>,
    start: u32,
    /// The time of the latest barrier of each kind, or `start`.
    storage_barrier: u32,
    workgroup_barrier: u32,
    /// For each lane, since part of a subgroup may pass one.
    subgroup_barriers: Vec<u32>,
    subgroup_shift: u32,
}

impl Clock {
    pub fn new(lanes: usize, subgroup_size: usize) -> Self {
        Self {
            now: 0,
            starts: Vec::new(),
            start: 0,
            storage_barrier: 0,
            workgroup_barrier: 0,
            subgroup_barriers: vec![0; lanes],
            subgroup_shift: subgroup_size.ilog2(),
        }
    }

    pub fn start_workgroup(&mut self) -> Result<()> {
        self.tick()?;
        self.starts.push(self.now);
        (self.start, self.storage_barrier, self.workgroup_barrier) = (self.now, self.now, self.now);
        Ok(())
    }

    pub fn barrier(&mut self, storage: bool) -> Result<()> {
        self.tick()?;
        *(if storage { &mut self.storage_barrier } else { &mut self.workgroup_barrier }) = self.now;
        Ok(())
    }

    pub fn subgroup_barrier(&mut self, lanes: &[Lane]) -> Result<()> {
        self.tick()?;
        lanes.iter().for_each(|&lane| self.subgroup_barriers[usize::from(lane)] = self.now);
        Ok(())
    }

    #[inline(always)]
    pub fn stamp(&self, site: u32, lane: Lane) -> Stamp {
        Stamp((self.now as u64) << 32 | (site as u64) << LANE_BITS | lane as u64)
    }

    /// How many workgroups ran before the one that made an access.
    pub fn turn_of(&self, stamp: Stamp) -> u32 {
        self.starts.partition_point(|&start| start <= stamp.time()) as u32 - 1
    }

    fn tick(&mut self) -> Result<()> {
        if self.now == u32::MAX {
            fail!(Limit, "races can be sought in a launch of at most 2^32 workgroups and barriers");
        }
        self.now += 1;
        Ok(())
    }

    #[inline(always)]
    fn share_a_subgroup(&self, a: Stamp, b: Stamp) -> bool {
        (a.lane() ^ b.lane()) >> self.subgroup_shift == 0
    }

    /// Whether `earlier` is none, or is ordered before `present`.
    #[inline(always)]
    fn orders(&self, is_storage: bool, earlier: Stamp, present: Stamp) -> bool {
        let time = earlier.time();
        if time < self.start {
            // Another workgroup's own memory is other memory.
            return time == 0 || !is_storage;
        }
        time < if is_storage { self.storage_barrier } else { self.workgroup_barrier }
            || earlier.lane() == present.lane()
            || self.share_a_subgroup(earlier, present)
                && time < self.subgroup_barriers[earlier.lane() as usize]
                && time < self.subgroup_barriers[present.lane() as usize]
    }
}

#[derive(Clone, Copy, Zeroable)]
struct First {
    read: Stamp,
    write: Stamp,
}

#[derive(Clone, Copy, Zeroable)]
struct Further {
    read: Stamp,
    /// Of the same value as the first.
    write: Stamp,
    /// The last write of another value.
    replaced: Stamp,
}

/// What is remembered of each location of one buffer or variable.
pub struct Shadow {
    first: Pages<First>,
    further: Pages<Further>,
    /// From an offset in bytes to a location.
    shift: u32,
    is_storage: bool,
}

impl Shadow {
    /// A location is always reached as the same type, so a wider one goes by its first cell.
    pub fn new(bytes: usize, least_cell_bytes: u32, is_storage: bool) -> Self {
        let cells = bytes.div_ceil(least_cell_bytes as usize);
        Self { first: Pages::new(cells), further: Pages::new(cells), shift: least_cell_bytes.ilog2(), is_storage }
    }

    /// Notes an access, and gives an earlier one that races with it, if there is any.
    #[inline(always)]
    pub fn access(&mut self, clock: &Clock, offset: usize, stamp: Stamp, kind: Kind) -> Result<Option<(Stamp, Kind)>> {
        let (cell, is_storage) = (offset >> self.shift, self.is_storage);
        let (first, further) = (self.first.get_mut(cell)?, self.further.get(cell));
        let is_ordered = |earlier| clock.orders(is_storage, earlier, stamp);
        let unordered = |a, b, kind| match (is_ordered(a), is_ordered(b)) {
            (true, true) => None,
            (false, _) => Some((a, kind)),
            (_, false) => Some((b, kind)),
        };
        let rival = match kind {
            Kind::Rewrite => unordered(further.replaced, Stamp::NONE, Kind::Change),
            Kind::Read | Kind::Change => unordered(first.write, further.write, Kind::Change),
        };
        let rival = match (rival, kind) {
            (None, Kind::Rewrite | Kind::Change) => unordered(first.read, further.read, Kind::Read),
            _ => rival,
        };

        let (one, other) = match kind {
            Kind::Change => {
                let replaced = std::mem::replace(&mut first.write, stamp);
                if replaced != Stamp::NONE {
                    *self.further.get_mut(cell)? = Further { write: Stamp::NONE, replaced, ..further };
                }
                return Ok(rival);
            }
            Kind::Read => (&mut first.read, further.read),
            Kind::Rewrite => (&mut first.write, further.write),
        };
        if is_ordered(*one) {
            *one = stamp;
        // One from an earlier workgroup conflicts with all that follows. Otherwise, two subgroups are better than one.
        } else if one.time() >= clock.start
            && (is_ordered(other) || clock.share_a_subgroup(*one, other) && !clock.share_a_subgroup(*one, stamp))
        {
            let further = self.further.get_mut(cell)?;
            *(if kind == Kind::Read { &mut further.read } else { &mut further.write }) = stamp;
        }
        Ok(rival)
    }
}

/// An array of zeros that takes memory only where it is changed.
struct Pages<T>(Vec<Vec<T>>);

impl<T: Copy + Zeroable> Pages<T> {
    fn new(cells: usize) -> Self {
        Self(vec![Vec::new(); cells.div_ceil(PAGE_CELLS)])
    }

    #[inline(always)]
    fn get(&self, cell: usize) -> T {
        let page = &self.0[cell / PAGE_CELLS];
        if page.is_empty() { T::zeroed() } else { page[cell % PAGE_CELLS] }
    }

    #[inline(always)]
    fn get_mut(&mut self, cell: usize) -> Result<&mut T> {
        let page = &mut self.0[cell / PAGE_CELLS];
        if page.is_empty() {
            *page = zeroed(PAGE_CELLS)?;
        }
        Ok(&mut page[cell % PAGE_CELLS])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LANES: Lane = 6;
    const SUBGROUP: Lane = 2;

    /// An access, with how many barriers of each kind its invocation had passed.
    #[derive(Clone, Copy, Debug)]
    struct Event {
        group: u32,
        lane: Lane,
        barriers: u32,
        subgroup_barriers: u32,
        written: Option<u8>,
    }

    /// The definition, on one pair.
    fn race(a: &Event, b: &Event, is_storage: bool) -> bool {
        let meet_in_subgroup = a.lane / SUBGROUP == b.lane / SUBGROUP && a.subgroup_barriers != b.subgroup_barriers;
        let is_ordered = match a.group == b.group {
            true => a.lane == b.lane || a.barriers != b.barriers || meet_in_subgroup,
            false => !is_storage,
        };
        a.written != b.written && !is_ordered
    }

    #[test]
    fn the_first_race_of_any_history_is_found_and_no_sooner() {
        let (mut random, mut racy) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..200_000 {
            let (is_storage, write_odds) = (random.bool(), random.u32(1..5));
            let (mut clock, mut shadow) = (Clock::new(LANES.into(), SUBGROUP.into()), Shadow::new(4, 4, is_storage));
            let (mut group, mut barriers, mut subgroup_barriers) = (0, 0, [0; (LANES / SUBGROUP) as usize]);
            let (mut history, mut held, mut lane) = (Vec::<Event>::new(), 0, 0);
            clock.start_workgroup().unwrap();
            for _ in 0..16 {
                if random.bool() {
                    lane = random.u16(..LANES);
                }
                match random.u32(..16) {
                    0 => {
                        clock.start_workgroup().unwrap();
                        group += 1;
                    }
                    1..4 => {
                        let storage = random.bool();
                        clock.barrier(storage).unwrap();
                        barriers += u32::from(storage == is_storage);
                    }
                    4..7 => {
                        clock.subgroup_barrier(&[lane, lane ^ 1]).unwrap();
                        subgroup_barriers[usize::from(lane / SUBGROUP)] += 1;
                    }
                    _ => {
                        let written = (random.u32(..write_odds) == 0).then(|| held + u8::from(random.u32(..3) == 0));
                        let kind = match written.map(|value| std::mem::replace(&mut held, value) == value) {
                            None => Kind::Read,
                            Some(true) => Kind::Rewrite,
                            Some(false) => Kind::Change,
                        };
                        let subgroup_barriers = subgroup_barriers[usize::from(lane / SUBGROUP)];
                        let event = Event { group, lane, barriers, subgroup_barriers, written };
                        let found = shadow.access(&clock, 0, clock.stamp(history.len() as u32, lane), kind).unwrap();
                        let expected = history.iter().any(|earlier| race(earlier, &event, is_storage));
                        assert_eq!(found.is_some(), expected, "{event:?} after {history:#?}");
                        if let Some((rival, _)) = found {
                            assert!(race(&history[rival.site()], &event, is_storage), "{rival:?} in {history:#?}");
                            assert_eq!(clock.turn_of(rival), history[rival.site()].group);
                            racy += 1;
                            break;
                        }
                        history.push(event);
                    }
                }
            }
        }
        assert!((50_000..190_000).contains(&racy), "{racy} histories had a race");
    }
}
