//! Conjugate gradients. The vectors stay on the device, and only dot products come back.

use devpick::{Buffer, Context, Grid, Kernel, Platform, Result};
use std::num::NonZeroU16;

/// The workgroups that share a dot product. The host adds up their parts.
const PARTS: usize = 64;

/// -∇²u = 1 on the unit square, with u = 0 on its edge.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Problem {
    /// Unknowns along each axis.
    side: NonZeroU16,
    /// The residual at which to stop, as a share of the first one.
    tolerance: f32,
    max_iterations: u32,
}

#[derive(Debug)]
pub struct Solution {
    pub values: Vec<f32>,
    pub iterations: u32,
}

pub struct Kernels {
    laplacian: Kernel,
    add_scaled: Kernel,
    scale_and_add: Kernel,
    partial_dot: Kernel,
}

impl Kernels {
    pub fn new() -> Result<Self> {
        let entry = |name| Kernel::builder(include_str!("poisson.wgsl")).entry(name).build();
        Ok(Self {
            laplacian: entry("laplacian")?,
            add_scaled: entry("add_scaled")?,
            scale_and_add: entry("scale_and_add")?,
            partial_dot: entry("partial_dot")?,
        })
    }

    pub fn all(&self) -> [&Kernel; 4] {
        [&self.laplacian, &self.add_scaled, &self.scale_and_add, &self.partial_dot]
    }
}

impl Problem {
    /// The bytes of the four vectors.
    pub fn buffer_sizes(&self) -> [u64; 4] {
        [u64::from(self.side.get()).pow(2) * size_of::<f32>() as u64; 4]
    }

    /// `None` if it does not converge.
    pub fn solve<P: Platform>(&self, context: &Context<P>, kernels: &Kernels) -> Result<Option<Solution>> {
        let laplacian = context.compile(&kernels.laplacian)?;
        let add_scaled = context.compile(&kernels.add_scaled)?;
        let scale_and_add = context.compile(&kernels.scale_and_add)?;
        let partial_dot = context.compile(&kernels.partial_dot)?;
        let mut parts = context.zeros::<f32>(PARTS)?;
        let mut dot = |x: &Buffer<f32, P>, y: &Buffer<f32, P>| -> Result<f32> {
            partial_dot.launch(Grid::groups(PARTS), (x, y, &mut parts))?;
            Ok(parts.to_vec()?.iter().sum())
        };

        let side = usize::from(self.side.get());
        let (count, spacing) = (side * side, 1.0 / (side + 1) as f32);
        let mut values = context.zeros::<f32>(count)?;
        let mut product = context.zeros::<f32>(count)?;
        let mut residual = context.upload(&vec![spacing * spacing; count])?;
        let mut direction = context.zeros(count)?;
        direction.copy_from(0, &residual, ..)?;

        let mut square = dot(&residual, &residual)?;
        let goal = square * self.tolerance.powi(2);
        for iterations in 1..=self.max_iterations {
            laplacian.launch([side, side], (side as u32, &direction, &mut product))?;
            let step = square / dot(&direction, &product)?;
            add_scaled.launch(count, (step, &direction, &mut values))?;
            add_scaled.launch(count, (-step, &product, &mut residual))?;
            let previous = std::mem::replace(&mut square, dot(&residual, &residual)?);
            if square <= goal {
                return Ok(Some(Solution { values: values.to_vec()?, iterations }));
            }
            scale_and_add.launch(count, (square / previous, &residual, &mut direction))?;
        }
        Ok(None)
    }
}
