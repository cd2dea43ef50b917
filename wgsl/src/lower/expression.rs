//! Expressions, in functions and at module scope.

use super::item::Item;
use super::memory::check_type;
use super::number::Num;
use super::{Frame, Lowered, Lowerer, bits, builtin, unsupported};
use naga::proc::TypeResolution;
use naga::{
    BinaryOperator as B, Expression as E, Handle, Literal, MathFunction, RelationalFunction, Span, TypeInner,
    UnaryOperator,
};

impl<'a> Lowerer<'a> {
    /// The item of an expression in a function. Those that naga does not emit are evaluated on first use.
    pub(super) fn item(&self, frame: &mut Frame<'a>, handle: Handle<E>) -> Lowered<Item<'a>> {
        match &frame.items[handle.index()] {
            Some(item) => Ok(item.clone()),
            None => self.evaluate(frame, handle),
        }
    }

    pub(super) fn evaluate(&self, frame: &mut Frame<'a>, handle: Handle<E>) -> Lowered<Item<'a>> {
        let (function, info) = (frame.function, frame.info);
        let span = function.expressions.get_span(handle);
        check_type(info[handle].ty.inner_with(&self.module.types), span)?;
        let outer = self.span.replace(span);
        let item = match function.expressions[handle] {
            E::FunctionArgument(index) => frame.arguments[index as usize].clone(),
            E::LocalVariable(local) => Item::Pointer(frame.locals[local.index()].clone()),
            E::GlobalVariable(global) => Item::Pointer(self.globals[&global].clone()),
            E::Load { pointer } => self.load(self.item(frame, pointer)?.pointer(), false),
            E::ArrayLength(pointer) => Item::Scalar(self.unsigned(self.length(self.item(frame, pointer)?.pointer()))),
            E::Access { base, index } => {
                self.index(&self.item(frame, base)?, &info[base].ty, self.item(frame, index)?.scalar())
            }
            E::AccessIndex { base, index } => match self.item(frame, base)? {
                Item::Pointer(place) => Item::Pointer(self.part(&place, index)),
                item => self.index(&item, &info[base].ty, self.unsigned(self.builder.int(index))),
            },
            ref arithmetic if self.watches_floats() && can_overflow(arithmetic) => {
                let mut operands = Vec::new();
                let mut noted = |operand| self.item(frame, operand).inspect(|item| operands.push(item.clone()));
                let result = self.pure(arithmetic, span, &mut noted)?;
                self.watch_floats(&result, || operands);
                result
            }
            ref pure => self.pure(pure, span, &mut |operand| self.item(frame, operand))?,
        };
        self.span.set(outer);
        Ok(item)
    }

    /// An expression at module scope, which naga has reduced to literals and constructors.
    pub(super) fn constant(&self, handle: Handle<E>) -> Lowered<Item<'a>> {
        if let Some(item) = self.constants.borrow().get(&handle) {
            return Ok(item.clone());
        }
        let expressions = &self.module.global_expressions;
        let item =
            self.pure(&expressions[handle], expressions.get_span(handle), &mut |operand| self.constant(operand))?;
        self.constants.borrow_mut().insert(handle, item.clone());
        Ok(item)
    }

    fn pure(
        &self,
        expression: &E,
        span: Span,
        item: &mut dyn FnMut(Handle<E>) -> Lowered<Item<'a>>,
    ) -> Lowered<Item<'a>> {
        Ok(match *expression {
            E::Literal(literal) => Item::Scalar(self.literal(literal, span)?),
            E::Constant(constant) => self.constant(self.module.constants[constant].init)?,
            E::ZeroValue(ty) => self.zero(&TypeResolution::Handle(ty)),
            E::Compose { ty, ref components } => {
                let parts = components.iter().map(|&component| item(component)).collect::<Lowered<Vec<_>>>()?;
                match self.module.types[ty].inner {
                    TypeInner::Vector { .. } => parts.iter().flat_map(Item::numbers).collect(),
                    _ => Item::Parts(parts),
                }
            }
            E::Splat { size, value } => Item::Parts(vec![item(value)?; size as usize]),
            E::Swizzle { size, vector, pattern } => {
                let components = item(vector)?.numbers();
                pattern[..size as usize].iter().map(|&component| components[component as usize]).collect()
            }
            E::Unary { op: UnaryOperator::Negate, expr } => item(expr)?.map(|x| -x),
            E::Unary { expr, .. } => item(expr)?.map(|x| !x),
            E::Binary { op: B::Multiply, left, right } => builtin::multiply(&item(left)?, &item(right)?),
            E::Binary { op, left, right } => Item::zip([&item(left)?, &item(right)?], &|[a, b]| binary(op, a, b)),
            E::Select { condition, accept, reject } => {
                Item::zip([&item(condition)?, &item(accept)?, &item(reject)?], &|[condition, a, b]| {
                    condition.select(a, b)
                })
            }
            E::Relational { fun, argument } => match (fun, item(argument)?) {
                (RelationalFunction::All, v) => Item::Scalar(v.reduce(|a, b| a & b)),
                (RelationalFunction::Any, v) => Item::Scalar(v.reduce(|a, b| a | b)),
                (RelationalFunction::IsNan, v) => v.map(|x| x.ne(x)),
                (RelationalFunction::IsInf, v) => v.map(|x| x.abs().eq(f64::INFINITY)),
            },
            E::Math { fun, arg, arg1, arg2, arg3 } => {
                let arguments =
                    [Some(arg), arg1, arg2, arg3].into_iter().flatten().map(item).collect::<Lowered<Vec<_>>>()?;
                builtin::call(fun, &arguments).ok_or_else(|| unsupported("functions such as this", span))?
            }
            E::As { expr, target } => item(expr)?.map(|x| x.to(target)),
            E::Bitcast { expr, ty } => {
                let target =
                    self.module.types[ty].inner.scalar().ok_or_else(|| unsupported("casts such as this", span))?;
                bits::bitcast(&item(expr)?, target)
            }
            _ => return Err(unsupported("expressions such as this", span)),
        })
    }

    fn literal(&self, literal: Literal, span: Span) -> Lowered<Num<'a>> {
        let bits = match literal {
            Literal::F64(number) => number.to_bits(),
            Literal::F32(number) => number.to_bits().into(),
            Literal::F16(number) => number.to_f32().to_bits().into(),
            Literal::U32(number) => number.into(),
            Literal::I32(number) => number as u64,
            Literal::U64(number) => number,
            Literal::I64(number) => number as u64,
            Literal::Bool(flag) => flag.into(),
            _ => return Err(unsupported("literals of this type", span)),
        };
        Ok(Num::from_bits(self.builder, literal.scalar(), bits))
    }
}

/// Whether it can make a NaN or an infinity that was not there, as bits, before.
fn can_overflow(expression: &E) -> bool {
    match expression {
        E::Math { fun, .. } => *fun != MathFunction::Unpack2x16float,
        other => matches!(other, E::Binary { .. } | E::As { .. }),
    }
}

fn binary<'a>(op: B, a: Num<'a>, b: Num<'a>) -> Num<'a> {
    match op {
        B::Add => a + b,
        B::Subtract => a - b,
        B::Multiply => a * b,
        B::Divide => a / b,
        B::Modulo => a % b,
        B::Equal => a.eq(b),
        B::NotEqual => a.ne(b),
        B::Less => a.lt(b),
        B::LessEqual => a.le(b),
        B::Greater => b.lt(a),
        B::GreaterEqual => b.le(a),
        B::And | B::LogicalAnd => a & b,
        B::InclusiveOr | B::LogicalOr => a | b,
        B::ExclusiveOr => a ^ b,
        B::ShiftLeft => a << b,
        B::ShiftRight => a >> b,
    }
}
