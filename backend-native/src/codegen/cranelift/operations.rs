//! The LIR's operations in Cranelift's, most of which take scalars and vectors alike.

use super::{ACCESS, Emitter};
use crate::codegen::lir::{Access, Address, Atomic, Class, Half, Op, Reg, Rounding, Signs, Test};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self as cl, AtomicRmwOp, InstBuilder, MemFlagsData};
use devpick_wgsl::ir::{Binary, Type};

const ALIGNED: MemFlagsData = MemFlagsData::trusted();

fn word(ty: Type) -> cl::Type {
    if ty.bits() == 64 { I64 } else { I32 }
}

fn words(ty: Type) -> cl::Type {
    if ty.bits() == 64 { I64X2 } else { I32X4 }
}

fn vector(ty: Type) -> cl::Type {
    match ty {
        Type::F32 => F32X4,
        Type::F64 => F64X2,
        _ => words(ty),
    }
}

impl Emitter<'_> {
    /// A scalar has 64 bits.
    pub(super) fn operation(&mut self, class: Class, op: Op) -> cl::Value {
        let value = self.of_any_width(class, op);
        if class == Class::Scalar { self.cast(I64, value) } else { value }
    }

    fn of_any_width(&mut self, class: Class, op: Op) -> cl::Value {
        match op {
            Op::Copy(a) => self.held(a),
            Op::Load(access, address) => self.load(access, address),
            Op::LoadEach(ty, address) => {
                let cells = (0..).zip(self.cells(ty, address));
                let zeros = ins!(self, splat(words(ty), ins!(self, iconst(word(ty), 0))));
                cells.fold(zeros, |vector, (lane, cell)| {
                    ins!(self, insertlane(vector, ins!(self, load(word(ty), ACCESS, cell, address.offset)), lane))
                })
            }
            Op::Atomic(ty, address, op) => self.atomic(word(ty), address, op),
            Op::Binary(op, ty, a, b) if class == Class::Scalar => {
                let [a, b] = [a, b].map(|reg| self.read(word(ty), reg));
                self.binary(op, a, b)
            }
            Op::Binary(op @ (Binary::Shl | Binary::Shr | Binary::SignedShr), ty, a, b) => self.shift(op, ty, a, b),
            Op::Binary(op, ty, a, b) => {
                let [a, b] = [a, b].map(|reg| self.read(vector(ty), reg));
                self.binary(op, a, b)
            }
            Op::AndNot(a, b) => ins!(self, band(self.read(I32X4, a), ins!(self, bnot(self.read(I32X4, b))))),
            Op::Choose(test, a, b) => ins!(self, select(self.test(test), self.held(a), self.held(b))),
            Op::TrailingZeros(a) => ins!(self, ctz(self.held(a))),
            Op::Splat(ty, a) => ins!(self, splat(words(ty), self.read(word(ty), a))),
            Op::FirstLane(ty, a) => ins!(self, extractlane(self.read(words(ty), a), 0)),
            Op::Bits(ty, mask) => ins!(self, vhigh_bits(I32, self.read(words(ty), mask))),
            Op::Blend(ty, mask, a, b) => {
                let [mask, a, b] = [mask, a, b].map(|reg| self.read(words(ty), reg));
                ins!(self, bitselect(mask, a, b))
            }
            Op::MultiplyLow(a, b) => {
                let [a, b] = [a, b].map(|reg| ins!(self, uwiden_low(self.shuffle([reg; 2], [0, 2, 0, 2]))));
                ins!(self, imul(a, b))
            }
            Op::Fma(ty, signs, a, b, c) => {
                let [a, b, c] = [a, b, c].map(|reg| self.read(vector(ty), reg));
                let a = if signs == Signs::MinusProduct { ins!(self, fneg(a)) } else { a };
                ins!(self, fma(a, b, if signs == Signs::MinusAddend { ins!(self, fneg(c)) } else { c }))
            }
            Op::Sqrt(ty, a) => ins!(self, sqrt(self.read(vector(ty), a))),
            Op::Round(ty, Rounding::Nearest, a) => ins!(self, nearest(self.read(vector(ty), a))),
            Op::Round(ty, Rounding::Down, a) => ins!(self, floor(self.read(vector(ty), a))),
            Op::Round(ty, Rounding::Up, a) => ins!(self, ceil(self.read(vector(ty), a))),
            Op::Round(ty, Rounding::TowardsZero, a) => ins!(self, trunc(self.read(vector(ty), a))),
            Op::ToFloat { is_signed: true, from } => ins!(self, fcvt_from_sint(F32X4, self.read(I32X4, from))),
            Op::ToFloat { from, .. } => ins!(self, fcvt_from_uint(F32X4, self.read(I32X4, from))),
            Op::ToInteger { is_signed: true, from } => ins!(self, fcvt_to_sint_sat(I32X4, self.read(F32X4, from))),
            Op::ToInteger { from, .. } => ins!(self, fcvt_to_uint_sat(I32X4, self.read(F32X4, from))),
            Op::Extend { is_signed: true, half, from } => ins!(self, swiden_low(self.half(I32X4, half, from))),
            Op::Extend { half, from, .. } => ins!(self, uwiden_low(self.half(I32X4, half, from))),
            Op::Promote(half, from) => ins!(self, fvpromote_low(self.half(F32X4, half, from))),
            Op::Demote(a, b) => {
                let halves = [a, b].map(|reg| ins!(self, fvdemote(self.read(F64X2, reg))));
                self.shuffle_values(halves, [0, 1, 4, 5])
            }
            Op::Pick(half, a, b) => self.shuffle([a, b], [0, 2, 4, 6].map(|word| word + half as u8)),
            Op::Zip(half, a, b) => self.shuffle([a, b], [0, 4, 1, 5].map(|word| word + 2 * half as u8)),
            Op::Gather(..) | Op::EstimateRsqrt(_) | Op::Scale(..) => unreachable!("the baseline has no {op:?}"),
        }
    }

    /// A pointer, and an offset from it.
    pub(super) fn address(&mut self, Address { base, index, offset }: Address) -> (cl::Value, i32) {
        let base = self.held(base);
        let Some((index, scale)) = index else { return (base, offset) };
        (ins!(self, iadd(base, ins!(self, ishl(self.held(index), self.int(scale.ilog2().into()))))), offset)
    }

    fn int(&mut self, value: i64) -> cl::Value {
        ins!(self, iconst(I64, value))
    }

    fn load(&mut self, access: Access, address: Address) -> cl::Value {
        let (from, offset) = self.address(address);
        match access {
            Access::Scalar(1) => ins!(self, uload8(I32, ACCESS, from, offset)),
            Access::Scalar(2) => ins!(self, uload16(I32, ACCESS, from, offset)),
            Access::Scalar(bytes) => ins!(self, load(if bytes == 8 { I64 } else { I32 }, ACCESS, from, offset)),
            Access::Splat(ty) => {
                ins!(self, splat(vector(ty), ins!(self, load(vector(ty).lane_type(), ACCESS, from, offset))))
            }
            Access::Vector => ins!(self, load(I32X4, ACCESS, from, offset)),
        }
    }

    /// A pointer for each lane of an address whose index is a vector. Its offset is still to be added.
    fn cells(&mut self, ty: Type, Address { base, index, .. }: Address) -> Vec<cl::Value> {
        let (indices, scale) = index.expect("the lanes have a vector of indices");
        let (base, indices) = (self.held(base), self.read(words(ty), indices));
        let cell = |lane| {
            let index = ins!(self, extractlane(indices, lane));
            ins!(self, iadd(base, ins!(self, ishl(self.cast(I64, index), self.int(scale.ilog2().into())))))
        };
        (0..words(ty).lane_count() as u8).map(cell).collect()
    }

    pub(super) fn store_each(&mut self, ty: Type, address: Address, value: Reg) {
        let vector = self.read(words(ty), value);
        for (lane, cell) in (0..).zip(self.cells(ty, address)) {
            ins!(self, store(ACCESS, ins!(self, extractlane(vector, lane)), cell, address.offset));
        }
    }

    fn atomic(&mut self, ty: cl::Type, address: Address, op: Atomic) -> cl::Value {
        let (start, offset) = self.address(address);
        let cell = ins!(self, iadd(start, self.int(offset.into())));
        match op {
            Atomic::Load => ins!(self, atomic_load(ty, ALIGNED, cell)),
            Atomic::Add(a) => ins!(self, atomic_rmw(ty, ALIGNED, AtomicRmwOp::Add, cell, self.read(ty, a))),
            Atomic::Exchange(a) => ins!(self, atomic_rmw(ty, ALIGNED, AtomicRmwOp::Xchg, cell, self.read(ty, a))),
            Atomic::CompareExchange { expected, new } => {
                ins!(self, atomic_cas(ALIGNED, cell, self.read(ty, expected), self.read(ty, new)))
            }
        }
    }

    pub(super) fn test(&mut self, Test { op, ty, a, b }: Test) -> cl::Value {
        let [a, b] = [a, b].map(|reg| self.read(word(ty), reg));
        self.binary(op, a, b)
    }

    /// A vector that starts with one half of another.
    fn half(&mut self, ty: cl::Type, half: Half, from: Reg) -> cl::Value {
        let moved = if half == Half::Low { self.held(from) } else { self.shuffle([from; 2], [2, 3, 2, 3]) };
        self.cast(ty, moved)
    }

    fn shuffle(&mut self, sources: [Reg; 2], words: [u8; 4]) -> cl::Value {
        let sources = sources.map(|reg| self.held(reg));
        self.shuffle_values(sources, words)
    }

    /// Four of the eight 32-bit words of two vectors.
    fn shuffle_values(&mut self, [a, b]: [cl::Value; 2], words: [u8; 4]) -> cl::Value {
        let pattern =
            self.f.func.dfg.immediates.push(words.into_iter().flat_map(|word| 4 * word..4 * word + 4).collect());
        let bytes = ins!(self, shuffle(self.cast(I8X16, a), self.cast(I8X16, b), pattern));
        self.cast(I32X4, bytes)
    }

    /// Cranelift shifts all lanes by one amount, so other amounts are taken a lane at a time.
    fn shift(&mut self, op: Binary, ty: Type, a: Reg, b: Reg) -> cl::Value {
        let a = self.read(words(ty), a);
        if let Some(amount) = self.function.lane_bits(b, ty) {
            let amount = self.int(amount as i64);
            return self.binary(op, a, amount);
        }
        let b = self.read(words(ty), b);
        (0..words(ty).lane_count() as u8).fold(a, |shifted, lane| {
            let [a, b] = [a, b].map(|vector| ins!(self, extractlane(vector, lane)));
            ins!(self, insertlane(shifted, self.binary(op, a, b), lane))
        })
    }

    fn binary(&mut self, op: Binary, a: cl::Value, b: cl::Value) -> cl::Value {
        use Binary::*;
        let ty = self.f.func.dfg.value_type(a);
        let is_float = ty.lane_type().is_float();
        let compare = |emitter: &mut Self, integer: IntCC, float: FloatCC| {
            if is_float { ins!(emitter, fcmp(float, a, b)) } else { ins!(emitter, icmp(integer, a, b)) }
        };
        match op {
            Eq => compare(self, IntCC::Equal, FloatCC::Equal),
            Ne => compare(self, IntCC::NotEqual, FloatCC::NotEqual),
            Lt => compare(self, IntCC::UnsignedLessThan, FloatCC::LessThan),
            Le => compare(self, IntCC::UnsignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            SignedLt => ins!(self, icmp(IntCC::SignedLessThan, a, b)),
            SignedLe => ins!(self, icmp(IntCC::SignedLessThanOrEqual, a, b)),
            Add if is_float => ins!(self, fadd(a, b)),
            Sub if is_float => ins!(self, fsub(a, b)),
            Mul if is_float => ins!(self, fmul(a, b)),
            Div if is_float => ins!(self, fdiv(a, b)),
            // Cranelift's `fmin` is slow, and gives NaN.
            Min | Max if is_float => {
                let prefers_a = if op == Min { self.binary(Lt, a, b) } else { self.binary(Lt, b, a) };
                ins!(self, bitselect(self.cast(ty, prefers_a), a, b))
            }
            Add => ins!(self, iadd(a, b)),
            Sub => ins!(self, isub(a, b)),
            Mul => ins!(self, imul(a, b)),
            Div => ins!(self, udiv(a, b)),
            And => ins!(self, band(a, b)),
            Or => ins!(self, bor(a, b)),
            Xor => ins!(self, bxor(a, b)),
            Shl => ins!(self, ishl(a, b)),
            Shr => ins!(self, ushr(a, b)),
            SignedShr => ins!(self, sshr(a, b)),
            Min => ins!(self, umin(a, b)),
            Max => ins!(self, umax(a, b)),
            SignedMin => ins!(self, smin(a, b)),
            SignedMax => ins!(self, smax(a, b)),
            MulHigh | Rem | SignedDiv | SignedRem | Pow | Atan2 | Shuffle => unreachable!("the LIR spells {op:?} out"),
        }
    }
}
