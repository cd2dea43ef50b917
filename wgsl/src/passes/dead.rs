//! Removes what cannot affect any buffer. An observed program keeps its accesses, since even an idle one may be a bug.

use crate::ir::{Block, Op, Program, Space, Statement, visit};

pub fn remove(program: &mut Program) {
    let mut body = std::mem::take(&mut program.body);
    loop {
        let mut sweep = Sweep {
            program,
            used: vec![false; program.values.len()],
            vars_read: vec![false; program.vars.len()],
            regions_read: program.regions.iter().map(|region| region.space == Space::Storage).collect(),
            removed_a_read: false,
        };
        visit(&body, &mut |statement| sweep.note_read(statement));
        sweep.block(&mut body);
        if !sweep.removed_a_read {
            program.body = body;
            return;
        }
    }
}

struct Sweep<'a> {
    program: &'a Program,
    used: Vec<bool>,
    vars_read: Vec<bool>,
    regions_read: Vec<bool>,
    /// If so, more writes may now be dead.
    removed_a_read: bool,
}

impl Sweep<'_> {
    fn note_read(&mut self, statement: &Statement) {
        match (statement, self.program.accessed_var(statement)) {
            (Statement::Let(_), Some(var)) => self.vars_read[var.0] = true,
            (Statement::Load { address, .. } | Statement::Atomic { address, .. }, _) => {
                self.regions_read[address.region.0] = true
            }
            _ => {}
        }
    }

    /// Backwards, so that every use of a value is seen before its definition.
    fn block(&mut self, block: &mut Block) {
        block.reverse();
        block.retain_mut(|statement| {
            statement.blocks_mut().into_iter().rev().for_each(|inner| self.block(inner));
            let is_needed = match &*statement {
                Statement::Load { .. } | Statement::Store { .. } if self.program.is_observed => true,
                Statement::Let(_) | Statement::Load { .. } => {
                    let is_used = statement.results().iter().any(|result| self.used[result.0]);
                    self.removed_a_read |=
                        !is_used && matches!(self.program[statement.results()[0]].op, Op::Get(_) | Op::Result);
                    is_used
                }
                Statement::Set(var, _) => self.vars_read[var.0],
                Statement::Store { address, .. } => self.regions_read[address.region.0],
                Statement::If { .. } | Statement::Scope(..) => statement.blocks().iter().any(|inner| !inner.is_empty()),
                _ => true,
            };
            if is_needed {
                self.program.operands(statement).into_iter().for_each(|operand| self.used[operand.0] = true);
            }
            is_needed
        });
        block.reverse();
    }
}
