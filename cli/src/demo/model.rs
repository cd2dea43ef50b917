//! The physics, in f64: sasmodels' `cylinder` with its default parameters. Lengths are in Å, intensities in 1/cm.

use std::f64::consts::{FRAC_PI_2, PI};
use std::{num::NonZero, thread};

pub const RADIUS: f64 = 20.0;
pub const LENGTH: f64 = 400.0;
/// The standard deviation of the radius, as a share of it.
pub const SPREAD: f64 = 0.1;
pub const BACKGROUND: f64 = 0.001;
/// How many standard deviations the radii reach on either side.
pub const DEVIATIONS: f64 = 3.0;
/// Scattering length densities, in 1e-6/Å².
pub const SLD: f64 = 4.0;
pub const SOLVENT_SLD: f64 = 1.0;
const CONTRAST: f64 = SLD - SOLVENT_SLD;
/// These two are constants of the kernel too.
pub const ANGLES: usize = 76;
pub const RADII: usize = 32;

/// The two quadratures, with every constant factor folded into their weights.
pub struct Cylinders {
    /// The sine, the cosine and the weight of each angle between the axis and q.
    pub angles: Vec<[f64; 3]>,
    /// Each radius and its weight.
    pub radii: Vec<[f64; 2]>,
}

impl Cylinders {
    /// Radii follow a Gaussian of this relative width.
    pub fn new(spread: f64) -> Self {
        let angles = gauss_legendre(ANGLES).map(|(node, weight)| {
            let (sine, cosine) = ((node + 1.0) / 2.0 * FRAC_PI_2).sin_cos();
            [sine, cosine, weight * sine * FRAC_PI_2 / 2.0]
        });
        let samples = (0..RADII).map(|index| {
            let deviations = DEVIATIONS * (2.0 * index as f64 / (RADII - 1) as f64 - 1.0);
            (RADIUS * (1.0 + spread * deviations), (-deviations * deviations / 2.0).exp())
        });
        let volume = |radius: f64| PI * radius * radius * LENGTH;
        let total_volume: f64 = samples.clone().map(|(radius, share)| share * volume(radius)).sum();
        let radii =
            samples.map(|(radius, share)| [radius, 1e-4 * share * (CONTRAST * volume(radius)).powi(2) / total_volume]);
        Self { angles: angles.collect(), radii: radii.collect() }
    }

    /// The intensity without the background, which would hide errors at high q.
    fn intensity(&self, q: f64) -> f64 {
        let mut total = 0.0;
        for &[sine, cosine, angle_weight] in &self.angles {
            let phase = q * LENGTH / 2.0 * cosine;
            let axial = angle_weight * (phase.sin() / phase).powi(2);
            for &[radius, radius_weight] in &self.radii {
                let x = q * radius * sine;
                let radial = 2.0 * libm::j1(x) / x;
                total += axial * radius_weight * radial * radial;
            }
        }
        total
    }

    /// The intensity at every q, on all cores.
    pub fn curve(&self, q_values: &[impl Copy + Into<f64>]) -> Vec<f64> {
        let mut curve: Vec<f64> = q_values.iter().copied().map(Into::into).collect();
        // High q costs most, so there are more pieces than cores.
        let pieces = 4 * thread::available_parallelism().map_or(1, NonZero::get).min(16);
        thread::scope(|scope| {
            for piece in curve.chunks_mut(q_values.len().div_ceil(pieces).max(1)) {
                scope.spawn(|| piece.iter_mut().for_each(|q| *q = self.intensity(*q)));
            }
        });
        curve
    }
}

/// Nodes and weights on [-1, 1], by Newton's method on the Legendre polynomial.
fn gauss_legendre(count: usize) -> impl Iterator<Item = (f64, f64)> {
    let n = count as f64;
    let value_and_slope = move |x: f64| {
        let recur = |(last, before): (f64, f64), k: f64| (((2.0 * k - 1.0) * x * last - (k - 1.0) * before) / k, last);
        let (value, before) = (1..=count).map(|k| k as f64).fold((1.0, 0.0), recur);
        (value, n * (x * value - before) / (x * x - 1.0))
    };
    (0..count).map(move |index| {
        let mut x = -(PI * (index as f64 + 0.75) / (n + 0.5)).cos();
        for _ in 0..6 {
            let (value, slope) = value_and_slope(x);
            x -= value / slope;
        }
        (x, 2.0 / ((1.0 - x * x) * value_and_slope(x).1.powi(2)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quadrature_is_exact_for_polynomials() {
        for power in [0, 2, 150] {
            let integral: f64 = gauss_legendre(ANGLES).map(|(x, weight)| weight * x.powi(power)).sum();
            assert!((integral - 2.0 / f64::from(power + 1)).abs() < 1e-13, "x^{power}: {integral}");
        }
    }

    #[test]
    fn forward_scattering_is_contrast_squared_times_volume() {
        let expected = 1e-4 * CONTRAST * CONTRAST * PI * RADIUS * RADIUS * LENGTH;
        assert!((Cylinders::new(0.0).intensity(1e-8) / expected - 1.0).abs() < 1e-10);
    }

    #[test]
    fn one_radius_gives_the_value_that_sasmodels_tests_for() {
        let intensity = Cylinders::new(0.0).intensity(0.2) + BACKGROUND;
        assert!((intensity / 0.042_761_386_790_780_45 - 1.0).abs() < 1e-7, "{intensity}");
    }
}
