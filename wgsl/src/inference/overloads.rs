//! Points a call to the [library](crate::library) at the function for its arguments' type.

use super::types::{Leaf, Type};
use super::{Operand, Walk};
use crate::link::{Item, Reference, Tokens};
use naga::Scalar;

impl Walk<'_> {
    /// The type of the call, if the function has overloads. `parameters` and `result` are those of the one for `f32`.
    pub(super) fn overloaded(
        &mut self,
        Reference { tokens, item }: &Reference,
        arguments: &[Operand],
        parameters: &[Type],
        result: &Type,
    ) -> Option<Type> {
        item.overloads(self.units).next().filter(|_| item.unit != self.item.unit)?;
        let generic = arguments.iter().zip(parameters).filter(|(_, ty)| ty.is(Scalar::F32)).map(|(given, _)| &given.ty);
        let leaves = generic.clone().filter_map(Type::leaf);
        let units = self.units;
        let overload = |leaf| {
            let has_it = |(scalar, _): &(devpick_core::kernel::Scalar, _)| {
                Type::predeclared(scalar.as_str(), &[]).and_then(|ty| ty.leaf()) == Some(leaf)
            };
            item.overloads(units).find(has_it).map(|(_, overload)| overload)
        };
        let leaf = match leaves.max_by_key(|leaf| leaf.rank())? {
            Leaf::Known(Scalar::ABSTRACT_INT) if overload(Leaf::Known(Scalar::I32)).is_some() => {
                Leaf::Known(Scalar::I32)
            }
            Leaf::Known(Scalar::ABSTRACT_INT | Scalar::ABSTRACT_FLOAT) => self.widths.of_site(self.item.unit, tokens),
            leaf => leaf,
        };
        generic.for_each(|ty| self.widths.unify(ty, &ty.with_leaf(leaf)));
        overload(leaf).into_iter().for_each(|function| self.redirect(tokens, function));
        Some(result.with_leaf(leaf))
    }

    /// Replaces the name at `tokens` with that of one of devpick's functions.
    pub(super) fn redirect(&mut self, tokens: &Tokens, function: Item) {
        let spelling = self.names.spelling(function);
        self.edits().into_iter().for_each(|edits| edits.replace(tokens, spelling));
        self.inferred.calls.push((self.item, function));
    }
}
