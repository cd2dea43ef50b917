//! Prefix sums.
//!
//! The elements are cut into short runs. Within a run they are added in order, and the runs' totals make a Fenwick
//! tree, as in `devpick::workgroup`. What precedes a run is the sum of the tree's blocks before it, the longest first.
//! A tile is a subtree, so its size changes no bit of the result, and nor does the strategy.

use super::recipe::{File, Recipe, input, output, uniform, wgsl};
use super::strategy::{Plan, Strategy, tune};
use super::{Bytes, arithmetic_of, expect_len, unsigned_like};
use crate::{Number, Platform, Result, Scalar, Slice};

/// The runs in the tile of a lone invocation.
const SERIAL_RUNS: usize = 256;
/// What each core reads twice in a row, and should find in its own cache the second time.
const CACHED_BYTES: usize = 256 << 10;
/// Where the nodes of `chained.wgsl` start.
const BOARD_HEADER_BYTES: usize = 16;

impl<T: Number, P: Platform> Slice<T, P> {
    /// Replaces each element with the sum of those up to it. Integers wrap, and floats are the same on every device.
    ///
    /// ```
    /// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
    /// let (mut counts, mut starts) = (context.upload(&[3u32, 1, 4])?, context.zeros(3)?);
    /// counts.exclusive_scan_into(&mut starts)?;
    /// counts.inclusive_scan()?;
    /// assert_eq!((starts.to_vec()?, counts.to_vec()?), (vec![0, 3, 4], vec![3, 4, 8]));
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn inclusive_scan(&mut self) -> Result<()> {
        Scan { scalar: arithmetic_of::<T>(), is_exclusive: false }.run(None, &mut self.cast_mut()?)
    }

    /// Replaces each element with the sum of those before it.
    pub fn exclusive_scan(&mut self) -> Result<()> {
        Scan { scalar: arithmetic_of::<T>(), is_exclusive: true }.run(None, &mut self.cast_mut()?)
    }

    /// [`Slice::inclusive_scan`], into a slice of the same length.
    pub fn inclusive_scan_into(&self, sums: &mut Self) -> Result<()> {
        self.scan_into(false, sums)
    }

    /// [`Slice::exclusive_scan`], into a slice of the same length.
    pub fn exclusive_scan_into(&self, sums: &mut Self) -> Result<()> {
        self.scan_into(true, sums)
    }

    fn scan_into(&self, is_exclusive: bool, sums: &mut Self) -> Result<()> {
        expect_len("the sums", sums, self.len())?;
        Scan { scalar: arithmetic_of::<T>(), is_exclusive }.run(Some(&self.cast()?), &mut sums.cast_mut()?)
    }
}

struct Scan {
    scalar: Scalar,
    is_exclusive: bool,
}

impl Scan {
    /// Without `values`, it is in place.
    fn run<P: Platform>(&self, values: Option<&Bytes<P>>, sums: &mut Bytes<P>) -> Result<()> {
        if sums.is_empty() {
            return Ok(());
        }
        let (context, size) = (&sums.context().clone(), self.scalar.size());
        let Plan { strategy, lanes, cores, .. } = Plan::of(context.device());
        // Part of the result's definition. The longest that lets a tile fit in a lane's share of workgroup memory.
        let run = if size == 4 { tune("RUN", 29) } else { 13 };
        let runs = if strategy == Strategy::Serial { SERIAL_RUNS } else { tune("RUNS", lanes) };
        let tiles = sums.len().div_ceil(runs * run * size);
        let recipe = |data: File| {
            let modules = [("data", data), ("tile", wgsl!("scan/tile.wgsl")), ("tree", wgsl!("scan/tree.wgsl"))];
            let recipe = modules.into_iter().fold(Recipe::default(), |recipe, (path, file)| recipe.module(path, file));
            recipe.alias("Number", self.scalar).size("RUN", run).size("RUNS", runs)
        };
        let apart = recipe(wgsl!("scan/apart.wgsl"));
        let writing = if values.is_some() { apart.clone() } else { recipe(wgsl!("scan/in_place.wgsl")) };
        let is_exclusive = u32::from(self.is_exclusive);
        let shared = || values.map(|values| input("values", values)).into_iter().chain([uniform("devpick_is_exclusive", &is_exclusive)]);

        if strategy == Strategy::Chained {
            let mut board = context.zeros(BOARD_HEADER_BYTES + (tiles * 2 * size).next_multiple_of(16))?;
            let recipe = writing.alias("Bits", unsigned_like(self.scalar)).size("PARTS", size / 2);
            let stage = recipe.compile(context, wgsl!("scan/chained.wgsl"), "scan")?;
            return stage.launch(tiles, shared().chain([output("sums", sums), output("board", &mut board)]));
        }
        let (file, batch, joining_lanes, exclusive) = match strategy {
            Strategy::Serial => (wgsl!("scan/serial.wgsl"), cores * tune("CACHED", CACHED_BYTES) / (runs * run * size), 1, self.is_exclusive),
            _ => (wgsl!("scan/passes.wgsl"), tiles, lanes, false),
        };
        let total = apart.clone().size("IS_EXCLUSIVE", false).compile(context, file, "total_tiles")?;
        let join = apart.size("LANES", joining_lanes).compile(context, wgsl!("scan/join.wgsl"), "join_tiles")?;
        let scan = writing.size("IS_EXCLUSIVE", exclusive).compile(context, file, "scan")?;
        let mut tree = context.scratch(tiles * size)?;
        let mut nodes = context.scratch(if strategy == Strategy::Serial { batch.min(tiles) * runs * size } else { 0 })?;
        for first in (0..tiles).step_by(batch) {
            let count = batch.min(tiles - first);
            let range = [first, first + count].map(|tile| tile as u32);
            let range = || uniform("devpick_tiles", &range);
            let values = input("values", values.unwrap_or(sums));
            total.launch(count, [values, range(), output("tree", &mut tree), output("nodes", &mut nodes)])?;
            join.launch(usize::from(tiles > 1), [range(), output("tree", &mut tree)])?;
            let written = [output("sums", sums), output("tree", &mut tree), output("nodes", &mut nodes)];
            scan.launch(count, shared().chain(written).chain([range()]))?;
        }
        Ok(())
    }
}
