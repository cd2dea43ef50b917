//! Heat spreading through a plate from its top edge: `cargo run --release --example heat`.
//!
//! `docs/tutorial.md` builds this program step by step, and shows all of it.

use devpick::{Auto, Context, Decision, Picker, Platform, Result};

#[devpick::kernels("examples/heat/heat.wgsl")]
mod gpu {}

const STEPS_PER_FRAME: usize = 200;

/// Returns the temperature at the centre after each frame. Only an odd `side` has a cell exactly there.
fn simulate<P: Platform>(context: &Context<P>, side: usize, frames: usize) -> Result<Vec<f32>> {
    let diffuse = gpu::compile(context)?.diffuse;
    let plate = gpu::Plate { side: side as u32, rate: 0.25, heater: 100.0 }; // a higher rate is unstable
    let (mut cells, mut spare) = (context.zeros(side * side)?, context.zeros(side * side)?);
    let mut frame = context.record(|| {
        for _ in 0..STEPS_PER_FRAME / 2 {
            diffuse.launch([side, side], gpu::Diffuse { plate, old: &cells, next: &mut spare })?;
            diffuse.launch([side, side], gpu::Diffuse { plate, old: &spare, next: &mut cells })?;
        }
        Ok(())
    })?;

    let (centre, mut readings) = (side * side / 2, Vec::new());
    for _ in 0..frames {
        frame.run()?;
        readings.push(cells.slice(centre..centre + 1)?.download());
    }
    readings.into_iter().map(|reading| Ok(reading.wait()?[0])).collect()
}

fn run<P: Platform>(picker: Picker<P>, side: usize, frames: usize) -> Result<(Vec<f32>, Decision)> {
    picker.kernels(&gpu::kernels()?).run(|context| simulate(context, side, frames))
}

fn main() -> Result<()> {
    devpick::init();
    let (temperatures, decision) = run(Picker::new(Auto::new()), 41, 10)?;
    println!("{decision}");
    println!("the centre, every {STEPS_PER_FRAME} steps: {temperatures:.1?}");
    Ok(())
}

#[cfg(test)]
use devpick::settings::Settings;

#[test]
fn the_centre_settles_at_a_quarter_of_the_heater() -> Result<()> {
    let picker = Picker::new(devpick::Mock::new()).settings(Settings::default());
    let (temperatures, _) = run(picker, 9, 1)?;
    assert!((temperatures[0] - 25.0).abs() < 1e-3, "{temperatures:?}");
    Ok(())
}

#[test]
fn it_finishes_if_the_best_gpu_is_lost() -> Result<()> {
    use devpick::mock::{Fault, gallery};
    let laptop = gallery::hybrid_laptop().mock().fault(Fault::device_lost().on("discrete").at_call(50));
    let (temperatures, decision) = run(Picker::new(laptop.clone()).settings(Settings::default()), 9, 1)?;
    println!("{decision}");
    assert!((temperatures[0] - 25.0).abs() < 1e-3, "{temperatures:?}");
    assert_eq!(decision.device()?.class, devpick::Class::Integrated);
    laptop.assert_faults_used();
    Ok(())
}
