//! The types that host and device share, and where their parts lie.

use super::Scalar;
use serde::{Deserialize, Serialize};

/// The type of a parameter or of a struct's member. An atomic is described as the number that it holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DataType {
    /// One number.
    Scalar(Scalar),
    /// Two to four numbers, side by side.
    Vector {
        /// The type of each.
        scalar: Scalar,
        /// How many.
        length: u32,
    },
    /// Columns, one after another. A column of three numbers takes the room of four.
    Matrix {
        /// The type of each number.
        scalar: Scalar,
        /// How many columns.
        columns: u32,
        /// How many numbers in each.
        rows: u32,
    },
    /// Elements of one type.
    Array {
        /// That type.
        element: Box<DataType>,
        /// How many, or `None` for a runtime array, which is as long as its buffer allows.
        length: Option<u32>,
        /// The bytes from the start of one to the start of the next.
        stride: u32,
    },
    /// The struct of this name, which [`Signature::structs`](super::Signature) describes.
    Struct(String),
    /// C's `char` or `short`, which WGSL lacks.
    SmallInteger {
        /// 1 or 2.
        bytes: u32,
        /// Whether it can be negative.
        is_signed: bool,
    },
}

/// A struct, laid out by the rules of the kernel's language.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Struct {
    /// Its members, in the order of their offsets.
    pub members: Vec<Member>,
    /// Its size in bytes, padding included. If it ends in a runtime array, the offset of that.
    pub size: u32,
}

impl Struct {
    /// A struct with these parts.
    pub fn new(members: Vec<Member>, size: u32) -> Self {
        Self { members, size }
    }
}

/// One member of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub name: String,
    /// The bytes between the start of the struct and it.
    pub offset: u32,
    /// Its type.
    pub ty: DataType,
}

impl Member {
    /// A member with these parts.
    pub fn new(name: String, offset: u32, ty: DataType) -> Self {
        Self { name, offset, ty }
    }
}
