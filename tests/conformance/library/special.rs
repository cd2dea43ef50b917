//! The special functions against libm's, to the accuracy that the manual states.

use super::evaluate;
use devpick::{Context, Platform, Real};
use devpick_conformance::{Outcome, ensure};
use fastrand::Rng;

const POINTS: usize = if cfg!(debug_assertions) { 1500 } else { 200_000 };

struct Function {
    call: &'static str,
    reference: fn(f64, f64) -> f64,
    /// Half of the points are spread evenly over this, and the others over every magnitude.
    usual: [f64; 2],
    /// In units in the last place of the result, or of `scale` if that is larger.
    most_error: f64,
    scale: fn(f64) -> f64,
}

fn all(is_double: bool) -> Vec<Function> {
    let of = |call, reference, usual, most_error| Function { call, reference, usual, most_error, scale: |_| 0.0 };
    let (erfc_end, gamma_end) = if is_double { (27.0, 170.0) } else { (10.0, 34.0) };
    vec![
        of("math::erf(v.x)", |x, _| libm::erf(x), [-6.0, 6.0], 4.0),
        of("math::erfc(v.x)", |x, _| libm::erfc(x), [-3.0, erfc_end], 8.0),
        of("math::log1p(v.x)", |x, _| x.ln_1p(), [-1.0, 3.0], 4.0),
        of("math::expm1(v.x)", |x, _| x.exp_m1(), [-5.0, 5.0], 4.0),
        of("math::hypot(v.x, v.y)", f64::hypot, [-9.0, 9.0], 4.0),
        of("math::tgamma(v.x)", |x, _| libm::tgamma(x), [-gamma_end, gamma_end + 1.0], 16.0),
        of("math::lgamma(abs(v.x))", |x, _| libm::lgamma(x.abs()), [0.0, 12.0], 8.0),
        Function {
            scale: |x| libm::lgamma(1.0 + x.abs()).max(1.0),
            ..of("math::lgamma(-abs(v.x))", |x, _| libm::lgamma(-x.abs()), [0.0, 30.0], 8.0)
        },
        Function { scale: |_| 0.5, ..of("math::j0(v.x)", |x, _| libm::j0(x), [-30.0, 30.0], 8.0) },
        Function { scale: |x| x.abs().min(1.0) / 2.0, ..of("math::j1(v.x)", |x, _| libm::j1(x), [-30.0, 30.0], 8.0) },
        of("math::minimum(v.x, v.y)", |x, y| if x.is_nan() || x < y { x } else { y }, [-1.0, 1.0], 0.0),
        of("math::maximum(v.x, v.y)", |x, y| if x.is_nan() || x > y { x } else { y }, [-1.0, 1.0], 0.0),
    ]
}

fn points<R: Real>(function: &Function, rng: &mut Rng) -> Vec<[R; 4]> {
    let (is_double, [low, high]) = (size_of::<R>() == 8, function.usual);
    let mut exponents = if is_double { -1020.0..1023.0 } else { -125.0..127.0 };
    if function.call.starts_with("math::j") {
        exponents.end = if is_double { 1e8f64 } else { 1e4 }.log2();
    }
    let mut number = |at: usize| match at % 2 {
        0 => low + rng.f64() * (high - low),
        _ => {
            (exponents.start + rng.f64() * (exponents.end - exponents.start)).exp2()
                * if rng.bool() { 1.0 } else { -1.0 }
        }
    };
    let specials = [0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 0.5, 5.0, 1e3, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let specials = specials.into_iter().flat_map(|x| [3.0, f64::INFINITY, f64::NAN].map(|y| [x, y]));
    let pairs = (0..POINTS).map(|at| [number(at), number(at)]).chain(specials);
    pairs.map(|[x, y]| [x, y, 0.0, 0.0].map(R::from_f64)).collect()
}

pub fn functions<R: Real, P: Platform>(context: &Context<P>) -> Outcome {
    let (functions, mut rng) = (all(size_of::<R>() == 8), Rng::with_seed(1));
    let cases = Vec::from_iter(functions.iter().map(|function| (function.call, points::<R>(function, &mut rng))));
    let mut complaints = Vec::new();
    for ((function, (call, points)), results) in functions.iter().zip(&cases).zip(evaluate(context, &cases)?) {
        let error = |(&[x, y, ..], [found, _]): (&[R; 4], [R; 2])| {
            let exact = (function.reference)(x.into(), y.into());
            let error = match R::from_f64(exact) {
                expected if found == expected || found.is_nan() && expected.is_nan() => 0.0,
                // A device may flush these to zero.
                expected if expected.abs().max(found.abs()) < R::min_positive_value() * R::from_f64(256.0) => 0.0,
                _ => {
                    let unit = exact.abs().max((function.scale)(x.into())).log2().floor().exp2() * R::epsilon().into();
                    ((found.into() - exact) / unit).abs()
                }
            };
            (error, x, y, found, exact)
        };
        let (error, x, y, found, exact) =
            points.iter().zip(results).map(error).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        if error.is_nan() || error > function.most_error {
            complaints.push(format!("{call} at {x:e}, {y:e} is {found:e} for {exact:e}: {error:.1} units"));
        }
    }
    ensure(complaints.is_empty(), complaints.join("\n"))
}
