//! Heat spreading through a plate from its top edge: `cargo run --release --example heat`.
//!
//! The steps are recorded once and replayed. Each frame's progress is a download that is looked at only after the next
//! frame has been queued, so the device always has work.

use devpick::{Auto, Context, Platform, Result};
use std::{collections::VecDeque, time::Instant};

#[devpick::kernels("examples/heat/heat.wgsl")]
mod gpu {}

/// The largest that keeps the scheme stable.
const RATE: f32 = 0.25;
const HOTTEST: f32 = 100.0;
/// The heater takes so many frames to warm up.
const WARMING_FRAMES: usize = 4;

fn main() -> Result<()> {
    const SIDE: usize = 256;
    const STEPS: usize = 2_000;
    const FRAMES: usize = 30;
    devpick::init();
    let context = gpu::open(Auto::new())?;
    println!("{}", context.device());
    let start = Instant::now();
    let show = |frame: usize, row: &[f32]| {
        let shade = |value: &f32| b" .:-=+*#%@"[((value / HOTTEST * 36.0) as usize).min(9)] as char;
        let picture: String = row.iter().step_by(4).map(shade).collect();
        println!("step {:>6} |{picture}| {:5.2} degrees in the middle", STEPS * (frame + 1), row[SIDE / 2]);
    };
    simulate(&context, SIDE, STEPS, FRAMES, show)?;
    println!("{:.2?} for each step", start.elapsed() / (STEPS * FRAMES) as u32);
    Ok(())
}

/// Runs frames of an even number of steps, shows the plate's middle row after each, and returns the whole plate.
fn simulate<P: Platform>(
    context: &Context<P>,
    side: usize,
    steps: usize,
    frames: usize,
    mut show: impl FnMut(usize, &[f32]),
) -> Result<Vec<f32>> {
    let (diffuse, plate) = (gpu::compile(context)?.diffuse, gpu::Plate { side: side as u32, rate: RATE });
    let (mut cells, mut spare) = (context.zeros(side * side)?, context.zeros(side * side)?);
    let mut one_frame = context.record(|| {
        (0..steps / 2).try_for_each(|_| {
            diffuse.launch([side, side], gpu::Diffuse { plate, heater: 0.0, old: &cells, next: &mut spare })?;
            diffuse.launch([side, side], gpu::Diffuse { plate, heater: 0.0, old: &spare, next: &mut cells })
        })
    })?;

    let (middle, mut rows) = (side / 2 * side, VecDeque::new());
    for frame in 0..frames {
        one_frame.set("heater", HOTTEST * (frame + 1).min(WARMING_FRAMES) as f32 / WARMING_FRAMES as f32)?;
        one_frame.run()?;
        rows.push_back((frame, cells.slice(middle..middle + side)?.download()));
        // Waiting for an earlier frame leaves the device this one to work on.
        while let Some((frame, row)) = rows.pop_front_if(|(earlier, row)| *earlier < frame || row.is_ready()) {
            show(frame, &row.wait()?);
        }
    }
    rows.into_iter().try_for_each(|(frame, row)| row.wait().map(|row| show(frame, &row)))?;
    cells.to_vec()
}

#[test]
fn the_middle_warms_to_a_quarter_of_the_heater() {
    const SIDE: usize = 9;
    let (context, mut middles) = (gpu::open(devpick::Mock::new()).unwrap(), Vec::new());
    let plate = simulate(&context, SIDE, 10, 20, |frame, row| middles.push((frame, row[SIDE / 2]))).unwrap();
    assert!(middles.iter().map(|&(frame, _)| frame).eq(0..20) && middles.is_sorted_by(|a, b| a.1 < b.1), "{middles:?}");
    // By symmetry, each of the four edges has an equal say there.
    assert!((plate[SIDE * SIDE / 2] - HOTTEST / 4.0).abs() < 1e-3 && plate[SIDE * SIDE / 2] == middles[19].1);
}
