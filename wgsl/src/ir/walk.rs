//! Generic ways through the statement tree.

use super::{Address, Atomic, Block, Label, Op, Program, Statement, Value, Var};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;

/// Calls `f` on every statement, in the order of the source.
pub fn visit<'a>(block: &'a [Statement], f: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        f(statement);
        statement.blocks().into_iter().for_each(|inner| visit(inner, f));
    }
}

/// Calls `f` on every block, inner ones first.
pub(crate) fn visit_mut(block: &mut Block, f: &mut impl FnMut(&mut Block)) {
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(|inner| visit_mut(inner, f));
    f(block);
}

impl Statement {
    /// The blocks directly inside it.
    pub fn blocks(&self) -> SmallVec<[&Block; 2]> {
        match self {
            Self::If { accept, reject, .. } => smallvec![accept, reject],
            Self::Scope(_, body) | Self::Loop(_, body) => smallvec![body],
            _ => smallvec![],
        }
    }

    pub(crate) fn blocks_mut(&mut self) -> SmallVec<[&mut Block; 2]> {
        match self {
            Self::If { accept, reject, .. } => smallvec![accept, reject],
            Self::Scope(_, body) | Self::Loop(_, body) => smallvec![body],
            _ => smallvec![],
        }
    }

    /// The memory that it reaches.
    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Load { address, .. } | Self::Store { address, .. } | Self::Atomic { address, .. } => Some(address),
            _ => None,
        }
    }

    pub(crate) fn address_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Load { address, .. } | Self::Store { address, .. } | Self::Atomic { address, .. } => Some(address),
            _ => None,
        }
    }

    /// The values that it defines.
    pub fn results(&self) -> &[Value] {
        match self {
            Self::Let(result) | Self::Atomic { result, .. } => std::slice::from_ref(result),
            Self::Load { results, .. } => results,
            Self::Intrinsic { result, .. } => result.as_slice(),
            _ => &[],
        }
    }

    /// Whether it, or any statement inside it, passes `test`.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.blocks().into_iter().flatten().any(|inner| inner.contains(test))
    }

    /// Whether it is or holds a barrier.
    pub fn has_barrier(&self) -> bool {
        self.contains(&|statement| matches!(statement, Self::Barrier { .. }))
    }

    /// Whether it is or holds a loop.
    pub(crate) fn has_loop(&self) -> bool {
        self.contains(&|statement| matches!(statement, Self::Loop(..)))
    }

    /// The variables that it, or any statement inside it, assigns.
    pub fn assigned(&self) -> BTreeSet<Var> {
        let mut vars = BTreeSet::new();
        visit(std::slice::from_ref(self), &mut |statement| {
            if let Self::Set(var, _) = statement {
                vars.insert(*var);
            }
        });
        vars
    }

    /// The labels outside it to which it may break.
    pub fn exits(&self) -> BTreeSet<Label> {
        let mut labels = BTreeSet::new();
        self.add_exits(&mut labels);
        labels
    }

    fn add_exits(&self, labels: &mut BTreeSet<Label>) {
        self.blocks().into_iter().flatten().for_each(|inner| inner.add_exits(labels));
        match self {
            Self::Break(label) => labels.insert(*label),
            Self::Scope(label, _) | Self::Loop(label, _) => labels.remove(label),
            _ => false,
        };
    }

    /// The values that it reads, other than through the [`Op`] of a `Let`.
    pub(crate) fn operands_mut(&mut self) -> SmallVec<[&mut Value; 4]> {
        let (address, mut operands): (_, SmallVec<_>) = match self {
            Self::Set(_, value) | Self::If { condition: value, .. } => (None, smallvec![value]),
            Self::Load { address, .. } => (Some(address), smallvec![]),
            Self::Store { address, values } => (Some(address), values.iter_mut().collect()),
            Self::Atomic { address, op: Atomic::CompareExchange(old), operand, .. } => {
                (Some(address), smallvec![old, operand])
            }
            Self::Atomic { address, operand, .. } => (Some(address), smallvec![operand]),
            Self::Intrinsic { operands, .. } => (None, operands.iter_mut().collect()),
            _ => (None, smallvec![]),
        };
        let indices = address.into_iter().flat_map(|address| &mut address.indices);
        operands.extend(indices.flat_map(|index| [&mut index.value, &mut index.bound]));
        operands
    }
}

impl Program {
    /// The values that a statement itself reads, leaving out the blocks inside it.
    pub fn operands(&self, statement: &Statement) -> SmallVec<[Value; 4]> {
        let mut operands = match *statement {
            Statement::Let(value) => self[value].op.operands(),
            Statement::Set(_, value) | Statement::If { condition: value, .. } => smallvec![value],
            Statement::Store { ref values, .. } | Statement::Intrinsic { operands: ref values, .. } => values.clone(),
            Statement::Atomic { op: Atomic::CompareExchange(old), operand, .. } => smallvec![old, operand],
            Statement::Atomic { operand, .. } => smallvec![operand],
            _ => smallvec![],
        };
        let indices = statement.address().into_iter().flat_map(|address| &address.indices);
        operands.extend(indices.flat_map(|index| [index.value, index.bound]));
        operands
    }

    /// The variable that a statement itself reads or assigns.
    pub fn accessed_var(&self, statement: &Statement) -> Option<Var> {
        match *statement {
            Statement::Set(var, _) => Some(var),
            Statement::Let(value) => {
                if let Op::Get(var) = self[value].op {
                    Some(var)
                } else {
                    None
                }
            }
            _ => None,
        }
    }
}
