//! Solves Poisson's equation by conjugate gradients, on the device that the input file names.
//!
//! `cargo run --example solver -- examples/solver/input.json`

mod gradients;

use devpick::{Auto, Decision, Picker, Platform, Real, Selector};
use gradients::{Problem, Solution, poisson};
use std::{env, error::Error, fs, process::ExitCode};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Input {
    /// Without it, the user's settings or the default order decide.
    device: Option<Selector>,
    precision: Precision,
    problem: Problem,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Precision {
    F32,
    F64,
}

fn main() -> ExitCode {
    devpick::init();
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: solver INPUT.json")?;
    let json = fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
    let (solution, decision) = solve(Picker::new(Auto::new()), &json, &path)?;
    println!("{decision}");
    let peak = solution.values.into_iter().fold(0.0, f64::max);
    println!("converged in {} iterations; the peak is {peak:.5}", solution.iterations);
    Ok(())
}

fn solve<P: Platform>(picker: Picker<P>, json: &str, path: &str) -> Result<(Solution, Decision), Box<dyn Error>> {
    let json = json.trim_start_matches('\u{feff}');
    let Input { device, precision, problem } =
        serde_json::from_str(json).map_err(|error| format!("{path}: {error}"))?;
    let picker = picker.application("solver").device_from(device, path);
    let (solution, decision) = match precision {
        Precision::F32 => solve_in::<f32, P>(picker, &problem)?,
        Precision::F64 => solve_in::<f64, P>(picker, &problem)?,
    };
    Ok((solution.ok_or("the solver did not converge: raise `max_iterations` or `tolerance`")?, decision))
}

fn solve_in<R: Real, P: Platform>(
    picker: Picker<P>,
    problem: &Problem,
) -> devpick::Result<(Option<Solution>, Decision)> {
    let picker = picker.kernels(&poisson::kernels::<R>()?).buffers(problem.buffer_sizes::<R>());
    // If a device fails part of the way, the solve starts again on the next that the selector allows.
    picker.run(|context| problem.solve::<R, P>(context))
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick::mock::{Fault, gallery};
    use devpick::{Backend, Mock, Native, Verdict, settings::Settings};

    const INPUT: &str = include_str!("input.json");

    fn on_the_cpu(json: &str) -> Result<(Solution, Decision), String> {
        let picker = Picker::new(Native::new()).settings(Settings::default());
        solve(picker, json, "input.json").map_err(|error| error.to_string())
    }

    #[test]
    fn the_peak_is_that_of_the_exact_solution() {
        let (solution, decision) = on_the_cpu(INPUT).unwrap();
        let peak = solution.values.into_iter().fold(0.0, f64::max);
        // The exact solution's Fourier series sums to this at the centre. The grid is too coarse for the last digits.
        assert!((peak - 0.073_671).abs() < 5e-5, "{peak}");
        assert!(decision.summary().ends_with("by `gpu; auto` from input.json"), "{decision}");
    }

    #[test]
    fn f64_solves_the_equations_far_more_closely() {
        // The largest error in an equation of the grid's interior, as a share of its right side.
        let residual = |precision: &str| {
            let json = INPUT.replace("f32", precision).replace("1e-5", "1e-13");
            let u = on_the_cpu(&json).unwrap().0.values;
            let interior = (63..u.len() - 63).filter(|i| (1..62).contains(&(i % 63)));
            interior
                .map(|i| (4096.0 * (4.0 * u[i] - u[i - 1] - u[i + 1] - u[i - 63] - u[i + 63]) - 1.0).abs())
                .fold(0.0, f64::max)
        };
        assert!(residual("f64") < 1e-11 && residual("f32") > 1e-6, "{} and {}", residual("f64"), residual("f32"));
    }

    /// On a coarser grid, whose peak is within 0.5% of the exact one. A race or a stray index would be an error.
    fn on_a_mock(mock: &Mock) -> Result<Decision, String> {
        let picker = Picker::new(mock.clone()).settings(Settings::default());
        let (solution, decision) =
            solve(picker, &INPUT.replace("63", "15"), "input.json").map_err(|it| it.to_string())?;
        let peak = solution.values.into_iter().fold(0.0, f64::max);
        assert!((peak / 0.073_671 - 1.0).abs() < 5e-3, "{peak} on {decision}");
        Ok(decision)
    }

    #[test]
    fn it_is_solved_on_every_machine_that_has_a_device() {
        for (machine, seed) in gallery::all().into_iter().zip(0..) {
            let has_device = machine.inventory.devices().next().is_some();
            assert_eq!(on_a_mock(&machine.mock().seed(seed)).is_ok(), has_device, "{machine}");
        }
    }

    #[test]
    fn it_ends_on_a_cpu_if_each_gpu_is_lost_or_full() {
        let has_gpu = |machine: &gallery::Machine| machine.inventory.devices().any(|device| device.class.is_gpu());
        for machine in gallery::all().into_iter().filter(has_gpu) {
            for fault in [Fault::device_lost().at_call(40), Fault::out_of_memory().at_call(3)] {
                let mock = machine.mock().with_cpu().fault(fault.on("gpu"));
                let decision = on_a_mock(&mock).unwrap();
                assert_eq!(decision.device().unwrap().backend, Backend::Native, "{machine}");
                assert!(decision.devices.iter().any(|device| device.verdict == Verdict::Broken), "{decision}");
                mock.assert_faults_used();
            }
        }
    }

    #[test]
    fn with_no_device_left_the_fault_is_the_error() {
        for (fault, cause) in
            [(Fault::device_lost().at_call(40), "device lost"), (Fault::out_of_memory(), "out of memory")]
        {
            let error = on_a_mock(&gallery::no_drivers().mock().fault(fault)).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn bad_input_is_explained() {
        for (from, to, cause) in [
            ("gpu; auto", "gpu", "no device fits `gpu` from input.json"),
            ("gpu; auto", "memory>=lots", "line 2"),
            ("500", "3", "did not converge"),
            ("63", "0", "nonzero"),
        ] {
            let error = on_the_cpu(&INPUT.replace(from, to)).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
