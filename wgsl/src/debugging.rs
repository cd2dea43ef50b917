//! Takes `assert` and `debugPrintf` out of naga's module, for a backend that compiles that.
//!
//! Their arguments are still computed, for any effect that they have, and so the kernel keeps its resources.

use crate::prelude::{Prelude, Provided};
use naga::{Block, Function, Handle, Module, Statement};

pub fn remove(module: &mut Module, prelude: &Prelude) {
    let assert = module.functions.fetch_if(|function| prelude.behind(function) == Some(Provided::Assert));
    let functions = module.functions.iter_mut().map(|(_, function)| function);
    for function in functions.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function)) {
        remove_from(&mut function.body, assert);
    }
}

fn remove_from(block: &mut Block, assert: Option<Handle<Function>>) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        match &mut statement {
            Statement::DebugPrintf { .. } => continue,
            Statement::Call { function, .. } if Some(*function) == assert => continue,
            Statement::Block(inner) => remove_from(inner, assert),
            Statement::Switch { cases, .. } => cases.iter_mut().for_each(|case| remove_from(&mut case.body, assert)),
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                remove_from(first, assert);
                remove_from(second, assert);
            }
            _ => {}
        }
        block.push(statement, span);
    }
}
