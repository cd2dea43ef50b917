//! Makes a loop that may be endless stop after 2^64 trips, so that no driver can assume anything of it.

use super::builder::{Builder, U32, Value};
use devpick_wgsl::{functions_mut, inner_blocks_mut};
use naga::BinaryOperator::{Add, And, Equal};
use naga::{Block, Expression, Function, LocalVariable, Module, Span, Statement};

/// `may_be_endless` is that of [`Endings`](super::loops::Endings). The loops of a function share one count.
pub fn add(module: &mut Module, may_be_endless: &[Vec<bool>]) {
    for (index, verdicts) in may_be_endless.iter().enumerate().filter(|(_, verdicts)| verdicts.contains(&true)) {
        let swap = |module: &mut Module, new: Function| {
            functions_mut(module).nth(index).map(|function| std::mem::replace(function, new)).unwrap_or_default()
        };
        let function = swap(module, Function::default());
        let mut builder = Builder { function, ..Builder::new(module, None) };
        let words = [(); 2].map(|()| {
            let word = LocalVariable { name: None, ty: builder.ty(U32), init: None };
            let word = builder.function.local_variables.append(word, Span::UNDEFINED);
            builder.value(Expression::LocalVariable(word))
        });
        let mut body = std::mem::take(&mut builder.function.body);
        count_loops(&mut builder, &mut body, words, &mut verdicts.iter().copied());
        let function = Function { body, ..builder.function };
        swap(module, function);
    }
}

fn count_loops(builder: &mut Builder, block: &mut Block, words: [Value; 2], verdicts: &mut impl Iterator<Item = bool>) {
    for statement in block.iter_mut() {
        if let Statement::Loop { body, .. } = statement
            && verdicts.next() == Some(true)
        {
            body.splice(0..0, builder.block(|builder| count_trip(builder, words)));
        }
        inner_blocks_mut(statement).into_iter().for_each(|inner| count_loops(builder, inner, words, verdicts));
    }
}

fn count_trip(builder: &mut Builder, words: [Value; 2]) {
    let [low, high] = words.map(|word| builder.load(word));
    let both = builder.binary(low, And, high);
    let is_over = builder.with_number(both, Equal, u32::MAX);
    builder.when(is_over, |builder| builder.push(Statement::Break));
    let wraps = builder.with_number(low, Equal, u32::MAX);
    let [reject, accept] = [0, 1].map(|number| builder.number(number));
    let carry = builder.value(Expression::Select { condition: wraps, accept, reject });
    let next = [builder.with_number(low, Add, 1), builder.binary(high, Add, carry)];
    words.into_iter().zip(next).for_each(|(pointer, value)| builder.push(Statement::Store { pointer, value }));
}

#[cfg(test)]
mod tests {
    use crate::shader::loops::within;
    use crate::shader::{Driver, Variant, prepare};
    use devpick_core::kernel::Source;
    use naga::Statement;
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    #[test]
    fn only_the_loops_that_may_be_endless_get_a_second_way_out() {
        let source = Source::new(
            "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
            @group(0) @binding(1) var<uniform> n: u32;
            @compute @workgroup_size(1) fn main() {
                for (var i = 0u; i < 4u; i++) { while out[i] == 0u { for (var j = 0u; j < 4u; j++) {} } }
                for (var i = 0u; i < n; i += 16u) {}
            }",
        );
        for (may_loop_for_ever, expected) in [(false, [1, 2, 1, 1]), (true, [1, 2, 1, 2])] {
            let (kernel, variant) =
                (devpick_wgsl::check(source.clone()), Variant { may_loop_for_ever, ..Variant::default() });
            let module = prepare(&kernel.unwrap(), &variant, Driver::default()).unwrap().module;
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
            let tests = within(&module.entry_points[0].function.body, true).into_iter().filter_map(|statement| {
                let Statement::Loop { body, .. } = statement else { return None };
                Some(body.iter().filter(|it| matches!(it, Statement::If { .. })).count())
            });
            assert_eq!(Vec::from_iter(tests), expected);
        }
    }
}
