//! How naga's statements nest, for whatever walks its module.

use naga::{Block, Statement};

/// The blocks directly inside a statement.
pub fn inner_blocks(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// The same, to be changed.
pub fn inner_blocks_mut(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// Every function, and then the entry points.
pub fn functions_mut(module: &mut naga::Module) -> impl Iterator<Item = &mut naga::Function> {
    let functions = module.functions.iter_mut().map(|(_, function)| function);
    functions.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function))
}

/// At any depth.
pub(crate) fn remove_statements(block: &mut Block, is_unwanted: &impl Fn(&Statement) -> bool) {
    for (mut statement, span) in std::mem::take(block).span_into_iter().filter(|(it, _)| !is_unwanted(it)) {
        inner_blocks_mut(&mut statement).into_iter().for_each(|inner| remove_statements(inner, is_unwanted));
        block.push(statement, span);
    }
}
