//! WGSL's numeric built-in functions, in terms of the IR's few operations.

use super::{bits, item::Item, number::Num};
use crate::ir::{Binary, Math, Unary};
use naga::{MathFunction as F, Scalar};

/// `None` for the functions that naga has only for other languages.
pub fn call<'a>(function: F, arguments: &[Item<'a>]) -> Option<Item<'a>> {
    if let Some(op) = primitive(function) {
        return Some(arguments[0].map(|x| x.unary(op)));
    }
    Some(match (function, arguments) {
        (F::Abs, [x]) => x.map(Num::abs),
        (F::Saturate, [x]) => x.map(|x| x.clamp(0.0, 1.0)),
        (F::Radians, [x]) => x.map(|x| x * 1f64.to_radians()),
        (F::Degrees, [x]) => x.map(|x| x * 1f64.to_degrees()),
        (F::Fract, [x]) => x.map(|x| x - x.unary(Unary::Floor)),
        (F::Sign, [x]) => x.map(|x| x.gt(0).select(x.like(1.0), x.lt(0).select(x.like(-1.0), 0))),
        (F::QuantizeToF16, [x]) => x.map(|x| x.to(Scalar::F16).to(x.scalar)),
        (F::Modf, [x]) => Item::Parts(vec![x.map(|x| x - x.unary(Unary::Trunc)), x.map(|x| x.unary(Unary::Trunc))]),
        (F::Frexp, [x]) => Item::Parts(vec![x.map(|x| frexp(x).0), x.map(|x| frexp(x).1)]),
        (F::Ldexp, [x, exponent]) => Item::zip([x, exponent], &|[x, exponent]| ldexp(x, exponent)),
        (F::Min, [a, b]) => Item::zip([a, b], &|[a, b]| a.min(b)),
        (F::Max, [a, b]) => Item::zip([a, b], &|[a, b]| a.max(b)),
        (F::Pow, [a, b]) => Item::zip([a, b], &|[a, b]| a.binary(Binary::Pow, b)),
        (F::Atan2, [y, x]) => Item::zip([y, x], &|[y, x]| y.binary(Binary::Atan2, x)),
        (F::Step, [edge, x]) => Item::zip([edge, x], &|[edge, x]| edge.le(x).to(x.scalar)),
        (F::Clamp, [x, low, high]) => Item::zip([x, low, high], &|[x, low, high]| x.clamp(low, high)),
        (F::Fma, [a, b, c]) => Item::zip([a, b, c], &|[a, b, c]| a.fma(b, c)),
        (F::Mix, [a, b, t]) => Item::zip([a, b, t], &|[a, b, t]| a * (t.like(1.0) - t) + b * t),
        (F::SmoothStep, [low, high, x]) => Item::zip([low, high, x], &|[low, high, x]| {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * (t.like(3.0) - t * 2.0)
        }),
        _ => return geometric(function, arguments).or_else(|| bits::call(function, arguments)),
    })
}

fn primitive(function: F) -> Option<Unary> {
    Some(Unary::Math(match function {
        F::Floor => return Some(Unary::Floor),
        F::Ceil => return Some(Unary::Ceil),
        F::Trunc => return Some(Unary::Trunc),
        F::Round => return Some(Unary::Round),
        F::Sqrt => return Some(Unary::Sqrt),
        F::CountOneBits => return Some(Unary::CountOnes),
        F::CountLeadingZeros => return Some(Unary::LeadingZeros),
        F::Sin => Math::Sin,
        F::Cos => Math::Cos,
        F::Tan => Math::Tan,
        F::Asin => Math::Asin,
        F::Acos => Math::Acos,
        F::Atan => Math::Atan,
        F::Sinh => Math::Sinh,
        F::Cosh => Math::Cosh,
        F::Tanh => Math::Tanh,
        F::Asinh => Math::Asinh,
        F::Acosh => Math::Acosh,
        F::Atanh => Math::Atanh,
        F::Exp => Math::Exp,
        F::Exp2 => Math::Exp2,
        F::Log => Math::Log,
        F::Log2 => Math::Log2,
        F::InverseSqrt => Math::Rsqrt,
        _ => return None,
    }))
}

fn geometric<'a>(function: F, arguments: &[Item<'a>]) -> Option<Item<'a>> {
    let length = |v: &Item<'a>| match v {
        Item::Scalar(x) => x.abs(),
        _ => v.dot(v).unary(Unary::Sqrt),
    };
    Some(match (function, arguments) {
        (F::Dot, [a, b]) => Item::Scalar(a.dot(b)),
        (F::Length, [v]) => Item::Scalar(length(v)),
        (F::Distance, [a, b]) => Item::Scalar(length(&Item::zip([a, b], &|[a, b]| a - b))),
        (F::Normalize, [v]) => {
            let scale = v.dot(v).unary(Unary::Math(Math::Rsqrt));
            v.map(|x| x * scale)
        }
        (F::Cross, [a, b]) => {
            let (a, b) = (a.numbers(), b.numbers());
            [(1, 2), (2, 0), (0, 1)].into_iter().map(|(i, j)| a[i] * b[j] - a[j] * b[i]).collect()
        }
        (F::FaceForward, [normal, incident, reference]) => normal.map(|x| incident.dot(reference).lt(0).select(x, -x)),
        (F::Reflect, [incident, normal]) => Item::zip([incident, normal], &|[i, n]| i - normal.dot(incident) * 2.0 * n),
        (F::Refract, [incident, normal, ratio]) => {
            let (cosine, ratio) = (normal.dot(incident), ratio.scalar());
            let k = ratio.like(1.0) - ratio * ratio * (ratio.like(1.0) - cosine * cosine);
            let bend = ratio * cosine + k.unary(Unary::Sqrt);
            Item::zip([incident, normal], &|[i, n]| k.lt(0).select(i.like(0), ratio * i - bend * n))
        }
        (F::Transpose, [matrix]) => matrix.transposed(),
        (F::Determinant, [matrix]) => {
            Item::Scalar(determinant(&matrix.parts().iter().map(Item::numbers).collect::<Vec<_>>()))
        }
        _ => return None,
    })
}

/// `*`, which for matrices is not component-wise.
pub fn multiply<'a>(left: &Item<'a>, right: &Item<'a>) -> Item<'a> {
    let row_times = |row: &Item<'a>, matrix: &Item<'a>| matrix.parts().iter().map(|column| row.dot(column)).collect();
    match (left, right) {
        (Item::Parts(_), Item::Parts(columns)) if left.is_matrix() && right.is_matrix() => {
            Item::Parts(columns.iter().map(|column| multiply(left, column)).collect())
        }
        (Item::Parts(_), Item::Parts(_)) if left.is_matrix() => row_times(right, &left.transposed()),
        (Item::Parts(_), Item::Parts(_)) if right.is_matrix() => row_times(left, right),
        _ => Item::zip([left, right], &|[a, b]| a * b),
    }
}

/// By cofactors of the first column. The builder shares the minors that recur.
fn determinant<'a>(columns: &[Vec<Num<'a>>]) -> Num<'a> {
    let term = |row: usize| {
        let without_row = |column: &Vec<Num<'a>>| [&column[..row], &column[row + 1..]].concat();
        columns[0][row] * determinant(&columns[1..].iter().map(without_row).collect::<Vec<_>>())
    };
    match columns.len() {
        1 => columns[0][0],
        size => (1..size).fold(term(0), |sum, row| if row % 2 == 1 { sum - term(row) } else { sum + term(row) }),
    }
}

/// The float that holds `x` in the IR, with its number of fraction bits and its exponent's bias.
fn format_of(x: Num) -> (Scalar, u64, f64) {
    if x.width() == 64 { (Scalar::F64, 52, 1023.0) } else { (Scalar::F32, 23, 127.0) }
}

fn frexp(x: Num) -> (Num, Num) {
    let (float, fraction_bits, bias) = format_of(x);
    let wide = x.cast(float);
    let subnormal = wide.abs().lt(2f64.powf(1.0 - bias));
    let bits = subnormal.select(wide * 2f64.powi(64), wide).as_unsigned();
    let exponent_mask = (2 * bias as u64 + 1) << fraction_bits;
    let field = bits & exponent_mask;
    let special = field.eq(0) | field.eq(exponent_mask);
    let fraction = ((bits & !exponent_mask) | ((bias as u64 - 1) << fraction_bits)).cast(x.scalar);
    let exponent = (field >> fraction_bits).to(Scalar::I32) - (bias - 1.0) - subnormal.to(Scalar::I32) * 64;
    (special.select(x, fraction), special.select(exponent.like(0), exponent))
}

/// In three steps, since one power of two cannot span the distance from the least float to the greatest.
fn ldexp<'a>(x: Num<'a>, exponent: Num<'a>) -> Num<'a> {
    let (float, fraction_bits, bias) = format_of(x);
    let (mut product, mut remaining) = (x.cast(float), exponent);
    for _ in 0..3 {
        let step = remaining.clamp(1.0 - bias, bias);
        product = product * ((step + bias).to(product.as_unsigned().scalar) << fraction_bits).cast(float);
        remaining = remaining - step;
    }
    product.to(x.scalar)
}
