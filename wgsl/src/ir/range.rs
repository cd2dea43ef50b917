//! Interval arithmetic on 32-bit integers that wrap.
//!
//! A [`Range`] is an interval of whole numbers, and stands for what they are modulo 2^32. Sums and products need no
//! case for overflow that way, and `-1..=1` is as narrow as `0..=2`. Only an operation that orders its operands reads
//! them as signed or unsigned, and an interval that straddles the seam of that reading becomes all numbers.

use super::{Binary, Input, Op, Program, SUBGROUP_SIZE, Type, Unary, Value};
use smallvec::SmallVec;

const MODULUS: i64 = 1 << 32;
pub const MAX: i64 = MODULUS - 1;
pub const MAX_SIGNED: i64 = i32::MAX as i64;
pub const MIN_SIGNED: i64 = i32::MIN as i64;
/// Conditions that are nested deeper tell nothing.
const MAX_CONDITION_DEPTH: u32 = 8;

/// The least and the greatest, which are less than 2^32 apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range(pub i64, pub i64);

/// How one integer compares with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Below { is_signed: bool, is_strict: bool },
    Above { is_signed: bool, is_strict: bool },
    Equal,
    Unequal,
}

/// That `value` has this relation to `other`.
#[derive(Clone, Copy)]
pub struct Fact {
    pub value: Value,
    pub relation: Relation,
    pub other: Value,
}

impl Range {
    pub const ANY: Self = Self(0, MAX);

    pub fn exactly(bits: u32) -> Self {
        Self(bits.into(), bits.into())
    }

    fn wrapping(low: i128, high: i128) -> Self {
        let start = i64::from(low as i32);
        if high - low < MAX.into() { Self(start, start + (high - low) as i64) } else { Self::ANY }
    }

    /// The same numbers, with the least of them as near to zero as can be.
    fn centred(self) -> Self {
        let start = i64::from(self.0 as i32);
        Self(start, start + self.1 - self.0)
    }

    pub fn unsigned(self) -> Self {
        let start = i64::from(self.0 as u32);
        Some(Self(start, start + self.1 - self.0)).filter(|range| range.1 <= MAX).unwrap_or(Self::ANY)
    }

    pub fn signed(self) -> Self {
        Some(self.centred()).filter(|range| range.1 <= MAX_SIGNED).unwrap_or(Self(MIN_SIGNED, MAX_SIGNED))
    }

    fn read(self, is_signed: bool) -> Self {
        if is_signed { self.signed() } else { self.unsigned() }
    }

    /// Whether both readings agree.
    pub fn is_natural(self) -> bool {
        self.unsigned().1 <= MAX_SIGNED
    }

    pub fn is_below(self, other: Self) -> bool {
        self.unsigned().1 < other.unsigned().0
    }

    pub fn contains(self, other: Self) -> bool {
        self.1 - self.0 == MAX || (other.0 - self.0).rem_euclid(MODULUS) + other.1 - other.0 <= self.1 - self.0
    }

    fn narrower(self, other: Self) -> Self {
        if other.1 - other.0 < self.1 - self.0 { other } else { self }
    }

    pub fn union(self, other: Self) -> Self {
        let hull = |a: Self, b: Self| Self::wrapping(a.0.min(b.0).into(), a.1.max(b.1).into());
        hull(self.unsigned(), other.unsigned()).narrower(hull(self.centred(), other.centred()))
    }

    /// What is left, given a relation to one of `other`. `None` if nothing is.
    pub fn given(self, relation: Relation, other: Self) -> Option<Self> {
        let narrowed = match relation {
            Relation::Below { is_signed, is_strict } => {
                let own = self.read(is_signed);
                Self(own.0, own.1.min(other.read(is_signed).1 - i64::from(is_strict)))
            }
            Relation::Above { is_signed, is_strict } => {
                let own = self.read(is_signed);
                Self(own.0.max(other.read(is_signed).0 + i64::from(is_strict)), own.1)
            }
            Relation::Equal => {
                let (own, other) = (self.unsigned(), other.unsigned());
                Self(own.0.max(other.0), own.1.min(other.1))
            }
            Relation::Unequal => {
                let is_excluded = |end: i64| i64::from(other.0 == other.1 && end as u32 == other.0 as u32);
                Self(self.0 + is_excluded(self.0), self.1 - is_excluded(self.1))
            }
        };
        (narrowed.0 <= narrowed.1).then(|| narrowed.narrower(self))
    }

    /// What an operation can give.
    #[inline]
    pub fn of(op: Binary, a: Self, b: Self) -> Self {
        let ([x, y], [s, t]) = ([a, b].map(Self::unsigned), [a, b].map(Self::signed));
        let shift = if y.1 < 32 { y } else { Self(0, 31) };
        match op {
            Binary::Add => Self::wrapping((a.0 + b.0).into(), (a.1 + b.1).into()),
            Binary::Sub => Self::wrapping((a.0 - b.1).into(), (a.1 - b.0).into()),
            Binary::Mul => a.centred().times(b.centred()).narrower(x.times(y)),
            Binary::Shl => a.centred().times(Self(1 << shift.0, 1 << shift.1)),
            Binary::Div => Self(x.0 / y.1.max(1), x.1 / y.0.max(1)),
            Binary::Rem => Self(0, x.1.min((y.1 - 1).max(0))),
            Binary::SignedDiv if s.0 >= 0 && t.0 >= 0 => Self::of(Binary::Div, a, b),
            Binary::SignedRem if s.0 >= 0 && t.0 >= 0 => Self::of(Binary::Rem, a, b),
            Binary::And => Self(0, x.1.min(y.1)),
            Binary::Or | Binary::Xor => Self(0, (x.1.max(y.1) as u64 + 1).next_power_of_two() as i64 - 1),
            Binary::Shr => Self(x.0 >> shift.1, x.1 >> shift.0),
            Binary::SignedShr if s.0 >= 0 => Self::of(Binary::Shr, a, b),
            Binary::Min => Self(x.0.min(y.0), x.1.min(y.1)),
            Binary::Max => Self(x.0.max(y.0), x.1.max(y.1)),
            Binary::SignedMin => Self(s.0.min(t.0), s.1.min(t.1)),
            Binary::SignedMax => Self(s.0.max(t.0), s.1.max(t.1)),
            _ => Self::ANY,
        }
    }

    fn times(self, other: Self) -> Self {
        let corners = [(self.0, other.0), (self.0, other.1), (self.1, other.0), (self.1, other.1)];
        let [a, b, c, d] = corners.map(|(x, y)| i128::from(x) * i128::from(y));
        Self::wrapping(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }
}

impl Program {
    /// What is known of a value without its operands, in any launch.
    pub(crate) fn inherent_range(&self, value: Value) -> Range {
        let (size, last) = (self.workgroup_size.map(i64::from), i64::from(self.invocations()) - 1);
        match self[value].op {
            _ if self[value].ty != Type::I32 => Range::ANY,
            Op::Constant(bits) => Range::exactly(bits as u32),
            Op::Input(Input::LocalId(axis)) => Range(0, size[axis] - 1),
            Op::Input(Input::LocalIndex) => Range(0, last),
            Op::Input(Input::SubgroupId) => Range(0, last / i64::from(SUBGROUP_SIZE)),
            Op::Input(Input::GroupId(axis)) => Range(0, (MODULUS / size[axis]).min(MAX_SIGNED) - 1),
            Op::Input(Input::GroupCount(_)) => Range(1, MAX_SIGNED),
            Op::Unary(Unary::CountOnes | Unary::LeadingZeros, _) => Range(0, 64),
            _ => Range::ANY,
        }
    }

    /// What is known of 32-bit integers where a condition has this truth.
    pub(crate) fn facts(&self, condition: Value, truth: bool) -> SmallVec<[Fact; 4]> {
        let (mut facts, mut pending) = (SmallVec::new(), vec![(condition, truth, 0)]);
        while let Some((condition, truth, depth)) = pending.pop() {
            match self[condition].op {
                _ if depth > MAX_CONDITION_DEPTH => {}
                Op::Unary(Unary::Not, inner) => pending.push((inner, !truth, depth + 1)),
                Op::Binary(op @ (Binary::And | Binary::Or), a, b) if truth == (op == Binary::And) => {
                    pending.extend([b, a].map(|inner| (inner, truth, depth + 1)));
                }
                Op::Binary(op, a, b) if op.is_comparison() && self[a].ty == Type::I32 => {
                    let (low, high) = if truth { (a, b) } else { (b, a) };
                    let is_signed = matches!(op, Binary::SignedLt | Binary::SignedLe);
                    let is_strict = truth == matches!(op, Binary::Lt | Binary::SignedLt);
                    let [below, above] = match op {
                        Binary::Eq | Binary::Ne if truth == (op == Binary::Eq) => [Relation::Equal; 2],
                        Binary::Eq | Binary::Ne => [Relation::Unequal; 2],
                        _ => [Relation::Below { is_signed, is_strict }, Relation::Above { is_signed, is_strict }],
                    };
                    facts.push(Fact { value: high, relation: above, other: low });
                    facts.push(Fact { value: low, relation: below, other: high });
                }
                _ => {}
            }
        }
        facts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Binary::*;

    /// Short and long ranges around each place where a reading wraps, with some of their members.
    fn samples() -> Vec<(Range, u32)> {
        let starts = [0, 1, 3, 31, 65_535, MAX_SIGNED - 1, MAX_SIGNED + 1, MAX - 2, MAX, -1, MIN_SIGNED];
        let ranges = starts.into_iter().flat_map(|low| [0, 2, 70_000, MAX_SIGNED, MAX].map(|by| Range(low, low + by)));
        let members = |it: Range| [it.0, (it.0 + 1).min(it.1), (it.0 + it.1) / 2, it.1].map(|one| (it, one as u32));
        ranges.flat_map(members).collect()
    }

    fn pairs() -> impl Iterator<Item = ((Range, u32), (Range, u32))> {
        samples().into_iter().flat_map(|a| samples().into_iter().map(move |b| (a, b)))
    }

    fn holds(range: Range, bits: u32) -> bool {
        (i64::from(bits) - range.0).rem_euclid(MODULUS) <= range.1 - range.0
    }

    #[test]
    fn every_result_lies_in_the_range_of_its_operation() {
        let arithmetic = [Add, Sub, Mul, Div, Rem, SignedDiv, SignedRem, And, Or, Xor, Min, Max, SignedMin, SignedMax];
        for ((a, x), (b, y)) in pairs() {
            for op in arithmetic.into_iter().chain([Shl, Shr, SignedShr].into_iter().filter(|_| y < 32)) {
                let result = op.evaluate(Type::I32, x.into(), y.into());
                assert!(result.is_none_or(|bits| holds(Range::of(op, a, b), bits as u32)), "{op:?} {a:?} {b:?}");
            }
            assert!(holds(a.union(b), x) && holds(a.union(b), y), "{a:?} {b:?}");
            assert!(!a.contains(b) || holds(a, y), "{a:?} {b:?}");
        }
    }

    #[test]
    fn narrowing_keeps_whatever_meets_the_condition() {
        for ((a, x), (b, y)) in pairs() {
            let mut relations = vec![if x == y { Relation::Equal } else { Relation::Unequal }];
            for (is_signed, order) in [(false, x.cmp(&y)), (true, (x as i32).cmp(&(y as i32)))] {
                for is_strict in [false, order.is_ne()] {
                    relations.extend(order.is_le().then_some(Relation::Below { is_signed, is_strict }));
                    relations.extend(order.is_ge().then_some(Relation::Above { is_signed, is_strict }));
                }
            }
            for relation in relations {
                assert!(a.given(relation, b).is_some_and(|left| holds(left, x)), "{a:?} {relation:?} {b:?}");
            }
        }
    }

    #[test]
    fn a_sum_that_wraps_and_comes_back_stays_narrow() {
        let before = Range::of(Add, Range(0, 99), Range::exactly(u32::MAX));
        assert_eq!((before.signed(), before.unsigned()), (Range(-1, 98), Range::ANY));
        assert_eq!(Range::of(Add, before, Range::exactly(1)).unsigned(), Range(0, 99));
    }
}
