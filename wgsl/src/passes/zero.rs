//! Zeroes workgroup memory, as WGSL promises and C does not.

use crate::ir::{Address, Builder, Cell, Index, Input, Program, Space, Statement};
use smallvec::smallvec;

pub fn workgroup_memory(mut program: Program) -> Program {
    let regions: Vec<_> = program.regions_in(&Space::Workgroup).map(|(id, _)| id).collect();
    if regions.is_empty() {
        return program;
    }
    let (cells, invocations) = (program.cells(), program.invocations());
    let body = std::mem::take(&mut program.body);
    let builder = Builder::new(program);
    for region in regions {
        let size = builder.program()[region].size;
        let cell = match cells[region.0][..] {
            [only] => only,
            _ if size.is_multiple_of(4) => Cell::I32,
            _ => Cell::I8,
        };
        let count = size / cell.size();
        builder.count(builder.input(Input::LocalIndex), count, invocations, |value| {
            let indices = smallvec![Index { value, stride: cell.size(), bound: builder.int(count), proven: true }];
            let values = smallvec![builder.constant(cell.value_type(), 0)];
            builder.push(Statement::Store { address: Address { region, cell, offset: 0, indices }, values });
        });
    }
    builder.push(Statement::Barrier { storage: false, span: naga::Span::UNDEFINED });
    body.into_iter().for_each(|statement| builder.push(statement));
    builder.finish()
}
