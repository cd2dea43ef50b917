//! Operators, indices and members, by precedence climbing.

use super::constant::{self, Constant};
use super::types::{Leaf, Shape, Type};
use super::{Global, Operand, Walk};
use crate::tokens::{is_number, is_word};
use naga::Scalar;

const COMPARISON: u8 = 4;
const SHIFT: u8 = 5;
const SUM: u8 = 6;

impl<'a> Walk<'a> {
    pub(super) fn expression(&mut self) -> Operand {
        self.binary(1)
    }

    /// A list in parentheses, if one is next.
    pub(super) fn arguments(&mut self) -> Vec<Operand> {
        let mut arguments = Vec::new();
        if self.eat("(") {
            while !self.eat(")") && (arguments.is_empty() || self.eat(",")) {
                if self.peek() != ")" {
                    arguments.push(self.expression());
                }
            }
        }
        arguments
    }

    /// Passes over `=` or one of its compounds, and says whether one was next.
    pub(super) fn assignment(&mut self) -> bool {
        let operator = self.operator();
        let is_assignment = operator.ends_with('=') && precedence(operator).is_none();
        self.rest.start += if is_assignment { operator.len() } else { 0 };
        is_assignment
    }

    /// The longest operator that is next. Each of its characters is a token.
    fn operator(&self) -> &'a str {
        let text = &self.outline().text[self.outline().bytes(&self.rest)];
        let length = match text.as_bytes() {
            [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
            [a @ (b'<' | b'>' | b'&' | b'|' | b'+' | b'-'), b, ..] if a == b => 2,
            [b'<' | b'>' | b'&' | b'|' | b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'=' | b'!', rest @ ..] => {
                1 + usize::from(rest.first() == Some(&b'='))
            }
            _ => 0,
        };
        &text[..length]
    }

    fn binary(&mut self, least: u8) -> Operand {
        let mut left = self.unary();
        while let operator = self.operator()
            && let Some(precedence) = precedence(operator).filter(|&precedence| precedence >= least)
        {
            self.rest.start += operator.len();
            let (start, right) = (left.tokens.start, self.binary(precedence + 1));
            let mut operands = [left, right];
            let mut ty = if precedence == SHIFT { operands[0].ty.clone() } else { self.common_type(&mut operands) };
            let values = values(&operands);
            let value = match (operator, ty.leaf(), product_shape(&operands)) {
                ("*", Some(leaf), Some(shape)) => {
                    ty = Type::Numeric(leaf, shape);
                    values.and_then(|values| values[0].product(&values[1]))
                }
                _ => values.and_then(|values| Constant::zip(&values, &|x| constant::binary(operator, x[0], x[1]))),
            };
            let ty = if precedence == COMPARISON { ty.with_leaf(Leaf::Known(Scalar::BOOL)) } else { ty };
            left = self.result(start, ty, value, &operands);
        }
        left
    }

    /// The type that operands take together: that of the highest rank, in the first shape that is no scalar.
    pub(super) fn common_type(&mut self, operands: &mut [Operand]) -> Type {
        let is_vague = operands.iter().any(|operand| operand.ty.leaf().is_none());
        let leaves = operands.iter().filter_map(|operand| operand.ty.leaf());
        let Some(leaf) = leaves.max_by_key(|leaf| leaf.rank()).filter(|leaf| leaf.is_float() || !is_vague) else {
            return Type::Unknown;
        };
        let mut types = operands.iter().map(|operand| &operand.ty).filter(|ty| ty.leaf().is_some());
        let widest = types.find(|ty| ty.shape() != Some(Shape::Scalar));
        let ty = widest.map_or(Type::Numeric(leaf, Shape::Scalar), |ty| ty.with_leaf(leaf));
        for operand in operands {
            self.widths.unify(&operand.ty, &ty);
            if operand.ty.leaf().is_some() {
                operand.coerce(leaf);
            }
        }
        ty
    }

    fn unary(&mut self) -> Operand {
        let start = self.rest.start;
        while matches!(self.peek(), "-" | "!" | "~" | "*" | "&") {
            self.advance();
        }
        let (operators, mut operand) = (start..self.rest.start, self.postfix());
        for at in operators.rev() {
            let apply = |x: &[f64]| match self.outline().word(at) {
                "-" => Some(-x[0]),
                "!" => Some(1.0 - x[0]),
                "~" if operand.ty.is(Scalar::U32) => Some(f64::from(u32::MAX) - x[0]),
                "~" => Some(-x[0] - 1.0),
                _ => None,
            };
            let value = operand.value.clone().and_then(|value| Constant::zip(&[value], &apply));
            operand = self.result(at, operand.ty.clone(), value, &[operand]);
        }
        operand
    }

    fn postfix(&mut self) -> Operand {
        let mut base = self.primary();
        loop {
            (base.ty, base.value) = if self.eat("[") {
                let index = self.expression();
                self.eat("]");
                if !index.is_const {
                    self.concretize(&mut base);
                    base.is_const = false;
                }
                let index = index.value.and_then(|index| index.number()).filter(|&index| index >= 0.0);
                (base.ty.element(), index.and_then(|index| base.value?.parts().get(index as usize).cloned()))
            } else if self.eat(".") {
                member(&base, self.advance()).unwrap_or_default()
            } else {
                return base;
            };
            base.tokens.end = self.rest.start;
            if base.is_beyond_naga && base.is_const {
                base.is_beyond_naga = !self.write_out(&base);
            }
        }
    }

    /// A literal, a name, a type, a call, or an expression in parentheses.
    pub(super) fn primary(&mut self) -> Operand {
        let (start, word) = (self.rest.start, self.peek());
        let literal = |scalar, value| Operand { ty: Type::scalar(scalar), value, is_const: true, ..Operand::default() };
        let operand = if word == "(" {
            self.arguments().pop().unwrap_or_default()
        } else if is_number(word) {
            let (scalar, value) = Constant::literal(self.advance());
            literal(scalar, value)
        } else if self.eat("true") || self.eat("false") {
            literal(Scalar::BOOL, Some(Constant::Number((word == "true").into())))
        } else if !is_word(word) {
            self.rest.start += usize::from(word.starts_with('"'));
            Operand::default()
        } else if let Some(local) = self.outline().locals.get(&start) {
            self.advance();
            self.locals.get(local).cloned().unwrap_or_default()
        } else if let Some(reference) = self.units[self.item.unit].references.get(&start) {
            self.rest.start = reference.tokens.end;
            match self.globals.get(&reference.item).cloned() {
                Some(Global::Value(operand)) => {
                    if self.tables.contains(&reference.item) {
                        self.edits().into_iter().for_each(|edits| edits.wrap(&reference.tokens, "", "()"));
                    }
                    operand
                }
                _ if self.units[reference.item.unit].is_prelude() && crate::prelude::TESTS.contains(&word) => {
                    self.float_test(&reference.tokens, word)
                }
                Some(Global::Type(ty)) => self.type_or_value(start, ty),
                Some(Global::Function { parameters, result }) => {
                    let arguments = self.arguments();
                    let ty = self.overloaded(reference, &arguments, &parameters, &result).unwrap_or_else(|| {
                        arguments.iter().zip(&parameters).for_each(|(given, ty)| self.widths.unify(&given.ty, ty));
                        result
                    });
                    Operand { ty, ..Operand::default() }
                }
                None => Operand::default(),
            }
        } else {
            self.advance();
            let template = self.template();
            match Type::predeclared(word, &template) {
                Some(ty) => self.type_or_value(start, ty),
                None if self.peek() == "(" => self.builtin(start, &template),
                None => Operand::default(),
            }
        };
        Operand { tokens: start..self.rest.start, ..operand }
    }

    /// No built-in name is a value, so a `<` after one is no comparison.
    fn template(&mut self) -> Vec<Type> {
        let mut arguments = Vec::new();
        while self.eat(if arguments.is_empty() { "<" } else { "," }) && self.peek() != ">" {
            arguments.push(self.binary(SUM).ty);
            // What binds less than a sum can only be part of a length.
            while !matches!(self.peek(), "," | ">" | ";" | "") {
                self.advance();
                self.binary(SUM);
            }
        }
        self.rest.start += usize::from(!arguments.is_empty() && self.peek() == ">");
        arguments
    }
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" | "^" | "&" => 3,
        "<" | ">" | "<=" | ">=" | "==" | "!=" => COMPARISON,
        "<<" | ">>" => SHIFT,
        "+" | "-" => SUM,
        "*" | "/" | "%" => 7,
        _ => return None,
    })
}

pub(super) fn values(operands: &[Operand]) -> Option<Vec<Constant>> {
    operands.iter().map(|operand| operand.value.clone()).collect()
}

/// The shape of a product that is not component-wise.
fn product_shape([left, right]: &[Operand; 2]) -> Option<Shape> {
    match (left.ty.shape()?, right.ty.shape()?) {
        (Shape::Matrix { rows, .. }, Shape::Matrix { columns, .. }) => Some(Shape::Matrix { columns, rows }),
        (Shape::Matrix { rows: size, .. }, Shape::Vector(_))
        | (Shape::Vector(_), Shape::Matrix { columns: size, .. }) => Some(Shape::Vector(size)),
        _ => None,
    }
}

/// A struct's member, or a swizzle.
fn member(base: &Operand, name: &str) -> Option<(Type, Option<Constant>)> {
    let part = |index: usize| base.value.as_ref()?.parts().get(index).cloned();
    match &base.ty {
        Type::Struct(members) => {
            let index = members.iter().position(|(member, _)| member == name)?;
            Some((members[index].1.clone(), part(index)))
        }
        Type::Numeric(leaf, Shape::Vector(_)) if name.len() <= 4 => {
            let shape = if name.len() == 1 { Shape::Scalar } else { Shape::Vector(name.len() as u8) };
            let component = |letter| part("xyzw".find(letter).or("rgba".find(letter))?)?.number();
            let numbers = name.chars().map(component).collect::<Option<Vec<_>>>();
            Some((Type::Numeric(*leaf, shape), numbers.and_then(|numbers| Constant::shaped(&numbers, shape))))
        }
        _ => None,
    }
}
