//! Loads and stores: one scalar where the lanes agree, whole vectors where they are neighbours, else lane by lane.
//!
//! An access that is out of bounds is sent to a harmless place, so no index can reach the process's other memory.

use super::Emitter;
use super::lanes::{ACCESS, Lanes, Vectors, scalar_type, vector_type};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstBuilder, MemFlagsData, types};
use devpick_wgsl::ir::{Address, Cell, RegionId, Space, Type, Value};

/// The start of the scratch memory: zeros for stray loads to find, then room for stray stores.
pub const RESERVED_BYTES: usize = 64;
const SINK: usize = 32;

/// An address, with what is the same for every lane already added up.
pub struct Location {
    base: cl::Value,
    /// Whether the subscripts in `base` are within bounds, unless that is certain.
    is_valid: Option<cl::Value>,
    subscripts: Vec<Subscript>,
}

struct Subscript {
    lanes: Lanes,
    stride: usize,
    bound: cl::Value,
    /// Whether it is known to be within bounds in the active lanes, and in all lanes.
    proven: (bool, bool),
}

impl Location {
    pub fn operands(&self) -> Vec<(Lanes, Type)> {
        self.subscripts.iter().map(|subscript| (subscript.lanes.clone(), Type::I32)).collect()
    }
}

impl Emitter<'_> {
    fn reserve(&mut self, bytes: usize) -> usize {
        let offset = self.scratch_bytes;
        self.scratch_bytes += bytes.next_multiple_of(64);
        offset
    }

    pub(super) fn reserve_for_each_lane(&mut self, bytes: usize) -> usize {
        let lanes =
            if self.has_barriers { self.program.invocations().next_multiple_of(self.lanes) } else { self.lanes };
        self.reserve(bytes * lanes as usize)
    }

    /// The present batch's part of what `reserve_for_each_lane` gave.
    pub(super) fn batch_memory(&mut self, offset: usize, bytes: usize) -> cl::Value {
        let (start, first) = (self.in_scratch(offset), self.f.use_var(self.first_lane));
        if self.has_barriers { self.element(start, first, bytes) } else { start }
    }

    fn in_scratch(&mut self, offset: usize) -> cl::Value {
        ins!(self, iadd(self.scratch, self.long(offset)))
    }

    pub(super) fn lay_out_regions(&mut self) {
        let zeros = self.vector_constant(types::I32X4, |_| 0);
        self.store_vectors(&[zeros], self.scratch);
        for (index, (region, cells)) in self.program.regions.iter().zip(self.program.cells()).enumerate() {
            self.region_offsets[index] = match &region.space {
                _ if cells.is_empty() => continue,
                Space::Private => self.reserve_for_each_lane(region.size as usize),
                Space::Workgroup => self.reserve(region.size as usize),
                Space::Constant(bytes) => {
                    self.tables.insert(RegionId(index), bytes.clone());
                    continue;
                }
                _ => continue,
            };
        }
    }

    fn region_start(&mut self, region: RegionId) -> cl::Value {
        let offset = self.region_offsets[region.0];
        match &self.program[region].space {
            Space::Storage | Space::Uniform => self.argument(region.0),
            Space::Workgroup => self.in_scratch(offset),
            Space::Private => self.batch_memory(offset, self.program[region].size as usize),
            Space::Constant(_) => {
                ins!(self, iconst(types::I64, self.tables[&region].as_ptr().expose_provenance() as i64))
            }
        }
    }

    fn both(&mut self, known: Option<cl::Value>, condition: cl::Value) -> Option<cl::Value> {
        Some(known.map_or(condition, |known| ins!(self, band(known, condition))))
    }

    pub(super) fn locate(&mut self, address: &Address) -> Location {
        // The lanes' private arrays are interleaved cell by cell, so that equal subscripts make neighbours.
        let is_interleaved = self.program[address.region].space == Space::Private && self.program.invocations() > 1;
        let scale = if is_interleaved { self.lanes as usize } else { 1 };
        let base = ins!(self, iadd(self.region_start(address.region), self.long(address.offset as usize * scale)));
        let mut location = Location { base, is_valid: None, subscripts: Vec::new() };
        for index in &address.indices {
            let (lanes, bound, stride) =
                (self.value(index.value), self.value(index.bound), index.stride as usize * scale);
            let subscript = Subscript {
                lanes,
                stride,
                bound: self.first_of(&bound),
                proven: (index.proven, index.proven && self.is_full),
            };
            match subscript.lanes {
                Lanes::Uniform(value) => {
                    (location.base, location.is_valid) =
                        self.step((location.base, location.is_valid), &subscript, value)
                }
                _ => location.subscripts.push(subscript),
            }
        }
        if is_interleaved {
            let (lanes, bound) = (Lanes::Ramp(self.int(0)), self.int(self.lanes));
            location.subscripts.push(Subscript {
                lanes,
                stride: address.cell.size() as usize,
                bound,
                proven: (true, true),
            });
        }
        location
    }

    fn step(
        &mut self,
        (base, is_valid): (cl::Value, Option<cl::Value>),
        subscript: &Subscript,
        value: cl::Value,
    ) -> (cl::Value, Option<cl::Value>) {
        let is_within = ins!(self, icmp(IntCC::UnsignedLessThan, value, subscript.bound));
        (
            self.element(base, value, subscript.stride),
            if subscript.proven.0 { is_valid } else { self.both(is_valid, is_within) },
        )
    }

    /// One lane's pointer, given its subscripts, and whether those are within bounds.
    pub(super) fn pointer(
        &mut self,
        location: &Location,
        subscripts: &[cl::Value],
        writes: bool,
    ) -> (cl::Value, Option<cl::Value>) {
        let steps = location.subscripts.iter().zip(subscripts);
        let (pointer, is_valid) = steps.fold((location.base, location.is_valid), |so_far, (subscript, &value)| {
            self.step(so_far, subscript, value)
        });
        let stray = self.in_scratch(if writes { SINK } else { 0 });
        (is_valid.map_or(pointer, |is_valid| ins!(self, select(is_valid, pointer, stray))), is_valid)
    }

    /// If the lanes reach one after another: where they start, and the condition that all of them are within bounds.
    fn neighbours(&mut self, location: &Location, cell: Cell, count: usize) -> Option<(cl::Value, Option<cl::Value>)> {
        let [Subscript { lanes: Lanes::Ramp(first), stride, bound, proven }] = location.subscripts[..] else {
            return None;
        };
        if cell.size() < 4 || stride != cell.size() as usize * count {
            return None;
        }
        let end = ins!(self, iadd(ins!(self, uextend(types::I64, first)), self.long(self.lanes as usize)));
        let fits = ins!(self, icmp(IntCC::UnsignedLessThanOrEqual, end, ins!(self, uextend(types::I64, bound))));
        Some((
            self.element(location.base, first, stride),
            if proven.1 { location.is_valid } else { self.both(location.is_valid, fits) },
        ))
    }

    pub(super) fn load_cell(&mut self, cell: Cell, flags: MemFlagsData, pointer: cl::Value, offset: u32) -> cl::Value {
        match cell {
            Cell::I8 => ins!(self, uload8(types::I32, flags, pointer, offset as i32)),
            Cell::I16 => ins!(self, uload16(types::I32, flags, pointer, offset as i32)),
            _ => ins!(self, load(scalar_type(cell.value_type()), flags, pointer, offset as i32)),
        }
    }

    pub(super) fn load(&mut self, address: &Address, results: &[Value]) {
        let (location, cell, ty, count) =
            (self.locate(address), address.cell, address.cell.value_type(), results.len());
        let one_lane = |emitter: &mut Self, subscripts: &[cl::Value]| -> Vectors {
            let (pointer, _) = emitter.pointer(&location, subscripts, false);
            (0..count as u32).map(|index| emitter.load_cell(cell, ACCESS, pointer, index * cell.size())).collect()
        };
        let gather = |emitter: &mut Self| emitter.lane_by_lane(&location.operands(), &vec![ty; count], one_lane);
        let loaded = if location.subscripts.is_empty() {
            one_lane(self, &[]).into_iter().map(Lanes::Uniform).collect()
        } else if let Some((start, condition)) = self.neighbours(&location, cell, count) {
            let each = self.vector_count(ty);
            let whole = |emitter: &mut Self| {
                let vectors = emitter.load_vectors(vector_type(ty), start, count * each);
                emitter.separate(vectors, count)
            };
            let ragged =
                |emitter: &mut Self| gather(emitter).iter().flat_map(|lanes| emitter.vectors(lanes, ty)).collect();
            let vectors = match condition {
                Some(condition) => self.usually(condition, whole, ragged),
                None => whole(self),
            };
            vectors.chunks(each).map(|component| Lanes::Varying(component.into())).collect()
        } else {
            gather(self)
        };
        results.iter().zip(loaded).for_each(|(&result, lanes)| self.define(result, lanes));
    }

    pub(super) fn store(&mut self, address: &Address, values: &[Value]) {
        let (location, cell, ty, count) = (self.locate(address), address.cell, address.cell.value_type(), values.len());
        let values: Vec<_> = values.iter().map(|&value| self.value(value)).collect();
        let one_lane = |emitter: &mut Self, scalars: &[cl::Value]| {
            let (subscripts, values) = scalars.split_at(location.subscripts.len());
            let (pointer, _) = emitter.pointer(&location, subscripts, true);
            for (offset, &value) in (0..).step_by(cell.size() as usize).zip(values) {
                match cell {
                    Cell::I8 => ins!(emitter, istore8(ACCESS, value, pointer, offset)),
                    Cell::I16 => ins!(emitter, istore16(ACCESS, value, pointer, offset)),
                    _ => ins!(emitter, store(ACCESS, value, pointer, offset)),
                };
            }
            Vectors::new()
        };
        let scatter = |emitter: &mut Self| {
            let operands: Vec<_> =
                location.operands().into_iter().chain(values.iter().map(|lanes| (lanes.clone(), ty))).collect();
            emitter.lane_by_lane(&operands, &[], one_lane);
            Vectors::new()
        };
        if location.subscripts.is_empty() && values.iter().all(|lanes| matches!(lanes, Lanes::Uniform(_))) {
            let scalars: Vec<_> = values.iter().map(|lanes| self.first_of(lanes)).collect();
            one_lane(self, &scalars);
            return;
        }
        let Some((start, mut condition)) = self.neighbours(&location, cell, count) else { return drop(scatter(self)) };
        // Writing back what inactive lanes hold is safe only in memory that no other thread has.
        let blends = !self.is_full && count == 1 && self.program[address.region].space != Space::Storage;
        let mask = self.current_mask();
        if !self.is_full && !blends {
            let is_full = ins!(self, icmp(IntCC::Equal, mask, self.all_lanes()));
            condition = self.both(condition, is_full);
        }
        let whole = |emitter: &mut Self| {
            let mut values = values.clone();
            if blends {
                let old = Lanes::Varying(emitter.load_vectors(vector_type(ty), start, emitter.vector_count(ty)));
                let active = emitter.flags_from_bits(mask);
                values[0] = emitter.select(&active, &values[0], &old, ty);
            }
            let components = values.iter().flat_map(|lanes| emitter.vectors(lanes, ty)).collect();
            let vectors = emitter.interleave(components, count);
            emitter.store_vectors(&vectors, start);
            Vectors::new()
        };
        match condition {
            Some(condition) => self.usually(condition, whole, scatter),
            None => whole(self),
        };
    }

    /// From `x y x y …` to `x x … y y …`, for 1, 2 or 4 components of 32 bits.
    fn separate(&mut self, mut vectors: Vectors, components: usize) -> Vectors {
        for _ in 0..components.ilog2() {
            let (ty, pairs) = (self.type_of(vectors[0]), vectors.as_chunks::<2>().0);
            let picks =
                [[0, 2, 4, 6], [1, 3, 5, 7]].into_iter().flat_map(|words| pairs.iter().map(move |&pair| (pair, words)));
            vectors = picks.map(|(pair, words)| self.shuffle(ty, pair, words)).collect();
        }
        vectors
    }

    /// The inverse of `separate`.
    fn interleave(&mut self, mut vectors: Vectors, components: usize) -> Vectors {
        for _ in 0..components.ilog2() {
            let (ty, (evens, odds)) = (self.type_of(vectors[0]), vectors.split_at(vectors.len() / 2));
            let zip = |(&even, &odd)| [[0, 4, 1, 5], [2, 6, 3, 7]].map(|words| self.shuffle(ty, [even, odd], words));
            vectors = evens.iter().zip(odds).flat_map(zip).collect();
        }
        vectors
    }
}
