//! Edits for valid WGSL that naga refuses, or gives a wrong type or value.

use super::types::{Leaf, Shape, Type};
use super::{Operand, Walk};
use crate::link::{Item, Tokens, Unit};
use crate::prelude;
use crate::tables::{MOST_ELEMENTS, Table};
use naga::{Scalar, ScalarKind};

/// The functions that naga cannot compute in a const-expression, or computes by formulas that cancel or overflow.
pub const NOT_COMPUTED: [&str; 10] =
    ["acosh", "asinh", "atanh", "determinant", "frexp", "ldexp", "mix", "modf", "smoothstep", "transpose"];

/// The functions whose second argument is a lane, or a distance between lanes. naga takes only a `u32`.
pub const TAKE_A_LANE: [&str; 6] = [
    "quadBroadcast",
    "subgroupBroadcast",
    "subgroupShuffle",
    "subgroupShuffleDown",
    "subgroupShuffleUp",
    "subgroupShuffleXor",
];

/// Whether a module may have any of them.
pub fn may_be_in(Unit { outline, .. }: &Unit) -> bool {
    let mut words = outline.paths.iter().map(|path| outline.word(path.start));
    words.any(|word| NOT_COMPUTED.contains(&word) || TAKE_A_LANE.contains(&word) || prelude::TESTS.contains(&word))
        || outline
            .declarations
            .iter()
            .any(|it| outline.word(it.keyword) == "const" && it.tokens.len() > 2 * MOST_ELEMENTS)
}

impl Walk<'_> {
    pub(super) fn make_unsigned(&mut self, lane: &mut Operand) {
        let is_signed = |leaf| matches!(leaf, Leaf::Known(Scalar::I32 | Scalar::ABSTRACT_INT));
        if lane.ty.leaf().is_none_or(is_signed) {
            self.edits().into_iter().for_each(|edits| edits.wrap(&lane.tokens, " u32(", ")"));
        }
    }

    /// A call of `isNan` or `isInf`, whose name at `tokens` has been read.
    pub(super) fn float_test(&mut self, tokens: &Tokens, name: &str) -> Operand {
        let mut arguments = self.arguments();
        let [argument] = &mut arguments[..] else { return Operand::default() };
        self.concretize(argument);
        if let Some(function) = overload(name, &argument.ty) {
            self.call_prelude(tokens, &function);
        }
        Operand { ty: argument.ty.with_leaf(Leaf::Known(Scalar::BOOL)), ..Operand::default() }
    }

    /// Replaces a function's name.
    pub(super) fn call_prelude(&mut self, tokens: &Tokens, function: &str) {
        let Some(unit) = self.units.iter().position(Unit::is_prelude) else { return };
        self.redirect(tokens, Item { unit, index: self.units[unit].declared[function] });
    }

    /// Makes a function of a `const` that is one long constructor. Its type stays in the text, for naga to check.
    pub(super) fn long_table(&mut self, item: Item, table: &mut Operand) {
        let Some(arguments) = self.long_arguments.take().filter(|it| it.end == table.tokens.end) else { return };
        match table.ty.leaf() {
            Some(Leaf::Known(Scalar::ABSTRACT_INT)) => table.retype(Leaf::Known(Scalar::I32)),
            Some(Leaf::Known(Scalar::ABSTRACT_FLOAT)) => table.retype(Leaf::Known(self.widths.default())),
            _ => {}
        }
        let Some(value) = &table.value else { return };
        table.ty = Type::Array(table.ty.element().into(), Some(value.parts().len()));
        let Some(ty) = table.ty.spelling() else { return };
        let (keyword, name) = (self.outline().declarations[item.index].keyword, self.names.spelling(item));
        let constructor = if table.tokens.start + 1 == arguments.start { table.tokens.clone() } else { arguments };
        let empty = if constructor == table.tokens { format!(" {ty}()") } else { "()".into() };
        if let Some(edits) = self.edits() {
            edits.replace(&(keyword..keyword + 2), format!("fn {name}() -> {ty} {{ let {name}"));
            edits.replace(&constructor, empty);
            edits.wrap(&(table.tokens.end..table.tokens.end + 1), "", &format!(" return {name}; }}"));
        }
        self.inferred.tables.push(Table { name: self.names.label(item).into(), numbers: value.numbers() });
        self.tables.insert(item);
        table.is_beyond_naga = true;
    }
}

/// The prelude's form of a function for a float, or a vector of them.
pub fn overload(name: &str, ty: &Type) -> Option<String> {
    match *ty {
        Type::Numeric(Leaf::Known(Scalar { kind: ScalarKind::Float, width }), shape) => match shape {
            Shape::Scalar => Some(prelude::overload(name, 1, 8 * width)),
            Shape::Vector(size) => Some(prelude::overload(name, size, 8 * width)),
            Shape::Matrix { .. } => None,
        },
        _ => None,
    }
}
