//! A value across the lanes of a batch, and the ways between its forms.

use crate::codegen::lir::{Builder, Class, Constant, Num, Nums};
use devpick_wgsl::ir::{Type, Unary};

#[derive(Clone)]
pub enum Lanes<'a> {
    /// An integer or a boolean that needs no vector. The batch has one row, or one for each row of the workgroup that it
    /// spans. A row has its scalar in the first lane, and `step` more in each next, which is zero but for an `I32`.
    Rows { firsts: Nums<'a>, step: i32 },
    /// Masks, for a boolean. A 64-bit type takes twice as many. A float that the lanes agree on repeats one register.
    Vectors { parts: Nums<'a>, guess: Option<Shape> },
}

/// How an integer goes across the lanes, as in [`Lanes::Rows`].
#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub step: i32,
}

impl<'a> Lanes<'a> {
    pub fn scalar(value: Num<'a>) -> Self {
        Self::Rows { firsts: Nums::from_elem(value, 1), step: 0 }
    }

    pub fn ramp(first: Num<'a>) -> Self {
        Self::Rows { firsts: Nums::from_elem(first, 1), step: 1 }
    }

    pub fn of(parts: Nums<'a>) -> Self {
        Self::Vectors { parts, guess: None }
    }

    pub fn registers(&self) -> &Nums<'a> {
        let (Self::Rows { firsts: registers, .. } | Self::Vectors { parts: registers, .. }) = self;
        registers
    }

    pub fn with_registers(&self, registers: Nums<'a>) -> Self {
        match *self {
            Self::Rows { step, .. } => Self::Rows { firsts: registers, step },
            Self::Vectors { guess, .. } => Self::Vectors { parts: registers, guess },
        }
    }

    pub fn ty(&self) -> Type {
        self.registers()[0].ty
    }

    /// What it is in the first lane, as a scalar.
    pub fn first(&self) -> Num<'a> {
        if let Self::Rows { firsts, .. } = self { firsts[0] } else { self.registers()[0].first_lane() }
    }

    /// The shape that it has, or is likely to have.
    pub fn shape(&self) -> Option<Shape> {
        match *self {
            Self::Rows { ref firsts, step } => Some(Shape { rows: firsts.len(), step }),
            Self::Vectors { guess, .. } => guess,
        }
    }

    pub fn is_scalar_in_rows(&self) -> bool {
        matches!(self, Self::Rows { step: 0, .. })
    }

    pub fn known(&self) -> Option<u64> {
        if let Self::Rows { firsts, step: 0 } = self
            && let [only] = firsts[..]
        {
            only.known()
        } else {
            None
        }
    }
}

#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub code: &'a Builder,
    pub lanes: u32,
}

impl<'a> Batch<'a> {
    /// The registers that a type takes.
    pub fn parts(self, ty: Type) -> usize {
        (self.lanes / self.code.target.width() * ty.bits().div_ceil(32)) as usize
    }

    pub fn every_lane(self) -> Nums<'a> {
        Nums::from_elem(self.code.number(Class::Mask, Type::Bool, 1), self.parts(Type::Bool))
    }

    /// From a scalar, or from a vector whose lanes agree.
    pub fn uniform(self, value: Num<'a>) -> Lanes<'a> {
        match (value.ty.is_float(), value.is_scalar()) {
            (true, _) => Lanes::of(Nums::from_elem(value, self.parts(value.ty))),
            (false, true) => Lanes::scalar(value),
            (false, false) => Lanes::scalar(value.first_lane()),
        }
    }

    /// The first lane of each of so many rows, which are at least as many as its own.
    pub fn firsts(self, lanes: &Lanes<'a>, rows: usize) -> Nums<'a> {
        let first_of = |row: usize| match *lanes {
            Lanes::Rows { ref firsts, step } => {
                let (each, length) = (rows / firsts.len(), self.lanes as usize / rows);
                firsts[row / each] + ((row % each * length) as u64).wrapping_mul(step as u64)
            }
            Lanes::Vectors { ref parts, .. } => parts[row * parts.len() / rows].first_lane(),
        };
        (0..rows).map(first_of).collect()
    }

    pub fn vectors(self, lanes: &Lanes<'a>) -> Nums<'a> {
        let Lanes::Rows { ref firsts, step } = *lanes else { return lanes.registers().clone() };
        let (each, step) = (self.parts(lanes.ty()) / firsts.len(), step as u32);
        let part = |first: Num<'a>, part: u32| {
            let ramp = Constant::Ramp { first: step.wrapping_mul(part * self.code.target.width()), step };
            if step == 0 { first.splat() } else { self.code.constant(Class::Vector, Type::I32, ramp) + first.splat() }
        };
        firsts.iter().flat_map(|&first| (0..each as u32).map(move |index| part(first, index))).collect()
    }

    /// Applies `f` to the first lane of each row. The operands must all be [`Lanes::Rows`].
    pub fn by_rows<const N: usize>(
        self,
        operands: [&Lanes<'a>; N],
        step: i32,
        f: impl Fn([Num<'a>; N]) -> Num<'a>,
    ) -> Lanes<'a> {
        let rows = operands.iter().map(|lanes| lanes.registers().len()).max().unwrap_or(1);
        Lanes::Rows { firsts: zip(operands.map(|lanes| self.firsts(lanes, rows)), f), step }
    }

    pub fn by_vectors<const N: usize>(
        self,
        operands: [&Lanes<'a>; N],
        f: impl Fn([Num<'a>; N]) -> Num<'a>,
    ) -> Nums<'a> {
        zip(operands.map(|lanes| self.vectors(lanes)), f)
    }

    /// Applies `f` to scalars if it can, and otherwise to vectors.
    pub fn map<const N: usize>(self, operands: [&Lanes<'a>; N], f: impl Fn([Num<'a>; N]) -> Num<'a>) -> Lanes<'a> {
        if operands.iter().all(|lanes| lanes.is_scalar_in_rows()) {
            return self.by_rows(operands, 0, f);
        }
        Lanes::of(self.by_vectors(operands, f))
    }

    /// Masks for the vectors of this type.
    pub fn masks_for(self, masks: &[Num<'a>], ty: Type) -> Nums<'a> {
        if ty.bits() == 64 { widen(masks, Unary::SignExtend, Type::Bool) } else { masks.into() }
    }

    pub fn blend(self, masks: &[Num<'a>], accept: Nums<'a>, reject: Nums<'a>) -> Nums<'a> {
        zip([self.masks_for(masks, accept[0].ty), accept, reject], |[mask, accept, reject]| mask.select(accept, reject))
    }
}

/// Applies `f` to each set of registers, and once to a run of equal sets, as not all that it emits would be reused.
pub fn zip<'a, const N: usize>(operands: [Nums<'a>; N], f: impl Fn([Num<'a>; N]) -> Num<'a>) -> Nums<'a> {
    let mut last = None;
    let apply = |index| {
        let set = operands.each_ref().map(|each| each[index]);
        let same = last.filter(|&(before, _)| before == set);
        last.insert(same.unwrap_or_else(|| (set, f(set)))).1
    };
    (0..operands[0].len()).map(apply).collect()
}

pub fn widen<'a>(parts: &[Num<'a>], op: Unary, to: Type) -> Nums<'a> {
    parts.iter().flat_map(|part| part.widen(op, to)).collect()
}

pub fn narrow<'a>(parts: &[Num<'a>], op: Unary, to: Type) -> Nums<'a> {
    parts.as_chunks().0.iter().map(|&pair| Num::narrow(pair, op, to)).collect()
}

/// Whether any lane is set, as a scalar.
pub fn any<'a>(masks: &[Num<'a>]) -> Num<'a> {
    masks[1..].iter().fold(masks[0], |some, &mask| some | mask).bits(Type::I32).differs(0)
}

pub fn all<'a>(masks: &[Num<'a>]) -> Num<'a> {
    masks[1..].iter().fold(masks[0], |every, &mask| every & mask).all(Type::I32)
}

pub fn both<'a>(a: Nums<'a>, b: Nums<'a>) -> Nums<'a> {
    zip([a, b], |[a, b]| a & b)
}
