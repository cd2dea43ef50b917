//! A scalar whose Rust operators mean what WGSL's do, every edge case included.

use crate::ir::{Binary, Builder, Cell, Op, Type, Unary, Value};
use naga::{Scalar, ScalarKind};

#[derive(Clone, Copy)]
pub struct Num<'a> {
    builder: &'a Builder,
    pub scalar: Scalar,
    pub value: Value,
}

/// The second operand of an operation: another number, or a literal that takes the first one's type.
pub trait Operand<'a> {
    fn beside(self, other: Num<'a>) -> Num<'a>;
}

impl<'a> Operand<'a> for Num<'a> {
    fn beside(self, _: Num<'a>) -> Num<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Num<'a>) -> Num<'a> {
        Num::literal(other.builder, other.scalar, self)
    }
}

impl<'a> Operand<'a> for u64 {
    fn beside(self, other: Num<'a>) -> Num<'a> {
        Num::from_bits(other.builder, other.scalar, self)
    }
}

pub fn type_of(scalar: Scalar) -> Type {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => Type::Bool,
        (ScalarKind::Float, 8) => Type::F64,
        (ScalarKind::Float, _) => Type::F32,
        (_, 8) => Type::I64,
        _ => Type::I32,
    }
}

pub fn cell_of(scalar: Scalar) -> Cell {
    if scalar == Scalar::F16 { Cell::I16 } else { type_of(scalar).cell() }
}

impl<'a> Num<'a> {
    pub fn new(builder: &'a Builder, scalar: Scalar, value: Value) -> Self {
        Self { builder, scalar, value }
    }

    pub fn from_bits(builder: &'a Builder, scalar: Scalar, bits: u64) -> Self {
        Self::new(builder, scalar, builder.constant(type_of(scalar), bits))
    }

    pub fn literal(builder: &'a Builder, scalar: Scalar, number: f64) -> Self {
        let bits = match type_of(scalar) {
            Type::F64 => number.to_bits(),
            Type::F32 => (number as f32).to_bits().into(),
            _ => number as i64 as u64,
        };
        Self::from_bits(builder, scalar, bits)
    }

    /// The number that a memory cell's contents stand for.
    pub fn from_cell(builder: &'a Builder, scalar: Scalar, contents: Value) -> Self {
        let word = Self::new(builder, Scalar::U32, contents);
        match scalar {
            Scalar::F16 => word.convert_by(Unary::FromHalf, scalar),
            _ => Self::new(builder, scalar, contents),
        }
    }

    pub fn to_cell(self) -> Value {
        match self.scalar {
            Scalar::F16 => self.convert_by(Unary::ToHalf, Scalar::U32).value,
            _ => self.value,
        }
    }

    /// A constant of the same type.
    pub fn like(self, literal: impl Operand<'a>) -> Self {
        literal.beside(self)
    }

    pub fn is_float(self) -> bool {
        self.scalar.kind == ScalarKind::Float
    }

    pub fn is_signed(self) -> bool {
        self.scalar.kind == ScalarKind::Sint
    }

    pub fn width(self) -> u64 {
        type_of(self.scalar).bits().into()
    }

    /// The same bits as another type of the same width in the IR.
    pub fn cast(self, scalar: Scalar) -> Self {
        self.convert_by(Unary::Bitcast, scalar)
    }

    pub fn as_unsigned(self) -> Self {
        self.cast(Scalar { kind: ScalarKind::Uint, width: self.width() as u8 / 8 })
    }

    pub fn convert_by(self, op: Unary, scalar: Scalar) -> Self {
        Self::new(self.builder, scalar, self.builder.op(type_of(scalar), Op::Unary(op, self.value)))
    }

    /// WGSL's value conversion.
    pub fn to(self, target: Scalar) -> Self {
        use ScalarKind::{Bool, Float, Sint};
        let converted = match (self.scalar.kind, target.kind) {
            _ if self.scalar == target => return self,
            (_, Bool) => self.ne(0),
            (Bool, _) => return self.select(Self::literal(self.builder, target, 1.0), 0),
            (Float, Float) => self.convert_by(Unary::Resize, target),
            (Float, _) => self.saturated_to(target),
            (Sint, Float) => self.convert_by(Unary::FromSigned, target),
            (_, Float) => self.convert_by(Unary::FromUnsigned, target),
            (Sint, _) if target.width > self.scalar.width => self.convert_by(Unary::SignExtend, target),
            _ => self.convert_by(Unary::Resize, target),
        };
        converted.rounded()
    }

    /// Clamps to the nearest floats that the integer type can hold, then truncates.
    fn saturated_to(self, target: Scalar) -> Self {
        let signed = target.kind == ScalarKind::Sint;
        let end = 2f64.powi(i32::from(target.width) * 8 - i32::from(signed));
        let largest = if self.width() == 64 { end.next_down() } else { (end as f32).next_down().into() };
        let wide = self.cast(Scalar::float(self.width() as u8 / 8));
        // Comparisons, because `fmin` and `fmax` are calls on some drivers. A NaN fails the first.
        let finite = if self.scalar == Scalar::F16 { 65504.0 } else { f64::MAX };
        let (low, high) = (if signed { -end.min(finite) } else { 0.0 }, largest.floor().min(finite));
        let raised = wide.gt(low).select(wide, low);
        let clamped = raised.lt(high).select(raised, high);
        clamped.convert_by(if signed { Unary::ToSigned } else { Unary::ToUnsigned }, target)
    }

    /// An `f16` is computed as an `f32`, and rounded to what an `f16` can hold.
    pub fn rounded(self) -> Self {
        if self.scalar == Scalar::F16 { Self::from_cell(self.builder, self.scalar, self.to_cell()) } else { self }
    }

    fn with(self, value: Value) -> Self {
        Self { value, ..self }
    }

    pub fn unary(self, op: Unary) -> Self {
        self.with(self.builder.unary(op, self.value)).rounded()
    }

    pub fn binary(self, op: Binary, other: impl Operand<'a>) -> Self {
        let value = self.builder.binary(op, self.value, self.like(other).value);
        if op.is_comparison() { Self::new(self.builder, Scalar::BOOL, value) } else { self.with(value).rounded() }
    }

    fn by_sign(self, unsigned: Binary, signed: Binary, other: impl Operand<'a>) -> Self {
        self.binary(if self.is_signed() { signed } else { unsigned }, other)
    }

    pub fn fma(self, factor: Self, addend: Self) -> Self {
        self.with(self.builder.op(type_of(self.scalar), Op::Fma(self.value, factor.value, addend.value))).rounded()
    }

    /// `if self { accept } else { reject }`
    pub fn select(self, accept: Self, reject: impl Operand<'a>) -> Self {
        accept.with(self.builder.select(self.value, accept.value, accept.like(reject).value))
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Eq, other)
    }

    pub fn ne(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Ne, other)
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.by_sign(Binary::Lt, Binary::SignedLt, other)
    }

    pub fn le(self, other: impl Operand<'a>) -> Self {
        self.by_sign(Binary::Le, Binary::SignedLe, other)
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        self.like(other).lt(self)
    }

    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.by_sign(Binary::Min, Binary::SignedMin, other)
    }

    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.by_sign(Binary::Max, Binary::SignedMax, other)
    }

    pub fn clamp(self, low: impl Operand<'a>, high: impl Operand<'a>) -> Self {
        self.max(low).min(high)
    }

    pub fn abs(self) -> Self {
        match self.scalar.kind {
            ScalarKind::Float => self.unary(Unary::Abs),
            ScalarKind::Sint => self.max(-self),
            _ => self,
        }
    }

    /// WGSL divides by 1 instead where the true divisor would trap.
    fn safe_divisor(self, divisor: Self) -> Self {
        let mut traps = divisor.eq(0);
        if self.is_signed() {
            traps = traps | (divisor.eq(u64::MAX) & self.eq(1 << (self.width() - 1)));
        }
        traps.select(divisor.like(1), divisor)
    }

    fn quotient(self, divisor: Self) -> Self {
        let divisor = if self.is_float() { divisor } else { self.safe_divisor(divisor) };
        self.by_sign(Binary::Div, Binary::SignedDiv, divisor)
    }

    fn remainder(self, divisor: Self) -> Self {
        self.by_sign(Binary::Rem, Binary::SignedRem, if self.is_float() { divisor } else { self.safe_divisor(divisor) })
    }

    /// WGSL shifts modulo the width.
    fn shift_amount(self, amount: Self) -> Self {
        amount.to(self.scalar) & (self.width() - 1)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<'a, O: Operand<'a>> std::ops::$trait<O> for Num<'a> {
            type Output = Self;

            fn $method(self, other: O) -> Self {
                let ($a, $b) = (self, self.like(other));
                $body
            }
        }
    )*};
}

operators! {
    Add add |a, b| a.binary(Binary::Add, b);
    Sub sub |a, b| a.binary(Binary::Sub, b);
    Mul mul |a, b| a.binary(Binary::Mul, b);
    Div div |a, b| a.quotient(b);
    Rem rem |a, b| a.remainder(b);
    BitAnd bitand |a, b| a.binary(Binary::And, b);
    BitOr bitor |a, b| a.binary(Binary::Or, b);
    BitXor bitxor |a, b| a.binary(Binary::Xor, b);
    Shl shl |a, b| a.binary(Binary::Shl, a.shift_amount(b));
    Shr shr |a, b| a.by_sign(Binary::Shr, Binary::SignedShr, a.shift_amount(b));
}

impl std::ops::Neg for Num<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.is_float() { self.unary(Unary::Negate) } else { self.like(0) - self }
    }
}

impl std::ops::Not for Num<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
