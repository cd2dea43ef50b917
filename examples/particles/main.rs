//! A disc of particles under their own gravity, in `f64` if the best device has that, and otherwise in `f32`.
//!
//! `cargo run --release --example particles`

use devpick::{Auto, Buffer, Context, Picker, Platform, Real, Result};
use motion::Particle;
use std::f64::consts::PI;

#[devpick::kernels("examples/particles/motion.wgsl", real = f32 | f64)]
mod motion {}

const TIME_STEP: f64 = 0.005;

fn main() -> Result<()> {
    devpick::init();
    let context = open(Picker::new(Auto::new()))?;
    let (precision, [before, after]) = match context.decision().variant {
        Some(0) => ("f64", simulate::<f64, _>(&context, 1000, 100)?),
        _ => ("f32", simulate::<f32, _>(&context, 1000, 100)?),
    };
    println!("{}, in {precision}: the energy went from {before:.9} to {after:.9}", context.device());
    Ok(())
}

fn open<P: Platform>(picker: Picker<P>) -> Result<Context<P>> {
    let (double, single) = (motion::kernels::<f64>()?, motion::kernels::<f32>()?);
    picker.variant_sets([double.into_iter(), single.into_iter()]).open()
}

/// A sunflower's spiral, of mass 1 and radius 1, that turns.
fn disc<R: Real>(count: usize) -> Vec<Particle<R>> {
    let particle = |index: usize| {
        let radius = ((index as f64 + 0.5) / count as f64).sqrt();
        let (sine, cosine) = (index as f64 * PI * (3.0 - 5f64.sqrt())).sin_cos();
        Particle {
            position: [radius * cosine, radius * sine, 0.0].map(R::from_f64),
            velocity: [-radius * sine, radius * cosine, 0.0].map(R::from_f64),
            mass: R::from_f64(1.0 / count as f64),
            ..Default::default()
        }
    };
    (0..count).map(particle).collect()
}

/// The total energy before and after so many leapfrog steps.
fn simulate<R: Real, P: Platform>(context: &Context<P>, count: usize, steps: usize) -> Result<[f64; 2]> {
    let motion::Programs { drift, kick, measure } = motion::compile::<R, P>(context)?;
    let mut energies = context.zeros(count)?;
    let mut energy = |particles: &Buffer<Particle<R>, P>| -> Result<f64> {
        measure.launch(count, motion::Measure { old: particles, energies: &mut energies })?;
        Ok(energies.to_vec()?.into_iter().map(R::into).sum())
    };

    let (mut old, mut next) = (context.upload(&disc(count))?, context.zeros(count)?);
    let before = energy(&old)?;
    let [dt, half] = [TIME_STEP, TIME_STEP / 2.0].map(R::from_f64);
    for _ in 0..steps {
        drift.launch(count, motion::Drift { dt: half, next: &mut old })?;
        kick.launch(count, motion::Kick { dt, old: &old, next: &mut next })?;
        drift.launch(count, motion::Drift { dt: half, next: &mut next })?;
        std::mem::swap(&mut old, &mut next);
    }
    Ok([before, energy(&old)?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick::mock::gallery;
    use devpick::{Native, settings::Settings};

    fn energy_on_the_host(particles: &[Particle<f64>]) -> f64 {
        let square = |vector: [f64; 3]| vector.iter().map(|x| x * x).sum::<f64>();
        let potential = |a: &Particle<f64>, b: &Particle<f64>| {
            let offset = [0, 1, 2].map(|axis| a.position[axis] - b.position[axis]);
            -a.mass * b.mass / (square(offset) + motion::SOFTENING::<f64>().powi(2)).sqrt()
        };
        let own = |(index, it): (usize, &Particle<f64>)| {
            it.mass * square(it.velocity) / 2.0
                + particles[..index].iter().map(|other| potential(it, other)).sum::<f64>()
        };
        particles.iter().enumerate().map(own).sum()
    }

    #[test]
    fn the_energy_is_right_to_each_precision_and_is_conserved() {
        let context = open(Picker::new(Native::new()).settings(Settings::default())).unwrap();
        let exact = energy_on_the_host(&disc(100));
        let runs = [simulate::<f32, _>(&context, 100, 50), simulate::<f64, _>(&context, 100, 50)];
        for ([before, after], tolerance) in runs.map(Result::unwrap).into_iter().zip([1e-5, 1e-13]) {
            assert!((before / exact - 1.0).abs() < tolerance, "{before} for {exact}");
            assert!(after != before && (after / before - 1.0).abs() < 1e-4, "{before} became {after}");
        }
    }

    #[test]
    fn each_machine_runs_the_widest_precision_that_its_best_device_has() {
        let (exact, mut variants) = (energy_on_the_host(&disc(20)), Vec::new());
        for machine in gallery::all().into_iter().filter(|machine| machine.inventory.devices().next().is_some()) {
            let context = open(Picker::new(machine.mock()).settings(Settings::default())).unwrap();
            let is_double = context.decision().variant == Some(0);
            assert_eq!(is_double, context.device().f64 == Some(true), "{machine}");
            let simulate = if is_double { simulate::<f64, _> } else { simulate::<f32, _> };
            assert!((simulate(&context, 20, 2).unwrap()[1] / exact - 1.0).abs() < 1e-4, "{machine}");
            variants.push(is_double);
        }
        assert!(variants.contains(&true) && variants.contains(&false));
    }
}
