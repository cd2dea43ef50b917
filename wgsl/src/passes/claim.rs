//! Writes a [claim](crate::claims) for each index whose range the host can work out.
//!
//! A formula is built where the index is used, so that every condition that leads there narrows each of its parts. A
//! loop's counter is guessed to move one way from its first value, and each assignment to it becomes a test of that
//! guess: by induction, if none leaves the guessed range, no read does. An index that wraps fails its claim.
//!
//! In a loop, a sum such as `j + n` is also claimed not to wrap. C can then add its parts as addresses, and a compiler
//! can step a pointer in place of computing the index on every trip.
//!
//! A claim that fails costs a second compilation. So the formulas are first tried on a made-up launch, and those that
//! bound nothing even there, as of an index that was loaded from a buffer, are dropped.

use crate::claims::{Claim, Claims, Direction, Formula, Term};
use crate::ir::range::{Fact, Range};
use crate::ir::{Binary, Block, Cell, Input, Op, Program, Statement, Type, Value, Var, visit, visit_mut};
use std::collections::{HashMap, HashSet};

/// The most values that go into one formula, which keeps the pass linear.
const MAX_VISITS: usize = 96;
/// Of the facts about one value, only the latest count.
const MAX_FACTS: usize = 4;
const MAX_EXACT_SUMS: usize = 4;
/// Every length and field of the made-up launch.
const TRIAL_SIZE: u32 = 256;
/// So few accesses outside any loop or guard keep their checks: they cost little, and a ragged grid fails their claims.
const FEW_UNGUARDED: usize = 4;

pub fn indices(program: &mut Program) {
    let (use_counts, mut body) = (program.use_counts(), std::mem::take(&mut program.body));
    let mut writer = Writer {
        program,
        directions: directions(program, &body),
        strides: strides(program, &body),
        use_counts,
        claims: Claims::default(),
        terms: HashMap::new(),
        counters: HashMap::new(),
        facts: HashMap::new(),
        subjects: Vec::new(),
        loops: 0,
        under_way: Vec::new(),
        visits: 0,
        candidates: Vec::new(),
    };
    writer.block(&body, None);
    let Writer { mut claims, candidates, .. } = writer;

    let ranges = drop_wrong_guesses(&mut claims);
    let is_bounded = |it: &Candidate| ranges[it.terms[0]].is_none_or(Range::is_natural);
    let unguarded = candidates.iter().filter(|it| !it.is_worthwhile && is_bounded(it)).count();
    let mut numbers = HashMap::new();
    let mut verdicts = candidates.iter().map(|candidate| {
        if let [Formula::Known(index), Formula::Known(bound)] = candidate.terms.map(|term| claims.formulas[term]) {
            return (index.is_below(bound), None);
        }
        let is_kept = is_bounded(candidate) && (candidate.is_worthwhile || unguarded > FEW_UNGUARDED);
        let is_exact = ranges[candidate.exact].is_none_or(Range::is_natural);
        let (terms, count) =
            (if is_exact { [candidate.exact, candidate.terms[1]] } else { candidate.terms }, numbers.len());
        let claim = is_kept.then(|| Claim::numbered(*numbers.entry(terms).or_insert(count)));
        candidate.sums.iter().filter(|_| is_exact).for_each(|sum| program.values[sum.0].is_exact_by = claim);
        (false, claim)
    });
    visit_mut(&mut body, &mut |block| {
        let indices = block.iter_mut().filter_map(Statement::address_mut).flat_map(|address| &mut address.indices);
        for index in indices.filter(|index| !index.proven) {
            (index.proven, index.claim) = verdicts.next().expect("the writer has seen the same indices");
        }
    });
    claims.indices = vec![[0; 2]; numbers.len()];
    numbers.into_iter().for_each(|(terms, number)| claims.indices[number] = terms);
    (program.body, program.claims) = (body, without_unused(claims));
}

/// The way in which each variable that steps from its own value seems to go.
fn directions(program: &Program, body: &Block) -> HashMap<Var, Direction> {
    let (mut directions, mut signed) = (HashMap::new(), HashSet::new());
    let read = |value: Value| if let Op::Get(var) = program[value].op { Some(var) } else { None };
    visit(body, &mut |statement| match *statement {
        Statement::Let(value) if let Op::Binary(Binary::SignedLt | Binary::SignedLe, a, b) = program[value].op => {
            signed.extend([a, b].into_iter().filter_map(read));
        }
        Statement::Set(var, value) if let Op::Binary(op, a, b) = program[value].op => {
            let is_negative = program.constant(b).is_some_and(|bits| (bits as i32) < 0);
            let direction = match op {
                _ if program[value].ty != Type::I32 || ![a, b].map(read).contains(&Some(var)) => return,
                Binary::Add | Binary::Mul | Binary::Shl if !is_negative => Direction::Up,
                _ if signed.contains(&var) => Direction::DownPastZero,
                _ => Direction::DownToZero,
            };
            directions.insert(var, direction);
        }
        _ => {}
    });
    directions
}

/// For each variable, a power of two that divides what each assignment but the first adds to it. Wrapping keeps that.
fn strides(program: &Program, body: &Block) -> HashMap<Var, Option<u32>> {
    let (mut declared, mut strides) = (HashSet::new(), HashMap::new());
    visit(body, &mut |statement| match *statement {
        Statement::Set(var, value) if !declared.insert(var) => {
            let stride = match program[value].op {
                Op::Binary(Binary::Add, a, b) if program[a].op == Op::Get(var) => program.constant(b),
                _ => None,
            };
            let stride = stride.filter(|bits| bits.is_multiple_of(2)).map(|bits| 1 << bits.trailing_zeros().min(30));
            strides.entry(var).and_modify(|known| *known = stride.filter(|_| *known == stride)).or_insert(stride);
        }
        _ => {}
    });
    strides
}

/// Gives up on the counters that stray in the made-up launch, and returns the ranges there.
fn drop_wrong_guesses(claims: &mut Claims) -> crate::claims::Ranges {
    let trial = |claims: &Claims| claims.ranges([1; 3], |_| TRIAL_SIZE, &[]);
    // One counter may rest on another. What these rounds miss, the launch finds.
    for _ in 0..3 {
        let ranges = trial(claims);
        for [counter, _] in claims.steps.iter().filter(|step| Claims::strays(&ranges, step)) {
            claims.formulas[*counter] = Formula::Known(Range::ANY);
        }
        claims.steps.retain(|&[counter, _]| matches!(claims.formulas[counter], Formula::Counter(..)));
    }
    trial(claims)
}

/// Keeps what the indices depend on, since every launch pays for each formula.
fn without_unused(mut claims: Claims) -> Claims {
    let mut steps_of = HashMap::<_, Vec<_>>::new();
    claims.steps.iter().for_each(|&[counter, next]| steps_of.entry(counter).or_default().push(next));
    let (mut is_used, mut pending) = (vec![false; claims.formulas.len()], claims.indices.concat());
    while let Some(term) = pending.pop() {
        if !std::mem::replace(&mut is_used[term], true) {
            pending.extend(claims.formulas[term].terms_mut().into_iter().map(|term| *term));
            pending.extend(steps_of.remove(&term).unwrap_or_default());
        }
    }
    let (mut formulas, mut renumbered) = (Vec::new(), Vec::new());
    for (mut formula, &is_used) in claims.formulas.into_iter().zip(&is_used) {
        renumbered.push(formulas.len());
        formula.terms_mut().into_iter().for_each(|term| *term = renumbered[*term]);
        formulas.extend(is_used.then_some(formula));
    }
    claims.steps.retain(|&[counter, _]| is_used[counter]);
    claims.steps.iter_mut().chain(&mut claims.indices).flatten().for_each(|term| *term = renumbered[*term]);
    Claims { formulas, ..claims }
}

struct Candidate {
    /// The index and its bound.
    terms: [Term; 2],
    /// The index if these sums must not wrap.
    exact: Term,
    sums: Vec<Value>,
    /// Whether it lies in a loop or behind a guard.
    is_worthwhile: bool,
}

struct Writer<'a> {
    program: &'a Program,
    directions: HashMap<Var, Direction>,
    strides: HashMap<Var, Option<u32>>,
    use_counts: Vec<u32>,
    claims: Claims,
    terms: HashMap<Formula, Term>,
    counters: HashMap<Var, Term>,
    /// What is known here of each value, and the values in the order that it was learnt.
    facts: HashMap<Value, Vec<Fact>>,
    subjects: Vec<Value>,
    loops: usize,
    /// The values whose facts are being followed, which lead back to them.
    under_way: Vec<Value>,
    visits: usize,
    /// One for each unproven index, in the order of [`visit_mut`].
    candidates: Vec<Candidate>,
}

impl Writer<'_> {
    fn assume(&mut self, condition: Value, truth: bool) {
        for fact in self.program.facts(condition, truth) {
            self.facts.entry(fact.value).or_default().push(fact);
            self.subjects.push(fact.value);
        }
    }

    fn assuming<T>(&mut self, given: Option<(Value, bool)>, work: impl FnOnce(&mut Self) -> T) -> T {
        let known = self.subjects.len();
        given.into_iter().for_each(|(condition, truth)| self.assume(condition, truth));
        let outcome = work(self);
        for subject in self.subjects.drain(known..) {
            self.facts.get_mut(&subject).map(Vec::pop);
        }
        outcome
    }

    fn block(&mut self, block: &Block, given: Option<(Value, bool)>) {
        let mut own = Vec::new();
        self.assuming(given, |writer| block.iter().for_each(|statement| writer.statement(statement, &mut own)));
        self.candidates.append(&mut own);
    }

    fn statement(&mut self, statement: &Statement, candidates: &mut Vec<Candidate>) {
        for index in statement.address().into_iter().flat_map(|address| &address.indices).filter(|it| !it.proven) {
            let terms = [index.value, index.bound].map(|value| self.whole_term(value));
            let mut sums = Vec::new();
            let exact = if self.loops > 0 { self.exact_term(index.value, &mut sums) } else { terms[0] };
            candidates.push(Candidate {
                terms,
                exact,
                sums,
                is_worthwhile: self.loops > 0 || !self.subjects.is_empty(),
            });
        }
        match *statement {
            Statement::Set(var, value) if let Some(&direction) = self.directions.get(&var) => {
                let assigned = self.whole_term(value);
                match self.counters.get(&var) {
                    Some(&counter) => self.claims.steps.push([counter, assigned]),
                    None => {
                        let counter = self.intern(Formula::Counter(var, direction, assigned));
                        self.counters.insert(var, counter);
                    }
                }
            }
            Statement::If { condition, ref accept, ref reject } => {
                let arms = [(accept, true), (reject, false)];
                arms.into_iter().for_each(|(arm, truth)| self.block(arm, Some((condition, truth))));
                let leaving = arms.into_iter().filter(|(arm, _)| matches!(arm.last(), Some(Statement::Break(_))));
                leaving.for_each(|(_, truth)| self.assume(condition, !truth));
            }
            Statement::Loop(_, ref body) => {
                self.loops += 1;
                self.block(body, None);
                self.loops -= 1;
            }
            Statement::Scope(_, ref body) => self.block(body, None),
            _ => {}
        }
    }

    fn intern(&mut self, mut formula: Formula) -> Term {
        let formulas = &mut self.claims.formulas;
        let is_known = |term: &&mut Term| matches!(formulas[**term], Formula::Known(_));
        if !matches!(formula, Formula::OfLaunch(_) | Formula::Counter(..)) && formula.terms_mut().iter().all(is_known) {
            let known = |term: Term| if let Formula::Known(range) = formulas[term] { Some(range) } else { None };
            formula = formula.range(known, |_| Range::ANY).map_or(formula, Formula::Known);
        }
        *self.terms.entry(formula).or_insert_with(|| {
            formulas.push(formula);
            formulas.len() - 1
        })
    }

    /// Adds to `sums` those at the top of an index's formula that serve nothing else.
    fn exact_term(&mut self, value: Value, sums: &mut Vec<Value>) -> Term {
        match self.program[value].op {
            Op::Binary(Binary::Add, a, b) if self.use_counts[value.0] == 1 && sums.len() < MAX_EXACT_SUMS => {
                sums.push(value);
                let [a, b] = [a, b].map(|part| self.exact_term(part, sums));
                self.intern(Formula::ExactSum(a, b))
            }
            _ => self.whole_term(value),
        }
    }

    fn whole_term(&mut self, value: Value) -> Term {
        self.visits = 0;
        self.term(value)
    }

    fn term(&mut self, value: Value) -> Term {
        self.visits += 1;
        let op = self.program[value].op;
        let formula = match op {
            Op::Constant(bits) => return self.intern(Formula::Known(Range::exactly(bits as u32))),
            Op::Length(_) | Op::Field(_, _, Cell::I32) => return self.intern(Formula::OfLaunch(op)),
            _ if self.visits > MAX_VISITS => return self.intern(Formula::Known(Range::ANY)),
            Op::Input(Input::GroupId(_) | Input::GroupCount(_)) => Formula::OfLaunch(op),
            Op::Get(var) if let Some(&counter) = self.counters.get(&var) => self.claims.formulas[counter],
            Op::Binary(op, a, b) if op != Binary::Shuffle => Formula::Binary(op, self.term(a), self.term(b)),
            Op::Select(condition, accept, reject) => {
                let arm = |(arm, truth)| self.assuming(Some((condition, truth)), |writer| writer.term(arm));
                let [accept, reject] = [(accept, true), (reject, false)].map(arm);
                Formula::Union(accept, reject)
            }
            _ => Formula::Known(self.program.inherent_range(value)),
        };
        let mut term = self.intern(formula);
        let facts = self.facts.get(&value).map_or(&[][..], |facts| &facts[facts.len().saturating_sub(MAX_FACTS)..]);
        let facts = facts.to_vec();
        if !self.under_way.contains(&value) {
            self.under_way.push(value);
            for Fact { relation, other, .. } in facts {
                let other = self.term(other);
                term = self.intern(Formula::Given(term, relation, other));
            }
            self.under_way.pop();
        }
        match formula {
            Formula::Counter(var, _, first) if let Some(&Some(stride)) = self.strides.get(&var) => {
                self.intern(Formula::Stepped(term, first, stride))
            }
            _ => term,
        }
    }
}
