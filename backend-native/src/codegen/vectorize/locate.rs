//! Where the lanes of an access lie, and what must hold for that to be within bounds.

use super::Emitter;
use super::guess::Guess;
use super::lanes::Lanes;
use crate::codegen::lir::{self, Num, Nums};
use devpick_wgsl::ir::{Address, Binary, Cell, Space, Type};

const MOST_SHARED_OFFSET: u64 = 1 << 16;

pub struct Location<'a> {
    pub start: lir::Address,
    pub cell: Cell,
    pub subscripts: Vec<Subscript<'a>>,
    /// Whether other threads use the memory around it.
    pub is_shared: bool,
}

pub struct Subscript<'a> {
    pub lanes: Lanes<'a>,
    pub stride: u32,
    pub bound: Num<'a>,
    /// Whether it is known to be within bounds in the active lanes.
    pub is_safe: bool,
}

/// Lanes that lie at even distances.
pub struct Row<'a> {
    pub start: lir::Address,
    /// Unless these hold, some lanes lie elsewhere or out of bounds. Inactive lanes count too.
    pub conditions: Nums<'a>,
}

impl Location<'_> {
    /// The bytes from each lane to the next, if they are likely to be the same within each row.
    pub fn step(&self) -> Option<u64> {
        let step = |it: &Subscript| Some(u64::try_from(it.lanes.guess()?.rows.step).ok()? * u64::from(it.stride));
        self.subscripts.iter().map(step).try_fold(0u64, |sum, step| sum.checked_add(step?))
    }

    pub fn is_flat(&self) -> bool {
        self.subscripts.iter().all(|subscript| subscript.lanes.flat_rows().is_some())
    }
}

impl<'a> Emitter<'a> {
    /// Returns the constant arrays, which the code points to.
    pub(super) fn lay_out_regions(&mut self) -> Vec<Vec<u8>> {
        let (code, lanes, mut tables) = (self.code, self.batch.lanes, Vec::new());
        let lanes = match self.program.invocations() {
            1 => 1,
            invocations if self.has_barriers => invocations.next_multiple_of(lanes),
            _ => lanes,
        };
        for (index, (region, cells)) in self.program.regions.iter().zip(self.program.cells()).enumerate() {
            let start = (!cells.is_empty()).then(|| match &region.space {
                Space::Storage | Space::Uniform => self.argument(index),
                Space::Private => code.reserve(region.size as usize * lanes as usize),
                Space::Workgroup => code.reserve(region.size as usize),
                Space::Constant(bytes) => {
                    let table = bytes.clone();
                    let start = code.long(table.as_ptr().expose_provenance() as u64);
                    tables.push(table);
                    lir::Address::at(start.reg, 0)
                }
            });
            self.regions.push(start);
        }
        tables
    }

    pub(super) fn locate(&mut self, address: &Address) -> Location<'a> {
        let (code, region) = (self.code, &self.program[address.region]);
        let mut start = self.regions[address.region.0].expect("a region that is reached is in use");
        // The lanes' private arrays are interleaved cell by cell, so that equal subscripts make neighbours.
        let is_interleaved = region.space == Space::Private && self.program.invocations() > 1;
        let scale = if is_interleaved { self.batch.lanes } else { 1 };
        if is_interleaved && self.has_barriers {
            start = code.indexed(start, self.first_lane, region.size);
        }
        let subscript = |index: &devpick_wgsl::ir::Index| Subscript {
            lanes: self.value(index.value),
            stride: index.stride * scale,
            bound: self.value(index.bound).first(),
            is_safe: self.variant.form.is_safe(index),
        };
        let mut subscripts: Vec<_> = address.indices.iter().map(subscript).collect();
        if is_interleaved {
            let (lanes, bound) = (Lanes::ramp(code.int(0)), code.int(self.batch.lanes));
            subscripts.push(Subscript { lanes, stride: address.cell.size(), bound, is_safe: true });
        }
        // What changes least is added first, so that the sum can leave the loop.
        subscripts.sort_by_key(|subscript| code.birth(subscript.lanes.registers()[0].reg));
        let start = code.indexed(start, code.int(address.offset), scale);
        Location { start, cell: address.cell, subscripts, is_shared: region.space == Space::Storage }
    }

    /// The rows of a location that has a [step](Location::step). With `overshoots`, one lane more must fit after each.
    pub(super) fn rows(&self, location: &Location<'a>, overshoots: bool) -> Vec<Row<'a>> {
        let guesses: Vec<_> = location.subscripts.iter().filter_map(|it| Some((it, it.lanes.guess()?))).collect();
        let count = guesses.iter().map(|(_, guess)| guess.rows.firsts.len()).max().unwrap_or(1);
        let mut rows: Vec<_> = (0..count).map(|_| Row { start: location.start, conditions: Nums::new() }).collect();
        for (subscript, Guess { rows: shape, conditions }) in guesses {
            rows[0].conditions.extend(conditions);
            // A proof holds only for the active lanes, of which there is one at least. A longer step could wrap.
            let is_certain = subscript.is_safe
                && match shape.step {
                    0 => self.is_full() || shape.uniform().is_some(),
                    1 => self.is_full() && !overshoots,
                    _ => false,
                };
            let reach = shape.step as u64 * (self.batch.lanes as u64 / count as u64 - 1 + u64::from(overshoots));
            let limit = subscript.bound.retyped(Type::I64) - reach;
            for (row, first) in rows.iter_mut().zip(self.batch.firsts(&shape, count)) {
                row.start = self.element(row.start, first, subscript.stride, location.is_shared);
                row.conditions.extend((!is_certain).then(|| first.retyped(Type::I64).binary(Binary::SignedLt, limit)));
            }
        }
        rows
    }

    /// The address of an element, which is right if the index is within bounds.
    ///
    /// A lone invocation pays for every instruction, so its `x + 1`, `x + 2` and so on share the address of `x`. Such
    /// a sum may have wrapped, but one below 2^31 is exact if `x` is taken as signed.
    fn element(&self, start: lir::Address, index: Num<'a>, stride: u32, is_buffer: bool) -> lir::Address {
        let is_worthwhile = self.program.invocations() == 1 && stride >= 4 && !self.variant.has_huge_buffer;
        match index.as_offset().filter(|&(_, offset)| is_worthwhile && offset <= MOST_SHARED_OFFSET) {
            Some((base, offset)) => {
                let base = (base.retyped(Type::I64) << 32).binary(Binary::SignedShr, 32);
                let element = self.code.indexed(self.code.indexed(start, base, stride), index.like(offset), stride);
                if is_buffer {
                    self.prefetch_in_run(element, offset, stride);
                }
                element
            }
            None => self.code.indexed(start, index, stride),
        }
    }
}
