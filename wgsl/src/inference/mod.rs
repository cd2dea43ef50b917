//! The edits to a kernel's text that depend on its types. Some fill [gaps] in naga, or choose a form of `isNan` or of a
//! function of the [library](overloads). Most
//! let one source mean the same in `f32` and in `f64`.
//!
//! Replacing `alias real = f32;` is not enough, for three reasons:
//!
//! - naga has no `sin` and the like for `f64`. Such a call becomes one to the [prelude](crate::prelude).
//! - naga cannot compute constants in `f64`, and refuses `sqrt(TWO)` or `const B = 2.0 * A;`. They are
//!   [computed here](constant), and written out.
//! - WGSL makes an `f32` of a float that has no type yet, as in `var sum = 0.0;`. Here it takes the type that it is used
//!   with, as in Rust, and is converted to that.
//!
//! Each needs the types of expressions, and naga gives those only for a text that it accepts. So this works them out,
//! as far as they concern floats, in two walks over the tokens. The first finds how each untyped float is used, and the
//! second edits. What it cannot follow it leaves alone, and naga checks every type of the result.

mod calls;
mod constant;
mod declarations;
mod expressions;
mod gaps;
mod overloads;
mod types;

pub use types::WRITTEN_NAMES;

use crate::link::{Edits, Item, Names, Outline, Purpose, Tokens, Unit};
use crate::{tables::Table, tokens::is_number};
use constant::Constant;
use devpick_core::kernel::{Scalar, Source};
use std::collections::{HashMap, HashSet};
use types::{Leaf, Type, Widths};

#[derive(Default)]
pub struct Inferred {
    /// The calls that edits make to the prelude and the library: the caller, and the function.
    pub calls: Vec<(Item, Item)>,
    /// The constants that have an abstract type, each with the type that suits its value.
    pub abstract_constants: Vec<(Item, String)>,
    pub tables: Vec<Table>,
}

/// An expression, or a type's name.
#[derive(Clone, Default)]
struct Operand {
    tokens: Tokens,
    ty: Type,
    /// Its value, if naga would try to compute that and we can.
    value: Option<Constant>,
    /// Whether it is a const-expression, which alone may have an abstract type.
    is_const: bool,
    /// Whether naga cannot compute it, so that a part of it that is taken has to be written out.
    is_beyond_naga: bool,
}

/// What a name at module scope stands for.
#[derive(Clone)]
enum Global {
    Value(Operand),
    Type(Type),
    Function { parameters: Vec<Type>, result: Type },
}

struct Walk<'a> {
    units: &'a [Unit],
    names: &'a Names,
    aliases: &'a HashMap<Item, Scalar>,
    source: &'a Source,
    purpose: Purpose,
    /// naga then computes all that it can once more, and takes `let` for `const`.
    has_overrides: bool,
    widths: Widths,
    /// None in the first walk.
    edits: Option<&'a mut [Edits]>,
    globals: HashMap<Item, Global>,
    /// By the token that declares each.
    locals: HashMap<usize, Operand>,
    inferred: Inferred,
    /// The constants that have become functions.
    tables: HashSet<Item>,
    /// The parentheses of the last constructor that was too long for naga.
    long_arguments: Option<Tokens>,
    /// The declaration that is being read.
    item: Item,
    is_in_function: bool,
    /// The tokens of the declaration that are still to be read.
    rest: Tokens,
}

/// How much there is to do, as far as a kernel's words show.
#[derive(Clone, Copy)]
pub struct Scope {
    pub has_doubles: bool,
    pub has_edits: bool,
    pub may_call_prelude: bool,
}

impl Scope {
    pub fn of(units: &[Unit], source: &Source) -> Self {
        let (has_doubles, mut written) =
            (has_doubles(units, source), units.iter().filter(|unit| !unit.file.is_built_in));
        let has_frexp =
            |Unit { outline, .. }: &Unit| outline.paths.iter().any(|path| outline.word(path.start) == "frexp");
        let may_call_prelude = has_doubles || written.clone().any(has_frexp);
        let has_edits = has_doubles || written.any(gaps::may_be_in) || units.iter().any(Unit::is_library);
        Self { has_doubles, has_edits, may_call_prelude }
    }
}

/// Whether a value of the kernel may be an `f64`.
fn has_doubles(units: &[Unit], source: &Source) -> bool {
    let is_double = |word: &str| word.ends_with("f64") || (is_number(word) && word.ends_with("lf"));
    let mut outlines = units.iter().filter(|unit| !unit.file.is_built_in).map(|unit| &unit.outline);
    source.aliases.values().any(|&scalar| scalar == Scalar::F64)
        || outlines.any(|outline| (0..outline.len()).any(|token| is_double(outline.word(token))))
}

pub fn infer(
    units: &[Unit],
    names: &Names,
    aliases: &HashMap<Item, Scalar>,
    source: &Source,
    purpose: Purpose,
    scope: Scope,
    edits: &mut [Edits],
) -> Inferred {
    let order = in_order_of_use(units);
    let is_double = source.aliases.values().any(|&scalar| scalar == Scalar::F64);
    let mut walk = Walk {
        units,
        names,
        aliases,
        source,
        purpose,
        has_overrides: order.iter().any(|item| item.keyword(units) == "override"),
        widths: Widths::new(if is_double { naga::Scalar::F64 } else { naga::Scalar::F32 }),
        edits: None,
        globals: HashMap::new(),
        locals: HashMap::new(),
        inferred: Inferred::default(),
        tables: HashSet::new(),
        long_arguments: None,
        item: Item { unit: 0, index: 0 },
        is_in_function: false,
        rest: 0..0,
    };
    if !scope.has_edits {
        // Nothing is to be edited, and only the types of constants are wanted.
        walk.widths.settle();
        order.iter().filter(|item| item.keyword(units) != "fn").for_each(|&item| walk.global(item));
        return walk.inferred;
    }
    if scope.has_doubles {
        order.iter().for_each(|&item| walk.global(item));
    }
    walk.widths.settle();
    (walk.edits, walk.inferred) = (Some(edits), Inferred::default());
    order.iter().for_each(|&item| walk.global(item));
    walk.inferred
}

/// The user's declarations and those of devpick's that they may call, each after those that it uses.
fn in_order_of_use(units: &[Unit]) -> Vec<Item> {
    fn visit(units: &[Unit], item: Item, seen: &mut HashSet<Item>, order: &mut Vec<Item>) {
        let unit = &units[item.unit];
        if seen.insert(item) {
            let used = unit.uses(&unit.outline.declarations[item.index]).filter(|_| !unit.is_prelude());
            for used in used {
                let overloads = used.overloads(units).filter(|_| used.unit != item.unit).map(|(_, overload)| overload);
                overloads.chain([used]).for_each(|used| visit(units, used, seen, order));
            }
            order.push(item);
        }
    }
    let (mut seen, mut order) = (HashSet::new(), Vec::new());
    for (unit, Unit { outline, .. }) in units.iter().enumerate().filter(|(_, unit)| !unit.file.is_built_in) {
        (0..outline.declarations.len()).for_each(|index| visit(units, Item { unit, index }, &mut seen, &mut order));
    }
    order
}

impl<'a> Walk<'a> {
    fn outline(&self) -> &'a Outline {
        &self.units[self.item.unit].outline
    }

    /// Empty at the end of the declaration.
    fn peek(&self) -> &'a str {
        if self.rest.start < self.rest.end { self.outline().word(self.rest.start) } else { "" }
    }

    fn advance(&mut self) -> &'a str {
        let word = self.peek();
        self.rest.next();
        word
    }

    fn eat(&mut self, word: &str) -> bool {
        self.peek() == word && self.rest.next().is_some()
    }

    fn edits(&mut self) -> Option<&mut Edits> {
        self.edits.as_mut().map(|edits| &mut edits[self.item.unit])
    }

    /// Gives a type to an abstract float, where WGSL would make it an `f32`.
    fn concretize(&mut self, operand: &mut Operand) {
        if operand.ty.is(naga::Scalar::ABSTRACT_FLOAT) {
            let leaf = self.widths.of_site(self.item.unit, &operand.tokens);
            match leaf {
                Leaf::Known(scalar) if scalar != naga::Scalar::F32 => self.convert(operand, scalar),
                _ => operand.retype(leaf),
            }
        }
    }

    /// Writes a conversion around an operand.
    fn convert(&mut self, operand: &mut Operand, scalar: naga::Scalar) {
        let was_double = operand.ty.is(naga::Scalar::F64);
        operand.retype(Leaf::Known(scalar));
        if was_double && self.write_out(operand) {
            return;
        }
        let (Some(ty), Some(edits)) = (operand.ty.spelling(), self.edits()) else { return };
        match operand.ty {
            // An array has no conversion, but a constructor converts what it is given.
            Type::Array(..) => edits.wrap(&operand.tokens, &format!(" array<{ty}, 1>("), ")[0]"),
            _ => edits.wrap(&operand.tokens, &format!(" {ty}("), ")"),
        }
    }

    /// Replaces an expression with its value, and says whether that is known.
    fn write_out(&mut self, operand: &Operand) -> bool {
        let text = operand.value.as_ref().and_then(|value| value.spelling(&operand.ty));
        let (Some(text), Some(edits)) = (text, self.edits()) else { return false };
        edits.replace(&operand.tokens, format!(" {text}"));
        true
    }

    /// The result of an operation that started at the token `start`, and has just been read.
    fn result(&mut self, start: usize, ty: Type, value: Option<Constant>, operands: &[Operand]) -> Operand {
        let value = if let Type::Struct(_) = ty { value } else { value.and_then(|value| value.fitted(ty.leaf()?)) };
        let is_const = operands.iter().all(|it| it.is_const);
        let result = Operand { tokens: start..self.rest.start, ty, value, is_const, is_beyond_naga: false };
        if operands.iter().any(|operand| operand.ty.is(naga::Scalar::F64)) {
            self.write_out(&result);
        }
        result
    }
}

impl Operand {
    /// Makes its value one of another type, if WGSL does that unasked. If not it has none, so naga will see the mistake.
    fn coerce(&mut self, leaf: Leaf) {
        let converts = match (self.ty.leaf(), leaf) {
            (Some(Leaf::Known(naga::Scalar::ABSTRACT_INT)), _) => leaf != Leaf::Known(naga::Scalar::BOOL),
            (Some(Leaf::Known(naga::Scalar::ABSTRACT_FLOAT)), _) => leaf.is_float(),
            (Some(Leaf::Known(own)), Leaf::Known(wanted)) => own == wanted,
            _ => true,
        };
        self.value = self.value.take().filter(|_| converts).and_then(|value| value.fitted(leaf));
    }

    /// Makes its numbers those of another type.
    fn retype(&mut self, leaf: Leaf) {
        self.ty = self.ty.with_leaf(leaf);
        self.value = self.value.take().and_then(|value| value.fitted(leaf));
    }
}
