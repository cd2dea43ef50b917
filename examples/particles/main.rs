//! A disc of particles under their own gravity, in `f64` if the best device has that, and otherwise in `f32`.
//!
//! `cargo run --release --example particles`

use devpick::{Auto, Buffer, Context, Picker, Platform, Real, Result};
use motion::Particle;

#[devpick::kernels("examples/particles/motion.wgsl", real = f32 | f64)]
mod motion {}

#[devpick::kernels("examples/particles/disc.wgsl", real = f32 | f64)]
mod disc {
    pub use super::motion::Particle;
}

const TIME_STEP: f64 = 0.005;

#[derive(Debug)]
struct Summary {
    energy: f64,
    /// The particles in each of six rings, out to a radius of 1.5.
    rings: Vec<u32>,
}

fn main() -> Result<()> {
    devpick::init();
    let context = open(Picker::new(Auto::new()))?;
    let (precision, summaries) = match context.decision().variant {
        Some(0) => ("f64", simulate(random_disc::<f64, _>(&context, 1300)?, 100)?),
        _ => ("f32", simulate(random_disc::<f32, _>(&context, 1300)?, 100)?),
    };
    println!("{}, in {precision}", context.device());
    for (when, Summary { energy, rings }) in ["Before", "After"].into_iter().zip(summaries) {
        println!("{when}: the energy is {energy:.9}, and the rings hold {rings:?}");
    }
    Ok(())
}

fn open<P: Platform>(picker: Picker<P>) -> Result<Context<P>> {
    let (double, single) = (motion::kernels::<f64>()?, motion::kernels::<f32>()?);
    picker.variant_sets([double.into_iter(), single.into_iter()]).open()
}

/// A disc of mass 1 and radius 1, of those darts at a square that land in it.
fn random_disc<R: Real, P: Platform>(context: &Context<P>, darts: usize) -> Result<Buffer<Particle<R>, P>> {
    let disc::Programs { survey, spin } = disc::compile::<R, P>(context)?;
    let (mut points, mut radii, mut is_inside) = (context.zeros(darts)?, context.zeros(darts)?, context.zeros(darts)?);
    points.cast_mut::<R>()?.fill_uniform(1, -R::one()..R::one())?;
    survey.launch(darts, disc::Survey { points: &points, radii: &mut radii, is_inside: &mut is_inside })?;

    let mut points = points.compact(&is_inside)?;
    radii.compact(&is_inside)?.sort_with_values(&mut points)?;

    let (mut jitter, mut particles) = (context.zeros(points.len())?, context.zeros(points.len())?);
    jitter.cast_mut::<R>()?.fill_normal(2, R::zero(), R::from_f64(0.05))?;
    spin.launch(points.len(), disc::Spin { points: &points, jitter: &jitter, particles: &mut particles })?;
    Ok(particles)
}

/// The state before and after so many leapfrog steps.
fn simulate<R: Real, P: Platform>(mut old: Buffer<Particle<R>, P>, steps: usize) -> Result<[Summary; 2]> {
    let (context, count) = (&old.context().clone(), old.len());
    let motion::Programs { drift, kick, measure } = motion::compile::<R, P>(context)?;
    let (mut next, mut energies, mut radii) = (context.zeros(count)?, context.zeros(count)?, context.zeros(count)?);
    let mut summarize = |particles: &Buffer<Particle<R>, P>| -> Result<Summary> {
        measure.launch(count, motion::Measure { old: particles, energies: &mut energies, radii: &mut radii })?;
        Ok(Summary { energy: energies.sum()?.into(), rings: radii.histogram(R::zero()..R::from_f64(1.5), 6)? })
    };

    let before = summarize(&old)?;
    let [dt, half] = [TIME_STEP, TIME_STEP / 2.0].map(R::from_f64);
    for _ in 0..steps {
        drift.launch(count, motion::Drift { dt: half, next: &mut old })?;
        kick.launch(count, motion::Kick { dt, old: &old, next: &mut next })?;
        drift.launch(count, motion::Drift { dt: half, next: &mut next })?;
        std::mem::swap(&mut old, &mut next);
    }
    Ok([before, summarize(&old)?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick::mock::gallery;
    use devpick::{Native, settings::Settings};

    fn square<R: Real>(vector: [R; 3]) -> f64 {
        vector.iter().map(|&x| x.into().powi(2)).sum()
    }

    fn energy_on_the_host<R: Real>(particles: &[Particle<R>]) -> f64 {
        let potential = |a: &Particle<R>, b: &Particle<R>| {
            let offset = [0, 1, 2].map(|axis| a.position[axis] - b.position[axis]);
            -(a.mass * b.mass).into() / (square(offset) + motion::SOFTENING::<f64>().powi(2)).sqrt()
        };
        let own = |(index, it): (usize, &Particle<R>)| {
            it.mass.into() * square(it.velocity) / 2.0
                + particles[..index].iter().map(|other| potential(it, other)).sum::<f64>()
        };
        particles.iter().enumerate().map(own).sum()
    }

    /// The relative error of the first energy, and the relative change to the last.
    fn errors<R: Real, P: Platform>(context: &Context<P>, darts: usize, steps: usize) -> [f64; 2] {
        let particles = random_disc::<R, P>(context, darts).unwrap();
        let exact = energy_on_the_host(&particles.to_vec().unwrap());
        let [before, after] = simulate(particles, steps).unwrap();
        [before.energy / exact, after.energy / before.energy].map(|ratio| (ratio - 1.0).abs())
    }

    fn cpu() -> Context<Native> {
        open(Picker::new(Native::new()).settings(Settings::default())).unwrap()
    }

    #[test]
    fn the_disc_is_even_and_in_order() {
        let particles = random_disc::<f32, _>(&cpu(), 2000).unwrap();
        assert!(particles.to_vec().unwrap().iter().map(|it| square(it.position)).is_sorted());
        let [Summary { rings, .. }, _] = simulate(particles, 0).unwrap();
        // Each ring's share of the square, to four standard deviations.
        for (count, area) in rings.iter().zip([1.0, 3.0, 5.0, 7.0, 0.0, 0.0]) {
            let expected = 2000.0 * area * std::f64::consts::PI / 64.0;
            assert!((f64::from(*count) - expected).abs() <= 4.0 * expected.sqrt(), "{rings:?}");
        }
    }

    #[test]
    fn the_energy_is_right_to_each_precision_and_is_conserved() {
        let runs = [errors::<f32, _>(&cpu(), 130, 50), errors::<f64, _>(&cpu(), 130, 50)];
        for ([error, change], tolerance) in runs.into_iter().zip([1e-5, 1e-13]) {
            assert!(error < tolerance && change > 0.0 && change < 1e-4, "{runs:?}");
        }
    }

    #[test]
    fn each_machine_runs_the_widest_precision_that_its_best_device_has() {
        let mut variants = Vec::new();
        for machine in gallery::all().into_iter().filter(|machine| machine.inventory.devices().next().is_some()) {
            let context = open(Picker::new(machine.mock()).settings(Settings::default())).unwrap();
            let is_double = context.decision().variant == Some(0);
            assert_eq!(is_double, context.device().f64 == Some(true), "{machine}");
            let errors = if is_double { errors::<f64, _> } else { errors::<f32, _> };
            assert!(errors(&context, 25, 2).iter().all(|&error| error < 1e-4), "{machine}");
            variants.push(is_double);
        }
        assert!(variants.contains(&true) && variants.contains(&false));
    }
}
