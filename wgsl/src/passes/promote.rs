//! Turns private memory that is never indexed at run time into variables.

use crate::ir::{Op, Program, Space, Statement, visit, visit_mut};
use std::collections::HashMap;

pub fn private_scalars(program: &mut Program) {
    let mut promotable: Vec<_> = program.regions.iter().map(|region| region.space == Space::Private).collect();
    visit(&program.body, &mut |statement| {
        if let Some(address) = statement.address().filter(|address| !address.indices.is_empty()) {
            promotable[address.region.0] = false;
        }
    });

    let mut vars = HashMap::new();
    let mut body = std::mem::take(&mut program.body);
    visit_mut(&mut body, &mut |block| {
        for statement in block {
            let Some(address) = statement.address().filter(|address| promotable[address.region.0]) else { continue };
            let var = *vars.entry((address.region, address.offset)).or_insert_with(|| {
                let name = program[address.region].name.clone();
                program.variable(address.cell.value_type(), &name)
            });
            // Private memory is reached one cell at a time, and never atomically.
            *statement = match statement {
                Statement::Store { values, .. } => Statement::Set(var, values[0]),
                _ => {
                    let result = statement.results()[0];
                    program.values[result.0].op = Op::Get(var);
                    Statement::Let(result)
                }
            };
        }
    });
    program.body = body;
}
