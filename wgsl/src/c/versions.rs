//! Takes bounds checks out of code that the kernel's own guard already covers.
//!
//! After `if i < count`, `x[i]` is safe whenever `count` is at most the length of `x`, as it is in any correct launch.
//! So such code is written twice: without checks for that case, and with them for the other.

use super::Emitter;
use crate::ir::{Index, Label, Op, Statement, visit};
use std::collections::BTreeSet;

/// Longer code would take noticeably longer to compile twice, and gains less.
const MAX_STATEMENTS: usize = 160;

/// Which copy of a statement is being written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Only,
    Trusting,
    Checking,
}

impl Version {
    pub fn label(self, label: Label) -> String {
        format!("end{}{}", label.0, if self == Self::Checking { "_checked" } else { "" })
    }
}

impl Emitter<'_> {
    /// The condition on the arguments under which a subscript needs no check.
    pub(super) fn assumption(&self, index: &Index) -> Option<String> {
        let length @ Op::Length(_) = self.program[index.bound].op else { return None };
        Some(format!("{} <= {}", self.ambient.get(&index.below.filter(|_| !index.proven)?)?, self.ambient[&length]))
    }

    pub(super) fn in_versions(&mut self, statement: &Statement) {
        if self.version != Version::Only || statement.blocks().is_empty() {
            return self.statement(statement);
        }
        let (mut assumptions, mut length) = (BTreeSet::new(), 0);
        visit(std::slice::from_ref(statement), &mut |inner| {
            length += 1;
            assumptions.extend(
                inner
                    .address()
                    .into_iter()
                    .flat_map(|address| &address.indices)
                    .filter_map(|index| self.assumption(index)),
            );
        });
        if assumptions.is_empty() || length > MAX_STATEMENTS || statement.has_barrier() || !statement.exits().is_empty()
        {
            return self.statement(statement);
        }

        self.settle_readers_of(&statement.assigned());
        let before = (self.uses_left.clone(), self.unsettled.clone(), self.vars.clone());
        let trusting = format!("if ({}) {{", assumptions.into_iter().collect::<Vec<_>>().join(" && "));
        for (version, opening) in [(Version::Trusting, &*trusting), (Version::Checking, "} else {")] {
            (self.uses_left, self.unsettled, self.vars) = before.clone();
            self.line(opening);
            (self.version, self.depth) = (version, self.depth + 1);
            self.statement(statement);
            (self.version, self.depth) = (Version::Only, self.depth - 1);
        }
        self.line("}");
    }
}
