//! Removes what cannot affect any buffer. An observed program keeps its accesses, since even an idle one may be a bug.
//!
//! It counts references. A statement goes once nothing is left that needs it, and then no longer needs others.

use crate::ir::{Block, Program, Space, Statement};

pub fn remove(program: &mut Program) {
    let mut census = Census::new(program);
    census.add(&program.body, None);
    let is_dead = census.settle();
    sweep(&mut program.body, &mut is_dead.into_iter());
}

/// Statements that stay or go together: one alone, or all the writes to a variable or a region.
type Group = usize;

struct Census<'a> {
    program: &'a Program,
    /// Every statement in the order of the source, with its group and that of the statement around it.
    statements: Vec<(&'a Statement, Group, Option<Group>)>,
    /// The group that defines each value, unless that is ambient.
    definers: Vec<Option<Group>>,
    /// How often each group is needed. Those of the variables come first, and then those of the regions.
    references: Vec<u32>,
}

impl<'a> Census<'a> {
    fn new(program: &'a Program) -> Self {
        let regions = program.regions.iter().map(|it| u32::from(it.space == Space::Storage || program.is_observed));
        let references = program.vars.iter().map(|_| 0).chain(regions).collect();
        Self { program, statements: Vec::new(), definers: vec![None; program.values.len()], references }
    }

    fn add(&mut self, block: &'a Block, around: Option<Group>) {
        for statement in block {
            let group = match statement {
                Statement::Set(var, _) => var.0,
                Statement::Store { address, .. } => self.program.vars.len() + address.region.0,
                Statement::Load { .. } => self.new_group(self.program.is_observed),
                Statement::Let(_) | Statement::If { .. } | Statement::Scope(..) => self.new_group(false),
                _ => self.new_group(true),
            };
            statement.results().iter().for_each(|result| self.definers[result.0] = Some(group));
            self.statements.push((statement, group, around));
            self.for_each_need(statement, around, |_, references| *references += 1);
            statement.blocks().into_iter().for_each(|inner| self.add(inner, Some(group)));
        }
    }

    fn new_group(&mut self, is_always_needed: bool) -> Group {
        self.references.push(is_always_needed.into());
        self.references.len() - 1
    }

    fn for_each_need(&mut self, statement: &Statement, around: Option<Group>, mut each: impl FnMut(Group, &mut u32)) {
        let writes = match statement {
            Statement::Let(_) => self.program.accessed_var(statement).map(|var| var.0),
            Statement::Load { address, .. } | Statement::Atomic { address, .. } => {
                Some(self.program.vars.len() + address.region.0)
            }
            _ => None,
        };
        let operands = self.program.operands(statement);
        let definers = operands.iter().filter_map(|operand| self.definers[operand.0]);
        definers.chain(writes).chain(around).for_each(|group| each(group, &mut self.references[group]));
    }

    /// Whether each statement is dead, in the order of the source.
    fn settle(mut self) -> Vec<bool> {
        // Each group's statements, as a linked list.
        let mut last = vec![None; self.references.len()];
        let previous: Vec<_> = self.statements.iter().enumerate().map(|(at, it)| last[it.1].replace(at)).collect();
        let mut unneeded: Vec<_> = (0..self.references.len()).filter(|&group| self.references[group] == 0).collect();
        while let Some(group) = unneeded.pop() {
            for at in std::iter::successors(last[group], |&at| previous[at]) {
                let (statement, _, around) = self.statements[at];
                self.for_each_need(statement, around, |needed, references| {
                    *references -= 1;
                    unneeded.extend((*references == 0).then_some(needed));
                });
            }
        }
        self.statements.iter().map(|&(_, group, _)| self.references[group] == 0).collect()
    }
}

fn sweep(block: &mut Block, is_dead: &mut impl Iterator<Item = bool>) {
    block.retain_mut(|statement| {
        let is_kept = is_dead.next() == Some(false);
        statement.blocks_mut().into_iter().for_each(|inner| sweep(inner, is_dead));
        is_kept
    });
}
