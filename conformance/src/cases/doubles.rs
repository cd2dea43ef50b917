//! The functions that naga lacks for `f64`, against the host's.

use crate::check::{Outcome, compile, ensure, noise, same};
use devpick::{Context, Platform};
use std::f64::consts::FRAC_PI_2;

type Function = (&'static str, fn(f64, f64) -> f64);

/// Rust's own are the system's, which may be as wrong as the device's. But `libm::pow` is hundreds of ulp off.
const FUNCTIONS: [Function; 20] = [
    ("sin(a)", |a, _| libm::sin(a)),
    ("cos(a)", |a, _| libm::cos(a)),
    ("tan(a)", |a, _| libm::tan(a)),
    ("asin(a)", |a, _| libm::asin(a)),
    ("acos(a)", |a, _| libm::acos(a)),
    ("atan(a)", |a, _| libm::atan(a)),
    ("atan2(a, b)", libm::atan2),
    ("exp(a)", |a, _| libm::exp(a)),
    ("exp2(a)", |a, _| libm::exp2(a)),
    ("log(a)", |a, _| libm::log(a)),
    ("log2(a)", |a, _| libm::log2(a)),
    ("pow(a, b)", f64::powf),
    ("sinh(a)", |a, _| libm::sinh(a)),
    ("cosh(a)", |a, _| libm::cosh(a)),
    ("tanh(a)", |a, _| libm::tanh(a)),
    ("asinh(a)", |a, _| libm::asinh(a)),
    ("acosh(a)", |a, _| if a < 1.0 { f64::NAN } else { libm::acosh(a) }),
    ("atanh(a)", |a, _| libm::atanh(a)),
    ("radians(a)", |a, _| a.to_radians()),
    ("degrees(a)", |a, _| a.to_degrees()),
];

fn evaluate<P: Platform>(context: &Context<P>, extra: &str, calls: &[&str], cases: &[[f64; 2]]) -> Outcome<Vec<f64>> {
    let store = |(at, call)| format!("out[id.x * {}u + {at}u] = {call};\n", calls.len());
    let stores: String = calls.iter().enumerate().map(store).collect();
    let source = format!(
        "@group(0) @binding(0) var<storage, read> cases: array<vec2<f64>>;
        @group(0) @binding(1) var<storage, read_write> out: array<f64>;
        {extra}
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
            if id.x >= arrayLength(&cases) {{ return; }}
            let a = cases[id.x].x;
            let b = cases[id.x].y;
            {stores}
        }}"
    );
    let program = compile(context, &source, "main")?;
    let mut out = context.zeros::<f64>(cases.len() * calls.len())?;
    program.launch(cases.len(), (&context.upload(cases)?, &mut out))?;
    Ok(out.to_vec()?)
}

/// The distance in units in the last place. Subnormal results may be flushed.
fn ulps(found: f64, expected: f64) -> f64 {
    let flushed = expected.is_subnormal() && found == 0.0;
    if found == expected || flushed || (found.is_nan() && expected.is_nan()) {
        return 0.0;
    }
    ((found - expected) / (expected.abs().next_up() - expected.abs())).abs()
}

fn compare<P: Platform>(context: &Context<P>, cases: &[[f64; 2]]) -> Outcome {
    let found = evaluate(context, "", &FUNCTIONS.map(|(call, _)| call), cases)?;
    let pass_if = |is_sane: bool| if is_sane { 0.0 } else { f64::INFINITY };
    let mut complaints = Vec::new();
    for (index, (call, host)) in FUNCTIONS.into_iter().enumerate() {
        let is_periodic = index < 3;
        let results = cases.iter().zip(found.iter().skip(index).step_by(FUNCTIONS.len()));
        let errors = results.map(|(&[a, b], &found)| {
            let error = match a.abs() {
                size if !is_periodic || size <= 1e9 || !size.is_finite() => ulps(found, host(a, b)),
                _ if call.starts_with("tan") => pass_if(!found.is_nan()),
                ..=1e18 => pass_if((found - host(a, b)).abs() <= 1e-6),
                _ => pass_if(found.abs() <= 1.0),
            };
            (error, a, b, found)
        });
        let (error, a, b, found) = errors.max_by(|x, y| x.0.total_cmp(&y.0)).unwrap_or_default();
        if error.is_nan() || error > 4.0 {
            complaints.push(format!("{call} at ({a:e}, {b:e}) is {found:e}, {error} ulp from {:e}", host(a, b)));
        }
    }
    ensure(complaints.is_empty(), complaints.join("\n"))
}

pub fn accuracy<P: Platform>(context: &Context<P>) -> Outcome {
    let case = |index: usize| {
        let [u, v, w] = [0, 2, 4].map(|at| {
            let [high, low] = [0, 1].map(|half| f64::from(noise(6 * index + at + half)));
            (high + low / 2f64.powi(32)) / 2f64.powi(31) - 1.0
        });
        let any_size = |fraction: f64, exponent: f64| (1.0 + fraction.abs()) * (exponent * 1020.0).round().exp2();
        // A power whose logarithm is up to 700 magnifies the error of the base's logarithm as much.
        let with_power = |base: f64| [base, 700.0 * v / base.ln()];
        match index % 9 {
            0 => [u, v],
            1 => [u * 20.0, (v * 40.0).round()],
            2 => [u * 745.0, v * 20.0],
            3 => [u * 10f64.powf(w * 19.0), v],
            4 => [(u * 10f64.powf(w.abs() * 8.8)).round() * FRAC_PI_2, v],
            5 => with_power(any_size(u, w)),
            6 => with_power(1.0 + u * 0.5),
            7 => with_power(1.0 + u * 10f64.powf(w.abs() * -14.0)),
            _ => [any_size(u, w).copysign(u), any_size(v, w).copysign(v)],
        }
    };
    compare(context, &(0..45_000).map(case).collect::<Vec<_>>())
}

pub fn special_values<P: Platform>(context: &Context<P>) -> Outcome {
    let sizes =
        [0.0, f64::MIN_POSITIVE, 0.5, 1.0, 2.0, 3.0, 709.75, 710.0, 4e15 + 1.0, f64::MAX, f64::INFINITY, f64::NAN];
    let values = || sizes.into_iter().flat_map(|size| [size, -size]);
    compare(context, &values().flat_map(|a| values().map(move |b| [a, b])).collect::<Vec<_>>())
}

/// A vector's components, and the forms that end in `_f64`, give what the function of a scalar does.
pub fn other_forms<P: Platform>(context: &Context<P>) -> Outcome {
    let cases = [[0.75, 1.5], [1.25, 0.5]];
    let calls = |form: &dyn Fn(usize, &str) -> String| -> Outcome<Vec<u64>> {
        let calls: Vec<_> = FUNCTIONS.iter().enumerate().map(|(index, (call, _))| form(index, call)).collect();
        let found = evaluate(context, "", &calls.iter().map(String::as_str).collect::<Vec<_>>(), &cases)?;
        Ok(found.into_iter().map(|number| if number.is_nan() { 0 } else { number.to_bits() }).collect())
    };
    let scalars = calls(&|_, call| call.into())?;
    same("with `_f64`", &calls(&|_, call| call.replace('(', "_f64("))?, &scalars)?;
    let of_vector = |index: usize, call: &str| {
        let (size, rest) = (2 + index % 3, "1, ".repeat(1 + index % 3));
        let call = call.replace("(a", &format!("(vec{size}({rest}a)")).replace("b)", &format!("vec{size}({rest}b))"));
        format!("{call}[{}]", size - 1)
    };
    same("in a vector", &calls(&of_vector)?, &scalars)
}

pub fn own_names<P: Platform>(context: &Context<P>) -> Outcome {
    let declarations = "fn sin_f64(x: f64) -> f64 { return x + 40.0; }
        var<private> log_f64: f64 = 7.0lf;
        const abs = 1; const min = 2; const select = 3; const sqrt = 4; const devpick0_fence = 5;";
    let calls = ["sin_f64(a)", "log_f64", "cos_f64(b)", "acos_f64(1.0)"];
    same("own names", &evaluate(context, declarations, &calls, &[[2.0, 0.0]])?, &[42.0, 7.0, 1.0, 0.0])
}
