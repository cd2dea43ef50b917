//! Where each register is live.

use super::{Function, Inst, Reg};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// From a register's first assignment to the last instruction that could read it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    /// Zero for a parameter or a constant. Positions count the instructions from 1.
    pub start: u32,
    /// Zero if the register is not in use.
    pub end: u32,
    pub assignments: u32,
    /// One more than the most loops around an assignment, and around a read. Rare code counts for nothing.
    pub assigned_at: u8,
    pub read_at: u8,
    /// How often it is assigned or read, for each 2^16 instructions of its life. Rare code is left out here too.
    pub density: u32,
}

pub fn intervals(function: &Function) -> Vec<Interval> {
    let numbered = || (1u32..).zip(&function.body);
    let mut loop_ends = vec![0; function.labels];
    for (position, inst) in numbered() {
        if let Inst::Repeat(label) = inst {
            loop_ends[label.0] = position;
        }
    }
    let mut intervals = vec![Interval::default(); function.regs.len()];
    let (mut loops, mut rarity) = (Vec::new(), 0);
    let mut usual_before = vec![0];
    for (position, &inst) in numbered() {
        match inst {
            Inst::Loop(label) => loops.push((position, loop_ends[label.0])),
            Inst::Repeat(_) => _ = loops.pop(),
            Inst::Rare { .. } => rarity += 1,
            Inst::Rejoin(_) => rarity -= 1,
            _ => {}
        }
        let depth = if rarity > 0 { 0 } else { u8::try_from(loops.len() + 1).unwrap_or(u8::MAX) };
        usual_before.push(usual_before[position as usize - 1] + u64::from(rarity == 0));
        let mut touch = |reg: Reg, is_assigned: bool| {
            let interval = &mut intervals[reg.index()];
            if is_assigned && interval.assignments == 0 {
                interval.start = position;
            }
            interval.assignments += u32::from(is_assigned);
            // What is older than a loop must last for its next round.
            let outermost = loops.partition_point(|&(start, _)| start < interval.start);
            interval.end = interval.end.max(loops.get(outermost).map_or(position, |&(_, end)| end));
            let deepest = if is_assigned { &mut interval.assigned_at } else { &mut interval.read_at };
            *deepest = depth.max(*deepest);
            interval.density += u32::from(rarity == 0);
        };
        inst.operands().into_iter().for_each(|reg| touch(reg, false));
        inst.result().into_iter().for_each(|reg| touch(reg, true));
    }
    for life in &mut intervals {
        let length = usual_before[life.end as usize] - usual_before[life.start as usize] + 1;
        life.density = ((u64::from(life.density) << 16) / length) as u32;
    }
    intervals
}

/// Numbered places, each shared by registers that are never live together.
#[derive(Default)]
pub struct Slots {
    /// Each, by when it is free again.
    taken: BinaryHeap<(Reverse<u32>, usize)>,
}

impl Slots {
    /// Intervals must come in the order of their starts.
    pub fn take(&mut self, life: Interval) -> usize {
        let is_free = self.taken.peek().is_some_and(|&(Reverse(end), _)| end < life.start);
        let slot = is_free.then(|| self.taken.pop()).flatten().map_or(self.count(), |(_, slot)| slot);
        self.taken.push((Reverse(life.end), slot));
        slot
    }

    pub fn count(&self) -> usize {
        self.taken.len()
    }
}
