//! Values as C expressions. One that is used once is written where it is used, so the output reads like its source.

use super::{Emitter, dialect::Helper};
use crate::ir::{Binary, Op, Type, Unary, Value, Var};
use std::collections::BTreeSet;

/// A longer expression gets a line of its own.
const MAX_INLINE_LENGTH: usize = 72;

#[derive(Clone)]
pub struct Expression {
    text: String,
    /// Whether it can be an operand without brackets.
    is_tight: bool,
    reads: BTreeSet<Var>,
}

impl Expression {
    pub fn tight(text: String) -> Self {
        Self { text, is_tight: true, reads: BTreeSet::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn operand(&self) -> String {
        if self.is_tight { self.text.clone() } else { format!("({})", self.text) }
    }
}

impl Emitter<'_> {
    /// The expression for one use of a value.
    pub(super) fn take(&mut self, value: Value) -> Expression {
        self.uses_left[value.0] -= 1;
        if self.uses_left[value.0] == 0 {
            self.unsettled.remove(&value);
        }
        match self.program[value].op {
            Op::Constant(bits) => self.literal(self.program[value].ty, bits),
            op @ Op::Field(.., crate::ir::Cell::I16) => Expression::tight(format!("(uint){}", self.ambient[&op])),
            op if op.is_ambient() => Expression::tight(self.ambient[&op].clone()),
            _ => self.expressions[&value].clone(),
        }
    }

    /// Gives a value a constant of its own, set to `text`.
    pub(super) fn settle(&mut self, value: Value, text: &str) {
        let definition = &self.program[value];
        let name = match &definition.name {
            Some(name) => self.names.unique(name),
            None => self.names.temporary(),
        };
        self.line(&format!("const {} {name} = {text};", self.dialect.value_type(definition.ty)));
        self.expressions.insert(value, Expression::tight(name));
        self.unsettled.remove(&value);
    }

    /// Stores the values still to be used whose expressions read any of `vars`, which are about to change.
    pub(super) fn settle_readers_of(&mut self, vars: &BTreeSet<Var>) {
        for value in self.unsettled.clone() {
            if !self.expressions[&value].reads.is_disjoint(vars) {
                self.settle(value, &self.expressions[&value].text.clone());
            }
        }
    }

    pub(super) fn define(&mut self, value: Value) {
        let definition = &self.program[value];
        let expression = match definition.op {
            Op::Get(var) => Expression { reads: [var].into(), ..Expression::tight(self.vars[&var].clone()) },
            op => {
                let operands: Vec<_> = op.operands().into_iter().map(|operand| self.take(operand)).collect();
                let (text, is_tight) = match definition.is_exact_by.filter(|&claim| self.form.trusts(claim)) {
                    Some(_) => (format!("(size_t){} + {}", operands[0].operand(), operands[1].operand()), false),
                    None => self.spell(op, definition.ty, &operands),
                };
                let is_brief = self.uses_left[value.0] == 1 && text.len() <= MAX_INLINE_LENGTH;
                if !is_brief || definition.name.is_some() || op.is_costly() {
                    return self.settle(value, &text);
                }
                Expression { text, is_tight, reads: operands.into_iter().flat_map(|operand| operand.reads).collect() }
            }
        };
        if !expression.reads.is_empty() {
            self.unsettled.insert(value);
        }
        self.expressions.insert(value, expression);
    }

    pub(super) fn require(&mut self, helper: Helper) -> String {
        self.helpers.insert(helper.name.clone(), helper.definition);
        helper.name
    }

    pub(super) fn literal(&self, ty: Type, bits: u64) -> Expression {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        let text = match ty {
            Type::Bool => (bits != 0).to_string(),
            Type::I32 => format!("{bits}u"),
            Type::I64 => format!("{bits}{}", self.dialect.wide_suffix()),
            Type::F32 if single.is_finite() => format!("{single:?}f"),
            Type::F64 if double.is_finite() => format!("{double:?}"),
            _ => {
                let integer = self.literal(if ty == Type::F32 { Type::I32 } else { Type::I64 }, bits);
                format!("{}({})", self.dialect.bitcast(ty), integer.text)
            }
        };
        Expression { is_tight: !text.starts_with('-'), ..Expression::tight(text) }
    }

    /// The text of an operation, and whether it is tight.
    fn spell(&mut self, op: Op, ty: Type, operands: &[Expression]) -> (String, bool) {
        let dialect = self.dialect;
        let from = self.program[op.operands()[0]].ty;
        let list = operands.iter().map(Expression::text).collect::<Vec<_>>().join(", ");
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map(Expression::operand).unwrap_or_default());
        let (target, signed) = (dialect.value_type(ty), dialect.signed_type(from));
        let call = |function: &str| (format!("{function}({list})"), true);
        let math = |name: &str| call(&dialect.math(name, ty));
        let infix = |symbol: &str| (format!("{a} {symbol} {b}"), false);
        let signed_infix = |symbol: &str| (format!("({target})(({signed}){a} {symbol} ({signed}){b})"), true);
        match op {
            Op::Select(..) => (format!("{a} ? {b} : {c}"), false),
            Op::Fma(..) => math("fma"),
            Op::Unary(op, _) => match op {
                Unary::Not => (format!("{}{a}", if ty == Type::Bool { '!' } else { '~' }), true),
                Unary::Negate => (format!("-{a}"), false),
                Unary::Abs => math("fabs"),
                Unary::Floor => math("floor"),
                Unary::Ceil => math("ceil"),
                Unary::Trunc => math("trunc"),
                Unary::Round => math("rint"),
                Unary::Sqrt => math("sqrt"),
                Unary::Math(function) => math(&format!("{function:?}").to_lowercase()),
                Unary::Bitcast => call(dialect.bitcast(ty)),
                Unary::Resize | Unary::FromUnsigned | Unary::ToUnsigned => (format!("({target}){a}"), true),
                Unary::SignExtend | Unary::FromSigned => (format!("({target})({signed}){a}"), true),
                Unary::ToSigned => (format!("({target})({}){a}", dialect.signed_type(ty)), true),
                Unary::LeadingZeros | Unary::CountOnes | Unary::FromHalf | Unary::ToHalf => {
                    call(&self.require(dialect.bit_helper(op, ty)))
                }
            },
            Op::Binary(op, ..) => match op {
                Binary::And if ty == Type::Bool => infix("&&"),
                Binary::Or if ty == Type::Bool => infix("||"),
                Binary::Min if ty.is_float() => math("fmin"),
                Binary::Max if ty.is_float() => math("fmax"),
                Binary::Rem if ty.is_float() => math("fmod"),
                Binary::Add => infix("+"),
                Binary::Sub => infix("-"),
                Binary::Mul => infix("*"),
                Binary::MulHigh => call(dialect.multiply_high()),
                Binary::Div => infix("/"),
                Binary::Rem => infix("%"),
                Binary::And => infix("&"),
                Binary::Or => infix("|"),
                Binary::Xor => infix("^"),
                Binary::Shl => infix("<<"),
                Binary::Shr => infix(">>"),
                Binary::Eq => infix("=="),
                Binary::Ne => infix("!="),
                Binary::Lt => infix("<"),
                Binary::Le => infix("<="),
                Binary::Min => call("min"),
                Binary::Max => call("max"),
                Binary::Shuffle => call(&self.require(self.shuffle_helper(ty))),
                Binary::Pow => math("pow"),
                Binary::Atan2 => math("atan2"),
                Binary::SignedDiv => signed_infix("/"),
                Binary::SignedRem => signed_infix("%"),
                Binary::SignedShr => signed_infix(">>"),
                Binary::SignedLt => (format!("({signed}){a} < ({signed}){b}"), false),
                Binary::SignedLe => (format!("({signed}){a} <= ({signed}){b}"), false),
                Binary::SignedMin => (format!("({target})min(({signed}){a}, ({signed}){b})"), true),
                Binary::SignedMax => (format!("({target})max(({signed}){a}, ({signed}){b})"), true),
            },
            _ => unreachable!("the other operations have no operands"),
        }
    }
}
