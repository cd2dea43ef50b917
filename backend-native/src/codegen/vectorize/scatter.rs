//! Accesses whose lanes lie anywhere: by the processor's gathers and scatters, or by a load or a store for each lane.
//!
//! Either way a lane that is out of bounds is left out, so no index can reach the process's other memory.

use super::Emitter;
use super::lanes::{all, both, widen, zip};
use super::locate::Location;
use super::memory::store_cells;
use crate::codegen::InstructionSet::{Avx512, Baseline};
use crate::codegen::lir::{Access, Address, Class, Inst, Num, Nums, Op, Variable};
use devpick_wgsl::ir::{Cell, Type, Unary};

/// An offset, and four components.
pub const SLOTS: u32 = 5;
pub const SLOT_BYTES_PER_LANE: u32 = 8;

/// A location as vectors.
pub struct Scattered<'a> {
    start: Address,
    cell: Cell,
    /// Each subscript, with its stride.
    terms: Vec<(Nums<'a>, u32)>,
    /// The lanes that are active and within bounds.
    valid: Nums<'a>,
    /// Whether a vector of the cell's width can hold the offsets.
    has_vector_form: bool,
}

impl<'a> Emitter<'a> {
    pub(super) fn scattered(
        &self,
        &Location { start, cell, ref subscripts, is_shared }: &Location<'a>,
    ) -> Scattered<'a> {
        let (batch, mut valid, mut terms) = (self.batch, self.masks(), Vec::new());
        for subscript in subscripts {
            let has_failed_guess = self.code.is_rare() && subscript.lanes.guess().is_some();
            let indices =
                if has_failed_guess { batch.vectors_anew(&subscript.lanes) } else { batch.vectors(&subscript.lanes) };
            if !subscript.is_safe {
                valid = both(valid, indices.iter().map(|index| index.lt(subscript.bound.splat())).collect());
            }
            terms.push((indices, subscript.stride));
        }
        let has_vector_form = cell.size() == 8 || cell.size() == 4 && !(is_shared && self.variant.has_huge_buffer);
        Scattered { start, cell, terms, valid, has_vector_form }
    }

    /// From the start to each lane, in units of so many bytes.
    fn offsets(&self, places: &Scattered<'a>, ty: Type, unit: u32) -> Nums<'a> {
        let zeros = Nums::from_elem(self.code.number(Class::Vector, ty, 0), self.batch.parts(ty));
        places.terms.iter().fold(zeros, |sums, (indices, stride)| {
            let indices = if ty == Type::I64 { widen(indices, Unary::Resize, ty) } else { indices.clone() };
            zip([sums, indices], |[sum, index]| sum + index * u64::from(stride / unit))
        })
    }

    /// For each vector of each component in turn: the width of its lanes, its address and its mask.
    fn vector_addresses(&self, places: &Scattered<'a>, count: usize) -> Vec<(Type, Address, Num<'a>)> {
        let width = if places.cell.size() == 8 { Type::I64 } else { Type::I32 };
        let unit = if places.terms.iter().all(|(_, stride)| stride % 8 == 0) { 8 } else { 4 };
        let (offsets, masks) = (self.offsets(places, width, unit), self.batch.masks_for(&places.valid, width));
        let base = self.code.pointer(Address { offset: 0, ..places.start }).reg;
        let component = |index: u32| {
            let start = Address { base, ..places.start }.plus(index * places.cell.size());
            let address = move |offset: &Num| Address { index: Some((offset.reg, unit as u8)), ..start };
            offsets.iter().zip(&masks).map(move |(offset, &mask)| (width, address(offset), mask))
        };
        (0..count as u32).flat_map(component).collect()
    }

    /// A run of single loads or stores beats `masked`, unless that `is_fast`. But it needs every lane, and is long.
    fn singly_or(
        &self,
        places: &Scattered<'a>,
        is_fast: bool,
        singly: impl FnOnce() -> Nums<'a>,
        masked: impl FnOnce() -> Nums<'a>,
    ) -> Nums<'a> {
        if !is_fast && places.has_vector_form && self.is_full() && !self.code.is_rare() && self.may_grow {
            return self.code.usually(&[all(&places.valid)], singly, masked);
        }
        masked()
    }

    /// Every vector of the first component, then of the second, and so on.
    pub(super) fn gather(&self, location: &Location<'a>, count: usize) -> Nums<'a> {
        let (code, places, cell) = (self.code, self.scattered(location), location.cell);
        let each = |op: fn(Type, Address, Num) -> Op| {
            let load = |(width, address, mask)| code.here(Class::Vector, cell.value_type(), op(width, address, mask));
            self.vector_addresses(&places, count).into_iter().map(load).collect()
        };
        let has_instruction = code.target != Baseline && places.has_vector_form;
        self.singly_or(
            &places,
            has_instruction && self.tuning.has_fast_gathers,
            || each(|width, address, _| Op::LoadEach(width, address)),
            || {
                if has_instruction {
                    return each(|width, address, mask| Op::Gather(width, address, mask.reg));
                }
                self.lane_by_lane(&places, &[], count, |place, _| {
                    let load = |index| {
                        code.load(Access::Scalar(cell.size()), cell.value_type(), place.plus(index * cell.size()))
                    };
                    (0..count as u32).map(load).collect()
                })
            },
        )
    }

    pub(super) fn scatter(&self, location: &Location<'a>, components: &[Nums<'a>]) {
        let (code, places) = (self.code, self.scattered(location));
        let each = |inst: fn(Type, Address, [Num; 2]) -> Inst| {
            let stores = self.vector_addresses(&places, components.len()).into_iter().zip(components.iter().flatten());
            stores.for_each(|((width, address, mask), &vector)| code.push(inst(width, address, [vector, mask])));
            Nums::new()
        };
        let has_instruction = code.target == Avx512 && places.has_vector_form;
        self.singly_or(
            &places,
            has_instruction && self.tuning.has_fast_scatters,
            || each(|width, to, [vector, _]| Inst::StoreEach(width, to, vector.reg)),
            || {
                if has_instruction {
                    return each(|width, to, [vector, mask]| Inst::Scatter(width, to, vector.reg, mask.reg));
                }
                self.lane_by_lane(&places, components, 0, |place, scalars| {
                    store_cells(place, location.cell, scalars.iter().copied());
                    Nums::new()
                })
            },
        );
    }

    /// A loop that gives `body` the place and the operands of each valid lane. The results of the others are zero.
    pub(super) fn lane_by_lane(
        &self,
        places: &Scattered<'a>,
        operands: &[Nums<'a>],
        results: usize,
        body: impl FnOnce(Address, &[Num<'a>]) -> Nums<'a>,
    ) -> Nums<'a> {
        let (code, batch, ty) = (self.code, self.batch, places.cell.value_type());
        let slot = |index: usize| self.lane_slots.plus(index as u32 * SLOT_BYTES_PER_LANE * batch.lanes);
        let part = |index: usize, part: usize| slot(index).plus(part as u32 * code.target.vector_bytes());
        let (stored, first_result) = (if ty == Type::Bool { Type::I32 } else { ty }, 1 + operands.len());
        let is_near = places.has_vector_form && stored.bits() == 32;
        let (offset_type, unit) = if is_near { (Type::I32, 4) } else { (Type::I64, 1) };
        let zeros = Nums::from_elem(code.number(Class::Vector, stored, 0), batch.parts(ty));
        let offsets = self.offsets(places, offset_type, unit);
        for (index, vectors) in [&offsets].into_iter().chain(operands).chain(vec![&zeros; results]).enumerate() {
            let numbers =
                vectors.iter().map(|&vector| if vector.ty == Type::Bool { vector.to_numbers() } else { vector });
            numbers.enumerate().for_each(|(at, vector)| code.store(Access::Vector, part(index, at), vector));
        }
        let shifts = (0u64..).step_by(code.target.width() as usize);
        let bits = places.valid.iter().zip(shifts).map(|(mask, by)| mask.bits(Type::I32).retyped(Type::I64) << by);
        let remaining = Variable::new(bits.fold(code.long(0), |all, bits| all | bits));
        code.repeat(|done| {
            let left = remaining.get();
            code.jump_if(left.equals(0), true, done);
            let own = |index, of: Type| {
                (Access::Scalar(of.bits() / 8), code.indexed(slot(index), left.trailing_zeros(), of.bits() / 8))
            };
            let load = |(access, place), ty| code.load(access, ty, place);
            let place = code.indexed(places.start, load(own(0, offset_type), offset_type), unit);
            let scalars: Nums = (1..first_result).map(|index| load(own(index, stored), ty)).collect();
            for ((access, place), scalar) in (first_result..).map(|index| own(index, stored)).zip(body(place, &scalars))
            {
                code.store(access, place, scalar);
            }
            remaining.set(left & (left - 1));
        });
        let parts =
            (first_result..first_result + results).flat_map(|index| (0..zeros.len()).map(move |at| part(index, at)));
        let vectors = parts.map(|place| code.load(Access::Vector, stored, place));
        vectors.map(|vector| if ty == Type::Bool { vector.equals(1) } else { vector }).collect()
    }
}
