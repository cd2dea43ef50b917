//! `devpick demo --all`

use super::model::{Cylinders, RADII, SPREAD};
use super::{Inputs, Outcome, POINTS, Precision, kernel, q_values, worst_error};
use crate::options::{LOOKING, Options, Work};
use crate::{output, progress::Progress, table::Table};
use devpick::typed::{Input, Output};
use devpick::{Auto, Contribution, Group, Real, Result};
use devpick_core::fail;
use serde_json::json;
use std::time::Instant;

pub fn execute<R: Real>(precision: Precision, options: &Options) -> Result<()> {
    let kernel = kernel::kernels::<R>()?.cylinder;
    let progress = Progress::spinner(LOOKING);
    let group = options.picker(Auto::new(), &Work { kernel: Some(&kernel), ..Work::default() }).open_group()?;
    progress.say("Running on every device");
    let (cylinders, q_values) = (Cylinders::new(SPREAD), q_values());
    let start = Instant::now();
    let (curve, shares) = compute(&group, &Inputs::<R>::new(&cylinders, &q_values))?;
    let (seconds, start) = (start.elapsed().as_secs_f64(), Instant::now());
    let error = worst_error(&curve, &cylinders.curve(&q_values));
    let outcome = Outcome { precision, curve, error, seconds, reference_seconds: start.elapsed().as_secs_f64() };
    drop(progress);
    let first = &group.contexts()[0];
    if options.json {
        let mut report = outcome.to_json(first);
        report["devices"] = shares.iter().map(to_json).collect();
        output::print_json(&report)?;
    } else {
        let mut table = Table::default();
        for Contribution { device, items, pieces, failure, .. } in &shares {
            let failure = failure.as_ref().map(|error| format!(", then failed: {error}")).unwrap_or_default();
            table.field("share", format_args!("{items} of {POINTS} q values in {pieces} pieces on {device}{failure}"));
        }
        output::print(&format!("{}\n{table}", outcome.describe(first)))?;
    }
    if !outcome.is_correct() {
        fail!(WrongAnswer, "the group computed a wrong curve: its relative error reaches {error:.1e}");
    }
    Ok(())
}

fn to_json(share: &Contribution) -> serde_json::Value {
    let mut device = json!(share.device);
    device["items"] = share.items.into();
    device["pieces"] = share.pieces.into();
    device["failure"] = share.failure.as_ref().map(ToString::to_string).into();
    device
}

fn compute<R: Real>(group: &Group, inputs: &Inputs<R>) -> Result<(Vec<f64>, Vec<Contribution>)> {
    let mut intensity = vec![R::zero(); inputs.q_values.len()];
    let arguments = kernel::CylinderJob {
        half_length: inputs.half_length,
        angles: Input::Shared(&inputs.angles),
        radii: Input::Shared(&inputs.radii),
        q_values: Input::Split(&inputs.q_values),
        intensity: Output::Zeroed(&mut intensity),
    };
    let shares =
        group.run(kernel::kernels()?.cylinder.job(inputs.q_values.len(), arguments).invocations_per_item(RADII))?;
    Ok((intensity.into_iter().map(R::into).collect(), shares))
}
