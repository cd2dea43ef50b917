//! Takes `assert` and `debugPrintf` out of naga's module, for a backend that compiles that.
//!
//! Their arguments are still computed, for any effect that they have, and so the kernel keeps its resources.

use crate::blocks::{functions_mut, remove_statements};
use crate::prelude::{Prelude, Provided};
use naga::{Module, Statement};

pub fn remove(module: &mut Module, prelude: &Prelude) {
    let assert = module.functions.fetch_if(|function| prelude.behind(function) == Some(Provided::Assert));
    let is_for_debugging = |statement: &Statement| match *statement {
        Statement::Call { function, .. } => Some(function) == assert,
        _ => matches!(statement, Statement::DebugPrintf { .. }),
    };
    functions_mut(module).for_each(|function| remove_statements(&mut function.body, &is_for_debugging));
}
