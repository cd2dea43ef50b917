//! Subgroup operations, on subgroups of 32 consecutive invocations.
//!
//! Where the target has warps and a whole one is known to take part, they are built from its shuffle. Otherwise the
//! invocations meet in workgroup memory, between barriers that a later pass brings them all to. An
//! invocation that is only keeping those barriers does not mark itself present, and so is left out as WGSL requires.

use super::item::Item;
use super::number::{Num, cell_of};
use super::{Lowerer, Subgroups};
use crate::ir::{Address, Binary, Index, Input, Region, RegionId, SUBGROUP_SIZE, Space, Statement, Unary};
use naga::{BallotFindBitOrder, BuiltIn, CollectiveOperation, Direction, GatherMode, Scalar, Span, SubgroupOperation};
use smallvec::smallvec;

const SIZE: u64 = SUBGROUP_SIZE as u64;

impl<'a> Lowerer<'a> {
    fn local_index(&self) -> Num<'a> {
        self.unsigned(self.builder.input(Input::LocalIndex))
    }

    fn lane(&self) -> Num<'a> {
        self.local_index() & (SIZE - 1)
    }

    pub(super) fn subgroup_input(&self, builtin: BuiltIn) -> Option<Num<'a>> {
        let count = self.builder.program().invocations().div_ceil(SUBGROUP_SIZE);
        Some(match builtin {
            BuiltIn::SubgroupSize => self.unsigned(self.builder.int(SUBGROUP_SIZE)),
            BuiltIn::NumSubgroups => self.unsigned(self.builder.int(count)),
            BuiltIn::SubgroupId => self.unsigned(self.builder.input(Input::SubgroupId)),
            BuiltIn::SubgroupInvocationId => self.lane(),
            _ => return None,
        })
    }

    /// It has no span, which exempts it from the rule that all must reach it.
    pub(super) fn subgroup_barrier(&self, storage: bool) {
        self.builder.push(Statement::Barrier { storage, span: Span::UNDEFINED });
    }

    /// One invocation's place in an array that has a `scalar` for each.
    fn slot(&self, name: &'static str, scalar: Scalar, invocation: Num<'a>) -> Address {
        let (cell, count) = (cell_of(scalar), self.builder.program().invocations());
        let region =
            || Region { name: name.into(), space: Space::Workgroup, size: count * cell.size(), span: Span::UNDEFINED };
        let region: RegionId =
            *self.meeting_places.borrow_mut().entry((name, cell)).or_insert_with(|| self.builder.region(region()));
        Address {
            region,
            cell,
            offset: 0,
            indices: smallvec![Index::new(invocation.value, cell.size(), self.builder.int(count))],
        }
    }

    fn post(&self, name: &'static str, x: Num<'a>) {
        self.builder.push(Statement::Store {
            address: self.slot(name, x.scalar, self.local_index()),
            values: smallvec![x.to_cell()],
        });
    }

    /// What a lane of this subgroup has posted.
    fn posted(&self, name: &'static str, scalar: Scalar, lane: Num<'a>) -> Num<'a> {
        let address = self.slot(name, scalar, (self.local_index() & !(SIZE - 1)) + lane);
        let result = self.builder.result(address.cell.value_type());
        self.builder.push(Statement::Load { address, results: smallvec![result], uniform: false });
        Num::from_cell(self.builder, scalar, result)
    }

    fn shuffle(&self, x: Num<'a>, lane: Num<'a>) -> Num<'a> {
        let lane = lane.as_unsigned() & (SIZE - 1);
        if self.subgroups == Subgroups::Warps {
            return Num::new(self.builder, x.scalar, self.builder.binary(Binary::Shuffle, x.value, lane.value));
        }
        self.post("offered", x);
        self.subgroup_barrier(false);
        let taken = self.posted("offered", x.scalar, lane);
        self.subgroup_barrier(false);
        taken
    }

    /// Combines `x` over the active lanes below `end`, which is `None` for all of them.
    fn fold(
        &self,
        x: Num<'a>,
        end: Option<Num<'a>>,
        identity: Num<'a>,
        combine: impl Fn(Num<'a>, Num<'a>) -> Num<'a>,
    ) -> Num<'a> {
        let (builder, lane) = (self.builder, self.lane());
        if self.subgroups == Subgroups::Warps {
            let distances = (0..SIZE.ilog2()).map(|step| 1u64 << step);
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
        self.subgroup_barrier(false);
        builder.push(Statement::Set(total, identity.value));
        builder.count(builder.int(0), SUBGROUP_SIZE, 1, |other| {
            let (other, so_far) = (self.unsigned(other), Num::new(builder, x.scalar, builder.get(total)));
            let counts = self.posted("present", Scalar::U32, other).ne(0) & other.lt(end.unwrap_or(other.like(SIZE)));
            builder.push(Statement::Set(
                total,
                counts.select(combine(so_far, self.posted("offered", x.scalar, other)), so_far).value,
            ));
        });
        self.subgroup_barrier(false);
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
            match op {
                Add => self.fold(x, end, x.like(0), |a, b| a + b),
                Mul => self.fold(x, end, x.like(1.0), |a, b| a * b),
                Min if x.is_float() => self.fold(x, end, x.like(f64::INFINITY), Num::min),
                Max if x.is_float() => self.fold(x, end, x.like(f64::NEG_INFINITY), Num::max),
                Min => self.fold(x, end, x.like(!sign_bit), Num::min),
                Max => self.fold(x, end, x.like(sign_bit), Num::max),
                All | And => self.fold(x, end, x.like(u64::MAX), |a, b| a & b),
                Any | Or => self.fold(x, end, x.like(0), |a, b| a | b),
                Xor => self.fold(x, end, x.like(0), |a, b| a ^ b),
            }
        })
    }

    fn votes(&self, predicate: Option<Num<'a>>) -> Num<'a> {
        let own = self.lane().like(1) << self.lane();
        self.fold(predicate.map_or(own, |predicate| predicate.select(own, 0)), None, own.like(0), |a, b| a | b)
    }

    pub(super) fn ballot(&self, predicate: Option<Num<'a>>) -> Item<'a> {
        let votes = self.votes(predicate);
        [votes, votes.like(0), votes.like(0), votes.like(0)].into_iter().collect()
    }

    pub(super) fn find_bit(&self, order: BallotFindBitOrder, ballot: &Item<'a>) -> Item<'a> {
        let votes = ballot.numbers()[0];
        let kept = if order == BallotFindBitOrder::Lsb { votes & -votes } else { votes };
        Item::Scalar(votes.like(SIZE - 1) - kept.unary(Unary::LeadingZeros))
    }

    /// `operand` is the value of the mode's own expression, if it has one.
    pub(super) fn gather(&self, mode: GatherMode, operand: Option<Num<'a>>, argument: &Item<'a>) -> Item<'a> {
        let (lane, operand) = (self.lane(), operand.map_or(self.lane(), Num::as_unsigned));
        let source = match mode {
            GatherMode::BroadcastFirst if self.subgroups == Subgroups::Warps => lane.like(0),
            GatherMode::BroadcastFirst => self.fold(lane, None, lane.like(SIZE), Num::min),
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
