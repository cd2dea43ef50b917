//! Constructors and built-in functions.

use super::constant::{self, Constant};
use super::expressions::values;
use super::gaps::{self, NOT_COMPUTED, TAKE_A_LANE};
use super::types::{Leaf, Shape, Type};
use super::{Operand, Walk};
use crate::link::Purpose;
use crate::{prelude, tables::MOST_ELEMENTS};
use naga::Scalar;

impl Walk<'_> {
    /// A type whose name has been read, or the value that it constructs.
    pub(super) fn type_or_value(&mut self, start: usize, ty: Type) -> Operand {
        if self.peek() != "(" {
            return Operand { ty, ..Operand::default() };
        }
        let arguments = self.arguments();
        self.construct(start, ty, arguments)
    }

    fn construct(&mut self, start: usize, ty: Type, mut arguments: Vec<Operand>) -> Operand {
        let is_conversion = matches!(&arguments[..], [only] if ty.shape().is_some() && only.ty.shape() == ty.shape());
        for (index, argument) in arguments.iter_mut().enumerate().filter(|_| !is_conversion) {
            let part = match &ty {
                Type::Struct(members) => members.get(index).map(|(_, ty)| ty.clone()).unwrap_or_default(),
                whole => whole.element(),
            };
            self.widths.unify(&argument.ty, &part);
            part.leaf().into_iter().for_each(|leaf| argument.coerce(leaf));
        }
        let Some(shape) = ty.shape() else {
            let value = values(&arguments).filter(|parts| !parts.is_empty()).map(|parts| Constant::Parts(parts.into()));
            let fits = |argument: &Operand| argument.ty.shape() == ty.element().shape();
            if arguments.len() > MOST_ELEMENTS && arguments.iter().all(fits) {
                self.long_arguments = Some(arguments[0].tokens.start - 1..self.rest.start);
            }
            return Operand { ty, value, is_const: arguments.iter().all(|it| it.is_const), ..Operand::default() };
        };
        let numbers = values(&arguments).map(|parts| parts.iter().flat_map(Constant::numbers).collect::<Vec<_>>());
        self.result(start, ty, numbers.and_then(|numbers| Constant::shaped(&numbers, shape)), &arguments)
    }

    /// A call whose name, at `start`, has been read, and is neither declared nor a whole type.
    pub(super) fn builtin(&mut self, start: usize, template: &[Type]) -> Operand {
        let (name, mut arguments) = (self.outline().word(start), self.arguments());
        let single = Leaf::Known(Scalar::F32);
        let ty = match name {
            "array" => {
                let element = self.common_type(&mut arguments);
                let is_struct = |first: &&Operand| first.ty.leaf().is_none();
                let element = arguments.first().filter(is_struct).map_or(element, |first| first.ty.clone());
                return self.construct(start, Type::Array(element.into(), Some(arguments.len())), arguments);
            }
            _ if let Some((shape, "")) = Shape::named(name) => {
                let zero = Some(Leaf::Known(Scalar::ABSTRACT_INT)).filter(|_| arguments.is_empty());
                let least = matches!(shape, Shape::Matrix { .. }).then_some(Leaf::Known(Scalar::ABSTRACT_FLOAT));
                let leaves = [self.common_type(&mut arguments).leaf().or(zero), least].into_iter().flatten();
                let ty = leaves.max_by_key(|leaf| leaf.rank()).map(|leaf| Type::Numeric(leaf, shape));
                return self.construct(start, ty.unwrap_or_default(), arguments);
            }
            _ if name == "bitcast" || name.starts_with("texture") => {
                arguments.iter().for_each(|argument| self.widths.unify(&argument.ty, &Type::scalar(Scalar::F32)));
                template.first().cloned().unwrap_or(Type::Numeric(single, Shape::Vector(4)))
            }
            _ if name == "quantizeToF16" || name.starts_with("pack") => return self.narrowing(start, arguments),
            "unpack4x8snorm" | "unpack4x8unorm" => Type::Numeric(single, Shape::Vector(4)),
            "unpack2x16snorm" | "unpack2x16unorm" | "unpack2x16float" => Type::Numeric(single, Shape::Vector(2)),
            "arrayLength" => Type::scalar(Scalar::U32),
            "debugPrintf" | "subgroupBallot" | "unpack4xI8" | "unpack4xU8" => Type::Unknown,
            "dot4I8Packed" | "dot4U8Packed" => Type::Unknown,
            "workgroupUniformLoad" => arguments.pop().unwrap_or_default().ty,
            _ => return self.numeric(start, arguments),
        };
        Operand { ty, ..Operand::default() }
    }

    /// A function whose result is made of the same numbers as its arguments.
    fn numeric(&mut self, start: usize, mut arguments: Vec<Operand>) -> Operand {
        let name = self.outline().word(start);
        // A condition, an exponent or a lane has a type of its own.
        let takes_a_lane = TAKE_A_LANE.contains(&name);
        let alike = ..arguments.len().saturating_sub((takes_a_lane || matches!(name, "ldexp" | "select")).into());
        if let ([_, lane], true) = (&mut arguments[..], takes_a_lane) {
            self.make_unsigned(lane);
        }
        let mut ty = self.common_type(&mut arguments[alike]);
        let takes_integers = matches!(name, "abs" | "clamp" | "dot" | "max" | "min" | "select" | "sign");
        let is_subgroup = name.starts_with("subgroup") || name.starts_with("quad");
        if ty.is(Scalar::ABSTRACT_INT) && !takes_integers && !is_subgroup && !works_on_bits(name) {
            ty = ty.with_leaf(Leaf::Known(Scalar::ABSTRACT_FLOAT));
        }
        let is_const = arguments.iter().all(|argument| argument.is_const);
        let is_beyond_naga = is_const && NOT_COMPUTED.contains(&name);
        if is_beyond_naga && !matches!(name, "frexp" | "modf") {
            let value = values(&arguments).and_then(|values| constant::builtin(name, &values));
            let computed = self.result(start, result_type(name, ty.clone()), value, &arguments);
            if self.write_out(&computed) {
                return computed;
            }
        }
        if is_subgroup || lacks_abstract_form(name) || !is_const {
            if ty.is(Scalar::ABSTRACT_FLOAT) {
                arguments.iter_mut().for_each(|argument| self.concretize(argument));
                // naga would leave it abstract, for a result that it then fails to compute.
                let is_bare = |first: &&mut Operand| first.ty.is(Scalar::F32) || first.ty.is(Scalar::ABSTRACT_INT);
                if let Some(first) = arguments.first_mut().filter(is_bare).filter(|_| is_beyond_naga) {
                    self.convert(first, Scalar::F32);
                }
                ty = self.common_type(&mut arguments[alike]);
            } else if ty.is(Scalar::ABSTRACT_INT) {
                ty = ty.with_leaf(Leaf::Known(Scalar::I32));
            }
        }
        let size = if let Some(Shape::Vector(size)) = ty.shape() { Some(size) } else { None };
        // naga gives the exponent of a float the width of that float, where WGSL says `i32`.
        let of_halves = || gaps::overload(name, &ty).filter(|_| name == "frexp" && ty.is(Scalar::F16));
        if let Some(function) = prelude::double(name, size).filter(|_| ty.is(Scalar::F64)).or_else(of_halves) {
            self.call_prelude(&(start..start + 1), &function);
            // An override may have no value yet, and no function can be called here. A description needs only the type.
            let is_unset = self.purpose == Purpose::Describing && !self.is_in_function && !is_const;
            if let (Some(edits), true) = (self.edits(), is_unset) {
                edits.replace(&(start..start + 1), if arguments.len() == 1 { "abs" } else { "max" });
            }
        }
        let value = values(&arguments).and_then(|values| constant::builtin(name, &values));
        let result = self.result(start, result_type(name, ty), value, &arguments);
        Operand { is_const: result.is_const && !is_subgroup, is_beyond_naga, ..result }
    }

    /// A function that keeps fewer bits than an `f32` has, and so loses nothing if an `f64` is first made one.
    fn narrowing(&mut self, start: usize, mut arguments: Vec<Operand>) -> Operand {
        let Some(mut argument) = arguments.pop() else { return Operand::default() };
        self.concretize(&mut argument);
        let (ty, is_double) = (argument.ty.clone(), argument.ty.is(Scalar::F64));
        if is_double {
            self.convert(&mut argument, Scalar::F32);
        }
        if self.outline().word(start).starts_with("pack") {
            return Operand::default();
        }
        let mut result = Operand { tokens: start..self.rest.start, ty: argument.ty, ..Operand::default() };
        if is_double {
            self.convert(&mut result, Scalar::F64);
        }
        Operand { ty, ..result }
    }
}

/// That of a numeric function, whose arguments have the type `ty`.
fn result_type(name: &str, ty: Type) -> Type {
    let parts = |name: &str, other: Type| Type::Struct([("fract".into(), ty.clone()), (name.into(), other)].into());
    match (name, &ty) {
        ("all" | "any" | "determinant" | "distance" | "dot" | "length", _) => ty.element().element(),
        ("transpose", &Type::Numeric(leaf, Shape::Matrix { columns, rows })) => {
            Type::Numeric(leaf, Shape::Matrix { columns: rows, rows: columns })
        }
        ("modf", _) => parts("whole", ty.clone()),
        ("frexp", _) => parts("exp", ty.with_leaf(Leaf::Known(Scalar::I32))),
        _ => ty,
    }
}

/// Whether naga needs a concrete type for a function even in a const-expression.
fn lacks_abstract_form(name: &str) -> bool {
    let geometric = matches!(name, "determinant" | "distance" | "faceForward" | "reflect" | "refract" | "transpose");
    geometric || works_on_bits(name) || matches!(name, "frexp" | "ldexp" | "mix" | "modf" | "smoothstep")
}

fn works_on_bits(name: &str) -> bool {
    name.contains("Bit") || name.starts_with("count")
}
