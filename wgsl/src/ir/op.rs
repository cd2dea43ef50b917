//! The operations, and their values on constants.

use super::{Cell, RegionId, Span, Type, Value, Var};
use smallvec::{SmallVec, smallvec};

/// What computes a value. The first four are ambient: available everywhere, with no statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits.
    Constant(u64),
    /// Where the invocation is.
    Input(Input),
    /// The length of a buffer's runtime array.
    Length(RegionId),
    /// The cell at this offset in a uniform.
    Field(RegionId, u32, Cell),
    /// What a load or an atomic statement gives.
    Result,
    /// A variable's present value.
    Get(Var),
    /// An operation on one value.
    Unary(Unary, Value),
    /// An operation on two values of one type.
    Binary(Binary, Value, Value),
    /// `a * b + c`, rounded once or twice.
    Fma(Value, Value, Value),
    /// The second if the first is true, or else the third.
    Select(Value, Value, Value),
}

/// A built-in value, along an axis where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Input {
    LocalId(usize),
    LocalIndex,
    SubgroupId,
    GroupId(usize),
    GroupCount(usize),
}

/// Operations on one value. Conversions go to the type of their result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Unary {
    /// Of a boolean, or of every bit.
    Not,
    Negate,
    Abs,
    Floor,
    Ceil,
    Trunc,
    /// Ties to even.
    Round,
    Sqrt,
    Math(Math),
    LeadingZeros,
    CountOnes,
    Bitcast,
    /// Between floats, or between unsigned integers.
    Resize,
    SignExtend,
    FromSigned,
    FromUnsigned,
    /// The operand is in range.
    ToSigned,
    ToUnsigned,
    /// From the bits of an `f16`, in an `I32`, to `F32`.
    FromHalf,
    ToHalf,
}

/// Functions of the C library, under their names there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Math {
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Exp,
    Exp2,
    Log,
    Log2,
    Rsqrt,
}

/// Operations on two values. Integers wrap, and are unsigned unless the name says otherwise. No division can
/// overflow or be by zero, and no shift is by the width or more. For floats, `Rem`, `Min` and `Max` are C's `fmod`,
/// `fmin` and `fmax`: the first is exact, and the others pass over a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The upper half of the product of two `I32`.
    MulHigh,
    Div,
    Rem,
    SignedDiv,
    SignedRem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    SignedShr,
    Min,
    Max,
    SignedMin,
    SignedMax,
    Pow,
    Atan2,
    /// The first operand as it is in the lane that the second, an `I32`, names. Only C is given it.
    Shuffle,
    Eq,
    Ne,
    Lt,
    Le,
    SignedLt,
    SignedLe,
}

/// How an atomic statement changes its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    /// It does not; the operand is zero.
    Load,
    /// To the operand.
    Exchange,
    /// To the operand, if it held this.
    CompareExchange(Value),
    /// To `cell op operand`.
    Update(Binary),
}

/// What only an interpreter does: watching a kernel, and subgroup operations at a real device's size.
#[derive(Clone, Debug, PartialEq)]
pub enum Intrinsic {
    /// The operand should be true.
    Assert,
    /// The first operand should be less than the second. It indexes something that is not in memory.
    InBounds,
    /// So many operands are floats that were computed from the rest, and should be as finite as those.
    Finite(usize),
    /// Starts the body of a loop, to say where the source has that.
    LoopStart,
    /// What follows was inlined through these calls, the outermost first.
    Calls(Vec<Span>),
    /// Prints the operands by this format, which naga has checked against them.
    Print(String),
    /// Orders the memory accesses of each subgroup.
    SubgroupBarrier,
    /// Gives the first operand as it is in the lane that the second names, or zero if that lane is not active.
    Shuffle,
    /// Combines the first operand over the active lanes below the second, or gives the third if there is none.
    Fold(Binary),
}

impl Input {
    /// Its value for one invocation, if that is the same in every workgroup.
    pub fn within_workgroup(self, local_index: u32, size: [u32; 3]) -> Option<u64> {
        match self {
            Self::LocalIndex => Some(local_index.into()),
            Self::SubgroupId => Some((local_index / super::SUBGROUP_SIZE).into()),
            Self::LocalId(axis) => Some((local_index / size[..axis].iter().product::<u32>() % size[axis]).into()),
            _ => None,
        }
    }
}

impl Op {
    /// Whether it is available everywhere, with no statement.
    pub fn is_ambient(self) -> bool {
        matches!(self, Self::Constant(_) | Self::Input(_) | Self::Length(_) | Self::Field(..))
    }

    /// The values that it reads.
    pub fn operands(mut self) -> SmallVec<[Value; 4]> {
        self.operands_mut().into_iter().map(|value| *value).collect()
    }

    pub(crate) fn operands_mut(&mut self) -> SmallVec<[&mut Value; 4]> {
        match self {
            Self::Unary(_, a) => smallvec![a],
            Self::Binary(_, a, b) => smallvec![a, b],
            Self::Fma(a, b, c) | Self::Select(a, b, c) => smallvec![a, b, c],
            _ => smallvec![],
        }
    }

    /// Whether it takes many cycles, and so is worth a branch to avoid.
    pub fn is_costly(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Self::Unary(Unary::Math(_) | Unary::Sqrt, _)
                | Self::Binary(Div | Rem | SignedDiv | SignedRem | Pow | Atan2 | Shuffle, ..)
        )
    }

    /// The result's bits, if those of the operands are `known`. Rounding is left to the device.
    pub(crate) fn evaluate(self, ty: Type, known: impl Fn(Value) -> Option<(Type, u64)>) -> Option<u64> {
        let bits = match self {
            Self::Constant(bits) => bits,
            Self::Select(condition, accept, reject) => known(if known(condition)?.1 != 0 { accept } else { reject })?.1,
            Self::Unary(op, a) => known(a).and_then(|(from, a)| op.evaluate(from, ty, a))?,
            Self::Binary(op, a, b) => {
                known(a).filter(|(from, _)| !from.is_float()).and_then(|(from, a)| op.evaluate(from, a, known(b)?.1))?
            }
            _ => return None,
        };
        Some(bits & ty.ones())
    }
}

impl Unary {
    /// The result, if it needs no rounding. Bits past its width mean nothing.
    #[inline]
    pub fn evaluate(self, from: Type, to: Type, a: u64) -> Option<u64> {
        Some(match self {
            Self::Not => !a,
            Self::Bitcast => a,
            Self::Negate => a ^ (1 << (from.bits() - 1)),
            Self::Resize if !to.is_float() => a,
            Self::SignExtend => from.signed(a) as u64,
            Self::CountOnes => a.count_ones().into(),
            Self::LeadingZeros => (a.leading_zeros() - (64 - from.bits())).into(),
            _ => return None,
        })
    }
}

impl Binary {
    /// Whether the result is a boolean.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::SignedLt | Self::SignedLe)
    }

    /// The result for integers or booleans of type `ty`. Bits past the width of the result mean nothing.
    #[inline]
    pub fn evaluate(self, ty: Type, a: u64, b: u64) -> Option<u64> {
        let (x, y) = (ty.signed(a), ty.signed(b));
        Some(match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHigh => a.wrapping_mul(b) >> 32,
            Self::Div => a.checked_div(b)?,
            Self::Rem => a.checked_rem(b)?,
            Self::SignedDiv => x.checked_div(y)? as u64,
            Self::SignedRem => x.checked_rem(y)? as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a.wrapping_shl(b as u32),
            Self::Shr => a.wrapping_shr(b as u32),
            Self::SignedShr => x.wrapping_shr(b as u32) as u64,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::SignedMin => x.min(y) as u64,
            Self::SignedMax => x.max(y) as u64,
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            Self::Lt => (a < b).into(),
            Self::Le => (a <= b).into(),
            Self::SignedLt => (x < y).into(),
            Self::SignedLe => (x <= y).into(),
            Self::Pow | Self::Atan2 | Self::Shuffle => return None,
        })
    }
}
