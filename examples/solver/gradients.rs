//! Conjugate gradients. The vectors stay on the device, and only dot products come back.

use devpick::{Context, Platform, Real, Result};
use poisson::{AddScaled, Laplacian, Programs, ScaleAndAdd};
use std::num::NonZeroU16;

#[devpick::kernels("examples/solver/poisson.wgsl", real = f32 | f64)]
pub mod poisson {}

/// -∇²u = 1 on the unit square, with u = 0 on its edge.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Problem {
    /// Unknowns along each axis.
    side: NonZeroU16,
    /// The residual at which to stop, as a share of the first one.
    tolerance: f64,
    max_iterations: u32,
}

#[derive(Debug)]
pub struct Solution {
    pub values: Vec<f64>,
    pub iterations: u32,
}

impl Problem {
    /// The bytes of the four vectors.
    pub fn buffer_sizes<R: Real>(&self) -> [u64; 4] {
        [u64::from(self.side.get()).pow(2) * size_of::<R>() as u64; 4]
    }

    /// `None` if it does not converge.
    pub fn solve<R: Real, P: Platform>(&self, context: &Context<P>) -> Result<Option<Solution>> {
        let Programs { laplacian, add_scaled, scale_and_add } = poisson::compile::<R, P>(context)?;
        let side = usize::from(self.side.get());
        let (count, spacing) = (side * side, R::from_f64(1.0 / (side + 1) as f64));
        let (mut values, mut product) = (context.zeros(count)?, context.zeros(count)?);
        let mut residual = context.upload(&vec![spacing * spacing; count])?;
        let mut direction = residual.try_clone()?;

        let mut square = residual.dot(&residual)?;
        let goal = square * R::from_f64(self.tolerance.powi(2));
        for iterations in 1..=self.max_iterations {
            laplacian.launch([side, side], Laplacian { side: side as u32, x: &direction, out: &mut product })?;
            let step = square / direction.dot(&product)?;
            add_scaled.launch(count, AddScaled { factor: step, x: &direction, out: &mut values })?;
            add_scaled.launch(count, AddScaled { factor: -step, x: &product, out: &mut residual })?;
            let previous = std::mem::replace(&mut square, residual.dot(&residual)?);
            if square <= goal {
                return Ok(Some(Solution { values: values.to_vec()?.into_iter().map(R::into).collect(), iterations }));
            }
            scale_and_add
                .launch(count, ScaleAndAdd { factor: square / previous, x: &residual, out: &mut direction })?;
        }
        Ok(None)
    }
}
