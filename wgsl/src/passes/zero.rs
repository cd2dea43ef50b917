//! Zeroes workgroup memory, as WGSL promises and C does not, unless the kernel fills it before reading it.

use crate::ir::{
    Address, Block, Builder, Cell, Index, Input, Label, Op, Program, RegionId, Space, Statement, Value, Var,
};
use smallvec::smallvec;
use std::collections::{BTreeSet, HashMap};

/// The most rounds of a loop that are followed in the search for stores.
const MAX_ROUNDS: usize = 64;

/// `may_diverge` says that some invocations might skip a barrier, and so the stores before it.
pub fn workgroup_memory(mut program: Program, may_diverge: bool) -> Program {
    let mut regions: Vec<_> = program.regions_in(&Space::Workgroup).map(|(id, _)| id).collect();
    regions.retain(|&region| may_diverge || !Filling { program: &program, region }.precedes_reads(&program.body));
    if regions.is_empty() {
        return program;
    }
    program.zeroes_workgroup_memory = true;
    let cells = program.cells();
    let body = std::mem::take(&mut program.body);
    let builder = Builder::new(program);
    regions.into_iter().for_each(|region| clear(&builder, region, &cells[region.0]));
    builder.push(Statement::Barrier { storage: false, span: naga::Span::UNDEFINED });
    body.into_iter().for_each(|statement| builder.push(statement));
    builder.finish()
}

fn clear(builder: &Builder, region: RegionId, cells: &[Cell]) {
    let (size, invocations) = (builder.program()[region].size, builder.program().invocations());
    let cell = match *cells {
        [only] => only,
        _ if size.is_multiple_of(4) => Cell::I32,
        _ => Cell::I8,
    };
    let count = size / cell.size();
    builder.count(builder.input(Input::LocalIndex), count, invocations, |value| {
        let indices = smallvec![Index { proven: true, ..Index::new(value, cell.size(), builder.int(count)) }];
        let values = smallvec![builder.constant(cell.value_type(), 0)];
        builder.push(Statement::Store { address: Address { indices, ..Address::new(region, cell) }, values });
    });
}

/// The search for stores that cover one region whatever the data.
struct Filling<'a> {
    program: &'a Program,
    region: RegionId,
}

/// The offsets and sizes of stores.
type Spans = BTreeSet<(u64, u32)>;

impl Filling<'_> {
    fn precedes_reads(&self, block: &Block) -> bool {
        let reads = |statement: &Statement| {
            !matches!(statement, Statement::Store { .. })
                && statement.address().is_some_and(|address| address.region == self.region)
        };
        let Some(first_read) = block.iter().position(|statement| statement.contains(&reads)) else { return true };
        let barrier = block[..first_read].iter().rposition(|statement| matches!(statement, Statement::Barrier { .. }));
        barrier.is_some_and(|barrier| self.is_covered_by(&block[..barrier]))
            || block.iter().all(|statement| {
                !reads(statement) && statement.blocks().into_iter().all(|inner| self.precedes_reads(inner))
            })
    }

    fn is_covered_by(&self, statements: &[Statement]) -> bool {
        let stores_of = |invocation| {
            let mut trial =
                Trial { search: self, invocation, vars: HashMap::new(), reads: HashMap::new(), spans: Spans::new() };
            // An invocation that breaks out of these statements never reaches the reads, so go on as if it had not.
            for statement in statements {
                if trial.statement(statement).is_err() {
                    trial.forget(statement);
                }
            }
            trial.spans
        };
        let spans: Spans = (0..self.program.invocations()).flat_map(stores_of).collect();
        let end = spans
            .into_iter()
            .try_fold(0, |end, (start, size)| (start <= end).then(|| end.max(start + u64::from(size))));
        end == Some(self.program[self.region].size.into())
    }
}

/// One invocation, followed as far as its local id decides, with the stores that it is certain to make.
struct Trial<'a> {
    search: &'a Filling<'a>,
    invocation: u32,
    vars: HashMap<Var, Option<u64>>,
    reads: HashMap<Value, Option<u64>>,
    spans: Spans,
}

impl Trial<'_> {
    fn forget(&mut self, statement: &Statement) {
        self.vars.extend(statement.assigned().into_iter().map(|var| (var, None)));
    }

    fn stores(&self, statement: &Statement) -> bool {
        statement.contains(&|inner| inner.address().is_some_and(|address| address.region == self.search.region))
    }

    /// The error is the label of a break, or `None` if the way on is unknown.
    fn block(&mut self, block: &Block) -> Result<(), Option<Label>> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    /// Follows an arm that may not be taken, and gives its stores without counting them or keeping its assignments.
    fn suppose(&mut self, arm: &Block) -> (Result<(), Option<Label>>, Spans) {
        let assigned = arm.iter().flat_map(Statement::assigned);
        let vars: Vec<_> = assigned.map(|var| (var, self.vars.get(&var).copied().flatten())).collect();
        let spans = std::mem::take(&mut self.spans);
        let outcome = self.block(arm);
        self.vars.extend(vars);
        (outcome, std::mem::replace(&mut self.spans, spans))
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Option<Label>> {
        match *statement {
            Statement::Let(value) => {
                if let Op::Get(var) = self.search.program[value].op {
                    self.reads.insert(value, self.vars.get(&var).copied().flatten());
                }
            }
            Statement::Set(var, value) => _ = self.vars.insert(var, self.evaluate(value, 0)),
            Statement::Break(label) => return Err(Some(label)),
            _ if !self.stores(statement) && statement.exits().is_empty() => self.forget(statement),
            Statement::Store { ref address, ref values } => {
                let term = |index: &Index| {
                    let value = self.evaluate(index.value, 0)?;
                    (value < self.search.program.constant(index.bound)?).then(|| value * u64::from(index.stride))
                };
                let start = address.indices.iter().map(term).sum::<Option<u64>>();
                self.spans.extend(
                    start.map(|start| (start + u64::from(address.offset), address.cell.size() * values.len() as u32)),
                );
            }
            Statement::If { condition, ref accept, ref reject } => match self.evaluate(condition, 0) {
                Some(bits) => self.block(if bits != 0 { accept } else { reject })?,
                None => {
                    let [(accepted, ours), (rejected, theirs)] = [accept, reject].map(|arm| self.suppose(arm));
                    self.spans.extend(ours.intersection(&theirs));
                    self.forget(statement);
                    accepted.and(rejected).map_err(|_| None)?;
                }
            },
            Statement::Scope(label, ref body) | Statement::Loop(label, ref body) => {
                let is_loop = matches!(statement, Statement::Loop(..));
                // An inner loop is not followed, so that the search stays short.
                let has_inner_loop = body.iter().any(Statement::has_loop);
                let rounds = if is_loop && !has_inner_loop { MAX_ROUNDS } else { 1 };
                return match (0..rounds).try_for_each(|_| self.block(body)) {
                    Err(Some(target)) if target == label => Ok(()),
                    Ok(()) if is_loop => Err(None),
                    outcome => outcome,
                };
            }
            _ => {}
        }
        Ok(())
    }

    fn evaluate(&self, value: Value, depth: u32) -> Option<u64> {
        let program = self.search.program;
        match program[value].op {
            _ if depth > 8 => None,
            Op::Input(input) => input.within_workgroup(self.invocation, program.workgroup_size),
            Op::Get(_) => self.reads.get(&value).copied().flatten(),
            op => op
                .evaluate(program[value].ty, |operand| Some((program[operand].ty, self.evaluate(operand, depth + 1)?))),
        }
    }
}
