//! `devpick demo`

mod group;
mod model;
mod plot;

use crate::options::{Options, Work};
use crate::output::{self, BAD, BOLD, DIM, GOOD, paint};
use crate::table::{Table, cell};
use devpick::{Context, Decision, Grid, Real, Result, Verdict};
use devpick_core::fail;
use model::{ANGLES, BACKGROUND, Cylinders, DEVIATIONS, LENGTH, RADII, RADIUS, SLD, SOLVENT_SLD, SPREAD};
use serde_json::json;
use std::cell::LazyCell;
use std::time::{Duration, Instant};

#[devpick::kernels("src/demo/cylinder.wgsl", real = f32 | f64)]
mod kernel {}

pub const EXAMPLES: &str = "\
Examples:
  devpick demo
  devpick demo --f64
  devpick demo --all
  devpick demo --device wgpu --json";

const _: () = assert!(kernel::ANGLES as usize == ANGLES && kernel::RADII as usize == RADII);

const POINTS: usize = 2048;
const TERMS: usize = POINTS * ANGLES * RADII;
/// In 1/Å. Further out, 76 angles no longer resolve the oscillations of a cylinder this long.
const Q_RANGE: [f64; 2] = [0.001, 0.5];
/// Launches are timed in batches that double until one takes this long.
const LEAST_BATCH_TIME: Duration = Duration::from_millis(25);

#[derive(clap::Args)]
pub struct Demo {
    /// The type that the device computes in
    #[arg(long, value_enum, ignore_case = true, default_value = "f32")]
    precision: Precision,
    /// Short for `--precision f64`
    #[arg(long, conflicts_with = "precision")]
    f64: bool,
    /// Share the work among every device that the selector allows
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Precision {
    F32,
    F64,
}

impl Precision {
    fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    fn tolerance(self) -> f64 {
        match self {
            // Phases reach 100 radians, where one rounding in f32 is 4e-6, and each takes several.
            Self::F32 => 1e-4,
            Self::F64 => 1e-9,
        }
    }
}

impl Demo {
    pub fn execute(self, options: &Options) -> Result<()> {
        match if self.f64 { Precision::F64 } else { self.precision } {
            precision @ Precision::F32 => self.execute_in::<f32>(precision, options),
            precision @ Precision::F64 => self.execute_in::<f64>(precision, options),
        }
    }

    fn execute_in<R: Real>(&self, precision: Precision, options: &Options) -> Result<()> {
        if self.all { group::execute::<R>(precision, options) } else { execute::<R>(precision, options) }
    }
}

fn execute<R: Real>(precision: Precision, options: &Options) -> Result<()> {
    let kernel = kernel::kernels::<R>()?.cylinder;
    let (cylinders, q_values) = (Cylinders::new(SPREAD), q_values());
    let reference = LazyCell::new(|| {
        let start = Instant::now();
        (cylinders.curve(&q_values), start.elapsed().as_secs_f64())
    });
    // The last curve that any device gave, which is shown even if it is wrong.
    let mut latest = None;
    let verdict = options.run(&Work { kernel: Some(&kernel), ..Work::default() }, |context| {
        let (curve, seconds) = compute(context, &Inputs::<R>::new(&cylinders, &q_values))?;
        let error = worst_error(&curve, &reference.0);
        let (outcome, _) = latest
            .insert((Outcome { precision, curve, error, seconds, reference_seconds: reference.1 }, context.clone()));
        if !outcome.is_correct() {
            fail!(WrongAnswer, "{} computed a wrong curve: its relative error reaches {error:.1e}", context.device());
        }
        Ok(())
    });
    match latest {
        Some((outcome, context)) if options.json => output::print_json(&outcome.to_json(&context))?,
        Some((outcome, context)) => output::print(&outcome.describe(&context))?,
        None => {}
    }
    verdict.map(drop)
}

/// Rounded to f32, so that both precisions are given the very same points.
fn q_values() -> Vec<f64> {
    let [first, last] = Q_RANGE;
    (0..POINTS)
        .map(|index| (first * (last / first).powf(index as f64 / (POINTS - 1) as f64)) as f32)
        .map(f64::from)
        .collect()
}

/// What the kernel is given, in its precision.
struct Inputs<R: Real> {
    half_length: R,
    angles: Vec<kernel::Angle<R>>,
    radii: Vec<kernel::Radius<R>>,
    q_values: Vec<R>,
}

impl<R: Real> Inputs<R> {
    fn new(cylinders: &Cylinders, q_values: &[f64]) -> Self {
        let angles = cylinders.angles.iter().map(|angle| angle.map(R::from_f64));
        let radii = cylinders.radii.iter().map(|radius| radius.map(R::from_f64));
        Self {
            half_length: R::from_f64(LENGTH / 2.0),
            angles: angles.map(|[sine, cosine, weight]| kernel::Angle { sine, cosine, weight }).collect(),
            radii: radii.map(|[radius, weight]| kernel::Radius { radius, weight }).collect(),
            q_values: q_values.iter().copied().map(R::from_f64).collect(),
        }
    }
}

/// The curve as the device computes it, and the seconds that one launch takes.
fn compute<R: Real>(context: &Context, inputs: &Inputs<R>) -> Result<(Vec<f64>, f64)> {
    let (angles, radii) = (&context.upload(&inputs.angles)?, &context.upload(&inputs.radii)?);
    let (half_length, q_values) = (inputs.half_length, &context.upload(&inputs.q_values)?);
    let mut intensity = context.zeros(q_values.len())?;
    let program = kernel::compile(context)?.cylinder;
    let mut time = |launches: u32| {
        let start = Instant::now();
        for _ in 0..launches {
            let arguments = kernel::Cylinder { half_length, angles, radii, q_values, intensity: &mut intensity };
            program.launch(Grid::groups(q_values.len()), arguments)?;
        }
        context.finish().map(|()| start.elapsed())
    };
    // Some drivers compile at the first launch.
    time(1)?;
    let mut launches = 1;
    loop {
        let elapsed = time(launches)?;
        if elapsed >= LEAST_BATCH_TIME {
            return Ok((
                intensity.to_vec()?.into_iter().map(R::into).collect(),
                elapsed.as_secs_f64() / f64::from(launches),
            ));
        }
        launches *= 2;
    }
}

/// The largest relative error, or NaN if any value is NaN.
fn worst_error(curve: &[f64], reference: &[f64]) -> f64 {
    let errors = curve.iter().zip(reference).map(|(&value, exact)| (value / exact - 1.0).abs());
    errors.max_by(f64::total_cmp).unwrap_or(f64::NAN)
}

fn why(decision: &Decision) -> String {
    let winner = decision.devices.iter().find(|device| device.verdict == Verdict::Chosen);
    format!("by {}, it {}", decision.preference, winner.map_or("won", |winner| &winner.reason))
}

struct Outcome {
    precision: Precision,
    curve: Vec<f64>,
    error: f64,
    seconds: f64,
    reference_seconds: f64,
}

impl Outcome {
    fn is_correct(&self) -> bool {
        self.error <= self.precision.tolerance()
    }

    fn to_json(&self, context: &Context) -> serde_json::Value {
        json!({
            "device": context.device(),
            "reason": why(context.decision()),
            "correct": self.is_correct(),
            "max_relative_error": self.error,
            "tolerance": self.precision.tolerance(),
            "precision": self.precision.name(),
            "q_values": POINTS,
            "terms": TERMS,
            "seconds_per_launch": self.seconds,
            "terms_per_second": TERMS as f64 / self.seconds,
            "reference_seconds": self.reference_seconds,
            "model": { "radius": RADIUS, "radius_pd": SPREAD, "radius_pd_n": RADII, "radius_pd_nsigma": DEVIATIONS,
                "length": LENGTH, "sld": SLD, "sld_solvent": SOLVENT_SLD, "scale": 1, "background": 0 },
            "angles": ANGLES,
            "q": q_values(),
            "intensity": self.curve,
        })
    }

    fn describe(&self, context: &Context) -> String {
        let percent = SPREAD * 100.0;
        let title = format!("Small-angle scattering from cylinders: radius {RADIUS} Å ± {percent}%, length {LENGTH} Å");
        let intensities: Vec<_> = self.curve.iter().map(|&value| value + BACKGROUND).collect();
        let (style, verdict) = if self.is_correct() { (GOOD, "correct") } else { (BAD, "WRONG") };
        let (time, rate) = (output::duration(self.seconds), TERMS as f64 / self.seconds / 1e6);

        let mut table = Table::default();
        table.row([cell(DIM, "device"), cell(BOLD, context.device())]);
        table.field("why", why(context.decision()));
        table.field(
            "work",
            format_args!("{POINTS} q values × {ANGLES} angles × {RADII} radii, in {}", self.precision.name()),
        );
        table.field("speed", format_args!("{time} per curve, {rate:.0} million terms per second"));
        table.field("reference", format_args!("{} on the host, in f64", output::duration(self.reference_seconds)));
        let result = format!(
            "{verdict}: the largest relative error is {:.1e} (limit {:.0e})",
            self.error,
            self.precision.tolerance()
        );
        table.row([cell(DIM, "result"), cell(style, result)]);
        format!("{}\n\n{}\n{table}", paint(BOLD, title), plot::log_log(&intensities, Q_RANGE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_bad_value_fails_the_check() {
        for (value, correct) in [(1.0, true), (1.001, false), (0.0, false), (f64::NAN, false), (-f64::NAN, false)] {
            let error = worst_error(&[1.0, value, 1.0], &[1.0; 3]);
            let outcome =
                Outcome { precision: Precision::F32, curve: Vec::new(), error, seconds: 1.0, reference_seconds: 1.0 };
            assert_eq!(outcome.is_correct(), correct, "{value}");
        }
    }
}
