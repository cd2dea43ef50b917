//! Scalar forms of values that need a vector only at the edges.
//!
//! `min(i + 1, last)`, `(i + 1) % n` and `i < count` go evenly across almost every batch: all but the one that holds
//! the edge. So beside its vectors such a value gets a *guess*: what it is in that case, and a few scalar tests that
//! tell the case. An access or a branch that has a guess makes those tests, and needs the vectors only when they fail.

use super::Emitter;
use super::arithmetic::linear;
use super::lanes::{Lanes, Rows};
use crate::codegen::lir::{Num, Nums};
use devpick_wgsl::ir::{Binary, Type};

/// More tests cost as much as the vectors.
const MAX_CONDITIONS: usize = 24;

#[derive(Clone)]
pub struct Guess<'a> {
    pub rows: Rows<'a>,
    /// If all hold, the guess is right in every lane, active or not.
    pub conditions: Nums<'a>,
}

impl<'a> Guess<'a> {
    fn new(rows: Rows<'a>, conditions: impl IntoIterator<Item = Num<'a>>) -> Option<Self> {
        let conditions = distinct(conditions);
        let is_possible = conditions.iter().all(|condition| condition.known() != Some(0));
        (is_possible && conditions.len() <= MAX_CONDITIONS).then_some(Self { rows, conditions })
    }
}

/// Without those that are repeated or certain.
pub fn distinct<'a>(conditions: impl IntoIterator<Item = Num<'a>>) -> Nums<'a> {
    let mut kept = Nums::new();
    for condition in conditions.into_iter().filter(|condition| condition.known() != Some(1)) {
        kept.extend((!kept.contains(&condition)).then_some(condition));
    }
    kept
}

impl<'a> Emitter<'a> {
    pub(super) fn guess_binary(&self, op: Binary, a: &Lanes<'a>, b: &Lanes<'a>) -> Option<Guess<'a>> {
        let (a, b) = (a.guess()?, b.guess()?);
        let (rows, own) = match linear(self.batch, op, &a.rows, &b.rows) {
            Some(rows) => (rows, Nums::new()),
            None => self.between_edges(op, &a.rows, &b.rows)?,
        };
        Guess::new(rows, a.conditions.into_iter().chain(b.conditions).chain(own))
    }

    /// An operation on one value that goes up by one and another that stands still, with what makes it even.
    fn between_edges(&self, op: Binary, a: &Rows<'a>, b: &Rows<'a>) -> Option<(Rows<'a>, Nums<'a>)> {
        use Binary::*;
        let (batch, is_on_left) = (self.batch, (a.step, b.step) == (1, 0));
        let (moving, still) = if is_on_left { (a, b) } else { (b, a) };
        if (moving.step, still.step) != (1, 0) {
            return None;
        }
        let reach = u64::from(batch.lanes) / a.firsts.len().max(b.firsts.len()) as u64 - 1;
        let each = |test: &dyn Fn(Num<'a>, Num<'a>) -> Num<'a>| {
            batch.by_rows([moving, still], 0, |[first, other]| test(first, other)).firsts
        };
        let result = |step| batch.by_rows([a, b], step, |[a, b]| a.binary(op, b));
        let unwrapped = || each(&|first, _| first.le(Type::I32.ones() - reach));
        let unwrapped_signed = || each(&|first, _| first.binary(SignedLe, i32::MAX as u64 - reach));
        let natural = || each(&|first, _| first.le(i32::MAX as u64 - reach));
        let apart = || each(&|first, other| (other - first).gt(reach));
        let ordered = |less: Binary| match op {
            Min | SignedMin => each(&|first, other| (first + reach).binary(less, other)),
            _ => each(&|first, other| other.binary(less, first)),
        };
        // The lanes lie within one period, which is longer than a row.
        let within = |period: &dyn Fn(Num<'a>) -> Num<'a>| {
            each(&|first, other| (first % period(other) + reach).lt(period(other)))
        };
        let is_short = |period: u64| period <= reach;
        let (rows, tests) = match (op, still.known()) {
            (Eq | Ne, _) => (result(0), [apart(), Nums::new()]),
            (Lt | Le, _) => (result(0), [apart(), unwrapped()]),
            (SignedLt | SignedLe, _) => (result(0), [apart(), unwrapped_signed()]),
            (Min | Max, _) => (moving.clone(), [ordered(Le), unwrapped()]),
            (SignedMin | SignedMax, _) => (moving.clone(), [ordered(SignedLe), unwrapped_signed()]),
            _ if !is_on_left => return None,
            (Div | Rem | SignedDiv | SignedRem, period) if !period.is_some_and(is_short) => {
                let unsigned = if matches!(op, Div | SignedDiv) { Div } else { Rem };
                let rows = batch.by_rows([a, b], (unsigned == Rem).into(), |[a, b]| a.binary(unsigned, b));
                let is_natural = if op == unsigned { Nums::new() } else { each(&|_, other| other.le(i32::MAX as u64)) };
                (rows, [within(&|other| other), natural().into_iter().chain(is_natural).collect()])
            }
            (Shr | SignedShr, Some(bits @ ..32)) if !is_short(1 << bits) => {
                (result(0), [within(&|it| it.like(1 << bits)), Nums::new()])
            }
            (And, mask) if !mask.is_some_and(|mask| is_short(1 << mask.trailing_ones())) => {
                // The low ones of the mask, in which the lanes must differ and nowhere else.
                let carries_nothing = each(&|first, mask| (first ^ (first + reach)).le(mask & !(mask + 1)));
                (result(1), [carries_nothing, Nums::new()])
            }
            _ => return None,
        };
        Some((rows, tests.into_iter().flatten().collect()))
    }

    pub(super) fn guess_select(&self, [condition, accept, reject]: [&Lanes<'a>; 3]) -> Option<Guess<'a>> {
        let Guess { rows: choice, mut conditions } = condition.guess()?;
        let arms = [accept.guess(), reject.guess()];
        if let [Some(a), Some(b)] = &arms
            && a.rows.step == b.rows.step
        {
            let rows = self.batch.by_rows([&choice, &a.rows, &b.rows], a.rows.step, |[it, a, b]| it.select(a, b));
            return Guess::new(
                rows,
                conditions.into_iter().chain(arms.into_iter().flatten().flat_map(|arm| arm.conditions)),
            );
        }
        // The arm that does not move is likely for an edge.
        let (arm, is_accept) =
            arms.into_iter().zip([true, false]).find(|(arm, _)| arm.as_ref().is_some_and(|it| it.rows.step != 0))?;
        conditions.extend(choice.firsts.into_iter().map(|it| if is_accept { it } else { !it }));
        arm.and_then(|arm| Guess::new(arm.rows, conditions.into_iter().chain(arm.conditions)))
    }
}
