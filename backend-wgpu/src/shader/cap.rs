//! Has a kernel notice that its driver has cut a loop short, in the way that [`LOOP_CHECK`] describes.

use super::builder::{Builder, U32};
use super::calls;
use devpick_wgsl::c::LOOP_CHECK;
use naga::BinaryOperator::{Add, GreaterEqual, NotEqual};
use naga::{AddressSpace, Block, Expression, LocalVariable, Module, Scalar, Span, Statement, StorageAccess};
use naga::{TypeInner, VectorSize};

pub fn has_loops(module: &Module) -> bool {
    let mut statements = calls::functions(module).flat_map(|function| super::loops::within(&function.body, true));
    statements.any(|statement| matches!(statement, Statement::Loop { .. }))
}

pub fn check(builder: &mut Builder, binding: u32) {
    let space = AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE };
    let words =
        builder.resource("loop_check", space, TypeInner::Vector { size: VectorSize::Bi, scalar: Scalar::U32 }, binding);
    let counter = LocalVariable { name: None, ty: builder.ty(U32), init: None };
    let counter = builder.function.local_variables.append(counter, Span::UNDEFINED);
    let [length, verdict] = [0, 1].map(|index| builder.part(words, index));
    let (pointer, length) = (builder.value(Expression::LocalVariable(counter)), builder.load(length));
    let body = builder.block(|builder| {
        let trips = builder.load(pointer);
        let is_done = builder.binary(trips, GreaterEqual, length);
        builder.when(is_done, |builder| builder.push(Statement::Break));
        let value = builder.with_number(trips, Add, 1);
        builder.push(Statement::Store { pointer, value });
    });
    builder.push(Statement::Loop { body, continuing: Block::new(), break_if: None });
    let trips = builder.load(pointer);
    let (was_cut, value) = (builder.with_number(trips, NotEqual, LOOP_CHECK[0]), builder.number(1));
    builder.when(was_cut, |builder| builder.push(Statement::Store { pointer: verdict, value }));
}
