//! Complex arithmetic against num-complex's, to the accuracy that the manual states.

use super::evaluate;
use devpick::{Context, Platform, Real};
use devpick_conformance::{Outcome, ensure};
use fastrand::Rng;
use num_complex::Complex64 as Complex;

/// In epsilons of the result's modulus, or of the size that a function gives if that is larger.
const MOST_ERROR: f64 = 8.0;

/// The result, and that size.
type Reference = fn(Complex, Complex) -> (Complex, f64);

const FUNCTIONS: [(&str, Reference); 10] = [
    ("math::complex_mul(v.xy, v.zw)", |a, b| (a * b, 0.0)),
    ("math::complex_div(v.xy, v.zw)", |a, b| (a / b, 0.0)),
    ("math::complex_conj(v.xy)", |a, _| (a.conj(), 0.0)),
    ("math::complex_abs(v.xy), 0", |a, _| (a.norm().into(), 0.0)),
    ("math::complex_arg(v.xy), 0", |a, _| (a.arg().into(), 0.0)),
    ("math::complex_polar(v.x, 256 * v.y)", |a, _| (Complex::from_polar(a.re, 256.0 * a.im), 0.0)),
    ("math::complex_sqrt(v.xy)", |a, _| (a.sqrt(), 0.0)),
    ("math::complex_exp(v.xy)", |a, _| (a.exp(), 0.0)),
    ("math::complex_log(v.xy)", |a, _| (a.ln(), 1.0)),
    ("math::complex_pow(v.xy, v.zw / 4)", |a, b| {
        let power = a.powc(b / 4.0);
        (power, power.norm() * b.norm() / 4.0 * a.ln().norm().max(1.0))
    }),
];

pub fn functions<R: Real, P: Platform>(context: &Context<P>) -> Outcome {
    let mut rng = Rng::with_seed(2);
    let axes = [[2.0, 0.0], [-4.0, 0.0], [0.0, 1.0], [0.0, -3.0], [1.0, 1.0]].map(|[x, y]| [x, y, y, x]);
    let points = (0..500).map(|_| [0; 4].map(|_| 20.0 * rng.f64().powi(3) * if rng.bool() { 1.0 } else { -1.0 }));
    let points = Vec::from_iter(points.chain(axes).map(|point| point.map(R::from_f64)));
    let results = evaluate(context, &FUNCTIONS.map(|(call, _)| (call, points.clone())))?;
    for ((call, reference), results) in FUNCTIONS.into_iter().zip(results) {
        for (point, [x, y]) in points.iter().map(|point| point.map(R::into)).zip(results) {
            let (exact, size) = reference(Complex::new(point[0], point[1]), Complex::new(point[2], point[3]));
            let error = (Complex::new(x.into(), y.into()) - exact).norm() / R::epsilon().into();
            let is_close = error <= MOST_ERROR * exact.norm().max(size);
            ensure(is_close, format_args!("{call} at {point:?} is {x:e}, {y:e} for {exact:e}"))?;
        }
    }
    Ok(())
}

/// Arguments at the ends of the type's range, whose results are within it.
pub fn extremes<R: Real, P: Platform>(context: &Context<P>) -> Outcome {
    let (huge, tiny) = (0.9 * R::max_value().into(), R::min_positive_value().into());
    let (diagonal, top) = (Complex::new(1.0, 1.0), R::from_f64(huge.ln() + 0.3).into());
    let cases = [
        ("math::complex_div(v.xy, v.zw)", [huge; 4], Complex::new(1.0, 0.0)),
        ("math::complex_div(v.xy, v.zw)", [huge / 1024.0, 0.0, huge, huge], diagonal.inv() / 1024.0),
        ("math::complex_div(v.xy, v.zw)", [huge, huge, 4.0, 4.0], Complex::new(huge / 4.0, 0.0)),
        ("math::complex_sqrt(v.xy)", [huge; 4], diagonal.sqrt() * huge.sqrt()),
        ("math::complex_sqrt(v.xy)", [tiny; 4], diagonal.sqrt() * tiny.sqrt()),
        ("math::complex_log(v.xy)", [huge; 4], diagonal.ln() + huge.ln()),
        ("math::complex_exp(v.xy)", [top, 0.75, 0.0, 0.0], Complex::new(top / 2.0, 0.75).exp() * (top / 2.0).exp()),
    ];
    let results = evaluate(context, &cases.map(|(call, point, _)| (call, vec![point.map(R::from_f64)])))?;
    cases.into_iter().zip(results).try_for_each(|((call, point, exact), results)| {
        let [x, y] = results[0].map(R::into);
        let error = ((Complex::new(x, y) - exact) / 2.0).norm() / (exact / 2.0).norm();
        ensure(error <= MOST_ERROR * R::epsilon().into(), format_args!("{call} at {point:?} is {x:e}, {y:e}"))
    })
}
