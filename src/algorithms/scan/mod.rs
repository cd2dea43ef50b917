//! Prefix sums.
//!
//! The elements are cut into short runs. Within a run they are added in order, and the runs' totals make a Fenwick
//! tree, as in `devpick::workgroup`. What precedes a run is the sum of the tree's blocks before it, the longest first.
//! A tile is a subtree, so its size changes no bit of the result, and nor does the strategy.

use super::recipe::{Recipe, Stage, input, output, uniform, wgsl};
use super::strategy::{Plan, Strategy};
use super::{Bytes, arithmetic_of, is_float, unsigned_like};
use crate::{Argument, Context, Number, Platform, Result, Scalar, Slice};
use std::ops::Range;

/// The runs in the tile of a lone invocation.
const SERIAL_RUNS: usize = 256;
/// What each core reads twice in a row, and should find in its own cache the second time.
const CACHED_BYTES: usize = 512 << 10;
/// `chained.wgsl` needs a lane for each total that a tile may wait for.
const CHAINED_LANES: usize = 256;
/// Where its totals start.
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
        scan(None, self, false)
    }

    /// Replaces each element with the sum of those before it.
    pub fn exclusive_scan(&mut self) -> Result<()> {
        scan(None, self, true)
    }

    /// [`Slice::inclusive_scan`], into a slice of the same length.
    pub fn inclusive_scan_into(&self, sums: &mut Self) -> Result<()> {
        self.check_other("the sums", sums, self.len())?;
        scan(Some(self), sums, false)
    }

    /// [`Slice::exclusive_scan`], into a slice of the same length.
    pub fn exclusive_scan_into(&self, sums: &mut Self) -> Result<()> {
        self.check_other("the sums", sums, self.len())?;
        scan(Some(self), sums, true)
    }
}

struct Scan<'a, P: Platform> {
    context: &'a Context<P>,
    scalar: Scalar,
    is_exclusive: u32,
    /// `None` in place.
    values: Option<&'a Bytes<P>>,
    sums: &'a mut Bytes<P>,
}

fn scan<T: Number, P: Platform>(
    values: Option<&Slice<T, P>>,
    sums: &mut Slice<T, P>,
    is_exclusive: bool,
) -> Result<()> {
    let context = &sums.context().clone();
    let _turn = context.keep_runs_away(sums.is_recorded() || values.is_some_and(Slice::is_recorded));
    let values = values.map(Slice::cast).transpose()?;
    let (scalar, is_exclusive) = (arithmetic_of::<T>(), is_exclusive.into());
    Scan { context, scalar, is_exclusive, values: values.as_deref(), sums: &mut sums.cast_mut()? }.run()
}

impl<P: Platform> Scan<'_, P> {
    fn run(self) -> Result<()> {
        let Plan { strategy, lanes, cores, .. } = Plan::of(self.context.device());
        // A tile that waits keeps its workgroup memory meanwhile.
        let may_wait = || lanes == CHAINED_LANES && self.context.device().has_ample_workgroup_memory();
        match strategy {
            _ if self.sums.is_empty() => Ok(()),
            Strategy::Serial => self.serial(cores),
            Strategy::Chained if may_wait() => self.chained(),
            Strategy::Chained | Strategy::Passes => self.in_passes(lanes),
        }
    }

    /// It is part of a float's result. These are the longest that fit a lane's share of workgroup memory.
    fn run_len(&self) -> usize {
        if self.scalar.size() == 4 { 29 } else { 13 }
    }

    fn tile_bytes(&self, runs: usize) -> usize {
        runs * self.run_len() * self.scalar.size()
    }

    fn tiles(&self, runs: usize) -> usize {
        self.sums.len().div_ceil(self.tile_bytes(runs))
    }

    fn recipe(&self, runs: usize, is_in_place: bool) -> Recipe {
        let data = if is_in_place { wgsl!("scan/in_place.wgsl") } else { wgsl!("scan/apart.wgsl") };
        let recipe = Recipe::default().module("data", data).alias("Number", self.scalar);
        recipe.module("tree", wgsl!("scan/tree.wgsl")).size("RUN", self.run_len()).size("RUNS", runs)
    }

    fn launch<'a>(
        &'a mut self,
        stage: &Stage<P>,
        workgroups: usize,
        others: impl IntoIterator<Item = (&'a str, Argument<'a, P>)>,
    ) -> Result<()> {
        let own = [uniform("devpick_is_exclusive", &self.is_exclusive), output("sums", self.sums)];
        stage.launch(workgroups, own.into_iter().chain(self.values.map(|it| input("values", it))).chain(others))
    }

    /// Completes the tree's nodes for a range of tiles.
    fn join(&self, lanes: usize, tree: &mut Bytes<P>, tiles: Range<usize>) -> Result<()> {
        // The first tile is a node by itself.
        if tiles.end < 2 {
            return Ok(());
        }
        let recipe = self.recipe(lanes, false).size("LANES", lanes);
        let stage = recipe.compile(self.context, wgsl!("scan/join.wgsl"), "join_tiles")?;
        stage.launch(1, [uniform("devpick_tiles", &[tiles.start as u32, tiles.end as u32]), output("tree", tree)])
    }

    fn chained(mut self) -> Result<()> {
        let (tiles, parts) = (self.tiles(CHAINED_LANES), self.scalar.size() / 2);
        let recipe = self.recipe(CHAINED_LANES, self.values.is_none()).alias("Bits", unsigned_like(self.scalar));
        let recipe = recipe.module("tile", wgsl!("scan/tile.wgsl")).size("PARTS", parts);
        let stage = recipe.compile(self.context, wgsl!("scan/chained.wgsl"), "scan")?;
        let mut board = self.context.zeros(BOARD_HEADER_BYTES + 2 * tiles * parts * size_of::<u32>())?;
        self.launch(&stage, tiles, [output("board", &mut board)])
    }

    fn in_passes(mut self, lanes: usize) -> Result<()> {
        let (file, tiles) = (wgsl!("scan/passes.wgsl"), self.tiles(lanes));
        let mut tree = self.context.scratch(tiles * self.scalar.size())?;
        if tiles > 1 {
            let total = self.recipe(lanes, false).compile(self.context, file, "total_tiles")?;
            total.launch(tiles, [input("values", self.values.unwrap_or(self.sums)), output("tree", &mut tree)])?;
            self.join(lanes, &mut tree, 0..tiles)?;
        }
        let stage = self.recipe(lanes, self.values.is_none()).compile(self.context, file, "scan")?;
        self.launch(&stage, tiles, [output("tree", &mut tree)])
    }

    fn serial(mut self, cores: usize) -> Result<()> {
        let tiles = self.tiles(SERIAL_RUNS);
        let batch = (cores * CACHED_BYTES / self.tile_bytes(SERIAL_RUNS)).min(tiles);
        let recipe = self.recipe(SERIAL_RUNS, self.values.is_none()).size("IS_EXCLUSIVE", self.is_exclusive == 1);
        let stage =
            recipe.size("IS_FLOAT", is_float(self.scalar)).compile(self.context, wgsl!("scan/serial.wgsl"), "scan")?;
        let mut tree = self.context.scratch(tiles * self.scalar.size())?;
        let mut nodes = self.context.zeros(batch * SERIAL_RUNS * self.scalar.size())?;
        let mut scanned = tiles;
        for totalled in (0..tiles + batch).step_by(batch) {
            let firsts = [scanned as u32, totalled as u32];
            let others = [uniform("devpick_tiles", &firsts), output("tree", &mut tree), output("nodes", &mut nodes)];
            self.launch(&stage, batch, others)?;
            if totalled < tiles {
                self.join(1, &mut tree, totalled..tiles.min(totalled + batch))?;
            }
            scanned = totalled;
        }
        Ok(())
    }
}
