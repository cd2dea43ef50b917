//! A value across the lanes of a batch, and the ways between its forms.

use super::Emitter;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, Endianness, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, types};
use devpick_wgsl::ir::Type;
use smallvec::SmallVec;

/// Cranelift's vectors have 128 bits, so a batch takes several.
pub type Vectors = SmallVec<[cl::Value; 4]>;

/// An access that cannot fault, at any alignment.
pub const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();
/// A read of memory that nothing changes, which may be made anywhere.
pub const FIXED: MemFlagsData = ACCESS.with_readonly().with_can_move();

#[derive(Clone)]
pub enum Lanes {
    /// One scalar for all. A boolean is an `i8`.
    Uniform(cl::Value),
    /// This `i32` in the first lane, and one more in each next.
    Ramp(cl::Value),
    Varying(Vectors),
    /// Booleans, both as bits for branching and as `i32x4` masks for blending. Cranelift drops the unused form.
    Flags(cl::Value, Vectors),
}

pub fn scalar_type(ty: Type) -> cl::Type {
    match ty {
        Type::Bool => types::I8,
        Type::I32 => types::I32,
        Type::I64 => types::I64,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
    }
}

pub fn vector_type(ty: Type) -> cl::Type {
    match ty {
        Type::Bool | Type::I32 => types::I32X4,
        Type::I64 => types::I64X2,
        Type::F32 => types::F32X4,
        Type::F64 => types::F64X2,
    }
}

impl Emitter<'_> {
    pub(super) fn type_of(&self, value: cl::Value) -> cl::Type {
        self.f.func.dfg.value_type(value)
    }

    pub(super) fn vector_count(&self, ty: Type) -> usize {
        (self.lanes / vector_type(ty).lane_count()) as usize
    }

    pub(super) fn int(&mut self, value: u32) -> cl::Value {
        ins!(self, iconst(types::I32, i64::from(value)))
    }

    pub(super) fn long(&mut self, value: usize) -> cl::Value {
        ins!(self, iconst(types::I64, value as i64))
    }

    pub(super) fn all_lanes(&mut self) -> cl::Value {
        self.int((1 << self.lanes) - 1)
    }

    /// A vector with `bits(lane)` in each lane.
    pub(super) fn vector_constant(&mut self, ty: cl::Type, bits: impl Fn(u32) -> u64) -> cl::Value {
        let lane_bytes = |lane| bits(lane).to_le_bytes().into_iter().take(ty.lane_bits() as usize / 8);
        let constant = self.f.func.dfg.constants.insert((0..ty.lane_count()).flat_map(lane_bytes).collect());
        ins!(self, vconst(ty, constant))
    }

    pub(super) fn cast(&mut self, ty: cl::Type, value: cl::Value) -> cl::Value {
        match self.type_of(value) {
            same if same == ty => value,
            _ => ins!(self, bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)),
        }
    }

    /// Four of the eight 32-bit words of `a` and `b`, as a `ty`.
    pub(super) fn shuffle(&mut self, ty: cl::Type, [a, b]: [cl::Value; 2], words: [u8; 4]) -> cl::Value {
        let pattern =
            self.f.func.dfg.immediates.push(words.into_iter().flat_map(|word| 4 * word..4 * word + 4).collect());
        let bytes = ins!(self, shuffle(self.cast(types::I8X16, a), self.cast(types::I8X16, b), pattern));
        self.cast(ty, bytes)
    }

    /// The low halves of 64-bit lanes.
    pub(super) fn narrow(&mut self, wide: &[cl::Value]) -> Vectors {
        wide.as_chunks().0.iter().map(|&pair| self.shuffle(types::I32X4, pair, [0, 2, 4, 6])).collect()
    }

    /// `i32x4` lanes as `i64x2` lanes.
    pub(super) fn widen(&mut self, narrow: &[cl::Value], signed: bool) -> Vectors {
        let halves = |&vector: &cl::Value| match signed {
            true => [ins!(self, swiden_low(vector)), ins!(self, swiden_high(vector))],
            false => [ins!(self, uwiden_low(vector)), ins!(self, uwiden_high(vector))],
        };
        narrow.iter().flat_map(halves).collect()
    }

    pub(super) fn vectors(&mut self, lanes: &Lanes, ty: Type) -> Vectors {
        match *lanes {
            Lanes::Uniform(scalar) => {
                let scalar =
                    if ty == Type::Bool { ins!(self, ineg(ins!(self, uextend(types::I32, scalar)))) } else { scalar };
                Vectors::from_elem(ins!(self, splat(vector_type(ty), scalar)), self.vector_count(ty))
            }
            Lanes::Ramp(first) => {
                let (first, starts) = (ins!(self, splat(types::I32X4, first)), (0..self.lanes).step_by(4));
                let quad =
                    |start| ins!(self, iadd(first, self.vector_constant(types::I32X4, |lane| u64::from(start + lane))));
                starts.map(quad).collect()
            }
            Lanes::Varying(ref vectors) | Lanes::Flags(_, ref vectors) => vectors.clone(),
        }
    }

    /// Booleans as one bit for each lane.
    pub(super) fn bits(&mut self, lanes: &Lanes) -> cl::Value {
        match *lanes {
            Lanes::Flags(bits, _) => bits,
            _ => ins!(self, select(self.first_of(lanes), self.all_lanes(), self.int(0))),
        }
    }

    pub(super) fn first_of(&mut self, lanes: &Lanes) -> cl::Value {
        match *lanes {
            Lanes::Uniform(scalar) | Lanes::Ramp(scalar) => scalar,
            Lanes::Varying(ref vectors) => ins!(self, extractlane(vectors[0], 0)),
            Lanes::Flags(bits, _) => ins!(self, ireduce(types::I8, ins!(self, band(bits, self.int(1))))),
        }
    }

    pub(super) fn flags_from_bits(&mut self, bits: cl::Value) -> Lanes {
        let (everywhere, starts) = (ins!(self, splat(types::I32X4, bits)), (0..self.lanes).step_by(4));
        let quad = |start: u32| {
            let own = self.vector_constant(types::I32X4, |lane| 1u64 << (start + lane));
            ins!(self, icmp(IntCC::Equal, ins!(self, band(everywhere, own)), own))
        };
        Lanes::Flags(bits, starts.map(quad).collect())
    }

    pub(super) fn flags_from_masks(&mut self, masks: Vectors) -> Lanes {
        let mut bits = self.int(0);
        for (index, &mask) in (0..).zip(&masks) {
            bits =
                ins!(self, bor(bits, ins!(self, ishl(ins!(self, vhigh_bits(types::I32, mask)), self.int(4 * index)))));
        }
        Lanes::Flags(bits, masks)
    }

    pub(super) fn select(&mut self, condition: &Lanes, accept: &Lanes, reject: &Lanes, ty: Type) -> Lanes {
        if let (Lanes::Uniform(condition), Lanes::Uniform(accept), Lanes::Uniform(reject)) = (condition, accept, reject)
        {
            return Lanes::Uniform(ins!(self, select(*condition, *accept, *reject)));
        }
        let masks = self.vectors(condition, Type::Bool);
        let masks = if ty.bits() == 64 { self.widen(&masks, true) } else { masks };
        let arms = self.vectors(accept, ty).into_iter().zip(self.vectors(reject, ty));
        let blend = |(mask, (a, b))| ins!(self, bitselect(self.cast(vector_type(ty), mask), a, b));
        let vectors = masks.into_iter().zip(arms).map(blend).collect();
        match ty {
            Type::Bool => {
                Lanes::Flags(ins!(self, bitselect(self.bits(condition), self.bits(accept), self.bits(reject))), vectors)
            }
            _ => Lanes::Varying(vectors),
        }
    }

    fn stack_slot(&mut self, index: usize) -> cl::Value {
        while self.stack_slots.len() <= index {
            let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * self.lanes, 4);
            self.stack_slots.push(self.f.create_sized_stack_slot(slot));
        }
        ins!(self, stack_addr(types::I64, self.stack_slots[index], 0))
    }

    pub(super) fn load_vectors(&mut self, ty: cl::Type, from: cl::Value, count: usize) -> Vectors {
        (0..count).map(|index| ins!(self, load(ty, ACCESS, from, 16 * index as i32))).collect()
    }

    pub(super) fn store_vectors(&mut self, vectors: &[cl::Value], to: cl::Value) {
        (0..).zip(vectors).for_each(|(index, &vector)| _ = ins!(self, store(ACCESS, vector, to, 16 * index)));
    }

    /// `base + index * stride`, for an unsigned `i32` index.
    pub(super) fn element(&mut self, base: cl::Value, index: cl::Value, stride: usize) -> cl::Value {
        ins!(self, iadd(base, ins!(self, imul(ins!(self, uextend(types::I64, index)), self.long(stride)))))
    }

    /// What has no SIMD form: a loop that runs `body` on the scalars of each active lane in turn.
    ///
    /// The results of other lanes are arbitrary.
    pub(super) fn lane_by_lane(
        &mut self,
        operands: &[(Lanes, Type)],
        results: &[Type],
        body: impl FnOnce(&mut Self, &[cl::Value]) -> Vectors,
    ) -> Vec<Lanes> {
        for (index, (lanes, _)) in operands.iter().enumerate() {
            if let Lanes::Varying(vectors) = lanes {
                let slot = self.stack_slot(index);
                self.store_vectors(vectors, slot);
            }
        }
        let (header, done, remaining) = (self.f.create_block(), self.f.create_block(), self.f.declare_var(types::I32));
        let mask = self.current_mask();
        self.f.def_var(remaining, mask);
        self.fall_into(header);
        let left = self.f.use_var(remaining);
        let lane = ins!(self, ctz(left));
        let place = |emitter: &mut Self, index, ty| {
            let slot = emitter.stack_slot(index);
            emitter.element(slot, lane, vector_type(ty).lane_bits() as usize / 8)
        };
        let scalar = |(index, (lanes, ty)): (usize, &(Lanes, Type))| match *lanes {
            Lanes::Uniform(scalar) => scalar,
            Lanes::Ramp(first) => ins!(self, iadd(first, lane)),
            Lanes::Varying(_) => ins!(self, load(scalar_type(*ty), ACCESS, place(self, index, *ty), 0)),
            Lanes::Flags(bits, _) => {
                ins!(self, ireduce(types::I8, ins!(self, band(ins!(self, ushr(bits, lane)), self.int(1)))))
            }
        };
        let scalars: Vec<_> = operands.iter().enumerate().map(scalar).collect();
        let outputs = || (operands.len()..).zip(results.iter().copied());
        for ((index, ty), value) in outputs().zip(body(self, &scalars)) {
            let value = if ty == Type::Bool { ins!(self, ineg(ins!(self, uextend(types::I32, value)))) } else { value };
            ins!(self, store(ACCESS, value, place(self, index, ty), 0));
        }
        let left = ins!(self, band(left, ins!(self, isub(left, self.int(1)))));
        self.f.def_var(remaining, left);
        ins!(self, brif(left, header, &[], done, &[]));
        self.f.switch_to_block(done);

        let gather = |(index, ty)| {
            let slot = self.stack_slot(index);
            let vectors = self.load_vectors(vector_type(ty), slot, self.vector_count(ty));
            if ty == Type::Bool { self.flags_from_masks(vectors) } else { Lanes::Varying(vectors) }
        };
        outputs().map(gather).collect()
    }
}
