//! A value across the lanes of a batch, and the ways between its forms.

use super::guess::Guess;
use crate::codegen::lir::{Builder, Class, Constant, Num, Nums};
use devpick_wgsl::ir::{Type, Unary};
use std::rc::Rc;

#[derive(Clone)]
pub enum Lanes<'a> {
    Rows(Rows<'a>),
    /// Masks, for a boolean. A 64-bit type takes twice as many. A float that the lanes agree on repeats one register.
    Vectors(Nums<'a>, Option<Rc<Guess<'a>>>),
}

/// An integer or a boolean that needs no vector. A batch has one row, or one for each row of the workgroup that it
/// spans.
#[derive(Clone)]
pub struct Rows<'a> {
    /// The scalar in the first lane of each row.
    pub firsts: Nums<'a>,
    /// How much more each next lane has, which is zero but for an `I32`.
    pub step: i32,
}

impl<'a> Rows<'a> {
    pub fn one(first: Num<'a>, step: i32) -> Self {
        Self { firsts: Nums::from_elem(first, 1), step }
    }

    /// The scalar that every lane has, if they agree.
    pub fn uniform(&self) -> Option<Num<'a>> {
        (self.step == 0 && self.firsts.len() == 1).then(|| self.firsts[0])
    }

    pub fn known(&self) -> Option<u64> {
        self.uniform()?.known()
    }
}

impl<'a> Lanes<'a> {
    pub fn scalar(value: Num<'a>) -> Self {
        Self::Rows(Rows::one(value, 0))
    }

    pub fn ramp(first: Num<'a>) -> Self {
        Self::Rows(Rows::one(first, 1))
    }

    pub fn of(parts: Nums<'a>) -> Self {
        Self::Vectors(parts, None)
    }

    pub fn registers(&self) -> &Nums<'a> {
        let (Self::Rows(Rows { firsts: registers, .. }) | Self::Vectors(registers, _)) = self;
        registers
    }

    pub fn with_registers(&self, registers: Nums<'a>) -> Self {
        match *self {
            Self::Rows(Rows { step, .. }) => Self::Rows(Rows { firsts: registers, step }),
            Self::Vectors(..) => Self::of(registers),
        }
    }

    pub fn ty(&self) -> Type {
        self.registers()[0].ty
    }

    /// What it is in the first lane, as a scalar.
    pub fn first(&self) -> Num<'a> {
        if let Self::Rows(rows) = self { rows.firsts[0] } else { self.registers()[0].first_lane() }
    }

    /// The rows that it has, or is likely to have.
    pub fn guess(&self) -> Option<Guess<'a>> {
        match self {
            Self::Rows(rows) => Some(Guess { rows: rows.clone(), conditions: Nums::new() }),
            Self::Vectors(_, guess) => guess.as_deref().cloned(),
        }
    }

    /// Its rows, if it is the same throughout each.
    pub fn flat_rows(&self) -> Option<&Rows<'a>> {
        if let Self::Rows(rows @ Rows { step: 0, .. }) = self { Some(rows) } else { None }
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
    pub fn firsts(self, Rows { firsts, step }: &Rows<'a>, rows: usize) -> Nums<'a> {
        let (each, length) = (rows / firsts.len(), self.lanes as usize / rows);
        (0..rows).map(|row| firsts[row / each] + ((row % each * length) as u64).wrapping_mul(*step as u64)).collect()
    }

    /// The vectors for the case that a guess has failed. They are computed again, so that no other case pays for them.
    pub fn vectors_anew(self, lanes: &Lanes<'a>) -> Nums<'a> {
        self.code.recompute(&self.vectors(lanes))
    }

    pub fn vectors(self, lanes: &Lanes<'a>) -> Nums<'a> {
        let Lanes::Rows(Rows { ref firsts, step }) = *lanes else { return lanes.registers().clone() };
        let (each, step) = (self.parts(lanes.ty()) / firsts.len(), step as u32);
        let part = |first: Num<'a>, part: u32| {
            let ramp = Constant::Ramp { first: step.wrapping_mul(part * self.code.target.width()), step };
            if step == 0 { first.splat() } else { self.code.constant(Class::Vector, Type::I32, ramp) + first.splat() }
        };
        firsts.iter().flat_map(|&first| (0..each as u32).map(move |index| part(first, index))).collect()
    }

    /// Applies `f` to the first lane of each row.
    pub fn by_rows<const N: usize>(
        self,
        operands: [&Rows<'a>; N],
        step: i32,
        f: impl Fn([Num<'a>; N]) -> Num<'a>,
    ) -> Rows<'a> {
        let count = operands.iter().map(|rows| rows.firsts.len()).max().unwrap_or(1);
        Rows { firsts: zip(operands.map(|rows| self.firsts(rows, count)), f), step }
    }

    pub fn by_vectors<const N: usize>(
        self,
        operands: [&Lanes<'a>; N],
        f: impl Fn([Num<'a>; N]) -> Num<'a>,
    ) -> Nums<'a> {
        zip(operands.map(|lanes| self.vectors(lanes)), f)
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
