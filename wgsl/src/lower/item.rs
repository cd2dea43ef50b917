//! What a WGSL expression stands for while it is lowered.

use super::number::Num;
use crate::ir::Address;
use naga::proc::TypeResolution;

#[derive(Clone)]
pub enum Item<'a> {
    Scalar(Num<'a>),
    /// A vector, a matrix by columns, a struct, or a small array.
    Parts(Vec<Item<'a>>),
    /// A large array, in memory that nothing will change.
    Stored(Place),
    /// A large array of zeros, with the value of one element.
    Zeros(Box<Item<'a>>),
    Pointer(Place),
}

/// Memory that holds a WGSL type. The address's cell is settled only when a scalar is reached.
#[derive(Clone)]
pub struct Place {
    pub address: Address,
    pub ty: TypeResolution,
}

// naga has validated every expression, so an item always has the shape that its use expects.
impl<'a> Item<'a> {
    pub fn scalar(&self) -> Num<'a> {
        match self {
            Self::Scalar(number) => *number,
            _ => unreachable!("a scalar was expected"),
        }
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Parts(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn pointer(&self) -> &Place {
        match self {
            Self::Pointer(place) => place,
            _ => unreachable!("a pointer was expected"),
        }
    }

    /// The components of a vector, or a scalar alone.
    pub fn numbers(&self) -> Vec<Num<'a>> {
        self.parts().iter().map(Self::scalar).collect()
    }

    /// Every number in it that is not in memory.
    pub fn leaves(&self) -> Vec<Num<'a>> {
        match self {
            Self::Scalar(number) => vec![*number],
            Self::Parts(parts) => parts.iter().flat_map(Self::leaves).collect(),
            _ => Vec::new(),
        }
    }

    /// Applies `f` component by component. A scalar among vectors or matrices stands for all of their components.
    pub fn zip<const N: usize>(items: [&Self; N], f: &impl Fn([Num<'a>; N]) -> Num<'a>) -> Self {
        match items.iter().find(|item| matches!(item, Self::Parts(_))) {
            None => Self::Scalar(f(items.map(Self::scalar))),
            Some(shape) => {
                let part = |index: usize| items.map(|item| item.parts().get(index).unwrap_or(item));
                Self::Parts((0..shape.parts().len()).map(|index| Self::zip(part(index), f)).collect())
            }
        }
    }

    pub fn map(&self, f: impl Fn(Num<'a>) -> Num<'a>) -> Self {
        Self::zip([self], &|[x]| f(x))
    }

    pub fn is_matrix(&self) -> bool {
        matches!(self.parts()[0], Self::Parts(_))
    }

    pub fn transposed(&self) -> Self {
        let row = |row: usize| Self::Parts(self.parts().iter().map(|column| column.parts()[row].clone()).collect());
        Self::Parts((0..self.parts()[0].parts().len()).map(row).collect())
    }

    pub fn dot(&self, other: &Self) -> Num<'a> {
        Self::zip([self, other], &|[a, b]| a * b).reduce(|a, b| a + b)
    }

    pub fn reduce(&self, f: impl Fn(Num<'a>, Num<'a>) -> Num<'a>) -> Num<'a> {
        let numbers = self.numbers();
        numbers[1..].iter().fold(numbers[0], |sum, &number| f(sum, number))
    }
}

impl<'a> FromIterator<Num<'a>> for Item<'a> {
    fn from_iter<I: IntoIterator<Item = Num<'a>>>(numbers: I) -> Self {
        Self::Parts(numbers.into_iter().map(Self::Scalar).collect())
    }
}
