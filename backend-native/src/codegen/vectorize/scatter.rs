//! Accesses whose lanes lie anywhere: by the processor's gathers and scatters where it has them, or a lane at a time.
//!
//! Either way a lane that is out of bounds is masked off, so no index can reach the process's other memory.

use super::Emitter;
use super::lanes::{all, both, widen, zip};
use super::locate::{Location, Subscript};
use super::memory::store_cells;
use crate::codegen::InstructionSet::{Avx512, Baseline};
use crate::codegen::lir::{Access, Address, Class, Inst, Num, Nums, Op, Variable};
use devpick_wgsl::ir::{Type, Unary};

/// An offset, and four components.
pub const SLOTS: u32 = 5;
pub const SLOT_BYTES_PER_LANE: u32 = 8;

impl<'a> Emitter<'a> {
    fn indices(&self, Subscript { lanes, .. }: &Subscript<'a>) -> Nums<'a> {
        if self.code.is_rare() && lanes.guess().is_some() {
            self.batch.vectors_anew(lanes)
        } else {
            self.batch.vectors(lanes)
        }
    }

    /// The lanes that are active and within bounds.
    fn valid(&self, location: &Location<'a>) -> Nums<'a> {
        let unsafe_ones = location.subscripts.iter().filter(|subscript| !subscript.is_safe);
        let test = |it: &Subscript<'a>| self.indices(it).into_iter().map(|index| index.lt(it.bound.splat())).collect();
        unsafe_ones.map(test).fold(self.masks(), both)
    }

    /// From the location's start to each lane, in units of so many bytes.
    fn offsets(&self, location: &Location<'a>, ty: Type, unit: u32) -> Nums<'a> {
        let zeros = Nums::from_elem(self.code.number(Class::Vector, ty, 0), self.batch.parts(ty));
        location.subscripts.iter().fold(zeros, |sums, subscript| {
            let indices = self.indices(subscript);
            let indices = if ty == Type::I64 { widen(&indices, Unary::Resize, ty) } else { indices };
            zip([sums, indices], |[sum, index]| sum + index * u64::from(subscript.stride / unit))
        })
    }

    /// The addresses for a gather of each component in turn, with their masks, if a gather can reach that far.
    fn vector_addresses(&self, location: &Location<'a>, count: usize) -> Option<Vec<(Address, Num<'a>)>> {
        let (size, ty) = (location.cell.size(), location.cell.value_type());
        if size < 4 || size == 4 && location.is_shared && self.variant.has_huge_buffer {
            return None;
        }
        let unit = if location.subscripts.iter().all(|subscript| subscript.stride % 8 == 0) { 8 } else { 4 };
        let offsets = self.offsets(location, if size == 8 { Type::I64 } else { Type::I32 }, unit);
        let masks = self.batch.masks_for(&self.valid(location), ty);
        let base = self.code.pointer(Address { offset: 0, ..location.start }).reg;
        let component = |index: usize| {
            let start = Address { base, ..location.start }.plus(index as u32 * size);
            let address = move |offset: &Num| Address { index: Some((offset.reg, unit as u8)), ..start };
            offsets.iter().map(address).zip(masks.iter().copied())
        };
        Some((0..count).flat_map(component).collect())
    }

    /// Every vector of the first component, then of the second, and so on.
    pub(super) fn gather(&self, location: &Location<'a>, count: usize) -> Nums<'a> {
        let (code, ty) = (self.code, location.cell.value_type());
        let Some(addresses) = self.vector_addresses(location, count) else {
            return self.gather_by_lanes(location, count);
        };
        let width = if ty.bits() == 64 { Type::I64 } else { Type::I32 };
        let each = |op: &dyn Fn(Address, Num) -> Op| {
            addresses.iter().map(|&(address, mask)| code.here(Class::Vector, ty, op(address, mask))).collect()
        };
        let masked = || match code.target {
            Baseline => self.gather_by_lanes(location, count),
            _ => each(&|address, mask| Op::Gather(width, address, mask.reg)),
        };
        // Single loads are faster on most processors, but they need every lane, and make longer code.
        if code.is_rare() || !self.is_full() || code.target.has_fast_gathers() {
            return masked();
        }
        code.usually(&[all(&self.valid(location))], || each(&|address, _| Op::Fetch(width, address)), masked)
    }

    fn gather_by_lanes(&self, location: &Location<'a>, count: usize) -> Nums<'a> {
        let (code, cell, ty) = (self.code, location.cell, location.cell.value_type());
        self.lane_by_lane(location, &[], count, |place, _| {
            let load = |index| code.load(Access::Scalar(cell.size()), ty, place.plus(index * cell.size()));
            (0..count as u32).map(load).collect()
        })
    }

    pub(super) fn scatter(&self, location: &Location<'a>, components: &[Nums<'a>]) {
        let (code, count) = (self.code, components.len());
        if let Some(addresses) = (code.target == Avx512).then(|| self.vector_addresses(location, count)).flatten() {
            for ((address, mask), vector) in addresses.into_iter().zip(components.iter().flatten()) {
                code.push(Inst::Scatter(vector.integers().ty, address, vector.reg, mask.reg));
            }
            return;
        }
        self.lane_by_lane(location, components, 0, |place, scalars| {
            store_cells(place, location.cell, scalars.iter().copied());
            Nums::new()
        });
    }

    /// A loop that gives `body` the place and the operands of each valid lane. The results of the others are zero.
    pub(super) fn lane_by_lane(
        &self,
        location: &Location<'a>,
        operands: &[Nums<'a>],
        results: usize,
        body: impl FnOnce(Address, &[Num<'a>]) -> Nums<'a>,
    ) -> Nums<'a> {
        let (code, batch, ty) = (self.code, self.batch, location.cell.value_type());
        let slot = |index: usize| self.lane_slots.plus(index as u32 * SLOT_BYTES_PER_LANE * batch.lanes);
        let part = |index: usize, part: usize| slot(index).plus(part as u32 * code.target.vector_bytes());
        let stored = if ty == Type::Bool { Type::I32 } else { ty };
        let zeros = Nums::from_elem(code.number(Class::Vector, stored, 0), batch.parts(ty));
        let offsets = self.offsets(location, Type::I64, 1);
        for (index, vectors) in [&offsets].into_iter().chain(operands).chain(vec![&zeros; results]).enumerate() {
            for (at, &vector) in vectors.iter().enumerate() {
                code.store(
                    Access::Vector,
                    part(index, at),
                    if vector.ty == Type::Bool { vector.to_numbers() } else { vector },
                );
            }
        }
        let shifts = (0u64..).step_by(code.target.width() as usize);
        let bits = self
            .valid(location)
            .into_iter()
            .zip(shifts)
            .map(|(mask, by)| mask.bits(Type::I32).retyped(Type::I64) << by);
        let (remaining, first_result) =
            (Variable::new(bits.fold(code.long(0), |all, bits| all | bits)), 1 + operands.len());
        code.repeat(|done| {
            let left = remaining.get();
            code.jump_if(left.equals(0), true, done);
            let (lane, bytes) = (left.trailing_zeros(), stored.bits() / 8);
            let offset = code.load(Access::Scalar(8), Type::I64, code.indexed(slot(0), lane, 8));
            let operand = |index| code.load(Access::Scalar(bytes), ty, code.indexed(slot(index), lane, bytes));
            let scalars: Nums = (1..first_result).map(operand).collect();
            for (index, scalar) in (first_result..).zip(body(code.indexed(location.start, offset, 1), &scalars)) {
                code.store(Access::Scalar(bytes), code.indexed(slot(index), lane, bytes), scalar);
            }
            remaining.set(left & (left - 1));
        });
        let places =
            (first_result..first_result + results).flat_map(|index| (0..zeros.len()).map(move |at| part(index, at)));
        let vectors = places.map(|place| code.load(Access::Vector, stored, place));
        vectors.map(|vector| if ty == Type::Bool { vector.equals(1) } else { vector }).collect()
    }
}
