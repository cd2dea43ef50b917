//! Floats at the ends of their range, NaN included, where drivers and their optimisers most often differ.

use crate::check::{Outcome, compile, ensure, noise};
use devpick::{Context, Platform, Pod};

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

/// A float that buffers hold.
trait Stored: Pod + Into<f64> {
    const NAME: &str;
    fn nearest(number: f64) -> Self;
}

impl Stored for f32 {
    const NAME: &str = "f32";
    fn nearest(number: f64) -> Self {
        number as f32
    }
}

impl Stored for f64 {
    const NAME: &str = "f64";
    fn nearest(number: f64) -> Self {
        number
    }
}

/// An expression of `a` and `b`, and whether a result is right for them. `#T` is their type, and `#f32` has their shape.
type Row<'a> = (&'a str, &'a dyn Fn(f64, f64, f64) -> bool);

/// Evaluates each row for each case, on scalars and on vectors.
fn check<S: Stored, P: Platform>(context: &Context<P>, ty: &str, cases: &[[f64; 2]], rows: &[Row]) -> Outcome {
    let (stored, width) = (S::NAME, 2 * rows.len());
    let statements = rows.iter().enumerate().map(|(row, (expression, _))| {
        let widen = |text: String, ty| text.replace(&format!("#{ty}"), &format!("vec2<{ty}>"));
        let (scalar, vector) =
            (expression.replace('#', ""), ["f16", "f32", "u32", "T"].into_iter().fold(expression.to_string(), widen));
        format!(
            "{{ let a = T(pair.x); let b = T(pair.y); results[at + {0}] = {stored}({scalar}); }}
            {{ let a = vec2<T>(pair.yx); let b = vec2<T>(pair); results[at + {0} + 1] = {stored}(({vector}).y); }}",
            2 * row
        )
    });
    let source = format!(
        "enable f16; alias T = {ty};
        @group(0) @binding(0) var<storage> pairs: array<vec2<{stored}>>;
        @group(0) @binding(1) var<storage, read_write> results: array<{stored}>;
        @compute @workgroup_size(16) fn main(@builtin(global_invocation_id) id: vec3u) {{
            if id.x >= arrayLength(&pairs) {{ return; }}
            let pair = pairs[id.x];
            let at = id.x * {width};
            {}
        }}",
        statements.collect::<String>()
    );
    let pairs: Vec<[S; 2]> = cases.iter().map(|case| case.map(S::nearest)).collect();
    let mut results = context.zeros::<S>(width * pairs.len())?;
    compile(context, &source, "main")?.launch(pairs.len(), (&context.upload(&pairs)?, &mut results))?;
    let mut complaints = Vec::new();
    for (pair, results) in pairs.iter().zip(results.to_vec()?.chunks(width)) {
        for ((expression, is_right), found) in rows.iter().zip(results.chunks(2)) {
            let ([a, b], found) = (pair.map(S::into), Vec::from_iter(found.iter().map(|&it| it.into())));
            if !found.iter().all(|&found| is_right(a, b, found)) {
                complaints.push(format!("`{expression}` of {ty} {a:e} and {b:e} is {found:?}"));
            }
        }
    }
    ensure(complaints.is_empty(), complaints[..complaints.len().min(12)].join("\n"))
}

fn pairs(values: &[f64]) -> Vec<[f64; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}

fn is(found: f64, expected: f64) -> bool {
    found == expected || found.is_nan() && expected.is_nan()
}

/// What every width of float has. `largest` is finite in it.
fn common<S: Stored, P: Platform>(context: &Context<P>, ty: &str, largest: f64) -> Outcome {
    let rows: [Row; 8] = [
        ("min(a, b)", &|a, b, found| is(found, a.min(b))),
        ("max(a, b)", &|a, b, found| is(found, a.max(b))),
        ("max(#T(0.5), a)", &|a, _, found| found == a.max(0.5)),
        ("min(a, #T(0.5))", &|a, _, found| found == a.min(0.5)),
        ("clamp(a, #T(-1), #T(2))", &|a, _, found| found == if a.is_nan() { -1.0 } else { a.clamp(-1.0, 2.0) }),
        ("saturate(a)", &|a, _, found| found == if a.is_nan() { 0.0 } else { a.clamp(0.0, 1.0) }),
        ("#T(isNan(a))", &|a, _, found| found == f64::from(a.is_nan())),
        ("#T(isInf(a))", &|a, _, found| found == f64::from(a.is_infinite())),
    ];
    check::<S, P>(context, ty, &pairs(&[NAN, -NAN, INFINITY, -INFINITY, largest, -3.0, 0.0, 1.0]), &rows)?;

    let exponent = |a: f64| a.abs().log2().floor() + 1.0;
    let is_remainder = |a: f64, b: f64, found: f64| {
        let in_range = found.abs() < b.abs() && found * a >= 0.0;
        // WGSL allows the error of the plain formula, which may also land at the other end of the range.
        let error = (found - a % b).abs();
        in_range && error.min(b.abs() - error) <= a.abs() * 2e-7
    };
    let rows: [Row; 3] = [
        ("a % b", &|a, b, found| {
            if ty == "f16" { found.abs() <= 1.001 * b.abs() && found * a >= 0.0 } else { is_remainder(a, b, found) }
        }),
        ("#T(frexp(a).exp + 1)", &|a, _, found| found == exponent(a) + 1.0),
        ("ldexp(frexp(a).fract, frexp(a).exp) - a", &|_, _, found| found == 0.0),
    ];
    check::<S, P>(
        context,
        ty,
        &pairs(&[1.0, 0.1, -0.3, 0.7, 6.0, -3.0, 1000.5, 0.001, 0.25 * largest.min(1e12)]),
        &rows,
    )
}

pub fn singles<P: Platform>(context: &Context<P>) -> Outcome {
    common::<f32, P>(context, "f32", 3e38)
}

pub fn doubles<P: Platform>(context: &Context<P>) -> Outcome {
    common::<f64, P>(context, "f64", 1.7e308)?;
    let cases = Vec::from_iter((0..40).map(|at| [1.0 + f64::from(noise(at)) / 1e9, 0.0]));
    let is_single = |a: f64, _, found: f64| found == f64::from(found as f32) && (found / a - 1.0).abs() < 2e-7;
    let by_matrix = "#T(mat2x2<f64>(mat2x2<f32>(mat2x2<f64>(pair, pair)))[1].x)";
    check::<f64, P>(context, "f64", &cases, &[("#T(#f32(a))", &is_single), (by_matrix, &is_single)])?;
    check::<f64, P>(context, "f64", &[[16_777_217.0, 0.0]], &[("#T(#f32(#u32(a)))", &is_single)])
}

pub fn halves<P: Platform>(context: &Context<P>) -> Outcome {
    common::<f32, P>(context, "f16", 65504.0)?;
    let ends = [[65519.0, 65504.0], [-7e4, -INFINITY], [NAN, NAN], [2049.0, 2048.0], [2051.0, 2052.0], [-1.0001, -1.0]];
    let is_second = |_, b, found| is(found, b);
    check::<f32, P>(context, "f32", &ends, &[("#T(#f16(a))", &is_second)])?;
    check::<f32, P>(context, "f32", &ends[3..5], &[("#T(#f16(#u32(a)))", &is_second)])?;
    check::<f32, P>(context, "f32", &[[INFINITY, 65504.0]], &[("#T(#u32(#f16(a)))", &is_second)])
}

pub fn hyperbolic<P: Platform>(context: &Context<P>) -> Outcome {
    let close = |found: f64, expected: f64| match expected.abs() {
        ..3e38 => (found - expected).abs() <= 2e-5 * expected.abs(),
        _ => is(found, f64::from(expected as f32)) || expected.is_finite(),
    };
    let rows: [Row; 5] = [
        ("asinh(a)", &|a, _, found| close(found, libm::asinh(a))),
        ("acosh(a)", &|a, _, found| if a < 1.0 { found.is_nan() } else { close(found, libm::acosh(a)) }),
        ("atanh(a)", &|a, _, found| a.abs() >= 1.0 || close(found, libm::atanh(a))),
        ("sinh(a)", &|a, _, found| close(found, a.sinh())),
        ("tanh(a)", &|a, _, found| close(found, a.tanh())),
    ];
    let sizes =
        [1e-30, 1e-7, 1e-3, 0.19, 0.21, 0.49, 0.51, 0.99999994, 1.0000004, 1.1, 50.0, 4000.0, 4200.0, 1e20, 2e38];
    check::<f32, P>(context, "f32", &Vec::from_iter(sizes.iter().flat_map(|&x| [[x, 0.0], [-x, 0.0]])), &rows)
}
