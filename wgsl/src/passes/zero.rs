//! Zeroes workgroup memory, as WGSL promises and C does not, unless the kernel fills it before reading it.

use crate::ir::{Address, Binary, Block, Builder, Cell, Index, Input, Op, Program, RegionId, Space, Statement, Value};
use smallvec::smallvec;
use std::collections::BTreeSet;

/// Up to this many stores per invocation are written out, since a loop keeps CPU compilers from vectorising.
const MAX_UNROLLED_STORES: u32 = 4;

/// `may_diverge` says that some invocations might skip a barrier, and so the stores before it.
pub fn workgroup_memory(mut program: Program, may_diverge: bool) -> Program {
    let mut regions: Vec<_> = program.regions_in(&Space::Workgroup).map(|(id, _)| id).collect();
    regions.retain(|&region| may_diverge || !Filling { program: &program, region }.precedes_reads(&program.body));
    if regions.is_empty() {
        return program;
    }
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
    let (count, first) = (size / cell.size(), builder.input(Input::LocalIndex));
    let store = |value, proven| {
        let indices = smallvec![Index { proven, ..Index::new(value, cell.size(), builder.int(count)) }];
        let values = smallvec![builder.constant(cell.value_type(), 0)];
        builder.push(Statement::Store { address: Address { region, cell, offset: 0, indices }, values });
    };
    if count > MAX_UNROLLED_STORES * invocations {
        return builder.count(first, count, invocations, |index| store(index, true));
    }
    for start in (0..count).step_by(invocations as usize) {
        store(builder.binary(Binary::Add, first, builder.int(start)), start + invocations <= count);
    }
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
        let spans: Spans =
            (0..self.program.invocations()).flat_map(|index| self.certain_stores(statements, index)).collect();
        let end = spans
            .into_iter()
            .try_fold(0, |end, (start, size)| (start <= end).then(|| end.max(start + u64::from(size))));
        end == Some(self.program[self.region].size.into())
    }

    /// What one invocation stores if it gets past `statements`.
    fn certain_stores(&self, statements: &[Statement], invocation: u32) -> Spans {
        let mut spans = Spans::new();
        for statement in statements {
            match statement {
                Statement::Store { address, values } if address.region == self.region => {
                    let term = |index: &Index| {
                        let value = self.evaluate(index.value, invocation, 0)?;
                        (value < self.program.constant(index.bound)?).then(|| value * u64::from(index.stride))
                    };
                    let start = address.indices.iter().map(term).sum::<Option<u64>>();
                    spans.extend(
                        start.map(|start| {
                            (start + u64::from(address.offset), address.cell.size() * values.len() as u32)
                        }),
                    );
                }
                Statement::If { condition, accept, reject } => {
                    let (accept, reject) =
                        (self.certain_stores(accept, invocation), self.certain_stores(reject, invocation));
                    spans.extend(match self.evaluate(*condition, invocation, 0) {
                        Some(0) => reject,
                        Some(_) => accept,
                        None => &accept & &reject,
                    });
                }
                _ => {}
            }
        }
        spans
    }

    fn evaluate(&self, value: Value, invocation: u32, depth: u32) -> Option<u64> {
        let operand = |operand: Value| Some((self.program[operand].ty, self.evaluate(operand, invocation, depth + 1)?));
        match self.program[value].op {
            _ if depth > 8 => None,
            Op::Input(input) => input.within_workgroup(invocation, self.program.workgroup_size),
            op => op.evaluate(self.program[value].ty, operand),
        }
    }
}
