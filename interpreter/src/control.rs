//! Which lanes take which node. A list of lanes always ascends.

use crate::code::{Lane, Node, Register};
use crate::run::{Run, Stop, broken_promise};
use devpick_wgsl::ir::Span;

/// An operation takes about as long for one lane as for so many, and the budget is there to bound the time.
const LEAST_STEPS: usize = 4;

impl Run<'_> {
    /// Leaves in `lanes` those that reach the end.
    pub fn block(&mut self, nodes: &[Node], lanes: &mut Vec<Lane>) -> Result<(), Stop> {
        for node in nodes {
            if lanes.is_empty() {
                break;
            }
            self.charge(lanes);
            match node {
                Node::Compute(function, registers) => {
                    if !function(self.file, *registers, lanes) {
                        return Err(broken_promise("an integer is divided by zero with no guard"));
                    }
                }
                Node::Load(access) => self.load(access, lanes)?,
                Node::Store(access) => self.store(access, lanes)?,
                Node::Atomic(access, op) => self.atomic(access, *op, lanes)?,
                Node::If { condition, accept, reject } => self.branch(*condition, accept, reject, lanes)?,
                Node::Scope { depth, body } => {
                    self.block(body, lanes)?;
                    join(lanes, &mut self.waiting[*depth]);
                }
                Node::Loop { depth, body, span } => {
                    self.repeat(body, *span, lanes)?;
                    join(lanes, &mut self.waiting[*depth]);
                }
                Node::Break(depth) => self.waiting[*depth].append(lanes),
                Node::Barrier { storage, span } => self.barrier(*storage, *span, lanes)?,
                Node::Stretch { body, least_batch } => self.in_batches(body, *least_batch, lanes)?,
                Node::Watch(watch) => self.watch(watch, lanes),
                Node::Subgroup(collective) => self.collective(collective, lanes),
                Node::Calls(calls) => self.calls.clone_from(calls),
                Node::SubgroupBarrier => self.clock.subgroup_barrier(lanes)?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn charge(&mut self, lanes: &[Lane]) {
        // A seed's small batches are not the kernel's doing.
        let is_narrow = lanes.len() < LEAST_STEPS && self.random.is_none();
        self.steps += if is_narrow { LEAST_STEPS } else { lanes.len() } as u64;
    }

    pub fn recycle(&mut self, mut lanes: Vec<Lane>) {
        lanes.clear();
        self.spare_lanes.push(lanes);
    }

    fn branch(&mut self, condition: Register, yes: &[Node], no: &[Node], lanes: &mut Vec<Lane>) -> Result<(), Stop> {
        let first = self.get(condition, lanes[0]);
        if lanes.iter().all(|&lane| self.get(condition, lane) == first) {
            return self.block(if first != 0 { yes } else { no }, lanes);
        }
        let mut others = self.spare_lanes.pop().unwrap_or_default();
        others.extend(lanes.extract_if(.., |lane| self.get(condition, *lane) == 0));
        self.block(yes, lanes)?;
        self.block(no, &mut others)?;
        join(lanes, &mut others);
        self.recycle(others);
        Ok(())
    }

    fn repeat(&mut self, body: &[Node], span: Span, lanes: &mut Vec<Lane>) -> Result<(), Stop> {
        let mut trips = 0;
        while let Some(&lane) = lanes.first() {
            // A loop may have nothing in it.
            self.charge(lanes);
            if self.steps > self.interpreter.options.step_budget {
                return Err(Stop::OutOfSteps { span, trips, lane });
            }
            trips += 1;
            self.block(body, lanes).map_err(|stop| match stop {
                Stop::OutOfSteps { trips: inner, lane, .. } if inner < trips => Stop::OutOfSteps { span, trips, lane },
                stop => stop,
            })?;
        }
        Ok(())
    }

    /// Those that miss it are not waited for, and it orders their accesses too, as on the backends that converge barriers.
    fn barrier(&mut self, storage: bool, span: Span, lanes: &[Lane]) -> Result<(), Stop> {
        if lanes.len() < self.width {
            if self.interpreter.source.is_none() {
                return Err(broken_promise("part of a workgroup misses a barrier that was converged"));
            }
            self.partial_barrier(span, lanes);
        }
        Ok(self.clock.barrier(storage)?)
    }

    /// Lets some lanes get to the end before others start, as the subgroups of a real device may.
    fn in_batches(&mut self, body: &[Node], least_batch: usize, lanes: &mut Vec<Lane>) -> Result<(), Stop> {
        let random = self.random.as_mut().expect("only a seed makes stretches");
        let doublings = self.width.div_ceil(least_batch).next_power_of_two().ilog2();
        let size = least_batch << random.u32(..=doublings);
        let entering = std::mem::take(lanes);
        let mut batches: Vec<_> = entering.chunk_by(|a, b| usize::from(*a) / size == usize::from(*b) / size).collect();
        random.shuffle(&mut batches);
        let mut batch = self.spare_lanes.pop().unwrap_or_default();
        for members in batches {
            batch.extend_from_slice(members);
            self.block(body, &mut batch)?;
            lanes.append(&mut batch);
        }
        self.recycle(batch);
        lanes.sort();
        Ok(())
    }
}

/// Moves `others`, in any order, into `lanes`.
fn join(lanes: &mut Vec<Lane>, others: &mut Vec<Lane>) {
    if !others.is_empty() {
        lanes.append(others);
        lanes.sort();
    }
}
