//! How many times faster the compute-bound kernels run on all of a CPU than on one thread.

use crate::measure::{Loaded, Pair, take_turns};
use crate::raw::{Raw, RawOpenCl};
use crate::workload::{Sizes, Workload};
use crate::{Result, Row, mandelbrot, report::Outcome, row, scattering};
use devpick::{Native, Picker};

pub fn rows(all: &Pair<RawOpenCl>) -> [Row; 2] {
    let sizes = Sizes::of(all.devpick.device());
    [
        row("scaling-scattering", measure(all, &scattering::workload(sizes.q_values))),
        row("scaling-mandelbrot", measure(all, &mandelbrot::workload(sizes.image_side))),
    ]
}

fn measure(all: &Pair<RawOpenCl>, workload: &Workload) -> Result<Outcome> {
    let one = Picker::new(Native::with_threads(1)).device(devpick::Selector::from(all.devpick.device())).open()?;
    let ours = speedups(&one, &all.devpick, workload)?;
    let theirs = match all.baseline.as_ref().map(|whole| (whole.one_unit(), whole)) {
        Some((Ok(one), whole)) => speedups(&one, whole, workload)?,
        Some((Err(error), _)) => {
            println!("  OpenCL's scaling is skipped: its device cannot be divided ({error})");
            Vec::new()
        }
        None => Vec::new(),
    };
    Ok(Outcome::compared([ours, theirs], "times", |speedup| speedup))
}

fn speedups(one: &impl Raw, all: &impl Raw, workload: &Workload) -> Result<Vec<f64>> {
    /// Several in a row, so that waking the threads counts for little.
    const LAUNCHES_ON_ALL: usize = 4;
    let (mut one, mut all) = (Loaded::checked(one, workload)?, Loaded::checked(all, workload)?);
    let [one, all] = take_turns(|| one.run(1), Some(|| all.run(LAUNCHES_ON_ALL)))?;
    Ok(one.iter().zip(all).map(|(one, all)| one * LAUNCHES_ON_ALL as f64 / all).collect())
}
