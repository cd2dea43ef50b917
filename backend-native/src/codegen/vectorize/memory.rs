//! Loads and stores: one scalar where the lanes agree, and whole vectors where they are neighbours or nearly so.
//!
//! Whether they are, and are all within bounds, is tested once for each row of a batch. What fails the test, or cannot
//! pass it, is [scattered](super::scatter).

use super::Emitter;
use super::guess::distinct;
use super::lanes::{Lanes, Rows, all};
use super::locate::{Location, Row};
use crate::codegen::InstructionSet::{Avx512, Baseline};
use crate::codegen::lir::{self, Access, Class, Inst, Num, Nums};
use devpick_wgsl::ir::{Address, Cell, Value};

/// Words from one lane to the next, beyond which a gather is faster than loading all and picking.
const MAX_PICKED_STEP: u64 = 8;

/// How a cell that the lanes agree on is read.
pub fn one_cell(cell: Cell) -> Access {
    if cell.value_type().is_float() { Access::Splat(cell.value_type()) } else { Access::Scalar(cell.size()) }
}

fn conditions<'a>(rows: &[Row<'a>]) -> Nums<'a> {
    distinct(rows.iter().flat_map(|row| row.conditions.clone()))
}

impl<'a> Emitter<'a> {
    pub(super) fn load(&mut self, address: &Address, results: &[Value]) {
        let (location, count) = (self.locate(address), results.len());
        let (size, parts) = (u64::from(address.cell.size()), self.batch.parts(address.cell.value_type()));
        let fits = |&step: &u64| match step / size {
            _ if size < 4 || !step.is_multiple_of(size) => false,
            0 => true,
            cells if size == 8 => cells == 1 && count == 1,
            cells => cells.is_power_of_two() && (count as u64..=MAX_PICKED_STEP).contains(&cells),
        };
        let loaded = if location.is_flat() {
            self.load_scalars(&location, count)
        } else {
            let gather = || self.gather(&location, count);
            let vectors = location.step().filter(fits).map_or_else(gather, |step| {
                let cells = (step / size) as usize;
                let rows = self.rows(&location, cells > count);
                self.prefetch(address, &rows, step);
                self.code.usually(&conditions(&rows), || self.load_rows(&rows, address.cell, cells, count), gather)
            });
            vectors.chunks(parts).map(|component| Lanes::of(component.into())).collect()
        };
        results.iter().zip(loaded).for_each(|(&result, lanes)| self.define(result, lanes));
    }

    fn load_scalars(&self, location: &Location<'a>, count: usize) -> Vec<Lanes<'a>> {
        let (code, cell, ty) = (self.code, location.cell, location.cell.value_type());
        let zero = code.number(if ty.is_float() { Class::Vector } else { Class::Scalar }, ty, 0);
        let of_row = |row: &Row<'a>| {
            let load = |index| code.load(one_cell(cell), ty, row.start.plus(index * cell.size()));
            code.usually(&row.conditions, || (0..count as u32).map(load).collect(), || Nums::from_elem(zero, count))
        };
        let rows: Vec<_> = self.rows(location, false).iter().map(of_row).collect();
        let component = |index| match ty.is_float() {
            true => {
                let parts = self.batch.parts(ty);
                Lanes::of((0..parts).map(|part| rows[part * rows.len() / parts][index]).collect())
            }
            false => Lanes::Rows(Rows { firsts: rows.iter().map(|row| row[index]).collect(), step: 0 }),
        };
        (0..count).map(component).collect()
    }

    /// Where each vector of a batch starts, if its lanes are so many cells apart.
    fn starts(&self, rows: &[Row], cell: Cell, cells: usize) -> Vec<lir::Address> {
        let (each, bytes) = (self.batch.parts(cell.value_type()) / rows.len(), self.code.target.vector_bytes());
        rows.iter().flat_map(|row| (0..each).map(move |part| row.start.plus((part * cells) as u32 * bytes))).collect()
    }

    /// Every vector of the first component, then of the second, and so on.
    fn load_rows(&self, rows: &[Row], cell: Cell, cells: usize, count: usize) -> Nums<'a> {
        let (code, ty, starts) = (self.code, cell.value_type(), self.starts(rows, cell, cells));
        let load = |start: lir::Address| -> Nums<'a> {
            let vector = |index| code.load(Access::Vector, ty, start.plus(index * code.target.vector_bytes()));
            let splat = |index| code.load(Access::Splat(ty), ty, start.plus(index * cell.size()));
            if cells == 0 {
                (0..count as u32).map(splat).collect()
            } else {
                separate((0..cells as u32).map(vector).collect())
            }
        };
        let mut parts = Vec::<Nums>::new();
        for &start in &starts {
            let same = starts.iter().zip(&parts).find(|(earlier, _)| **earlier == start).map(|(_, part)| part.clone());
            parts.push(same.unwrap_or_else(|| load(start)));
        }
        (0..count).flat_map(|component| parts.iter().map(move |part| part[component])).collect()
    }

    pub(super) fn store(&mut self, address: &Address, values: &[Value]) {
        let (code, location, cell, count) = (self.code, self.locate(address), address.cell, values.len());
        let is_uniform = |&value: &Value| self.in_batch.value(value) == devpick_wgsl::uniformity::Spread::Uniform;
        let is_one_store = values.iter().all(is_uniform) && address.indices.iter().all(|it| is_uniform(&it.value));
        let values: Vec<_> = values.iter().map(|&value| self.value(value)).collect();
        if is_one_store && location.is_flat() {
            let Row { start, conditions } = self.rows(&location, false).remove(0);
            return code.block(|stray| {
                conditions.into_iter().for_each(|condition| code.jump_if(condition, false, stray));
                store_cells(start, cell, values.iter().map(Lanes::first));
            });
        }
        let components: Vec<_> = values.iter().map(|lanes| self.batch.vectors(lanes)).collect();
        let is_dense = location.step() == Some(u64::from(cell.size()) * count as u64);
        if !is_dense || cell.size() < 4 || cell.size() == 8 && count > 1 {
            return self.scatter(&location, &components);
        }
        let rows = self.rows(&location, false);
        let (mut conditions, starts) = (conditions(&rows), self.starts(&rows, cell, count));
        // Writing back what inactive lanes hold is safe only in memory that no other thread has.
        let masks =
            self.active.masks.as_ref().filter(|_| count == 1 && !(code.target == Baseline && location.is_shared));
        conditions.extend(self.active.masks.as_deref().filter(|_| masks.is_none()).map(all));
        let whole = || {
            let masks = masks.map(|masks| self.batch.masks_for(masks, cell.value_type()));
            for (part, &start) in starts.iter().enumerate() {
                let vectors = interleave(components.iter().map(|component| component[part]).collect());
                self.store_vectors(&location, start, vectors, masks.as_ref().map(|masks| masks[part]));
            }
            Nums::new()
        };
        code.usually(&conditions, whole, || {
            self.scatter(&location, &components);
            Nums::new()
        });
    }

    fn store_vectors(&self, location: &Location, start: lir::Address, vectors: Nums<'a>, mask: Option<Num<'a>>) {
        let code = self.code;
        for (index, vector) in (0..).zip(vectors) {
            let place = start.plus(index * code.target.vector_bytes());
            match mask {
                None => code.store(Access::Vector, place, vector),
                Some(mask) if location.is_shared || code.target == Avx512 => {
                    code.push(Inst::MaskedStore(vector.integers().ty, place, vector.reg, mask.reg));
                }
                Some(mask) => {
                    code.store(Access::Vector, place, mask.select(vector, code.load(Access::Vector, vector.ty, place)))
                }
            }
        }
    }
}

pub fn store_cells<'a>(start: lir::Address, cell: Cell, scalars: impl Iterator<Item = Num<'a>>) {
    for (index, scalar) in (0..).zip(scalars) {
        scalar.code.store(Access::Scalar(cell.size()), start.plus(index * cell.size()), scalar);
    }
}

/// From `x y x y …` to `x x …` and `y y …`, for a power of two of components.
fn separate(mut vectors: Nums) -> Nums {
    for _ in 0..vectors.len().ilog2() {
        let (evens, odds): (Nums, Nums) = vectors.as_chunks().0.iter().map(|&pair| Num::unzip(pair).into()).unzip();
        vectors = evens.into_iter().chain(odds).collect();
    }
    vectors
}

/// The inverse of `separate`.
fn interleave(mut vectors: Nums) -> Nums {
    for _ in 0..vectors.len().ilog2() {
        let (evens, odds) = vectors.split_at(vectors.len() / 2);
        vectors = evens.iter().zip(odds).flat_map(|(&even, &odd)| Num::zip([even, odd])).collect();
    }
    vectors
}
