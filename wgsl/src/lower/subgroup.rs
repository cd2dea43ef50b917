//! Subgroup operations, on subgroups of consecutive invocations: 32 of them, or as many as an interpreter says.
//!
//! An interpreter has its own. Where the target has warps and a whole one is known to take part, they are built from its shuffle. Otherwise the
//! invocations meet in workgroup memory, between barriers that a later pass brings them all to. An
//! invocation that is only keeping those barriers does not mark itself present, and so is left out as WGSL requires.

use super::item::Item;
use super::number::{Num, cell_of};
use super::{Lowerer, Target};
use crate::ir::{Address, Binary, Index, Input, Intrinsic, Region, RegionId, SUBGROUP_SIZE, Space, Statement};
use naga::{BuiltIn, CollectiveOperation, Direction, GatherMode, Scalar, Span, SubgroupOperation};
use smallvec::smallvec;

/// The lanes that each word of a ballot stands for.
const WORD: u64 = 32;

impl<'a> Lowerer<'a> {
    fn size(&self) -> u64 {
        if let Target::Interpreter { subgroup_size, .. } = self.target { subgroup_size } else { SUBGROUP_SIZE }.into()
    }

    fn local_index(&self) -> Num<'a> {
        self.unsigned(self.builder.input(Input::LocalIndex))
    }

    fn lane(&self) -> Num<'a> {
        self.local_index() & (self.size() - 1)
    }

    pub(super) fn subgroup_input(&self, builtin: BuiltIn) -> Option<Num<'a>> {
        let size = self.size() as u32;
        let count = self.builder.program().invocations().div_ceil(size);
        Some(match builtin {
            BuiltIn::SubgroupSize => self.unsigned(self.builder.int(size)),
            BuiltIn::NumSubgroups => self.unsigned(self.builder.int(count)),
            BuiltIn::SubgroupId if size != SUBGROUP_SIZE => self.local_index() / self.size(),
            BuiltIn::SubgroupId => self.unsigned(self.builder.input(Input::SubgroupId)),
            BuiltIn::SubgroupInvocationId => self.lane(),
            _ => return None,
        })
    }

    pub(super) fn subgroup_barrier(&self) {
        match self.target {
            Target::Interpreter { .. } => self.watch(Intrinsic::SubgroupBarrier, &[]),
            _ => self.meet(true),
        }
    }

    /// The barrier has no span, which exempts it from the rule that all must reach it.
    fn meet(&self, storage: bool) {
        self.builder.push(Statement::Barrier { storage, span: Span::UNDEFINED });
    }

    /// One invocation's place in an array that has a `scalar` for each.
    fn slot(&self, name: &'static str, scalar: Scalar, invocation: Num<'a>) -> Address {
        let (cell, count) = (cell_of(scalar), self.builder.program().invocations());
        let region =
            || Region { name: name.into(), space: Space::Workgroup, size: count * cell.size(), span: Span::UNDEFINED };
        let region: RegionId =
            *self.meeting_places.borrow_mut().entry((name, cell)).or_insert_with(|| self.builder.region(region()));
        let indices = smallvec![Index::new(invocation.value, cell.size(), self.builder.int(count))];
        Address { indices, ..Address::new(region, cell) }
    }

    fn post(&self, name: &'static str, x: Num<'a>) {
        self.builder.push(Statement::Store {
            address: self.slot(name, x.scalar, self.local_index()),
            values: smallvec![x.to_cell()],
        });
    }

    /// What a lane of this subgroup has posted.
    fn posted(&self, name: &'static str, scalar: Scalar, lane: Num<'a>) -> Num<'a> {
        let address = self.slot(name, scalar, (self.local_index() & !(self.size() - 1)) + lane);
        let result = self.builder.result(address.cell.value_type());
        self.builder.push(Statement::Load { address, results: smallvec![result], uniform: false });
        Num::from_cell(self.builder, scalar, result)
    }

    fn shuffle(&self, x: Num<'a>, lane: Num<'a>) -> Num<'a> {
        let lane = lane.as_unsigned() & (self.size() - 1);
        match self.target {
            Target::Interpreter { .. } => return self.across_lanes(Intrinsic::Shuffle, &[x, lane]),
            Target::Warps => {
                return Num::new(self.builder, x.scalar, self.builder.binary(Binary::Shuffle, x.value, lane.value));
            }
            Target::Portable => {}
        }
        self.post("offered", x);
        self.meet(false);
        let taken = self.posted("offered", x.scalar, lane);
        self.meet(false);
        taken
    }

    /// Combines `x` over the active lanes below `end`, which is `None` for all of them.
    fn fold(&self, x: Num<'a>, end: Option<Num<'a>>, identity: Num<'a>, op: Binary) -> Num<'a> {
        let (builder, lane) = (self.builder, self.lane());
        if let Target::Interpreter { .. } = self.target {
            return self.across_lanes(Intrinsic::Fold(op), &[x, end.unwrap_or(lane.like(self.size())), identity]);
        }
        let combine = |a: Num<'a>, b| a.binary(op, b);
        if self.target == Target::Warps {
            let distances = (0..self.size().ilog2()).map(|step| 1u64 << step);
            let Some(end) = end else {
                return distances.fold(x, |sum, distance| combine(sum, self.shuffle(sum, lane ^ distance)));
            };
            let sums = distances.fold(x, |sum, distance| {
                lane.lt(distance).select(sum, combine(self.shuffle(sum, lane - distance), sum))
            });
            return end.eq(0).select(identity, self.shuffle(sums, end - 1));
        }
        let (present, total) =
            (Num::from_bits(builder, Scalar::U32, 1), builder.variable(builder.type_of(x.value), "total"));
        self.post("offered", x);
        self.post("present", present);
        self.meet(false);
        builder.push(Statement::Set(total, identity.value));
        // Trips over lanes that do not exist are wasted, and can send rusticl's optimiser into an endless loop.
        let lanes = SUBGROUP_SIZE.min(builder.program().invocations());
        builder.count(builder.int(0), lanes, 1, |other| {
            let (other, so_far) = (self.unsigned(other), Num::new(builder, x.scalar, builder.get(total)));
            let counts =
                self.posted("present", Scalar::U32, other).ne(0) & other.lt(end.unwrap_or(other.like(self.size())));
            builder.push(Statement::Set(
                total,
                counts.select(combine(so_far, self.posted("offered", x.scalar, other)), so_far).value,
            ));
        });
        self.meet(false);
        self.post("present", present.like(0));
        Num::new(builder, x.scalar, builder.get(total))
    }

    pub(super) fn collective(&self, op: SubgroupOperation, kind: CollectiveOperation, argument: &Item<'a>) -> Item<'a> {
        use SubgroupOperation::*;
        let end = match kind {
            CollectiveOperation::Reduce => None,
            CollectiveOperation::InclusiveScan => Some(self.lane() + 1),
            CollectiveOperation::ExclusiveScan => Some(self.lane()),
        };
        argument.map(|x| {
            let sign_bit = if x.is_signed() { 1 << (x.width() - 1) } else { 0 };
            let (identity, op) = match op {
                Add => (x.like(0), Binary::Add),
                Mul => (x.like(1.0), Binary::Mul),
                Min if x.is_float() => (x.like(f64::INFINITY), Binary::Min),
                Max if x.is_float() => (x.like(f64::NEG_INFINITY), Binary::Max),
                Min => (x.like(!sign_bit), if x.is_signed() { Binary::SignedMin } else { Binary::Min }),
                Max => (x.like(sign_bit), if x.is_signed() { Binary::SignedMax } else { Binary::Max }),
                All | And => (x.like(u64::MAX), Binary::And),
                Any | Or => (x.like(0), Binary::Or),
                Xor => (x.like(0), Binary::Xor),
            };
            let combined = self.fold(x, end, identity, op);
            if matches!(op, Binary::Add | Binary::Mul) {
                // The largest operand stands for all. The sum makes it NaN if any of them is not finite.
                let over_lanes = |x: Num<'a>, op| self.fold(x, end, x.like(0), op);
                let largest = || over_lanes(x.abs(), Binary::Max) + over_lanes(x * 0.0, Binary::Add);
                self.watch_floats(&Item::Scalar(combined), || vec![Item::Scalar(largest())]);
            }
            combined
        })
    }

    pub(super) fn ballot(&self, predicate: Option<Num<'a>>) -> Item<'a> {
        let lane = self.lane();
        let own = lane.like(1) << lane;
        let vote = predicate.map_or(own, |predicate| predicate.select(own, 0));
        let word = |word: u64| match self.size().div_ceil(WORD) {
            words if word >= words => lane.like(0),
            1 => self.fold(vote, None, lane.like(0), Binary::Or),
            _ => self.fold((lane / WORD).eq(word).select(vote, 0), None, lane.like(0), Binary::Or),
        };
        (0..4).map(word).collect()
    }

    /// `operand` is the value of the mode's own expression, if it has one.
    pub(super) fn gather(&self, mode: GatherMode, operand: Option<Num<'a>>, argument: &Item<'a>) -> Item<'a> {
        let (lane, operand) = (self.lane(), operand.map_or(self.lane(), Num::as_unsigned));
        let source = match mode {
            GatherMode::BroadcastFirst if self.target == Target::Warps => lane.like(0),
            GatherMode::BroadcastFirst => self.fold(lane, None, lane.like(self.size()), Binary::Min),
            GatherMode::Broadcast(_) | GatherMode::Shuffle(_) => operand,
            GatherMode::ShuffleDown(_) => lane + operand,
            GatherMode::ShuffleUp(_) => lane - operand,
            GatherMode::ShuffleXor(_) => lane ^ operand,
            GatherMode::QuadBroadcast(_) => (lane & !3) | (operand & 3),
            GatherMode::QuadSwap(Direction::X) => lane ^ 1,
            GatherMode::QuadSwap(Direction::Y) => lane ^ 2,
            GatherMode::QuadSwap(Direction::Diagonal) => lane ^ 3,
        };
        argument.map(|x| self.shuffle(x, source))
    }
}
