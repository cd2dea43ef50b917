//! The low-level IR: one function as a list of instructions on virtual registers, each as wide as the target's.
//!
//! - Most registers are assigned once. A variable is assigned again, and its first assignment comes before all uses.
//! - Jumps go forwards, except at the end of a loop. So a register is live in one interval of the list.
//! - A scalar holds an integer of 64 bits, or one of 32 with zeros above it. A float is always in a vector, in every
//!   lane if they agree. A mask has a truth for each lane of a vector, and is made for lanes of 32 or of 64 bits.
//! - An [`Op`] other than a load cannot fault, whatever its operands. Inactive lanes compute garbage in peace.
//!
//! [`Num`] offers every operation on every type, and spells out those that a target lacks in those that it has.

mod builder;
mod convert;
mod integer;
mod library;
mod liveness;
mod math;
mod num;
mod tidy;
mod trigonometry;

pub use builder::{Builder, Variable};
pub use library::EXCHANGE_BYTES;
pub use liveness::{Interval, Slots, intervals};
pub use num::{Num, Nums};

use super::InstructionSet;
use devpick_wgsl::ir::{Binary, Type};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u32);

impl Reg {
    /// The function's parameters, which no instruction assigns.
    pub const PARAMETERS: [Self; 3] = [Self::ARGUMENTS, Self::SCRATCH, Self::SHARE];
    pub const ARGUMENTS: Self = Self(0);
    pub const SCRATCH: Self = Self(1);
    pub const SHARE: Self = Self(2);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Scalar,
    Vector,
    Mask,
}

/// The contents of a register that no instruction assigns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A scalar, or what every 64 bits of a vector or a mask hold.
    Bits(u64),
    /// Lanes of 32 bits, that go up from `first` by `step`.
    Ramp { first: u32, step: u32 },
}

impl Constant {
    pub fn words(self) -> impl Iterator<Item = u32> {
        (0u32..).map(move |lane| match self {
            Self::Bits(bits) => (bits >> (lane % 2 * 32)) as u32,
            Self::Ramp { first, step } => first.wrapping_add(step.wrapping_mul(lane)),
        })
    }
}

/// `base + index * scale + offset`, in scalars. The scale is 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Reg,
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
}

/// What one access moves, at any alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// A scalar of so many bytes.
    Scalar(u32),
    /// A number, into every lane.
    Splat(Type),
    Vector,
}

/// A comparison of two scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub op: Binary,
    pub ty: Type,
    pub a: Reg,
    pub b: Reg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    TowardsZero,
}

/// Which terms of `a * b + c` are negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signs {
    Plain,
    MinusAddend,
    MinusProduct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Copy(Reg),
    Load(Access, Address),
    /// For each lane of the mask, what lies at the address, whose index is a vector: signed, and of the type's width.
    /// The other lanes are zero. Not on the baseline.
    Gather(Type, Address, Reg),
    /// The same for every lane, by a load for each. The indices are not negative.
    LoadEach(Type, Address),
    /// Changes a cell in one step, and gives what it held.
    Atomic(Type, Address, Atomic),

    /// On scalars, vectors or masks. `Min` and `Max` of floats give the second operand if either is NaN.
    Binary(Binary, Type, Reg, Reg),
    /// `a & !b`, of vectors or masks.
    AndNot(Reg, Reg),
    /// Between scalars.
    Choose(Test, Reg, Reg),
    TrailingZeros(Reg),

    Splat(Type, Reg),
    FirstLane(Type, Reg),
    /// A scalar with a bit for each lane of a mask.
    Bits(Type, Reg),
    /// The second where the mask is set, and the third elsewhere.
    Blend(Type, Reg, Reg, Reg),
    /// The 64-bit products of the low halves of 64-bit lanes.
    MultiplyLow(Reg, Reg),
    /// Only where the target has FMA.
    Fma(Type, Signs, Reg, Reg, Reg),
    Sqrt(Type, Reg),
    Round(Type, Rounding, Reg),
    /// Of `f32`, to 12 bits on AVX2 and 14 on AVX-512. Not on the baseline.
    EstimateRsqrt(Reg),
    /// `a * 2^b`. Only on AVX-512.
    Scale(Type, Reg, Reg),
    /// Between 32-bit integers and floats. On AVX2 the integers must be signed.
    ToFloat {
        is_signed: bool,
        from: Reg,
    },
    ToInteger {
        is_signed: bool,
        from: Reg,
    },
    /// Half of the lanes of a vector or a mask, at twice their width.
    Extend {
        is_signed: bool,
        half: Half,
        from: Reg,
    },
    Promote(Half, Reg),
    Demote(Reg, Reg),
    /// The low or high 32 bits of each 64 in two vectors, or the lanes of two masks.
    Pick(Half, Reg, Reg),
    /// Half of the 32-bit lanes of two vectors, taking turns.
    Zip(Half, Reg, Reg),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Load,
    Add(Reg),
    Exchange(Reg),
    CompareExchange { expected: Reg, new: Reg },
}

#[derive(Clone, Copy, Debug)]
pub enum Inst {
    Let(Reg, Op),
    Store(Access, Address, Reg),
    /// Of the lanes of the mask, which is last. Not on the baseline.
    MaskedStore(Type, Address, Reg, Reg),
    /// As [`Op::Gather`], with the mask last. Only on AVX-512.
    Scatter(Type, Address, Reg, Reg),
    /// As [`Op::LoadEach`].
    StoreEach(Type, Address, Reg),
    /// Hints that memory will be read. It need not exist.
    Prefetch(Address),
    /// Calls the function at this address with two scalars. It keeps every register.
    Call(usize, [Reg; 2]),
    Label(Label),
    Jump(Label),
    JumpIf(Test, Label),
    Loop(Label),
    /// Jumps back to the innermost loop's start, and ends it.
    Repeat(Label),
    /// Starts code that is seldom run, and is placed out of the way. Only a jump leads there: control steps over it.
    Rare {
        start: Label,
        end: Label,
    },
    /// Ends that, with a jump to the label that follows.
    Rejoin(Label),
}

pub struct Function {
    pub target: InstructionSet,
    pub body: Vec<Inst>,
    /// The class of each register, and its contents if they are fixed.
    pub regs: Vec<(Class, Option<Constant>)>,
    pub labels: usize,
    pub scratch_bytes: usize,
}

impl Function {
    pub fn class(&self, reg: Reg) -> Class {
        self.regs[reg.index()].0
    }

    pub fn constant(&self, reg: Reg) -> Option<Constant> {
        self.regs[reg.index()].1
    }

    /// What every lane of a constant holds, if they agree.
    pub fn lane_bits(&self, reg: Reg, ty: Type) -> Option<u64> {
        let (bits, ones) = (self.bits(reg)?, ty.ones());
        Some(bits & ones).filter(|lane| self.class(reg) == Class::Scalar || lane * (u64::MAX / ones) == bits)
    }

    /// A scalar constant, or every 64 bits of a constant vector.
    fn bits(&self, reg: Reg) -> Option<u64> {
        if let Some(Constant::Bits(bits)) = self.constant(reg) { Some(bits) } else { None }
    }
}

type Operands<'a> = SmallVec<[&'a mut Reg; 4]>;

impl Address {
    fn and<'a, const N: usize>(&'a mut self, others: [&'a mut Reg; N]) -> Operands<'a> {
        self.index.iter_mut().map(|(index, _)| index).chain([&mut self.base]).chain(others).collect()
    }
}

impl Op {
    fn operands_mut(&mut self) -> Operands<'_> {
        match self {
            Self::Load(_, address) | Self::LoadEach(_, address) | Self::Atomic(_, address, Atomic::Load) => {
                address.and([])
            }
            Self::Gather(_, address, a) | Self::Atomic(_, address, Atomic::Add(a) | Atomic::Exchange(a)) => {
                address.and([a])
            }
            Self::Atomic(_, address, Atomic::CompareExchange { expected, new }) => address.and([expected, new]),
            Self::Copy(a)
            | Self::TrailingZeros(a)
            | Self::Splat(_, a)
            | Self::FirstLane(_, a)
            | Self::Bits(_, a)
            | Self::Sqrt(_, a)
            | Self::Round(_, _, a)
            | Self::EstimateRsqrt(a)
            | Self::ToFloat { from: a, .. }
            | Self::ToInteger { from: a, .. }
            | Self::Extend { from: a, .. }
            | Self::Promote(_, a) => smallvec![a],
            Self::Binary(_, _, a, b)
            | Self::AndNot(a, b)
            | Self::MultiplyLow(a, b)
            | Self::Scale(_, a, b)
            | Self::Demote(a, b)
            | Self::Pick(_, a, b)
            | Self::Zip(_, a, b) => smallvec![a, b],
            Self::Blend(_, a, b, c) | Self::Fma(_, _, c, b, a) => smallvec![a, b, c],
            Self::Choose(Test { a, b, .. }, accept, reject) => smallvec![reject, accept, a, b],
        }
    }
}

impl Inst {
    fn operands_mut(&mut self) -> Operands<'_> {
        match self {
            Self::Let(_, op) => op.operands_mut(),
            Self::Prefetch(address) => address.and([]),
            Self::Store(_, address, value) | Self::StoreEach(_, address, value) => address.and([value]),
            Self::MaskedStore(_, address, value, mask) | Self::Scatter(_, address, value, mask) => {
                address.and([value, mask])
            }
            Self::Call(_, [a, b]) | Self::JumpIf(Test { a, b, .. }, _) => smallvec![a, b],
            _ => smallvec![],
        }
    }

    /// The registers that it reads, beginning with the one whose place its result would best take.
    pub fn operands(mut self) -> SmallVec<[Reg; 4]> {
        self.operands_mut().into_iter().map(|reg| *reg).collect()
    }

    fn is_control(self) -> bool {
        use Inst::*;
        matches!(self, Label(_) | Jump(_) | JumpIf(..) | Loop(_) | Repeat(_) | Rare { .. } | Rejoin(_))
    }

    pub fn result(self) -> Option<Reg> {
        if let Self::Let(result, _) = self { Some(result) } else { None }
    }
}

impl Test {
    pub fn negated(self) -> Self {
        let Self { op, ty, a, b } = self;
        let op = match op {
            Binary::Eq => Binary::Ne,
            Binary::Ne => Binary::Eq,
            Binary::Lt => Binary::Le,
            Binary::Le => Binary::Lt,
            Binary::SignedLt => Binary::SignedLe,
            _ => Binary::SignedLt,
        };
        Self { op, ty, a: b, b: a }
    }
}
