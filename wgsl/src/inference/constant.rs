//! The values of const-expressions. Whatever overflows or is not finite has none, and is left to naga.

use super::types::{Leaf, SCALARS, Shape, Type};
use naga::{Scalar, ScalarKind};
use std::rc::Rc;

/// Every integer below this is exact as an `f64`, and so is the whole part of each quotient of two.
const INTEGER_LIMIT: f64 = (1u64 << 52) as f64;

#[derive(Clone)]
pub enum Constant {
    /// Of any type. `true` is 1.
    Number(f64),
    /// A vector, a matrix by columns, an array or a struct.
    Parts(Rc<[Constant]>),
}

use Constant::{Number, Parts};

impl Constant {
    /// A number as WGSL writes it, and its type.
    pub fn literal(text: &str) -> (Scalar, Option<Self>) {
        let lower = text.to_ascii_lowercase();
        let (is_hex, body) = lower.strip_prefix("0x").map_or((false, &*lower), |body| (true, body));
        // An `f` among hexadecimal digits is one of them.
        let may_be = |scalar: Scalar| !is_hex || scalar.kind != ScalarKind::Float || body.contains('p');
        let typed = SCALARS.iter().find_map(|it| Some((it.0, body.strip_suffix(it.3?).filter(|_| may_be(it.0))?)));
        let is_float = body.contains(['.', if is_hex { 'p' } else { 'e' }]);
        let (scalar, digits) =
            typed.unwrap_or((if is_float { Scalar::ABSTRACT_FLOAT } else { Scalar::ABSTRACT_INT }, body));
        let number = match scalar {
            _ if is_hex => hexadecimal(digits),
            Scalar::F32 => digits.parse::<f32>().ok().map(f64::from),
            _ => digits.parse().ok(),
        };
        (scalar, number.and_then(|number| Number(number).fitted(Leaf::Known(scalar))))
    }

    pub fn number(&self) -> Option<f64> {
        if let Number(number) = self { Some(*number) } else { None }
    }

    pub fn parts(&self) -> &[Self] {
        if let Parts(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    pub fn numbers(&self) -> Vec<f64> {
        self.number().map_or_else(|| self.parts().iter().flat_map(Self::numbers).collect(), |number| vec![number])
    }

    /// What a constructor makes of these numbers: one fills every place, and none means zero.
    pub fn shaped(numbers: &[f64], shape: Shape) -> Option<Self> {
        let at = |index: u8| match numbers {
            [] => Some(Number(0.0)),
            [only] => Some(Number(*only)),
            _ => numbers.get(usize::from(index)).copied().map(Number),
        };
        let run = |start: u8, length: u8| (start..start + length).map(at).collect::<Option<_>>().map(Parts);
        match shape {
            Shape::Scalar => at(0).filter(|_| numbers.len() <= 1),
            Shape::Vector(size) => run(0, size).filter(|_| numbers.len() <= size.into()),
            Shape::Matrix { columns, rows } if [0, usize::from(columns * rows)].contains(&numbers.len()) => {
                (0..columns).map(|column| run(column * rows, rows)).collect::<Option<_>>().map(Parts)
            }
            Shape::Matrix { .. } => None,
        }
    }

    /// Converted to another type, and rounded as that is.
    pub fn fitted(self, leaf: Leaf) -> Option<Self> {
        let Leaf::Known(scalar) = leaf else { return Some(self) };
        let within = |x: f64, least: f64, end: f64| Some(x.trunc() + 0.0).filter(|x| (least..end).contains(x));
        let fit = |x: f64| match scalar {
            Scalar::BOOL => Some(f64::from(x != 0.0)),
            Scalar::F16 => None,
            Scalar::F32 => Some(f64::from(x as f32)).filter(|x| x.is_finite()),
            Scalar::I32 => within(x, i32::MIN.into(), -f64::from(i32::MIN)),
            Scalar::U32 => within(x, 0.0, f64::from(u32::MAX) + 1.0),
            Scalar::U64 => within(x, 0.0, INTEGER_LIMIT),
            Scalar::I64 | Scalar::ABSTRACT_INT => within(x, -INTEGER_LIMIT, INTEGER_LIMIT),
            _ => Some(x).filter(|x| x.is_finite()),
        };
        Self::zip(&[self], &|numbers| fit(numbers[0]))
    }

    /// Applies `f` component by component. A scalar among vectors or matrices stands for all of their components.
    pub fn zip(values: &[Self], f: &impl Fn(&[f64]) -> Option<f64>) -> Option<Self> {
        if let Some(numbers) = values.iter().map(Self::number).collect::<Option<Vec<_>>>() {
            return f(&numbers).map(Number);
        }
        let length = values.iter().map(|value| value.parts().len()).max()?;
        let part = |index: usize| {
            let of = |value: &Self| match value {
                Parts(parts) => parts.get(index).cloned(),
                number => Some(number.clone()),
            };
            Self::zip(&values.iter().map(of).collect::<Option<Vec<_>>>()?, f)
        };
        (0..length).map(part).collect::<Option<_>>().map(Parts)
    }

    /// A constructor that gives exactly this, for a scalar, vector or matrix that is concrete or an abstract float.
    pub fn spelling(&self, ty: &Type) -> Option<String> {
        let is_float = ty.leaf().filter(|_| ty.shape().is_some())?.is_float();
        let spelt = |x: f64| match is_float {
            true => format!("{x:e}"),
            false if ty.is(Scalar::BOOL) => (x != 0.0).to_string(),
            false => x.to_string(),
        };
        let single = ty.with_leaf(Leaf::Known(Scalar::F32)).spelling().filter(|_| ty.is(Scalar::ABSTRACT_FLOAT));
        let name = ty.spelling().or_else(|| Some(single?.replace("<f32>", "").replace("f32", "")))?;
        Some(format!("{name}({})", self.numbers().into_iter().map(spelt).collect::<Vec<_>>().join(", ")))
    }

    fn dot(&self, other: &Self) -> Option<f64> {
        Self::zip(&[self.clone(), other.clone()], &|x| Some(x[0] * x[1]))?.numbers().into_iter().reduce(|a, b| a + b)
    }

    /// By cofactors of the first column.
    fn determinant(&self) -> Option<f64> {
        let (first, rest) = self.parts().split_first()?;
        let term = |(row, number): (usize, &Self)| {
            let without_row = |column: &Self| {
                Some(Parts([column.parts().get(..row)?, column.parts().get(row + 1..)?].concat().into()))
            };
            let minor = if rest.is_empty() {
                1.0
            } else {
                Parts(rest.iter().map(without_row).collect::<Option<_>>()?).determinant()?
            };
            Some(number.number()? * if row % 2 == 0 { minor } else { -minor })
        };
        (first.parts().len() == self.parts().len()).then(|| first.parts().iter().enumerate().map(term).sum())?
    }

    fn transposed(&self) -> Option<Self> {
        let row = |row| self.parts().iter().map(|column| column.parts().get(row).cloned()).collect::<Option<_>>();
        (0..self.parts().first()?.parts().len()).map(|index| row(index).map(Parts)).collect::<Option<_>>().map(Parts)
    }

    /// `*` where a matrix meets a matrix or a vector.
    pub fn product(&self, other: &Self) -> Option<Self> {
        let is_matrix = |value: &Self| matches!(value.parts().first(), Some(Parts(_)));
        let part = |column: &Self| if is_matrix(self) { self.product(column) } else { self.dot(column).map(Number) };
        match is_matrix(other) {
            true => other.parts().iter().map(part).collect::<Option<_>>().map(Parts),
            false if is_matrix(self) => other.product(&self.transposed()?),
            false => None,
        }
    }
}

fn hexadecimal(digits: &str) -> Option<f64> {
    let (mantissa, exponent) = digits.split_once('p').unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let bits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    Some(libm::ldexp(bits as f64, exponent.parse::<i32>().ok()?.checked_sub(4 * fraction.len() as i32)?))
}

/// An operator on two numbers. The quotient of integers is cut off when it is [fitted](Constant::fitted).
pub fn binary(operator: &str, a: f64, b: f64) -> Option<f64> {
    let (x, y) = (a as i64, b as i64);
    Some(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "%" => a % b,
        "&" | "&&" => (x & y) as f64,
        "|" | "||" => (x | y) as f64,
        "^" => (x ^ y) as f64,
        "<<" => a * b.exp2(),
        ">>" => (a / b.exp2()).floor(),
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        "<=" => (a <= b).into(),
        ">" => (a > b).into(),
        ">=" => (a >= b).into(),
        _ => return None,
    })
}

/// A built-in function.
pub fn builtin(name: &str, arguments: &[Constant]) -> Option<Constant> {
    let length = |v: &Constant| Some(v.dot(v)?.sqrt());
    let pair = |of: fn(f64) -> (f64, f64)| {
        Some(Parts(
            [Constant::zip(arguments, &|x| Some(of(x[0]).0))?, Constant::zip(arguments, &|x| Some(of(x[0]).1))?].into(),
        ))
    };
    match (name, arguments) {
        ("all", [v]) => Some(Number(v.numbers().iter().all(|&x| x != 0.0).into())),
        ("any", [v]) => Some(Number(v.numbers().iter().any(|&x| x != 0.0).into())),
        ("dot", [a, b]) => a.dot(b).map(Number),
        ("length", [v]) => length(v).map(Number),
        ("distance", [_, _]) => length(&Constant::zip(arguments, &|x| Some(x[0] - x[1]))?).map(Number),
        ("normalize", [v]) => Constant::zip(&[v.clone(), Number(length(v)?)], &|x| Some(x[0] / x[1])),
        ("determinant", [matrix]) => matrix.determinant().map(Number),
        ("modf", [_]) => pair(|x| (x.fract(), x.trunc())),
        ("frexp", [_]) => pair(|x| (libm::frexp(x).0, libm::frexp(x).1.into())),
        ("transpose", [matrix]) => matrix.transposed(),
        ("cross", [a, b]) => {
            let [a, b]: [[f64; 3]; 2] = [a.numbers().try_into().ok()?, b.numbers().try_into().ok()?];
            Constant::shaped(&[(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]), Shape::Vector(3))
        }
        _ => Constant::zip(arguments, &|numbers| component_wise(name, numbers)),
    }
}

/// By `libm`, so that a constant is the same on every system. Its `pow` is too inexact.
fn component_wise(name: &str, arguments: &[f64]) -> Option<f64> {
    Some(match (name, arguments) {
        ("abs", [x]) => x.abs(),
        ("sign", &[x]) => f64::from(x > 0.0) - f64::from(x < 0.0),
        ("floor", [x]) => x.floor(),
        ("ceil", [x]) => x.ceil(),
        ("trunc", [x]) => x.trunc(),
        ("round", [x]) => x.round_ties_even(),
        ("fract", [x]) => x - x.floor(),
        ("saturate", [x]) => x.clamp(0.0, 1.0),
        ("sqrt", [x]) => x.sqrt(),
        ("inverseSqrt", [x]) => x.sqrt().recip(),
        ("sin", &[x]) => libm::sin(x),
        ("cos", &[x]) => libm::cos(x),
        ("tan", &[x]) => libm::tan(x),
        ("asin", &[x]) => libm::asin(x),
        ("acos", &[x]) => libm::acos(x),
        ("atan", &[x]) => libm::atan(x),
        ("sinh", &[x]) => libm::sinh(x),
        ("cosh", &[x]) => libm::cosh(x),
        ("tanh", &[x]) => libm::tanh(x),
        ("asinh", &[x]) => libm::asinh(x),
        ("acosh", &[x]) if x >= 1.0 => libm::acosh(x),
        ("atanh", &[x]) => libm::atanh(x),
        ("exp", &[x]) => libm::exp(x),
        ("exp2", &[x]) => libm::exp2(x),
        ("log", &[x]) => libm::log(x),
        ("log2", &[x]) => libm::log2(x),
        ("radians", [x]) => x.to_radians(),
        ("degrees", [x]) => x.to_degrees(),
        ("atan2", &[y, x]) => libm::atan2(y, x),
        ("pow", &[x, y]) => x.powf(y),
        ("ldexp", &[x, exponent]) => libm::ldexp(x, exponent as i32),
        ("min", &[a, b]) => a.min(b),
        ("max", &[a, b]) => a.max(b),
        ("step", [edge, x]) => (edge <= x).into(),
        ("clamp", &[x, low, high]) => x.max(low).min(high),
        ("fma", &[a, b, c]) => a.mul_add(b, c),
        ("mix", [a, b, t]) => a * (1.0 - t) + b * t,
        ("select", &[reject, _, 0.0]) => reject,
        ("select", &[_, accept, _]) => accept,
        ("smoothstep", [low, high, x]) => {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }
        _ => return None,
    })
}
