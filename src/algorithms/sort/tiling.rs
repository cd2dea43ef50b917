//! How one sort is cut into passes and tiles, and the kernels for that.

use crate::algorithms::recipe::{Stage, wgsl};
use crate::algorithms::strategy::{Plan, Strategy};
use crate::algorithms::{is_float, keys};
use crate::{Context, Platform, Result, Scalar};

/// The keys that each lane of `chained.wgsl` counts before a workgroup adds its counts to the totals.
pub const COUNTED_ROWS: usize = 128;
/// A note there has 30 bits, which must also count the padding of the last tile.
const MOST_CHAINED_KEYS: usize = (1 << 30) - (1 << 16);
/// Its notes are aligned to so many words.
const NOTES_ALIGNMENT: usize = 32;
/// The lanes of `tile.wgsl` that share a set of counters.
const TEAM: usize = 16;
/// Enough blocks for each core to even out their speeds.
const BLOCKS_PER_CORE: usize = 4;
/// A shorter block spends too much of its time on its counters.
const SHORTEST_BLOCK: usize = 4096;

pub struct Tiling {
    pub strategy: Strategy,
    pub lanes: usize,
    pub passes: usize,
    /// The keys of one workgroup.
    pub tile: usize,
    /// Those of a digit.
    bits: usize,
    /// The keys of one lane, unless it is serial.
    items: usize,
}

impl Tiling {
    pub fn of(Plan { mut strategy, lanes, cores, workgroup_bytes }: Plan, scalar: Scalar, count: usize) -> Self {
        if strategy == Strategy::Chained && count > MOST_CHAINED_KEYS {
            strategy = Strategy::Passes;
        }
        // Each digit needs a lane.
        let bits = if strategy == Strategy::Serial || lanes >= 256 { 8 } else { 4 };
        // The teams' counters, the shifts, the workgroup's scan, and the ticket with its padding.
        let other_bytes = size_of::<u32>() * (((lanes / TEAM + 1) << bits) + lanes + 4);
        // A longer tile writes longer runs, until its keys crowd the registers. A float's digit takes more of those.
        let most_bytes = if is_float(scalar) { 96 } else { 112 };
        let items = (workgroup_bytes.saturating_sub(other_bytes) / lanes).min(most_bytes) / scalar.size();
        let tile = match strategy {
            Strategy::Serial => count.div_ceil(BLOCKS_PER_CORE * cores).max(SHORTEST_BLOCK),
            Strategy::Passes | Strategy::Chained => lanes * items,
        };
        Self { strategy, lanes, passes: 8 * scalar.size() / bits, tile, bits, items }
    }

    /// The size of the kernels' `table`.
    pub fn table_words(&self, tiles: usize) -> usize {
        let (header, entries) = (self.passes + (self.passes << self.bits), tiles << self.bits);
        match self.strategy {
            Strategy::Chained => [header, entries].map(|words| words.next_multiple_of(NOTES_ALIGNMENT)).iter().sum(),
            Strategy::Serial | Strategy::Passes => entries,
        }
    }

    /// The kernels that count digits, and that move keys.
    pub fn compile<P: Platform>(
        &self,
        context: &Context<P>,
        scalar: Scalar,
        has_values: bool,
    ) -> Result<(Stage<P>, Stage<P>)> {
        let recipe = keys::recipe(scalar).module("digits", wgsl!("sort/digits.wgsl")).size("BITS", self.bits);
        let tiled = || {
            let recipe = recipe.clone().module("tile", wgsl!("sort/tile.wgsl")).size("TEAM", TEAM);
            recipe.size("LANES", self.lanes).size("ITEMS", self.items)
        };
        let (file, recipe) = match self.strategy {
            Strategy::Serial => (wgsl!("sort/serial.wgsl"), recipe),
            Strategy::Passes => (wgsl!("sort/passes.wgsl"), tiled()),
            Strategy::Chained => {
                (wgsl!("sort/chained.wgsl"), tiled().size("PASSES", self.passes).size("COUNTED_ROWS", COUNTED_ROWS))
            }
        };
        let count_digits = recipe.clone().size("HAS_VALUES", false).compile(context, file, "count_digits")?;
        Ok((count_digits, recipe.size("HAS_VALUES", has_values).compile(context, file, "sort")?))
    }
}
