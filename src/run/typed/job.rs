//! The ways in which a [`Job`] can be given each kind of parameter.

use crate::{Job, Pod};

/// A `var<storage, read>` of a job.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Input<'a, T> {
    /// Each piece sees its own part, as with [`Job::input`].
    Split(&'a [T]),
    /// Each piece sees all of it, as with [`Job::shared`].
    Shared(&'a [T]),
}

impl<'a, T: Pod> Input<'a, T> {
    /// Makes it the job's next argument.
    pub fn add_to(self, job: Job<'a>) -> Job<'a> {
        match self {
            Self::Split(data) => job.input(data),
            Self::Shared(data) => job.shared(data),
        }
    }
}

/// A `var<storage, read_write>` of a job. Each piece sees its own part.
#[derive(Debug)]
#[non_exhaustive]
pub enum Output<'a, T> {
    /// The kernel finds zeros, as with [`Job::output`].
    Zeroed(&'a mut [T]),
    /// The kernel finds these values, as with [`Job::in_place`].
    InPlace(&'a mut [T]),
}

impl<'a, T: Pod> Output<'a, T> {
    /// Makes it the job's next argument.
    pub fn add_to(self, job: Job<'a>) -> Job<'a> {
        match self {
            Self::Zeroed(data) => job.output(data),
            Self::InPlace(data) => job.in_place(data),
        }
    }
}

/// A `var<uniform>` of a job whose type is `vec2u`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Pair {
    /// These two numbers.
    Value([u32; 2]),
    /// The piece's first item and its number of items, as with [`Job::piece`].
    Piece,
}

impl Pair {
    /// Makes it the job's next argument.
    pub fn add_to(self, job: Job<'_>) -> Job<'_> {
        match self {
            Self::Value(value) => job.uniform(value),
            Self::Piece => job.piece(),
        }
    }
}
