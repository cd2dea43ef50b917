//! The expressions that naga's expressions and statements refer to. Those of textures and rays give `None`.

use crate::inner_blocks_mut;
use naga::{AtomicFunction, Block, Expression as E, Function, GatherMode as G, Handle, Range, Statement as S};

pub type Value = Handle<E>;

pub fn of_expression(expression: &mut E) -> Option<Vec<&mut Value>> {
    Some(match expression {
        E::Literal(_) | E::Constant(_) | E::Override(_) | E::ZeroValue(_) => Vec::new(),
        E::FunctionArgument(_) | E::GlobalVariable(_) | E::LocalVariable(_) => Vec::new(),
        E::CallResult(_) | E::AtomicResult { .. } | E::WorkGroupUniformLoadResult { .. } => Vec::new(),
        E::SubgroupBallotResult | E::SubgroupOperationResult { .. } => Vec::new(),
        E::AccessIndex { base: a, .. } | E::Load { pointer: a } | E::ArrayLength(a) => vec![a],
        E::Splat { value: a, .. } | E::Swizzle { vector: a, .. } | E::Relational { argument: a, .. } => vec![a],
        E::Unary { expr, .. } | E::As { expr, .. } | E::Bitcast { expr, .. } => vec![expr],
        E::Access { base: a, index: b } | E::Binary { left: a, right: b, .. } => vec![a, b],
        E::Select { condition, accept, reject } => vec![condition, accept, reject],
        E::Math { arg, arg1, arg2, arg3, .. } => [arg].into_iter().chain(arg1).chain(arg2).chain(arg3).collect(),
        E::Compose { components, .. } => components.iter_mut().collect(),
        _ => return None,
    })
}

/// Follows a function's expressions to where they have `moved`, and variables' initialisers to `initial`.
/// The move keeps each run of emitted expressions together.
pub fn renumber_function(function: &mut Function, moved: &[Value], initial: &[Value]) -> Option<()> {
    renumber(&mut function.body, moved)?;
    let locals = function.local_variables.iter_mut().filter_map(|(_, local)| local.init.as_mut());
    locals.for_each(|init| *init = initial[init.index()]);
    let names = std::mem::take(&mut function.named_expressions).into_iter();
    function.named_expressions = names.map(|(value, name)| (moved[value.index()], name)).collect();
    Some(())
}

fn renumber(block: &mut Block, moved: &[Value]) -> Option<()> {
    for statement in block.iter_mut() {
        if let S::Emit(range) = statement
            && let Some((first, last)) = range.first_and_last()
        {
            *range = Range::new_from_bounds(moved[first.index()], moved[last.index()]);
        }
        of_statement(statement)?.into_iter().for_each(|value| *value = moved[value.index()]);
        inner_blocks_mut(statement).into_iter().try_for_each(|inner| renumber(inner, moved))?;
    }
    Some(())
}

fn of_statement(statement: &mut S) -> Option<Vec<&mut Value>> {
    Some(match statement {
        S::Emit(_) | S::Block(_) | S::Break | S::Continue | S::ControlBarrier(_) | S::MemoryBarrier(_) => Vec::new(),
        S::If { condition: a, .. } | S::Switch { selector: a, .. } => vec![a],
        S::Loop { break_if: value, .. } | S::Return { value } => value.iter_mut().collect(),
        S::Store { pointer, value } | S::WorkGroupUniformLoad { pointer, result: value } => vec![pointer, value],
        S::Call { arguments, result, .. } => arguments.iter_mut().chain(result).collect(),
        S::DebugPrintf { arguments, .. } => arguments.iter_mut().collect(),
        S::Atomic { pointer, fun: AtomicFunction::Exchange { compare }, value, result } => {
            [pointer, value].into_iter().chain(compare).chain(result).collect()
        }
        S::Atomic { pointer, value, result, .. } => [pointer, value].into_iter().chain(result).collect(),
        S::SubgroupBallot { result, predicate } => [result].into_iter().chain(predicate).collect(),
        S::SubgroupCollectiveOperation { argument, result, .. } | S::SubgroupBallotFindBit { argument, result, .. } => {
            vec![argument, result]
        }
        S::SubgroupGather { mode, argument, result } => match mode {
            G::BroadcastFirst | G::QuadSwap(_) => vec![argument, result],
            G::Broadcast(x) | G::QuadBroadcast(x) => vec![x, argument, result],
            G::Shuffle(x) | G::ShuffleDown(x) | G::ShuffleUp(x) | G::ShuffleXor(x) => vec![x, argument, result],
        },
        _ => return None,
    })
}
