//! Reductions. One kernel serves them all: it imports an `operation`, and the `terms` that apply its map.

mod custom;

pub use custom::Reduction;

use super::recipe::{File, Recipe, wgsl};
use super::strategy::{Plan, Strategy};
use super::{Bytes, arithmetic_of, fetch, items, keys};
use crate::{Argument, Buffer, Number, Platform, Pod, Result, Slice};
use devpick_core::fail;

/// The terms that a workgroup of `reduce.wgsl` combines.
const TILE: usize = 64 * 256;
const TOTALS: File = wgsl!("reduce/totals.wgsl");
const PASSED_IDENTITY: File = wgsl!("reduce/passed_identity.wgsl");
const STORED_IDENTITY: File = wgsl!("reduce/stored_identity.wgsl");
const ONE_INPUT: File = wgsl!("reduce/one_input.wgsl");
const TWO_INPUTS: File = wgsl!("reduce/two_inputs.wgsl");

/// The first call on a context compiles its kernels. Each method that returns a number waits for the device, and has a
/// twin that leaves it in a slice of one element, waits for nothing, and can be [recorded](crate::Context::record).
impl<T: Number, P: Platform> Slice<T, P> {
    /// The sum of the elements, or zero. Integers wrap. Floats are added pairwise, in the same order on every device.
    ///
    /// ```
    /// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
    /// let values = context.upload(&[3.0f32, -1.0, 4.0])?;
    /// assert_eq!((values.sum()?, values.max()?, values.argmin()?), (6.0, 4.0, 1));
    /// assert_eq!(values.slice(1..)?.dot(&values.slice(..2)?)?, -7.0);
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn sum(&self) -> Result<T> {
        fetch(self, |result| self.sum_into(result))
    }

    /// [`Slice::sum`], left on the device.
    pub fn sum_into(&self, result: &mut Self) -> Result<()> {
        self.add_up(TOTALS, self, result)
    }

    /// The sum of the products with a slice of the same length. Each is rounded, then added as in [`Slice::sum`].
    pub fn dot(&self, other: &Self) -> Result<T> {
        fetch(self, |result| self.dot_into(other, result))
    }

    /// [`Slice::dot`], left on the device.
    pub fn dot_into(&self, other: &Self, result: &mut Self) -> Result<()> {
        self.check_other("the other slice", other, self.len())?;
        self.add_up(TWO_INPUTS, other, result)
    }

    /// The element at [`Slice::argmin`], and so a NaN if there is one. An empty slice is an error.
    pub fn min(&self) -> Result<T> {
        fetch(self, |result| self.min_into(result))
    }

    /// [`Slice::min`], left on the device.
    pub fn min_into(&self, result: &mut Self) -> Result<()> {
        self.extreme_into(Extreme::Minimum, result)
    }

    /// The element at [`Slice::argmax`], and so a NaN if there is one. An empty slice is an error.
    pub fn max(&self) -> Result<T> {
        fetch(self, |result| self.max_into(result))
    }

    /// [`Slice::max`], left on the device.
    pub fn max_into(&self, result: &mut Self) -> Result<()> {
        self.extreme_into(Extreme::Maximum, result)
    }

    /// The index of the first NaN, or else of the first least element. An empty slice is an error.
    pub fn argmin(&self) -> Result<usize> {
        fetch(self, |index| self.argmin_into(index)).map(|index| index as usize)
    }

    /// [`Slice::argmin`], left on the device.
    pub fn argmin_into(&self, result: &mut Slice<u32, P>) -> Result<()> {
        self.place_into(Extreme::Minimum, result)
    }

    /// The index of the first NaN, or else of the first greatest element. An empty slice is an error.
    pub fn argmax(&self) -> Result<usize> {
        fetch(self, |index| self.argmax_into(index)).map(|index| index as usize)
    }

    /// [`Slice::argmax`], left on the device.
    pub fn argmax_into(&self, result: &mut Slice<u32, P>) -> Result<()> {
        self.place_into(Extreme::Maximum, result)
    }

    fn add_up(&self, terms: File, other: &Self, result: &mut Self) -> Result<()> {
        self.check_other("the result", result, 1)?;
        let recipe =
            Recipe::default().module("operation", wgsl!("reduce/sum.wgsl")).alias("Value", arithmetic_of::<T>());
        let zero = &[0; 8][..size_of::<T>()];
        let operation = Operation { recipe, terms, identity: zero, stored: None, parameter: zero };
        operation.run::<u8, u8>([&self.cast()?, &other.cast()?], self.len(), &mut result.cast_mut()?)
    }

    /// The `Value` of `extreme.wgsl`, whose first word is the index.
    fn find(&self, extreme: Extreme) -> Result<Buffer<u32, P>> {
        let (name, flip) = match extreme {
            Extreme::Minimum => ("minimum", [0; 4]),
            Extreme::Maximum => ("maximum", [u8::MAX; 4]),
        };
        if self.is_empty() {
            fail!(Argument, "an empty slice has no {name}");
        }
        let recipe = keys::recipe(T::WGSL_TYPE).module("operation", wgsl!("reduce/extreme.wgsl"));
        let operation =
            Operation { recipe, terms: ONE_INPUT, identity: &[u8::MAX; 12], stored: None, parameter: &flip };
        let (bytes, mut found) = (self.cast()?, self.context().scratch(3)?);
        operation.run::<u8, u8>([&bytes; 2], self.len(), &mut found.cast_mut()?).map(|()| found)
    }

    fn place_into(&self, extreme: Extreme, result: &mut Slice<u32, P>) -> Result<()> {
        self.check_other("the result", result, 1)?;
        let _turn = self.context().keep_runs_away(self.is_recorded() || result.is_recorded());
        result.copy_from_slice(&self.find(extreme)?.slice(..1)?)
    }

    fn extreme_into(&self, extreme: Extreme, result: &mut Self) -> Result<()> {
        self.check_other("the result", result, 1)?;
        let _turn = self.context().keep_runs_away(self.is_recorded() || result.is_recorded());
        let found = self.find(extreme)?;
        items::gather(&self.cast()?, items::words_in::<T>(), &found.slice(..1)?.cast()?, &mut result.cast_mut()?)
    }
}

#[derive(Clone, Copy)]
enum Extreme {
    Minimum,
    Maximum,
}

struct Operation<'a, P: Platform> {
    /// It has the module `operation`.
    recipe: Recipe,
    terms: File,
    /// The bytes of a `Value`.
    identity: &'a [u8],
    /// The same on the device, for a type that may not have the layout of a uniform.
    stored: Option<&'a Bytes<P>>,
    parameter: &'a [u8],
}

impl<P: Platform> Operation<'_, P> {
    /// `T` and `R` are bytes, or types of the user's that the launch is to check.
    fn run<T: Pod, R: Pod>(&self, [xs, ys]: [&Slice<T, P>; 2], count: usize, result: &mut Slice<R, P>) -> Result<()> {
        let (context, tiles) = (xs.context(), count.div_ceil(TILE));
        let _turn = context.keep_runs_away(xs.is_recorded() || ys.is_recorded() || result.is_recorded());
        let plan = Plan::of(context.device());
        let identity = self.stored.map_or(PASSED_IDENTITY, |_| STORED_IDENTITY);
        let recipe = self.recipe.clone().module("terms", self.terms).module("identity", identity);
        let recipe = recipe.size("LANES", plan.lanes).size("IS_CPU", plan.strategy == Strategy::Serial);
        let stage = recipe.compile(context, wgsl!("reduce/reduce.wgsl"), "reduce")?;
        // A launch would take plain numbers for the parts of vectors.
        let element_bytes = (xs.len() * size_of::<T>()).checked_div(count);
        for (buffer, what, bytes) in [("xs", "element", element_bytes), ("totals", "result", Some(self.identity.len()))]
        {
            if let Some((stride, bytes)) = stage.stride_of(buffer).zip(bytes).filter(|&(it, bytes)| it != bytes as u64)
            {
                fail!(Argument, "the reduction's {what} has {stride} bytes in WGSL, and {bytes} in Rust");
            }
        }
        let launch = |totals: &mut Slice<R, P>| {
            let identity = ("devpick_identity", self.stored.map_or(Argument::bytes(self.identity), Argument::from));
            let parameter = ("devpick_parameter", Argument::bytes(self.parameter));
            stage.launch(tiles, [("xs", xs.into()), ("ys", ys.into()), ("totals", totals.into()), identity, parameter])
        };
        match tiles {
            0 => result.cast_mut()?.write(0, self.identity),
            1 => launch(result),
            _ => {
                let mut totals = context.scratch(tiles * result.len())?;
                launch(&mut totals)?;
                Self { recipe: self.recipe.clone(), terms: TOTALS, ..*self }.run([&*totals; 2], tiles, result)
            }
        }
    }
}
