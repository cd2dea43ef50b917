//! What a program says for an interpreter to check or print. For any other target these add nothing.

use super::{Lowerer, Target, item::Item, number::Num};
use crate::ir::{Intrinsic, Statement};

impl<'a> Lowerer<'a> {
    pub(super) fn watch(&self, op: Intrinsic, operands: &[Item<'a>]) {
        if let Target::Interpreter { .. } = self.target {
            let operands = operands.iter().flat_map(Item::leaves).map(|number| number.value).collect();
            self.builder.push(Statement::Intrinsic { op, operands, result: None, span: self.span.get() });
        }
    }

    /// Marks where an inlined call starts and ends, so that a finding in a helper can show who called it.
    pub(super) fn watch_call<T>(&self, inline: impl FnOnce() -> T) -> T {
        let mark = || self.watch(Intrinsic::Calls(self.calls.borrow().clone()), &[]);
        self.calls.borrow_mut().push(self.span.get());
        mark();
        let returned = inline();
        self.calls.borrow_mut().pop();
        mark();
        returned
    }

    /// For a subscript that reaches no memory, and so has no address to be checked at.
    pub(super) fn watch_index(&self, index: Num<'a>, length: u32) {
        if self.builder.known(index.value).is_none_or(|index| index >= length.into()) {
            self.watch(Intrinsic::InBounds, &[index, index.like(u64::from(length))].map(Item::Scalar));
        }
    }

    pub(super) fn watches_floats(&self) -> bool {
        matches!(self.target, Target::Interpreter { watches_floats: true, .. })
    }

    /// Whole expressions of the source are watched, since a built-in function may overflow in a case that it discards.
    pub(super) fn watch_floats(&self, result: &Item<'a>, operands: impl FnOnce() -> Vec<Item<'a>>) {
        if !self.watches_floats() {
            return;
        }
        let floats = |item: &Item<'a>| item.leaves().into_iter().filter(|number| number.is_float()).collect::<Item>();
        let result = floats(result);
        if let count @ 1.. = result.parts().len() {
            self.watch(Intrinsic::Finite(count), &[result, floats(&Item::Parts(operands()))]);
        }
    }

    /// A subgroup operation, whose result has the type of its first operand.
    pub(super) fn across_lanes(&self, op: Intrinsic, operands: &[Num<'a>]) -> Num<'a> {
        let (first, span) = (operands[0], self.span.get());
        let result = self.builder.result(self.builder.type_of(first.value));
        let operands = operands.iter().map(|number| number.value).collect();
        self.builder.push(Statement::Intrinsic { op, operands, result: Some(result), span });
        Num::new(self.builder, first.scalar, result).rounded()
    }
}
