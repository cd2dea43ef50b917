//! A radix sort, from the least digit up. Each pass moves the keys to a spare buffer or back, and their number is even.

use super::recipe::{input, output, uniform, wgsl};
use super::strategy::{Plan, Strategy, tune};
use super::{Bytes, expect_len, items, keys};
use crate::{Number, Platform, Pod, Result, Scalar, Slice};

/// A note of `chained.wgsl` has 30 bits, which must also count the padding of the last tile.
const MOST_CHAINED_KEYS: usize = (1 << 30) - (1 << 16);
/// The keys that each lane counts before a workgroup adds its counts to the totals.
const COUNTED_ROWS: usize = 128;
/// Enough blocks for each core to even out their speeds.
const BLOCKS_PER_CORE: usize = 4;
/// A shorter block spends too much of its time on its counters.
const SHORTEST_BLOCK: usize = 4096;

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
        expect_len("the values", values, self.len())?;
        let (words, count) = (items::words_in::<V>(), self.len());
        let (keys, values) = (&mut *self.cast_mut()?, &mut *values.cast_mut()?);
        if words == 1 || count < 2 {
            return sort(T::WGSL_TYPE, keys, Some(values));
        }
        // Longer values move once, and their indices in each pass.
        let context = &values.context().clone();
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
    let Plan { strategy, lanes, cores, workgroup_bytes } = Plan::of(context.device());
    let strategy = if strategy == Strategy::Chained && count > MOST_CHAINED_KEYS { Strategy::Passes } else { strategy };
    let lanes = tune("LANES", lanes);
    // Each digit needs a lane.
    let bits = if strategy == Strategy::Serial || lanes >= 256 { 8 } else { 4 };
    let (digits, passes) = (1 << bits, 8 * scalar.size() / bits);
    // The words of the teams' counters, the shifts, the workgroup's scan, and the ticket with its padding.
    let other_bytes = 4 * (lanes / 16 * digits + digits + lanes + 4);
    let items = (workgroup_bytes.saturating_sub(other_bytes) / lanes).min(4 * tune("ITEMS", 20)) / scalar.size();
    let (file, tile) = match strategy {
        Strategy::Serial => (wgsl!("sort/serial.wgsl"), count.div_ceil(BLOCKS_PER_CORE * cores).max(SHORTEST_BLOCK)),
        Strategy::Passes => (wgsl!("sort/passes.wgsl"), lanes * items),
        Strategy::Chained => (wgsl!("sort/chained.wgsl"), lanes * items),
    };
    let tiles = count.div_ceil(tile);
    let recipe = keys::recipe(scalar).module("digits", wgsl!("sort/digits.wgsl")).module("tile", wgsl!("sort/tile.wgsl"));
    let recipe = recipe.size("BITS", bits).size("PASSES", passes).size("LANES", lanes).size("ITEMS", items);
    let recipe = recipe.size("COUNTED_ROWS", COUNTED_ROWS).size("LOOK", tune("LOOK", 4));
    let count_digits = recipe.clone().size("HAS_VALUES", false).compile(context, file, "count_digits")?;
    let sort = recipe.size("HAS_VALUES", values.is_some()).compile(context, file, "sort")?;

    let mut no_values = context.scratch(0)?;
    let values = values.unwrap_or(&mut no_values);
    let mut spares = [context.scratch(keys.len())?, context.scratch(values.len())?];
    let (mut from, mut to) = ([keys, values], spares.each_mut().map(|spare| &mut **spare));
    let header = if strategy == Strategy::Chained { (passes * (1 + digits)).next_multiple_of(32) } else { 0 };
    let mut table = context.scratch::<u32>(header + (tiles * digits).next_multiple_of(header.clamp(1, 32)))?;
    if strategy == Strategy::Chained {
        table.clear()?;
        let workgroups = count.div_ceil(lanes * COUNTED_ROWS);
        count_digits.launch(workgroups, [input("keys", from[0]), output("table", &mut table.cast_mut()?)])?;
    }
    let block = tile as u32;
    for pass in 0..passes as u32 {
        let shared = || [uniform("devpick_pass", &pass), uniform("devpick_block", &block), input("keys", from[0])];
        if strategy != Strategy::Chained {
            count_digits.launch(tiles, shared().into_iter().chain([("table", (&mut table).into())]))?;
            table.exclusive_scan()?;
        }
        let mut table = table.cast_mut()?;
        let [sorted_keys, sorted_values] = &mut to;
        let moved = [input("values", from[1]), output("sorted_keys", sorted_keys), output("sorted_values", sorted_values)];
        sort.launch(tiles, shared().into_iter().chain(moved).chain([output("table", &mut table)]))?;
        std::mem::swap(&mut from, &mut to);
    }
    Ok(())
}
