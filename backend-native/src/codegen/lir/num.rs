//! A register with the type of its contents, and the operations that every type has.

use super::{Builder, Class, Constant, Op, Reg, Rounding, Signs, Test};
use crate::codegen::InstructionSet;
use devpick_wgsl::ir::{Binary, Type};
use smallvec::SmallVec;

/// A scalar, a vector or a mask. A scalar boolean is 0 or 1.
#[derive(Clone, Copy)]
pub struct Num<'a> {
    pub code: &'a Builder,
    pub ty: Type,
    pub reg: Reg,
}

pub type Nums<'a> = SmallVec<[Num<'a>; 4]>;

impl PartialEq for Num<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.reg == other.reg
    }
}

/// What can stand beside a [`Num`]: another, or a constant of its type, as bits or as a number.
pub trait Operand<'a> {
    fn beside(self, other: Num<'a>) -> Num<'a>;
}

impl<'a> Operand<'a> for Num<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for u64 {
    fn beside(self, other: Num<'a>) -> Num<'a> {
        other.code.number(other.class(), other.ty, self)
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Num<'a>) -> Num<'a> {
        other.like(if other.ty == Type::F32 { (self as f32).to_bits().into() } else { self.to_bits() })
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'a, T: Operand<'a>> std::ops::$name<T> for Num<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem, BitAnd bitand And, BitOr bitor Or);
operators!(BitXor bitxor Xor, Shl shl Shl, Shr shr Shr);

impl std::ops::Not for Num<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ self.ty.ones()
    }
}

impl std::ops::Neg for Num<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty.is_float() { self ^ self.sign_bit() } else { self.like(0) - self }
    }
}

impl Builder {
    /// A constant with these bits in every lane.
    pub fn number(&self, class: Class, ty: Type, bits: u64) -> Num<'_> {
        let bits = bits & ty.ones();
        let filled = if class == Class::Scalar { bits } else { bits * (u64::MAX / ty.ones()) };
        self.constant(class, ty, Constant::Bits(filled))
    }

    pub fn int(&self, value: u32) -> Num<'_> {
        self.number(Class::Scalar, Type::I32, value.into())
    }

    pub fn long(&self, value: u64) -> Num<'_> {
        self.number(Class::Scalar, Type::I64, value)
    }
}

impl<'a> Num<'a> {
    pub fn class(self) -> Class {
        self.code.class(self.reg)
    }

    pub fn is_scalar(self) -> bool {
        self.class() == Class::Scalar
    }

    /// Its bits, if they are constant and the same in every lane.
    pub fn known(self) -> Option<u64> {
        self.code.lane_bits(self.reg, self.ty)
    }

    pub fn like(self, value: impl Operand<'a>) -> Self {
        value.beside(self)
    }

    pub fn retyped(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    /// The same bits, as integers.
    pub fn integers(self) -> Self {
        self.retyped(if self.ty.bits() == 64 { Type::I64 } else { Type::I32 })
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.ty.bits() - 1)
    }

    pub(super) fn copy(self) -> Self {
        self.code.here(self.class(), self.ty, Op::Copy(self.reg))
    }

    /// An operation whose result is of the same class and type.
    pub(super) fn then(self, op: Op) -> Self {
        self.code.pure(self.class(), self.ty, op)
    }

    /// Any operation of the IR but `Pow`, `Atan2` and `Shuffle`. For floats, see [`Op::Binary`].
    pub fn binary(self, op: Binary, other: impl Operand<'a>) -> Self {
        use Binary::*;
        let (a, b) = (self, other.beside(self));
        if let Some(simpler) = a.folded(op, b).or_else(|| a.spelt_out(op, b)) {
            return simpler;
        }
        match op {
            _ if op.is_comparison() && a.is_scalar() => {
                let [yes, no] = [1, 0].map(|bits| a.code.int(bits).reg);
                a.then(Op::Choose(Test { op, ty: a.integers().ty, a: a.reg, b: b.reg }, yes, no)).retyped(Type::Bool)
            }
            _ if op.is_comparison() => a.code.pure(Class::Mask, Type::Bool, Op::Binary(op, a.ty, a.reg, b.reg)),
            And | Or | Xor => a.then(Op::Binary(op, a.integers().ty, a.reg, b.reg)),
            _ => a.then(Op::Binary(op, a.ty, a.reg, b.reg)),
        }
    }

    fn folded(self, op: Binary, b: Self) -> Option<Self> {
        use Binary::*;
        let (a, ty) = (self, self.ty);
        if ty.is_float() {
            let is_power_of_two = |bits: &u64| bits.trailing_zeros() >= a.fraction_bits();
            let divisor = b.known().filter(|_| op == Div).filter(is_power_of_two).map(|bits| a.float_of(bits))?;
            return (1e-30..1e30).contains(&divisor.abs()).then(|| a * divisor.recip());
        }
        Some(match (op, a.known(), b.known()) {
            (_, Some(x), Some(y)) if op.is_comparison() => a.code.number(
                if a.is_scalar() { Class::Scalar } else { Class::Mask },
                Type::Bool,
                op.evaluate(ty, x, y)?,
            ),
            (_, Some(x), Some(y)) => a.like(op.evaluate(ty, x, y)?),
            (Add | Mul | And | Or | Xor, Some(_), None) => b.binary(op, a),
            (Add | Sub | Or | Xor | Shl | Shr | SignedShr, _, Some(0)) => a,
            (Mul | And, _, Some(0)) => b,
            (And | Or, _, Some(bits)) if bits == ty.ones() => [b, a][usize::from(op == And)],
            (And | Or, ..) if a == b => a,
            (Mul, _, Some(bits)) if bits.is_power_of_two() => a << u64::from(bits.ilog2()),
            (Xor, _, Some(1)) if ty == Type::Bool && a.is_scalar() => {
                a.then(Op::Choose(a.test().negated(), b.reg, a.like(0).reg))
            }
            (Xor, _, Some(1)) if ty == Type::Bool => a.negated_mask()?,
            (And, ..) if let Some(b) = b.negated_mask() => a.then(Op::AndNot(a.reg, b.reg)),
            (And, ..) if let Some(a) = a.negated_mask() => b.then(Op::AndNot(b.reg, a.reg)),
            _ => return None,
        })
    }

    /// The scalar and the constant whose 32-bit sum this is.
    pub fn as_offset(self) -> Option<(Self, u64)> {
        let Some(Op::Binary(Binary::Add, Type::I32, reg, offset)) = self.code.origin(self.reg) else { return None };
        Some((Self { reg, ..self }, Self { reg: offset, ..self }.known()?))
    }

    /// The mask whose negation this is.
    fn negated_mask(self) -> Option<Self> {
        let Some(Op::Binary(Binary::Xor, _, reg, ones)) = self.code.origin(self.reg) else { return None };
        (self.class() == Class::Mask && self.code.lane_bits(ones, Type::Bool) == Some(1))
            .then_some(Self { reg, ..self })
    }

    /// The comparison that a scalar boolean stands for.
    pub(super) fn test(self) -> Test {
        match self.code.origin(self.reg) {
            Some(Op::Choose(test, yes, no))
                if [yes, no].map(|reg| self.code.lane_bits(reg, Type::I64)) == [Some(1), Some(0)] =>
            {
                test
            }
            _ => Test { op: Binary::Ne, ty: Type::I32, a: self.reg, b: self.like(0).reg },
        }
    }

    pub fn equals(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Eq, other)
    }

    pub fn differs(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Ne, other)
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Lt, other)
    }

    pub fn le(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Le, other)
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        other.beside(self).lt(self)
    }

    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Min, other)
    }

    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Max, other)
    }

    /// `accept` where this boolean holds, and `reject` elsewhere.
    pub fn select(self, accept: Self, reject: impl Operand<'a>) -> Self {
        let reject = reject.beside(accept);
        match self.known() {
            Some(truth) => [reject, accept][truth as usize],
            None if accept == reject => accept,
            None if self.is_scalar() => accept.then(Op::Choose(self.test(), accept.reg, reject.reg)),
            None if accept.ty == Type::Bool => self & accept | !self & reject,
            None if let Some(opposite) = self.negated_mask() => opposite.select(reject, accept),
            None => accept.then(Op::Blend(accept.integers().ty, self.reg, accept.reg, reject.reg)),
        }
    }

    /// A scalar in every lane.
    pub fn splat(self) -> Self {
        match (self.known(), self.ty) {
            (Some(bits), Type::Bool) => self.code.number(Class::Mask, Type::Bool, bits),
            (Some(bits), ty) => self.code.number(Class::Vector, ty, bits),
            (None, Type::Bool) => self.integers().splat().equals(1),
            (None, ty) => self.code.pure(Class::Vector, ty, Op::Splat(self.integers().ty, self.reg)),
        }
    }

    pub fn first_lane(self) -> Self {
        match (self.known(), self.ty) {
            (Some(bits), ty) => self.code.number(Class::Scalar, ty, bits),
            (None, Type::Bool) => (self.bits(Type::I32) & 1).differs(0),
            (None, ty) => self.code.pure(Class::Scalar, ty, Op::FirstLane(self.integers().ty, self.reg)),
        }
    }

    /// The lanes of a mask for vectors of this type, as the bits of a scalar.
    pub fn bits(self, lanes: Type) -> Self {
        match self.known() {
            Some(truth) => self.code.int(((1 << (self.code.target.width() * 32 / lanes.bits())) - 1) * truth as u32),
            None => self.code.pure(Class::Scalar, Type::I32, Op::Bits(lanes, self.reg)),
        }
    }

    /// Whether a mask for vectors of this type is set in every lane.
    pub fn all(self, lanes: Type) -> Self {
        self.bits(lanes).equals(self.like(1).bits(lanes))
    }

    pub fn trailing_zeros(self) -> Self {
        self.then(Op::TrailingZeros(self.reg))
    }

    pub(super) fn fraction_bits(self) -> u32 {
        if self.ty == Type::F32 { 23 } else { 52 }
    }

    pub(super) fn float_of(self, bits: u64) -> f64 {
        if self.ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// `self * b + c`, rounded once where the target can.
    pub fn mul_add(self, b: impl Operand<'a>, c: impl Operand<'a>) -> Self {
        self.fused(Signs::Plain, b.beside(self), c.beside(self))
    }

    pub fn fused(self, signs: Signs, b: Self, c: Self) -> Self {
        match signs {
            _ if self.code.target.has_fma() => self.then(Op::Fma(self.ty, signs, self.reg, b.reg, c.reg)),
            Signs::Plain => self * b + c,
            Signs::MinusAddend => self * b - c,
            Signs::MinusProduct => c - self * b,
        }
    }

    pub fn abs(self) -> Self {
        self & !self.sign_bit()
    }

    pub fn sqrt(self) -> Self {
        self.then(Op::Sqrt(self.ty, self.reg))
    }

    /// What this is the square root of.
    pub fn root_of(self) -> Option<Self> {
        if let Some(Op::Sqrt(_, reg)) = self.code.origin(self.reg) { Some(Self { reg, ..self }) } else { None }
    }

    pub fn round(self, rounding: Rounding) -> Self {
        self.then(Op::Round(self.ty, rounding, self.reg))
    }

    /// `Min` or `Max` of floats as the IR has them, which pass over a NaN.
    pub fn extreme(self, op: Binary, other: Self) -> Self {
        let is_number = |it: Self| it.known().is_some_and(|bits| !it.float_of(bits).is_nan());
        match () {
            () if is_number(other) => self.binary(op, other),
            () if is_number(self) => other.binary(op, self),
            () => other.equals(other).select(self.binary(op, other), self),
        }
    }

    pub(super) fn is_for(self, target: InstructionSet) -> bool {
        self.code.target == target
    }
}
