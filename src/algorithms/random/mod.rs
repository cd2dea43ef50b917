//! Random fills. An element depends only on the seed and on its index in the slice.

use super::range::{self, Floats};
use super::recipe::{Recipe, output, uniform, wgsl};
use super::{arithmetic_of, is_float, strategy::Plan};
use crate::{Number, Platform, Real, Result, Scalar, Slice};
use devpick_core::fail;
use std::ops::RangeBounds;

/// The bytes in a block of Philox.
const BLOCK_BYTES: usize = 16;

impl<T: Number, P: Platform> Slice<T, P> {
    /// Fills it with random numbers that are uniform in `range`. A seed gives the same ones on every device.
    ///
    /// For integers the range may be open, and `..` is every bit. Each run of a [sequence](crate::Sequence) repeats
    /// its numbers, until `set("random_stream", n)` gives it others for each `u32`.
    ///
    /// ```
    /// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
    /// let mut dice = context.zeros::<u32>(1000)?;
    /// dice.fill_uniform(42, 1..=6)?;
    /// assert_eq!((dice.min()?, dice.max()?), (1, 6));
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn fill_uniform(&mut self, seed: u64, range: impl RangeBounds<T>) -> Result<()> {
        if is_float(T::WGSL_TYPE) {
            let Floats { within: [first, last], ends: [low, high] } = Floats::of(&range)?;
            return self.fill_floats(seed, false, [range::rounded(low), range::rounded(high - low), first, last]);
        }
        let (first, last) = range::integers(&range)?.into_inner();
        let recipe = Recipe::default().module("draw", wgsl!("random/integers.wgsl"));
        self.fill_by(recipe, BLOCK_BYTES / (2 * size_of::<T>()), seed, [first, last - first, 0, 0].map(range::wrapped))
    }

    fn fill_floats(&mut self, seed: u64, is_normal: bool, shape: [T; 4]) -> Result<()> {
        let standard =
            if T::WGSL_TYPE == Scalar::F64 { wgsl!("random/doubles.wgsl") } else { wgsl!("random/singles.wgsl") };
        let recipe = Recipe::default().module("draw", wgsl!("random/floats.wgsl")).module("standard", standard);
        self.fill_by(recipe.size("IS_NORMAL", is_normal), BLOCK_BYTES / size_of::<T>(), seed, shape)
    }

    fn fill_by(&mut self, recipe: Recipe, per_block: usize, seed: u64, shape: [T; 4]) -> Result<()> {
        let lanes = Plan::of(self.context().device()).lanes;
        let recipe = recipe.alias("Number", arithmetic_of::<T>()).size("LANES", lanes).size("PER_BLOCK", per_block);
        let stage = recipe.compile(self.context(), wgsl!("random/fill.wgsl"), "fill_random")?;
        let (tiles, zero, mut values) = (self.len().div_ceil(lanes * per_block), T::zeroed(), self.cast_mut()?);
        let arguments = [
            uniform("devpick_seed", &seed),
            uniform("random_stream", &0u32),
            uniform("devpick_shape", &shape),
            uniform("devpick_zero", &zero),
            output("values", &mut values),
        ];
        stage.launch(tiles, arguments)
    }
}

impl<R: Real, P: Platform> Slice<R, P> {
    /// Fills it with normally distributed numbers. A seed gives the same ones on every device, but for rounding.
    pub fn fill_normal(&mut self, seed: u64, mean: R, deviation: R) -> Result<()> {
        if !(mean.is_finite() && deviation.is_finite() && deviation >= R::zero()) {
            fail!(Argument, "no normal distribution has the mean {mean} and the standard deviation {deviation}");
        }
        self.fill_floats(seed, true, [mean, deviation, R::zero(), R::zero()])
    }
}
