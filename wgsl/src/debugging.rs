//! Takes `assert` and `debugPrintf` out of naga's module, for a backend that compiles that.
//!
//! Their arguments are still computed, for any effect that they have, and so the kernel keeps its resources.

use crate::inner_blocks_mut;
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
            other => inner_blocks_mut(other).into_iter().for_each(|inner| remove_from(inner, assert)),
        }
        block.push(statement, span);
    }
}
