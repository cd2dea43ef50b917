//! A small simulation's step, where two buffers take turns: a sequence against the fastest raw way.

use crate::measure::{Pair, seconds};
use crate::raw::{PingPong, Raw};
use crate::workload::{self, Element, Workload};
use crate::{Result, report::Outcome};

const CELLS: usize = 65_536;
pub const STEPS: usize = 1_000;
const RATE: f32 = 0.001;
/// Runs that tell which of the raw ways is the fastest.
const TRIALS: usize = 15;

fn workload() -> Workload {
    let start = workload::random(CELLS);
    let step = |old: Vec<f64>, _| -> Vec<f64> {
        let change = |at: usize| old[at.saturating_sub(1)] - 2.0 * old[at] + old[(at + 1).min(CELLS - 1)];
        (0..CELLS).map(|at| old[at] + f64::from(RATE) * change(at)).collect()
    };
    let end = (0..STEPS).fold(start.iter().copied().map(f64::from).collect(), step);
    Workload {
        name: "diffuse",
        wgsl: include_str!("kernels/diffuse.wgsl").into(),
        folded_wgsl: None,
        c: include_str!("kernels/diffuse.c").into(),
        cpu_c: format!("#define STEPS {STEPS}\n{}", include_str!("kernels/cpu/diffuse.c")),
        workgroup: [256, 1],
        groups: [CELLS / 256, 1],
        uniform: vec![RATE.to_bits(), CELLS as u32],
        inputs: vec![start],
        input_element: Element::F32,
        output: vec![f32::NAN; CELLS],
        expected: end.into_iter().enumerate().collect(),
        // One step more or fewer is several times as far off.
        tolerance: 3e-5,
        work: (STEPS as f64, "steps/s"),
    }
}

/// The fastest of a side's ways, each of whose first results were right.
fn fastest<'a>(side: &'a impl Raw, workload: &Workload) -> Result<Option<PingPong<'a>>> {
    let (mut ways, mut cells) = (side.ping_pong(workload)?, vec![0.0; CELLS]);
    ways.iter_mut().try_for_each(|way| way(Some(&mut cells)).and_then(|()| workload.check(&cells)))?;
    let mut times = vec![Vec::new(); ways.len()];
    for _ in 0..if ways.len() > 1 { TRIALS } else { 1 } {
        for (way, times) in ways.iter_mut().zip(&mut times) {
            times.push(seconds(|| way(None))?);
        }
    }
    let medians = times.into_iter().map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    Ok(medians.zip(ways).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, way)| way))
}

impl<R: Raw> Pair<R> {
    pub fn replay_cost(&self) -> Result<Outcome> {
        let workload = workload();
        let mut ours = fastest(&self.devpick, &workload)?.ok_or("devpick has no way")?;
        let theirs = self.baseline.as_ref().map(|side| fastest(side, &workload)).transpose()?.flatten();
        let times = Self::take_rested_turns(|| ours(None), theirs.map(|mut theirs| move || theirs(None)))?;
        Ok(Outcome::compared(times, "µs", |time| 1e6 * time / STEPS as f64))
    }
}
