//! A radix sort, from the least digit up. Each pass moves the keys to a spare buffer or back, and their number is even.

mod tiling;

use super::recipe::{input, output, uniform};
use super::strategy::{Plan, Strategy};
use super::{Bytes, items};
use crate::{Number, Platform, Pod, Result, Scalar, Slice};
use tiling::{COUNTED_ROWS, Tiling};

impl<T: Number, P: Platform> Slice<T, P> {
    /// Sorts the elements in ascending order. It is stable, -0.0 equals 0.0, and every NaN goes last.
    ///
    /// It needs room on the device for a copy of them. No device needs 64-bit types to sort those.
    ///
    /// ```
    /// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
    /// let (mut depths, mut ids) = (context.upload(&[2.5f32, -1.0, 2.5, 0.0])?, context.upload(&[0u32, 1, 2, 3])?);
    /// depths.sort_with_values(&mut ids)?;
    /// assert_eq!((depths.to_vec()?, ids.to_vec()?), (vec![-1.0, 0.0, 2.5, 2.5], vec![1, 3, 0, 2]));
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn sort(&mut self) -> Result<()> {
        sort(T::WGSL_TYPE, &mut self.cast_mut()?, None)
    }

    /// Sorts the elements as [`Slice::sort`] does, and moves those of a slice of the same length with them.
    ///
    /// A value may be any whole number of 4-byte words, such as a struct.
    pub fn sort_with_values<V: Pod>(&mut self, values: &mut Slice<V, P>) -> Result<()> {
        self.check_other("the values", values, self.len())?;
        let (words, count) = (const { items::words_in::<V>() }, self.len());
        let (keys, values) = (&mut *self.cast_mut()?, &mut *values.cast_mut()?);
        if words == 1 || count < 2 {
            return sort(T::WGSL_TYPE, keys, Some(values));
        }
        // Longer values move once, and their indices in each pass.
        let context = &values.context().clone();
        let _turn = context.keep_runs_away(keys.is_recorded() || values.is_recorded());
        let (mut indices, mut sorted) = (context.scratch(count * size_of::<u32>())?, context.scratch(values.len())?);
        items::number(&mut indices)?;
        sort(T::WGSL_TYPE, keys, Some(&mut indices))?;
        items::gather(values, words, &indices, &mut sorted)?;
        values.copy_from_slice(&sorted)
    }
}

fn sort<P: Platform>(scalar: Scalar, keys: &mut Bytes<P>, values: Option<&mut Bytes<P>>) -> Result<()> {
    let (context, count) = (&keys.context().clone(), keys.len() / scalar.size());
    if count < 2 {
        return Ok(());
    }
    let tiling = Tiling::of(Plan::of(context.device()), scalar, count);
    let (count_digits, sort) = tiling.compile(context, scalar, values.is_some())?;
    let (is_chained, tiles, block) =
        (tiling.strategy == Strategy::Chained, count.div_ceil(tiling.tile), tiling.tile as u32);

    let mut no_values = context.scratch(0)?;
    let values = values.unwrap_or(&mut no_values);
    let _turn = context.keep_runs_away(keys.is_recorded() || values.is_recorded());
    let mut spares = [context.scratch(keys.len())?, context.scratch(values.len())?];
    let (mut from, mut to) = ([keys, values], spares.each_mut().map(|spare| &mut **spare));
    let mut table = context.scratch(tiling.table_words(tiles) * size_of::<u32>())?;
    if is_chained {
        table.clear()?;
        let workgroups = count.div_ceil(tiling.lanes * COUNTED_ROWS);
        count_digits.launch(workgroups, [input("keys", from[0]), output("table", &mut table)])?;
    }
    for pass in 0..tiling.passes as u32 {
        let shared = || [uniform("devpick_pass", &pass), uniform("devpick_block", &block), input("keys", from[0])];
        if !is_chained {
            count_digits.launch(tiles, shared().into_iter().chain([output("table", &mut table)]))?;
            table.cast_mut::<u32>()?.exclusive_scan()?;
        }
        let [keys, values] = &mut to;
        let written = [output("table", &mut table), output("sorted_keys", keys), output("sorted_values", values)];
        sort.launch(tiles, shared().into_iter().chain([input("values", from[1])]).chain(written))?;
        std::mem::swap(&mut from, &mut to);
    }
    Ok(())
}
