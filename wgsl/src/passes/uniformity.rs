//! Which values are the same for invocations that run together, and where those invocations part ways.
//!
//! An invocation that skips an arm, or breaks before the others, *waits* at the end of that construct. A variable is
//! uniform only if nobody who can still read it is waiting when it is assigned.

use crate::ir::{Address, Binary, Block, Input, Label, Op, Program, Space, Statement, Type, Value, Var, visit};
use std::collections::{BTreeSet, HashMap};

/// Most programs settle in so many rounds, and are spared the noting of links.
const PLAIN_ROUNDS: u32 = 3;

/// The invocations that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    /// A whole workgroup.
    Workgroup,
    /// This many with consecutive local indices, in lockstep.
    Lanes(u32),
}

/// How a value differs among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// Not at all.
    Uniform,
    /// It is one more in each lane than in the one before, wrapping.
    Consecutive,
    /// In any way.
    Varying,
}

/// The results of the analysis.
pub struct Uniformity {
    values: Vec<Spread>,
    vars: Vec<Option<Spread>>,
    partly_assigned: Vec<bool>,
    divergent: BTreeSet<Label>,
    /// For each loop, the labels at which invocations may be waiting when it starts another round.
    waiting_in: HashMap<Label, BTreeSet<Label>>,
    has_divergent_barrier: bool,
    has_divergent_shuffle: bool,
}

impl Uniformity {
    /// Analyses a program.
    pub fn of(program: &Program, among: Among) -> Self {
        let input = |op| {
            if let Op::Input(input) = op { input_spread(input, program.workgroup_size, among) } else { Spread::Uniform }
        };
        let found = Self {
            values: program.values.iter().map(|value| input(value.op)).collect(),
            vars: vec![None; program.vars.len()],
            partly_assigned: vec![false; program.vars.len()],
            divergent: BTreeSet::new(),
            waiting_in: HashMap::new(),
            has_divergent_barrier: false,
            has_divergent_shuffle: false,
        };
        let (written, homes, mut last_reads) =
            (program.written(), vec![None; program.vars.len()], vec![0; program.vars.len()]);
        let mut position = 0;
        visit(&program.body, &mut |statement| {
            position += 1;
            if let (Statement::Let(_), Some(var)) = (statement, program.accessed_var(statement)) {
                last_reads[var.0] = position;
            }
        });
        let (stack, links) = (Vec::new(), None);
        let mut walk =
            Walk { program, among, written, found, stack, links, homes, last_reads, position, changed: true };
        let mut rounds = 0;
        while std::mem::take(&mut walk.changed) {
            rounds += 1;
            (walk.position, walk.links) = (0, (rounds > PLAIN_ROUNDS).then(Vec::new));
            walk.block(&program.body);
            walk.follow_links();
        }
        walk.found
    }

    /// The spread of a value among the invocations that compute it.
    pub fn value(&self, value: Value) -> Spread {
        self.values[value.0]
    }

    /// The spread of a variable among the invocations that can read it.
    pub fn var(&self, var: Var) -> Spread {
        self.vars[var.0].unwrap_or(Spread::Uniform)
    }

    /// Whether the variable is ever assigned while an invocation that can still read it waits.
    pub fn is_partly_assigned(&self, var: Var) -> bool {
        self.partly_assigned[var.0]
    }

    /// Whether some invocations may break to this label while others go on.
    pub fn is_divergent(&self, label: Label) -> bool {
        self.divergent.contains(&label)
    }

    /// The labels at which invocations may be waiting when a loop starts another round.
    pub fn waiting_in(&self, label: Label) -> impl Iterator<Item = Label> {
        self.waiting_in.get(&label).into_iter().flatten().copied()
    }

    pub(crate) fn has_divergent_shuffle(&self) -> bool {
        self.has_divergent_shuffle
    }

    pub(crate) fn has_divergent_barrier(&self) -> bool {
        self.has_divergent_barrier
    }
}

fn input_spread(input: Input, [width, height, depth]: [u32; 3], among: Among) -> Spread {
    let within_a_row = matches!(among, Among::Lanes(lanes) if width.is_multiple_of(lanes) || height * depth == 1);
    match input {
        Input::GroupId(_) | Input::GroupCount(_) => Spread::Uniform,
        Input::SubgroupId if among != Among::Workgroup => Spread::Uniform,
        Input::LocalIndex if among != Among::Workgroup => Spread::Consecutive,
        Input::LocalId(0) if within_a_row => Spread::Consecutive,
        Input::LocalId(_) if within_a_row => Spread::Uniform,
        _ => Spread::Varying,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Value(Value),
    Var(Var),
}

struct Construct {
    label: Option<Label>,
    /// What decides who enters it, if it is an arm.
    condition: Option<Value>,
    has_waiting: bool,
    is_loop: bool,
    /// The position of its last statement.
    end: usize,
}

struct Walk<'a> {
    program: &'a Program,
    among: Among,
    written: Vec<bool>,
    found: Uniformity,
    stack: Vec<Construct>,
    /// Pairs met in this round, of which the second varies if the first turns out to.
    links: Option<Vec<(Holder, Holder)>>,
    /// The depth at which each variable is declared.
    homes: Vec<Option<usize>>,
    last_reads: Vec<usize>,
    /// How many statements come up to here in the source.
    position: usize,
    changed: bool,
}

impl Walk<'_> {
    fn is_uniform(&self, value: Value) -> bool {
        self.found.value(value) == Spread::Uniform
    }

    fn anyone_waits_below(&self, depth: usize) -> bool {
        self.stack.iter().skip(depth).any(|construct| construct.has_waiting)
    }

    fn enter(&mut self, label: Option<Label>, condition: Option<Value>, is_loop: bool, body: &Block) {
        let has_waiting = condition.is_some_and(|condition| !self.is_uniform(condition));
        let mut end = self.position;
        visit(body, &mut |_| end += 1);
        self.stack.push(Construct { label, condition, has_waiting, is_loop, end });
    }

    fn inside(&mut self, label: Option<Label>, condition: Option<Value>, body: &Block) {
        self.enter(label, condition, false, body);
        self.block(body);
        self.stack.pop();
    }

    fn depth_of(&self, label: Label) -> usize {
        self.stack.iter().rposition(|construct| construct.label == Some(label)).expect("a break lies inside its label")
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            self.position += 1;
            let spread = match *statement {
                Statement::Let(value) => self.of_op(value),
                Statement::Load { ref address, uniform, .. } => self.of_load(address, uniform),
                // A lone invocation agrees with itself.
                Statement::Atomic { .. } if self.program.invocations() == 1 => Spread::Uniform,
                _ => Spread::Varying,
            };
            statement.results().iter().for_each(|result| self.found.values[result.0] = spread);
            self.link(statement);
            match *statement {
                Statement::Let(value) if matches!(self.program[value].op, Op::Binary(Binary::Shuffle, ..)) => {
                    self.found.has_divergent_shuffle |= self.anyone_waits_below(0);
                }
                Statement::Set(var, value) => self.assign(var, value),
                Statement::If { condition, ref accept, ref reject } => {
                    self.inside(None, Some(condition), accept);
                    self.inside(None, Some(condition), reject);
                }
                Statement::Scope(label, ref body) => self.inside(Some(label), None, body),
                Statement::Loop(label, ref body) => {
                    self.enter(Some(label), None, true, body);
                    for waiting in self.found.waiting_in(label).collect::<Vec<_>>() {
                        let depth = self.depth_of(waiting);
                        self.stack[depth].has_waiting = true;
                    }
                    self.found.waiting_in.entry(label).or_default();
                    self.block(body);
                    self.stack.pop();
                }
                Statement::Break(label) => self.leave(label),
                Statement::Barrier { .. } => self.found.has_divergent_barrier |= self.anyone_waits_below(0),
                _ => {}
            }
        }
    }

    fn leave(&mut self, label: Label) {
        let depth = self.depth_of(label);
        if self.anyone_waits_below(depth + 1) {
            self.stack[depth].has_waiting = true;
            self.found.divergent.insert(label);
            for crossed in self.stack[depth..].iter().filter_map(|construct| construct.label) {
                self.changed |= self.found.waiting_in.get_mut(&crossed).is_some_and(|waiting| waiting.insert(label));
            }
        }
    }

    fn assign(&mut self, var: Var, value: Value) {
        let home = *self.homes[var.0].get_or_insert(self.stack.len());
        let mut may_come_round = false;
        let is_partial = self.stack.iter().skip(home).any(|construct| {
            let is_read_after = may_come_round || self.last_reads[var.0] > construct.end;
            may_come_round |= construct.is_loop;
            if let (Some(links), Some(condition), true) = (&mut self.links, construct.condition, is_read_after) {
                links.push((Holder::Value(condition), Holder::Var(var)));
            }
            construct.has_waiting && is_read_after
        });
        self.found.partly_assigned[var.0] |= is_partial;
        let (old, assigned) = (self.found.vars[var.0], self.found.value(value));
        let new = if is_partial || old.is_some_and(|old| old != assigned) { Spread::Varying } else { assigned };
        self.changed |= old.is_some_and(|old| old != new);
        self.found.vars[var.0] = Some(new);
    }

    fn link(&mut self, statement: &Statement) {
        let Some(links) = &mut self.links else { return };
        let sources = match statement {
            Statement::Set(var, value) => return links.push((Holder::Value(*value), Holder::Var(*var))),
            Statement::Let(value) => self.program[*value].op.operands(),
            Statement::Load { address, .. } => address.indices.iter().map(|index| index.value).collect(),
            _ => return,
        };
        let var = self.program.accessed_var(statement).map(Holder::Var);
        for source in sources.into_iter().map(Holder::Value).chain(var) {
            links.extend(statement.results().iter().map(|&result| (source, Holder::Value(result))));
        }
    }

    /// Marks all that must now vary. Rounds alone would take one for each variable that a loop passes a value back by.
    fn follow_links(&mut self) {
        let Some(mut links) = self.links.take() else { return };
        links.sort_unstable();
        let varies = |source| matches!(source, Holder::Var(var) if self.found.var(var) == Spread::Varying);
        let mut pending: Vec<_> = links.iter().filter(|link| varies(link.0)).map(|link| link.1).collect();
        while let Some(holder) = pending.pop() {
            let spread = match holder {
                Holder::Value(value) => &mut self.found.values[value.0],
                Holder::Var(var) => self.found.vars[var.0].get_or_insert(Spread::Uniform),
            };
            if std::mem::replace(spread, Spread::Varying) != Spread::Varying {
                let onwards = &links[links.partition_point(|link| link.0 < holder)..];
                pending.extend(onwards.iter().take_while(|link| link.0 == holder).map(|link| link.1));
            }
        }
    }

    fn of_op(&self, value: Value) -> Spread {
        use Spread::{Consecutive, Uniform, Varying};
        match self.program[value].op {
            Op::Get(var) => self.found.var(var),
            op if op.operands().into_iter().all(|operand| self.is_uniform(operand)) => Uniform,
            Op::Binary(op, a, b) if self.program[value].ty == Type::I32 => {
                match (op, self.found.value(a), self.found.value(b)) {
                    (Binary::Add | Binary::Sub, Consecutive, Uniform) | (Binary::Add, Uniform, Consecutive) => {
                        Consecutive
                    }
                    _ => Varying,
                }
            }
            _ => Varying,
        }
    }

    fn of_load(&self, address: &Address, declared_uniform: bool) -> Spread {
        // Lanes read at one instant. A workgroup does not, so a racing write could split it.
        let is_steady = declared_uniform || self.among != Among::Workgroup || !self.written[address.region.0];
        let is_shared = self.program[address.region].space != Space::Private;
        let is_one_place = address.indices.iter().all(|index| self.is_uniform(index.value));
        if is_one_place && (is_steady && is_shared || self.program.invocations() == 1) {
            Spread::Uniform
        } else {
            Spread::Varying
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick_core::kernel::Source;

    #[test]
    fn what_a_loop_passes_back_along_many_variables_varies_as_far_as_it_gets() {
        let each = |line: &dyn Fn(u32) -> String| String::from_iter((0..12).map(line));
        for pass in ["a{to} = a{from} + 1u;", "a{to} = table[a{from}];", "if a{from} > 2u { a{to} = k; out = k; }"] {
            let step = |to: u32| pass.replace("{to}", &to.to_string()).replace("{from}", &(to + 1).to_string());
            let source = Source::new(format!(
                "@group(0) @binding(0) var<storage, read_write> out: u32;
                @group(0) @binding(1) var<storage> table: array<u32>;
                @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) lane: u32) {{
                    {} var a12 = 0u;
                    for (var k = 0u; k < table[0]; k++) {{ {} a12 = k; a9 += lane; }}
                    out = a0;
                }}",
                each(&|at| format!("var a{at} = 0u;")),
                each(&step),
            ));
            let program = crate::Shader::lower(&source).unwrap();
            let found = Uniformity::of(&program, Among::Workgroup);
            let varying = (0..program.vars.len()).filter(|&var| found.var(Var(var)) == Spread::Varying);
            let varying = Vec::from_iter(varying.map(|var| program.vars[var].name.clone()));
            assert_eq!(BTreeSet::from_iter(varying), (0..10).map(|at| format!("a{at}")).collect(), "{pass}");
        }
    }
}
