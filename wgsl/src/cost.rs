//! Rates one invocation from the IR. Of two branches the dearer counts, and loops run as for a workgroup's first lane.

use crate::ir::{Address, Binary, Op, Program, Space, Statement, Type, Unary, Value, Var, visit};
use crate::uniformity::{Among, Uniformity};
use devpick_core::kernel::{Cost, Effort};
use std::collections::BTreeMap;

/// A counter that halves or doubles ends within this many trips. Longer loops are extrapolated.
const FOLLOWED_TRIPS: u32 = 66;
const SIMD_LANES: u32 = 8;
const ATOMIC_WEIGHT: f64 = 20.0;
const BARRIER_WEIGHT: f64 = 8.0;

/// The variables whose bits are known.
type Vars = BTreeMap<Var, u64>;

pub fn of(program: &Program) -> Cost {
    let mut cost = Cost::default();
    let neighbours = Uniformity::of(program, Among::Lanes(SIMD_LANES));
    let mut rater = Rater { program, known: vec![None; program.values.len()], neighbours, diverges: false };
    cost.by_depth = rater.block(&program.body, &mut Vars::new());
    cost.diverges = rater.diverges;
    visit(&program.body, &mut |statement| {
        cost.code_size += 1;
        cost.touched_bytes += rater.own_effort(statement).bytes as u64;
    });
    cost.private_bytes = program.bytes_in(&Space::Private);
    cost.workgroup_bytes = program.bytes_in(&Space::Workgroup);
    cost
}

struct Rater<'a> {
    program: &'a Program,
    known: Vec<Option<u64>>,
    neighbours: Uniformity,
    diverges: bool,
}

impl Rater<'_> {
    fn block(&mut self, block: &[Statement], vars: &mut Vars) -> Vec<Effort> {
        let mut total = vec![Effort::default()];
        for statement in block {
            let inner = match statement {
                Statement::If { accept, reject, .. } => {
                    merge(self.nested(accept, vars), &self.nested(reject, vars), f64::max)
                }
                Statement::Scope(_, body) => self.nested(body, vars),
                Statement::Loop(label, body) => {
                    let trips = self.trips(body, self.accessed_by(body, vars));
                    self.diverges |= trips.is_none() && self.neighbours.is_divergent(*label);
                    self.step(statement, vars);
                    let trip = self.nested(body, vars);
                    match trips {
                        Some(trips) => merge(Vec::new(), &trip, |_, amount| trips * amount),
                        None => [vec![Effort::default()], trip].concat(),
                    }
                }
                _ => vec![self.own_effort(statement)],
            };
            total = merge(total, &inner, |a, b| a + b);
            self.step(statement, vars);
        }
        total
    }

    fn nested(&mut self, block: &[Statement], vars: &Vars) -> Vec<Effort> {
        self.block(block, &mut self.accessed_by(block, vars))
    }

    /// The part of `vars` that matters to a block. All of it may be far larger than the block.
    fn accessed_by(&self, block: &[Statement], vars: &Vars) -> Vars {
        let mut accessed = Vars::new();
        visit(block, &mut |statement| {
            accessed.extend(self.program.accessed_var(statement).and_then(|var| Some((var, *vars.get(&var)?))));
        });
        accessed
    }

    fn own_effort(&self, statement: &Statement) -> Effort {
        let access = |address: &Address, cells: usize, weight| {
            let is_buffer = self.program[address.region].space == Space::Storage;
            Effort::new(weight, 0.0, if is_buffer { f64::from(address.cell.size()) * cells as f64 } else { 0.0 })
        };
        match statement {
            Statement::Let(value) => match (self.program[*value].ty, weight(self.program[*value].op)) {
                (Type::F64, weight) => Effort::new(0.0, weight, 0.0),
                (_, weight) => Effort::new(weight, 0.0, 0.0),
            },
            Statement::Load { address, results, .. } => access(address, results.len(), 1.0),
            Statement::Store { address, values } => access(address, values.len(), 1.0),
            Statement::Atomic { address, .. } => access(address, 2, ATOMIC_WEIGHT),
            Statement::Barrier { .. } => Effort::new(BARRIER_WEIGHT, 0.0, 0.0),
            _ => Effort::default(),
        }
    }

    fn bits(&self, value: Value) -> Option<u64> {
        match self.program[value].op {
            Op::Constant(bits) => Some(bits),
            Op::Input(input) => input.within_workgroup(0, self.program.workgroup_size),
            _ => self.known[value.0],
        }
    }

    /// Follows one statement, and forgets whatever the blocks inside it assign.
    fn step(&mut self, statement: &Statement, vars: &mut Vars) {
        match *statement {
            Statement::Let(value) => {
                let definition = &self.program[value];
                self.known[value.0] = match definition.op {
                    Op::Get(var) => vars.get(&var).copied(),
                    op => op.evaluate(definition.ty, |operand| Some((self.program[operand].ty, self.bits(operand)?))),
                };
            }
            Statement::Set(var, value) => {
                vars.remove(&var);
                vars.extend(self.bits(value).map(|bits| (var, bits)));
            }
            _ => statement.assigned().iter().for_each(|var| _ = vars.remove(var)),
        }
    }

    /// Follows one trip. Gives the index of the statement that leaves the loop, if any; `None` if that depends on data.
    fn trip(&mut self, body: &[Statement], vars: &mut Vars) -> Option<Option<usize>> {
        for (index, statement) in body.iter().enumerate() {
            if !statement.exits().is_empty() {
                let taken = match statement {
                    Statement::If { condition, accept, .. } if self.bits(*condition)? != 0 => accept,
                    Statement::If { reject, .. } => reject,
                    _ => std::slice::from_ref(statement),
                };
                if matches!(taken.last(), Some(Statement::Break(_))) {
                    return Some(Some(index));
                } else if taken.iter().any(|inner| !inner.exits().is_empty()) {
                    return None;
                }
            }
            self.step(statement, vars);
        }
        Some(None)
    }

    fn trips(&mut self, body: &[Statement], mut vars: Vars) -> Option<f64> {
        // The last trip counts if the test comes after the counter has moved.
        let last = |exit: usize| f64::from(body[..exit].iter().any(|it| matches!(it, Statement::Set(..))));
        let mut history = [Vars::new(), Vars::new()];
        for done in 0..FOLLOWED_TRIPS {
            history = [std::mem::take(&mut history[1]), vars.clone()];
            if let Some(exit) = self.trip(body, &mut vars)? {
                return Some(f64::from(done) + last(exit));
            }
        }
        let steady = |(var, &now): (&Var, &u64)| {
            let [first, second] = [*history[0].get(var)?, *history[1].get(var)?].map(i128::from);
            let (now, stride) = (i128::from(now), second - first);
            (now - second == stride && now <= i32::MAX.into()).then_some((*var, now, stride))
        };
        let counters: Vec<_> = vars.iter().filter_map(steady).collect();
        // A test for equality holds on one trip only, which a search would miss. So try where a counter meets a constant.
        let tests = body.iter().flat_map(Statement::results).filter_map(|&value| match self.program[value].op {
            Op::Binary(Binary::Eq | Binary::Ne, a, b) => self.program.constant(b).or(self.program.constant(a)),
            _ => None,
        });
        let meetings = tests.flat_map(|bound| {
            let meeting = move |&(_, now, stride): &(Var, i128, i128)| (i128::from(bound) - now).checked_div(stride);
            counters.iter().filter_map(meeting).filter_map(|more| u32::try_from(more).ok())
        });
        let is_signed =
            |&value: &Value| matches!(self.program[value].op, Op::Binary(Binary::SignedLt | Binary::SignedLe, ..));
        let floor = if body.iter().flat_map(Statement::results).any(is_signed) { i32::MIN.into() } else { 0 };
        let ends: Vec<_> = meetings.take(4).chain([u32::MAX]).collect();
        let mut exit_after = |more: u32| {
            let moved = |&(var, now, stride): &(Var, i128, i128)| {
                (var, (now + stride * i128::from(more)).clamp(floor, i32::MAX.into()) as u32 as u64)
            };
            self.trip(body, &mut counters.iter().map(moved).collect())
        };
        let (mut high, exit) = ends.into_iter().find_map(|more| Some((more, exit_after(more)??)))?;
        let mut low = 0;
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if exit_after(middle)?.is_some() { (low, middle) } else { (middle + 1, high) };
        }
        Some(f64::from(FOLLOWED_TRIPS) + f64::from(low) + last(exit))
    }
}

fn merge(mut ours: Vec<Effort>, theirs: &[Effort], combine: impl Fn(f64, f64) -> f64) -> Vec<Effort> {
    ours.resize(ours.len().max(theirs.len()), Effort::default());
    ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = ours.zip(*theirs, &combine));
    ours
}

fn weight(op: Op) -> f64 {
    match op {
        Op::Get(_) | Op::Unary(Unary::Bitcast, _) => 0.0,
        Op::Fma(..) => 2.0,
        Op::Binary(Binary::Pow | Binary::Atan2, ..) => 60.0,
        Op::Unary(Unary::Math(_), _) => 30.0,
        _ if op.is_costly() => 10.0,
        _ => 1.0,
    }
}
