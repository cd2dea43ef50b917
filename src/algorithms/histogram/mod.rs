//! Histograms with bins of equal width.

use super::range::{self, Floats};
use super::recipe::{Recipe, input, output, uniform, wgsl};
use super::{is_float, strategy::Plan, unsigned_like};
use crate::{Argument, Number, Platform, Result, Scalar, Slice};
use devpick_core::fail;
use std::ops::RangeBounds;

/// The elements that each lane counts before a workgroup adds its counts to the totals.
const ROWS: usize = 128;
/// Up to so many bins for each lane are counted in workgroup memory first.
const SHARED_BINS_PER_LANE: usize = 16;
const MOST_BINS: usize = 1 << 28;

impl<T: Number, P: Platform> Slice<T, P> {
    /// How many elements lie in each of `bins` equal parts of `range`. Others are left out, as is NaN.
    ///
    /// A bin has its lower edge. With `low..=high` the last also has the upper one, as in NumPy. A range of integers
    /// is divided as the numbers that it holds, so `0..=255` in 256 bins counts each by itself.
    ///
    /// ```
    /// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
    /// let speeds = context.upload(&[0.1f32, 0.5, 0.7, 1.0, 9.0])?;
    /// assert_eq!(speeds.histogram(0.0..=1.0, 2)?, [1, 3]);
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn histogram(&self, range: impl RangeBounds<T>, bins: usize) -> Result<Vec<u32>> {
        check_bins(bins)?;
        let mut counts = self.context().scratch(bins)?;
        self.histogram_into(range, &mut counts)?;
        counts.to_vec()
    }

    /// [`Slice::histogram`] with no wait. It overwrites `counts`, which has an element for each bin.
    pub fn histogram_into(&self, range: impl RangeBounds<T>, counts: &mut Slice<u32, P>) -> Result<()> {
        self.check_other("the counts", counts, counts.len())?;
        check_bins(counts.len())?;
        let (scalar, context) = (T::WGSL_TYPE, self.context());
        let of_range = if is_float(scalar) { Bins::of_floats } else { Bins::of_integers };
        let Bins { within, edges, per_unit } = of_range(&range, counts.len())?;
        let _turn = context.keep_runs_away(self.is_recorded() || counts.is_recorded());
        counts.clear()?;
        if self.is_empty() {
            return Ok(());
        }
        let single = per_unit as f32;
        let (real, per_unit) = match scalar {
            Scalar::F64 => (Scalar::F64, Argument::value(&per_unit)),
            _ => (Scalar::F32, Argument::value(&single)),
        };
        let distance = if is_float(scalar) { scalar } else { unsigned_like(scalar) };
        let lanes = Plan::of(context.device()).lanes;
        let recipe = Recipe::default().alias("Number", scalar).alias("Distance", distance).alias("Real", real);
        let recipe = recipe.size("LANES", lanes).size("ROWS", ROWS).size("SHARED_BINS", lanes * SHARED_BINS_PER_LANE);
        let stage = recipe.compile(context, wgsl!("histogram/histogram.wgsl"), "histogram")?;
        let (values, edges, mut counts) =
            (self.cast()?, context.upload(bytemuck::cast_slice(&edges))?, counts.cast_mut()?);
        let arguments = [
            uniform("devpick_within", &within),
            ("devpick_bins_per_unit", per_unit),
            input("values", &values),
            input("edges", &edges),
            output("counts", &mut counts),
        ];
        stage.launch(self.len().div_ceil(lanes * ROWS), arguments)
    }
}

fn check_bins(bins: usize) -> Result<()> {
    if !(1..=MOST_BINS).contains(&bins) {
        fail!(Argument, "a histogram has from 1 to {MOST_BINS} bins, and {bins} were asked for");
    }
    Ok(())
}

struct Bins<T> {
    /// The least and the greatest number that is counted.
    within: [T; 2],
    /// Where each starts, but for those at the end that no number can be in.
    edges: Vec<T>,
    per_unit: f64,
}

impl<T: Number> Bins<T> {
    fn of_integers(range: &impl RangeBounds<T>, bins: usize) -> Result<Self> {
        let (first, last) = range::integers(range)?.into_inner();
        let width = (last - first + 1) as u128;
        let edges = (0..bins as u128).map(|bin| first + (bin * width).div_ceil(bins as u128) as i128);
        Ok(Self {
            within: [first, last].map(range::wrapped),
            edges: edges.take_while(|&edge| edge <= last).map(range::wrapped).collect(),
            per_unit: bins as f64 / width as f64,
        })
    }

    fn of_floats(range: &impl RangeBounds<T>, bins: usize) -> Result<Self> {
        let Floats { within, ends: [low, high] } = Floats::of(range)?;
        let step = (high - low) / bins as f64;
        let edges = (0..bins).map(|bin| range::rounded(bin as f64 * step + low)).collect();
        // It is only for a guess, and must stay finite.
        Ok(Self { within, edges, per_unit: step.recip().min(f32::MAX.into()) })
    }
}
