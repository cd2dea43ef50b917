//! The demo's real model in f64, against sasmodels.

#[allow(dead_code, unused_imports, reason = "the demo uses the rest, and runs its tests")]
#[path = "../../cli/src/demo/model.rs"]
mod model;

use devpick::{Context, Grid, Kernel, Platform, Scalar};
use devpick_conformance::{Outcome, compile_kernel, ensure};

/// (q, intensity) from sasmodels 1.1.0 in doubles at 76 angles, for the `model` that `devpick demo --json` prints.
const SASMODELS: [(f64, f64); 8] = [
    (0.001, 472.32206611247625),
    (0.01, 316.3338269357623),
    (0.03, 107.54082283843454),
    (0.1, 11.50377413510581),
    (0.19, 0.12960317702209906),
    (0.27, 0.17144130518506046),
    (0.35, 0.024923492624998576),
    (0.5, 0.008312935396320099),
];

pub fn match_sasmodels<P: Platform>(context: &Context<P>) -> Outcome {
    let kernel =
        Kernel::builder(include_str!("../../cli/src/demo/cylinder.wgsl")).alias("real", Scalar::F64).build()?;
    let program = compile_kernel(context, &kernel)?;
    let cylinders = model::Cylinders::new(model::SPREAD);
    let angles = context.upload(cylinders.angles.as_flattened())?;
    let radii = context.upload(cylinders.radii.as_flattened())?;
    let q = context.upload(&SASMODELS.map(|(q, _)| q))?;
    let mut intensity = context.zeros::<f64>(q.len())?;
    program.launch(Grid::groups(q.len()), (model::LENGTH / 2.0, &angles, &radii, &q, &mut intensity))?;
    intensity.to_vec()?.into_iter().zip(SASMODELS).try_for_each(|(found, (q, expected))| {
        ensure((found / expected - 1.0).abs() <= 1e-9, format_args!("I({q}) is {found}, and {expected} in sasmodels"))
    })
}
