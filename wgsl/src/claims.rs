//! Bounds checks that the host makes once for a launch, in place of the kernel making them at every access.
//!
//! The range of most indices follows from the grid, the uniforms and the lengths of the buffers. A *claim* is a formula
//! for that range, with the bound that it should stay below. A kernel's usual [`Form`] has no check where there is a
//! claim. Before each launch the host works the formulas out, and if any fails, runs a form that has those checks.

use crate::ir::range::{MAX, MAX_SIGNED, MIN_SIGNED, Range, Relation};
use crate::ir::{Binary, Index, Input, Op, Var};
use devpick_core::backend::{Argument, Launch};
use devpick_core::kernel::Signature;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// After so many forms with some checks, a program takes the one with all, so that it does not keep compiling.
const MAX_PARTLY_CHECKED_FORMS: u32 = 3;

/// Each costs a launch one more pass over the formulas. With more, it takes the form with all checks.
const MAX_WRONG_GUESSES: usize = 4;

/// The group of claims that vouches for an index. A kernel with many claims has several in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim(u8);

impl Claim {
    pub(crate) fn numbered(number: usize) -> Self {
        Self((number % u64::BITS as usize) as u8)
    }
}

/// Which of a kernel's claims are checked by its code. All forms have the same entry and arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form(u64);

impl Form {
    /// None: it is safe for a launch whose claims all hold.
    pub const USUAL: Self = Self(0);
    /// All: it is safe for any launch.
    pub const CHECKED: Self = Self(u64::MAX);

    /// Whether this form makes no check for the claim.
    pub fn trusts(self, claim: Claim) -> bool {
        self.0 >> claim.0 & 1 == 0
    }

    /// Whether an index is within bounds whenever this form executes it.
    pub fn is_safe(self, index: &Index) -> bool {
        index.proven || index.claim.is_some_and(|claim| self.trusts(claim))
    }
}

/// The position of a [`Formula`].
pub(crate) type Term = usize;

/// The range of an integer, in terms of earlier formulas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Formula {
    Known(Range),
    /// A length, a uniform's field, or a workgroup's id or count.
    OfLaunch(Op),
    Binary(Binary, Term, Term),
    /// A sum of unsigned numbers, which is any number if it might wrap.
    ExactSum(Term, Term),
    Union(Term, Term),
    Given(Term, Relation, Term),
    /// A variable that moves one way from its first value. That is a guess, which [`Claims::steps`] bear out.
    Counter(Var, Direction, Term),
    /// What a counter is, with its first value and a power of two that divides all its steps.
    Stepped(Term, Term, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Up,
    DownToZero,
    DownPastZero,
}

impl Formula {
    pub fn terms_mut(&mut self) -> SmallVec<[&mut Term; 2]> {
        match self {
            Self::Known(_) | Self::OfLaunch(_) => SmallVec::new(),
            Self::Binary(_, a, b)
            | Self::ExactSum(a, b)
            | Self::Union(a, b)
            | Self::Given(a, _, b)
            | Self::Stepped(a, b, _) => [a, b].into(),
            Self::Counter(.., first) => SmallVec::from_iter([first]),
        }
    }

    /// `None` if no invocation gets to compute the integer.
    #[inline]
    pub fn range(self, term: impl Fn(Term) -> Option<Range>, of_launch: impl Fn(Op) -> Range) -> Option<Range> {
        Some(match self {
            Self::Known(range) => range,
            Self::OfLaunch(op) => of_launch(op),
            Self::Binary(op, a, b) => Range::of(op, term(a)?, term(b)?),
            Self::ExactSum(a, b) => {
                let (a, b) = (term(a)?.unsigned(), term(b)?.unsigned());
                if a.1 + b.1 <= MAX { Range(a.0 + b.0, a.1 + b.1) } else { Range::ANY }
            }
            Self::Union(a, b) => term(a).into_iter().chain(term(b)).reduce(Range::union)?,
            Self::Given(own, relation, other) => term(own)?.given(relation, term(other)?)?,
            Self::Stepped(own, first, step) => match (term(own)?.unsigned(), term(first)?) {
                (Range(low, high), Range(start, same)) if start == same && high <= MAX_SIGNED => {
                    Range(low, low.max(high - (high - start).rem_euclid(step.into())))
                }
                _ => term(own)?,
            },
            Self::Counter(_, Direction::Up, first) => Range(term(first)?.signed().0, MAX_SIGNED),
            Self::Counter(_, Direction::DownToZero, first) => Range(0, term(first)?.unsigned().1),
            Self::Counter(_, Direction::DownPastZero, first) => Range(MIN_SIGNED, term(first)?.signed().1),
        })
    }
}

/// What must hold of a launch for a kernel's usual form to be safe.
#[derive(Clone, Debug, Default)]
pub struct Claims {
    pub(crate) formulas: Vec<Formula>,
    /// Each index with its bound. Its position is the number of its [`Claim`].
    pub(crate) indices: Vec<[Term; 2]>,
    /// Each counter with a value that it is assigned. If every one lies in the counter's range, the guesses are right.
    pub(crate) steps: Vec<[Term; 2]>,
}

pub(crate) type Ranges = SmallVec<[Option<Range>; 32]>;

impl Claims {
    /// The counters in `unguessed` may be any number.
    #[inline]
    pub(crate) fn ranges(&self, groups: [u32; 3], argument: impl Fn(Op) -> u32, unguessed: &[Term]) -> Ranges {
        let of_launch = |op| match op {
            Op::Input(Input::GroupId(axis)) => Range(0, groups[axis].saturating_sub(1).into()),
            Op::Input(Input::GroupCount(axis)) => Range::exactly(groups[axis]),
            _ => Range::exactly(argument(op)),
        };
        let mut ranges = Ranges::with_capacity(self.formulas.len());
        for (own, formula) in self.formulas.iter().enumerate() {
            let range = formula.range(|term| ranges[term], of_launch);
            ranges.push(if unguessed.contains(&own) { Some(Range::ANY) } else { range });
        }
        ranges
    }

    pub(crate) fn strays(ranges: &Ranges, &[counter, next]: &[Term; 2]) -> bool {
        ranges[next].is_some_and(|next| !ranges[counter].is_some_and(|counter| counter.contains(next)))
    }

    /// The form with just the checks that a launch needs. `argument` gives each [`Op::Length`] and [`Op::Field`].
    #[inline]
    pub fn least_form(&self, groups: [u32; 3], argument: impl Fn(Op) -> u32) -> Form {
        // A wrong guess fails only the claims that rest on it.
        let mut unguessed = SmallVec::<[Term; MAX_WRONG_GUESSES]>::new();
        let ranges = loop {
            let ranges = self.ranges(groups, &argument, &unguessed);
            match self.steps.iter().find(|step| !unguessed.contains(&step[0]) && Self::strays(&ranges, step)) {
                None => break ranges,
                Some(_) if unguessed.len() == MAX_WRONG_GUESSES => return Form::CHECKED,
                Some(&[counter, _]) => unguessed.push(counter),
            }
        };
        let fails = |[index, bound]: [Term; 2]| {
            ranges[index].is_some_and(|index| !ranges[bound].is_some_and(|bound| index.is_below(bound)))
        };
        let failures = self.indices.iter().enumerate().filter(|(_, terms)| fails(**terms));
        Form(failures.fold(0, |bits, (number, _)| bits | 1 << Claim::numbered(number).0))
    }
}

/// Picks the form for each launch of one compiled program, and keeps the forms few.
#[derive(Debug)]
pub struct FormChooser {
    claims: Claims,
    /// Those that have failed in any launch. They are checked together, in the one form beside the usual.
    failed: AtomicU64,
    forms: AtomicU32,
}

impl FormChooser {
    /// For a program with these claims.
    pub fn new(claims: Claims) -> Self {
        Self { claims, failed: AtomicU64::new(0), forms: AtomicU32::new(0) }
    }

    /// A form that is safe for a launch which has passed the signature's checks.
    #[inline]
    pub fn form_for<M>(&self, signature: &Signature, launch: &Launch<'_, M>) -> Form {
        if self.claims.indices.is_empty() {
            return Form::USUAL;
        }
        let argument = |op| match op {
            Op::Length(region) if let Argument::Buffer(binding) = launch.arguments[region.0] => {
                let length = signature.parameters[region.0].layout.runtime_length(binding.bytes as u64);
                u32::try_from(length).unwrap_or(u32::MAX)
            }
            Op::Field(region, offset, _) if let Argument::Value(bytes) = launch.arguments[region.0] => {
                u32::from_le_bytes(std::array::from_fn(|byte| bytes[offset as usize + byte]))
            }
            _ => unreachable!("the signature's checks give each parameter its kind of argument"),
        };
        let Form(needed @ 1..) = self.claims.least_form(launch.groups, argument) else { return Form::USUAL };
        let known = self.failed.fetch_or(needed, Relaxed);
        if needed & !known != 0 && self.forms.fetch_add(1, Relaxed) >= MAX_PARTLY_CHECKED_FORMS {
            self.failed.store(Form::CHECKED.0, Relaxed);
            return Form::CHECKED;
        }
        Form(known | needed)
    }
}
