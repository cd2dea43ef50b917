//! Declarations and statements.

use super::constant::Constant;
use super::types::{Leaf, Type};
use super::{Global, Operand, Walk};
use crate::link::Item;
use naga::Scalar;

/// The limit on the growth of constants does not count a `let`.
const MOST_NUMBERS_IN_LET: usize = 256;

impl Walk<'_> {
    pub(super) fn global(&mut self, item: Item) {
        (self.item, self.rest) = (item, self.units[item.unit].outline.declarations[item.index].tokens.clone());
        self.locals.clear();
        let id = self.attributes();
        self.is_in_function = self.peek() == "fn";
        let global = match self.peek() {
            "fn" => self.function(),
            "struct" => {
                self.rest.nth(2);
                let members = self.fields("}").into_iter().map(|(name, ty)| (self.outline().word(name).into(), ty));
                Global::Type(Type::Struct(members.collect()))
            }
            "alias" => {
                self.rest.nth(2);
                let replacement = self.aliases.get(&item).and_then(|scalar| Type::predeclared(scalar.as_str(), &[]));
                Global::Type(replacement.unwrap_or_else(|| self.primary().ty))
            }
            keyword @ ("const" | "override" | "var") => {
                let Some((_, mut operand)) = self.variable() else { return };
                let set = |key: &str| self.source.overrides.get(key).filter(|_| keyword == "override");
                if let Some(&value) = set(self.names.label(item)).or_else(|| set(&id?.to_string())) {
                    operand.value = operand.ty.leaf().and_then(|leaf| Constant::Number(value).fitted(leaf));
                }
                if keyword == "const" {
                    self.long_table(item, &mut operand);
                }
                let ty = self.concrete_type(&operand);
                self.inferred.abstract_constants.extend(ty.map(|ty| (item, ty)));
                Global::Value(operand)
            }
            _ => return self.statements(&Type::Unknown),
        };
        self.globals.insert(item, global);
    }

    /// The narrowest usual type that holds an abstract constant.
    fn concrete_type(&self, constant: &Operand) -> Option<String> {
        let candidates = match constant.ty.leaf()? {
            Leaf::Known(Scalar::ABSTRACT_INT) => &[Scalar::I32, Scalar::U32, Scalar::I64][..],
            Leaf::Known(Scalar::ABSTRACT_FLOAT) => &[self.widths.default(), Scalar::F64],
            _ => return None,
        };
        let holds = |&&scalar: &&Scalar| constant.value.clone().and_then(|it| it.fitted(Leaf::Known(scalar))).is_some();
        constant.ty.with_leaf(Leaf::Known(*candidates.iter().find(holds).or(candidates.last())?)).spelling()
    }

    /// Gives the value of `@id`.
    fn attributes(&mut self) -> Option<f64> {
        let mut id = None;
        while self.eat("@") {
            let (name, arguments) = (self.advance(), self.arguments());
            id = id.or(arguments.first().filter(|_| name == "id").and_then(|it| it.value.as_ref()?.number()));
        }
        id
    }

    /// Members or parameters, up to `closer`, each with the token of its name.
    fn fields(&mut self, closer: &str) -> Vec<(usize, Type)> {
        let mut fields = Vec::new();
        while !self.eat(closer) && !self.rest.is_empty() {
            self.attributes();
            let name = self.rest.start;
            self.rest.nth(1);
            fields.push((name, self.primary().ty));
            self.eat(",");
        }
        fields
    }

    fn function(&mut self) -> Global {
        self.rest.nth(2);
        let parameters = self.fields(")");
        let mut result = Type::Unknown;
        if self.eat("-") && self.eat(">") {
            self.attributes();
            result = self.primary().ty;
        }
        if !self.units[self.item.unit].is_prelude() {
            self.locals
                .extend(parameters.iter().cloned().map(|(name, ty)| (name, Operand { ty, ..Operand::default() })));
            self.statements(&result);
        }
        Global::Function { parameters: parameters.into_iter().map(|(_, ty)| ty).collect(), result }
    }

    /// All that remains. Control flow changes no type, so it is passed over.
    fn statements(&mut self, result: &Type) {
        while !self.rest.is_empty() {
            let start = self.rest.start;
            match self.peek() {
                "const" | "let" | "var" => {
                    let variable = self.variable();
                    self.locals.extend(variable);
                }
                "@" => _ = self.attributes(),
                "for" => _ = self.rest.nth(1),
                "return" => {
                    self.advance();
                    let value = self.expression();
                    self.widths.unify(&value.ty, result);
                }
                "break" | "case" | "const_assert" | "else" | "if" | "switch" | "while" => _ = self.advance(),
                _ => {
                    let target = self.expression();
                    if self.assignment() {
                        let value = self.expression();
                        self.widths.unify(&target.ty, &value.ty);
                    }
                }
            }
            self.rest.start = self.rest.start.max(start + 1);
        }
    }

    /// A `const`, `let`, `override` or `var`, with the token of its name.
    fn variable(&mut self) -> Option<(usize, Operand)> {
        let (keyword, name) = (self.peek(), self.outline().declared_by(self.rest.start)?);
        self.rest.start = name + 1;
        let declared = self.eat(":").then(|| self.primary().ty);
        let mut operand = if self.eat("=") { self.expression() } else { Operand::default() };
        if let Some(ty) = declared {
            self.widths.unify(&operand.ty, &ty);
            ty.leaf().filter(|_| operand.ty.leaf().is_some()).into_iter().for_each(|leaf| operand.retype(leaf));
            operand.ty = ty;
        } else if keyword != "const" && operand.ty.is(Scalar::ABSTRACT_INT) {
            operand.retype(Leaf::Known(Scalar::I32));
        } else if keyword != "const" {
            self.concretize(&mut operand);
        }
        let is_computed = |value: &Constant| match keyword {
            "let" => self.has_overrides && value.numbers().len() <= MOST_NUMBERS_IN_LET,
            _ => keyword != "var",
        };
        Some((name, Operand { value: operand.value.filter(is_computed), is_const: keyword == "const", ..operand }))
    }
}
