//! `devpick demo --all`

use super::model::{Cylinders, LENGTH, RADII, SPREAD};
use super::{Outcome, POINTS, Precision, q_values, worst_error};
use crate::options::{LOOKING, Options, Work};
use crate::{output, progress::Progress, table::Table};
use devpick::{Auto, Contribution, Group, Job, Kernel, Result};
use devpick_core::fail;
use serde_json::json;
use std::time::Instant;

pub fn execute(precision: Precision, options: &Options) -> Result<()> {
    let kernel = Kernel::wgsl(precision.source())?;
    let progress = Progress::spinner(LOOKING);
    let group = options.picker(Auto::new(), &Work { kernel: Some(&kernel), ..Work::default() }).open_group()?;
    progress.say("Running on every device");
    let (cylinders, q_values) = (Cylinders::new(SPREAD), q_values());
    let start = Instant::now();
    let (curve, shares) = match precision {
        Precision::F32 => compute(&group, &kernel, &cylinders, &q_values, |value| value as f32)?,
        Precision::F64 => compute(&group, &kernel, &cylinders, &q_values, |value| value)?,
    };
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

fn compute<T: bytemuck::Pod + Into<f64>>(
    group: &Group,
    kernel: &Kernel,
    cylinders: &Cylinders,
    q_values: &[f64],
    narrow: fn(f64) -> T,
) -> Result<(Vec<f64>, Vec<Contribution>)> {
    let inputs = [cylinders.angles.as_flattened(), cylinders.radii.as_flattened(), q_values];
    let [angles, radii, q] = inputs.map(|values| values.iter().copied().map(narrow).collect::<Vec<_>>());
    let mut intensity = vec![narrow(0.0); q.len()];
    let job = Job::new(kernel, q.len()).invocations_per_item(RADII).uniform(narrow(LENGTH / 2.0));
    let shares = group.run(job.shared(&angles).shared(&radii).input(&q).output(&mut intensity))?;
    Ok((intensity.into_iter().map(T::into).collect(), shares))
}
