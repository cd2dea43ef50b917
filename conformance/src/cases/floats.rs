//! Floating-point operators and builtins. References are computed in `f64`; infinite and NaN ones decide nothing.

use super::table::{ANY, Input, Table};
use crate::check::{Outcome, noise};
use devpick::{Context, Platform};

/// Few enough bits that sums and products are exact, with halves for the rounding rules.
const EXACT: [f32; 10] = [0.0, 0.25, -0.5, 0.5, 1.0, 1.5, -2.5, 2.5, -3.75, 7.0];

fn each<T: Input>(table: &mut Table<T>, expression: &str, host: impl Fn(f64, f64, f64) -> f64) {
    table.each(expression, |a, b, c| host(a.into(), b.into(), c.into()));
}

/// What both precisions have. `ulps` is the error allowed to a division or a root.
fn common<T: Input>(table: &mut Table<T>, ulps: f64) {
    each(table, "-a * b + (c - a)", |a, b, c| -a * b + (c - a));
    each(table, "fma(a, b, c)", f64::mul_add);
    each(table, "abs(a)", |a, _, _| a.abs());
    each(table, "sign(a)", |a, _, _| if a == 0.0 { 0.0 } else { a.signum() });
    each(table, "floor(a)", |a, _, _| a.floor());
    each(table, "ceil(a)", |a, _, _| a.ceil());
    each(table, "trunc(a)", |a, _, _| a.trunc());
    each(table, "round(a)", |a, _, _| a.round_ties_even());
    each(table, "fract(a)", |a, _, _| a - a.floor());
    each(table, "min(a, b)", |a, b, _| a.min(b));
    each(table, "max(a, b)", |a, b, _| a.max(b));
    each(table, "clamp(a, b, c)", |a, b, c| if b <= c { a.clamp(b, c) } else { ANY });
    each(table, "saturate(a)", |a, _, _| a.clamp(0.0, 1.0));
    each(table, "step(a, b)", |a, b, _| (a <= b).into());
    each(table, "mix(a, b, c)", |a, b, c| a * (1.0 - c) + b * c);
    each(table, "select(a, b, (a < c) | (b == c))", |a, b, c| if a < c || b == c { b } else { a });
    each(table, "modf(a).fract", |a, _, _| a.fract());
    each(table, "modf(a).whole", |a, _, _| a.trunc());
    each(table, "ldexp(a, #i32(b))", |a, b, _| a * b.trunc().exp2());
    let exponent = |a: f64| if a == 0.0 { 0.0 } else { a.abs().log2().floor() + 1.0 };
    each(table, "frexp(a).fract", |a, _, _| a / exponent(a).exp2());
    table.each("frexp(a).exp", |a, _, _| exponent(a.into()) as i32);
    table.tolerate(ulps);
    each(table, "a / b", |a, b, _| a / b);
    // A quotient that is nearly whole may be truncated either way.
    each(table, "a % b", |a, b, _| if a % b == 0.0 { ANY } else { a % b });
    each(table, "sqrt(a)", |a, _, _| a.sqrt());
    each(table, "inverseSqrt(a)", |a, _, _| a.sqrt().recip());
    each(table, "smoothstep(a, b, c)", |a, b, c| {
        let t = ((c - a) / (b - a)).clamp(0.0, 1.0);
        if a < b { t * t * (3.0 - 2.0 * t) } else { ANY }
    });
}

pub fn arithmetic<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = Table::of_pairs(&EXACT);
    common(&mut table, 2e-6);
    table.check("mix(vec2(a, b), vec2(b, a), c)", |a, b, c| [a + (b - a) * c, b + (a - b) * c]);
    table.check("a - vec3(a, b, c) * b", |a, b, c| [a, b, c].map(|x| a - x * b));
    table.run(context)
}

pub fn doubles<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = Table::of_pairs(&EXACT.map(f64::from));
    table.declare("enable wgpu_f64;");
    common(&mut table, 1e-14);
    // Each of these loses its answer in single precision.
    table.each("a * 0.1lf + b / 3.0lf", |a, b, _| a * 0.1 + b / 3.0);
    table.each("a * 1e200lf", |a, _, _| a * 1e200);
    table.each("#f32(a + 1e-12lf)", |a, _, _| (a + 1e-12) as f32);
    table.each("#i32(a * 1000000001.0lf)", |a, _, _| (a * 1_000_000_001.0) as i32);
    table.each("#u32(a * 1000000001.0lf)", |a, _, _| (a * 1_000_000_001.0) as u32);
    table.each("#f64(#i32(a) + 123456789)", |a, _, _| a.trunc() + 123_456_789.0);
    // Past 2^24 an f32 has no fraction, which a driver may wrongly assume of an f64.
    const LARGE: f64 = 3e9;
    table.each("trunc(a - 3e9lf) + 3e9lf", |a, _, _| (a - LARGE).trunc() + LARGE);
    table.each("round(a + 3e9lf) - 3e9lf", |a, _, _| (a + LARGE).round_ties_even() - LARGE);
    table.each("modf(a - 3e9lf).fract", |a, _, _| (a - LARGE).fract());
    table.each("(a + 3e9lf) % #f64(2)", |a, _, _| (a + LARGE) % 2.0);
    table.check("length(vec3(a, b, c))", |a, b, c| (a * a + b * b + c * c).sqrt());
    table.check("dot(vec2(a, b), vec2(c, 0.1lf))", |a, b, c| a * c + b * 0.1);
    table.check("mat2x2(a, b, c, a) * vec2(b, 0.1lf)", |a, b, c| [a * b + c * 0.1, b * b + a * 0.1]);
    table.run(context)
}

/// Cases spread over -3..3.
fn scattered<T: Input + From<f32>>() -> Table<T> {
    Table::new((0..45).map(|case| [0, 1, 2].map(|at| T::from((noise(3 * case + at) % 6001) as f32 / 1000.0 - 3.0))))
}

pub fn transcendental<P: Platform>(context: &Context<P>) -> Outcome {
    type Function = (&'static str, fn(f64) -> f64);
    let precise: [Function; 6] = [
        ("exp", f64::exp),
        ("exp2", f64::exp2),
        ("log", f64::ln),
        ("log2", f64::log2),
        ("degrees", f64::to_degrees),
        ("radians", f64::to_radians),
    ];
    let loose: [Function; 11] = [
        ("sin", f64::sin),
        ("cos", f64::cos),
        ("asin", f64::asin),
        ("acos", f64::acos),
        ("atan", f64::atan),
        ("sinh", f64::sinh),
        ("cosh", f64::cosh),
        ("tanh", f64::tanh),
        ("asinh", f64::asinh),
        ("acosh", f64::acosh),
        ("atanh", f64::atanh),
    ];
    let mut table = scattered::<f32>();
    // WGSL allows sine and cosine an error of 2^-11, and arc tangents 4096 units in the last place.
    for (tolerance, functions) in [(1e-5, &precise[..]), (5e-4, &loose[..])] {
        table.tolerate(tolerance);
        for (name, function) in functions {
            each(&mut table, &format!("{name}(a)"), |a, _, _| function(a));
        }
    }
    each(&mut table, "tan(a * 0.25)", |a, _, _| (a * 0.25).tan());
    each(&mut table, "atan2(a, b)", |a, b, _| a.atan2(b));
    table.tolerate(2e-5);
    each(&mut table, "pow(a, b)", |a, b, _| if a > 0.0 { a.powf(b) } else { ANY });
    table.run(context)
}

pub fn geometry<P: Platform>(context: &Context<P>) -> Outcome {
    geometric::<f32>(1e-4).run(context)
}

pub fn geometry_of_doubles<P: Platform>(context: &Context<P>) -> Outcome {
    geometric::<f64>(1e-13).run(context)
}

fn geometric<T: Input + From<f32>>(tolerance: f64) -> Table<T> {
    type OfVectors<'a> = dyn Fn(&[f64], &[f64]) -> Vec<f64> + 'a;
    fn dot(u: &[f64], v: &[f64]) -> f64 {
        u.iter().zip(v).map(|(u, v)| u * v).sum()
    }
    fn blend(s: f64, u: &[f64], t: f64, v: &[f64]) -> Vec<f64> {
        u.iter().zip(v).map(|(u, v)| s * u + t * v).collect()
    }
    let length = |u: &[f64]| dot(u, u).sqrt();
    let mut table = scattered::<T>();
    table.tolerate(tolerance);
    for width in 2..=4 {
        let mut check = |expression: &str, host: &OfVectors<'_>| {
            let part = &"xyzw"[..width];
            let expression = expression.replace('U', &format!("vec4(a, b, c, 1).{part}"));
            table.check(&expression.replace('V', &format!("vec4(c, 2, a, b).{part}")), |a, b, c| {
                let [a, b, c] = [a, b, c].map(T::into);
                host(&[a, b, c, 1.0][..width], &[c, 2.0, a, b][..width])
            });
        };
        check("dot(U, V)", &|u, v| vec![dot(u, v)]);
        check("length(U)", &|u, _| vec![length(u)]);
        check("distance(U, V)", &|u, v| vec![length(&blend(1.0, u, -1.0, v))]);
        check("normalize(U)", &|u, v| blend(length(u).recip(), u, 0.0, v));
        check("reflect(U, V)", &|u, v| blend(1.0, u, -2.0 * dot(u, v), v));
        check("faceForward(U, U, V)", &|u, v| blend(if dot(u, v) < 0.0 { 1.0 } else { -1.0 }, u, 0.0, v));
        check("refract(normalize(U), normalize(V), 1.25)", &|u, v| {
            let cosine = dot(u, v) / length(u) / length(v);
            match 1.0 - 1.25 * 1.25 * (1.0 - cosine * cosine) {
                ..-0.01 => vec![0.0; width],
                ..0.01 => vec![ANY; width],
                k => blend(1.25 / length(u), u, -(1.25 * cosine + k.sqrt()) / length(v), v),
            }
        });
    }
    table.check("cross(vec3(a, b, c), vec3(c, 2, a))", |a, b, c| {
        let [a, b, c]: [f64; 3] = [a, b, c].map(T::into);
        [b * a - c * 2.0, c * c - a * a, a * 2.0 - b * c]
    });
    table.check("length(a) + distance(b, c)", |a, b, c| a.into().abs() + (b.into() - c.into()).abs());
    table.check("determinant(transpose(mat2x2(a, b, c, 0.1)))", |a, b, c| a.into() * 0.1 - b.into() * c.into());
    table
}

pub fn conversions<P: Platform>(context: &Context<P>) -> Outcome {
    let magnitudes = [0.0, 0.75, 1.0, 2.5, 16_777_216.0, 2_147_483_520.0, 2_147_483_648.0, 4_294_967_296.0, 1e30];
    let mut table = Table::<f32>::new(magnitudes.into_iter().flat_map(|x| [[x, 1.0, -x], [-x, x, 3.0]]));
    // WGSL saturates at the last integer that the float type can hold exactly.
    table.each("#i32(a)", |a, _, _| a.min(2_147_483_520.0) as i32);
    table.each("#u32(a)", |a, _, _| a.min(4_294_967_040.0) as u32);
    table.each("#bool(a)", |a, _, _| a != 0.0);
    table.each("#f32(a > b)", |a, b, _| f32::from(a > b));
    table.each("(a >= b) != (b <= c)", |a, b, c| (a >= b) != (b <= c));
    table.each("bitcast< #u32 >(a)", |a, _, _| a.to_bits());
    table.each("bitcast< #f32 >(bitcast< #i32 >(a) ^ #i32(-2147483648))", |a, _, _| -a);
    table.run(context)
}

/// The bits of a half that is zero or normal, and holds `value` exactly.
fn half_bits(value: f32) -> u32 {
    let bits = value.to_bits();
    if value == 0.0 { 0 } else { (bits >> 16 & 0x8000) | (((bits & 0x7fff_ffff) >> 13) - (112 << 10)) }
}

pub fn packing<P: Platform>(context: &Context<P>) -> Outcome {
    // None lies halfway between two steps, and all are exact in half precision.
    let mut table = Table::<f32>::of_pairs(&[0.0, 0.125, -0.25, 0.6875, -0.8125, 1.0, -1.0, 3.5, -1024.0]);
    for (name, width, signed) in
        [("4x8unorm", 8, false), ("4x8snorm", 8, true), ("2x16unorm", 16, false), ("2x16snorm", 16, true)]
    {
        let (count, steps) = (32 / width, f64::from((1 << (width - u32::from(signed))) - 1));
        let lowest = if signed { -1.0 } else { 0.0 };
        let operand = if count == 4 { "vec4(a, b, c, -a)" } else { "vec2(a, b)" };
        table.check(&format!("pack{name}({operand})"), |a, b, c| {
            let step = |x: f32| (0.5 + steps * f64::from(x).clamp(lowest, 1.0)).floor() as i32;
            let fields = (0..count).zip([a, b, c, -a]);
            fields.map(|(at, x)| (step(x).cast_unsigned() & ((1 << width) - 1)) << (at * width)).sum::<u32>()
        });
        table.tolerate(1e-6);
        table.check(&format!("unpack{name}(bitcast<u32>(a) ^ (bitcast<u32>(b) >> 16))"), |a, b, _| {
            let on_top = |at: u32| (a.to_bits() ^ (b.to_bits() >> 16)) << (32 - width * (at + 1));
            let field = |top: u32| match signed {
                true => f64::from(top.cast_signed() >> (32 - width)),
                false => f64::from(top >> (32 - width)),
            };
            (0..count).map(|at| (field(on_top(at)) / steps).max(-1.0)).collect::<Vec<_>>()
        });
    }
    table.tolerate(0.0);
    table.check("pack2x16float(vec2(a, b))", |a, b, _| half_bits(a) | half_bits(b) << 16);
    table.check("unpack2x16float(pack2x16float(vec2(a, b)) ^ 0x8000u)", |a, b, _| [-a, b]);
    table.each("quantizeToF16(a)", |a, _, _| a);
    // A value between two halves may go to either.
    table.each("(bitcast< #u32 >(quantizeToF16(a * 1.0001)) & #u32(0x1fff)) == #u32()", |_, _, _| true);
    table.run(context)
}
