//! Compaction: count each tile's flags, scan the counts, and move what is kept.

use super::recipe::{Recipe, Stage, input, output, wgsl};
use super::strategy::{Plan, Strategy};
use super::{Bytes, items};
use crate::{Buffer, Context, Platform, Pod, Result, Slice};

/// The flags of each lane: odd, so that lanes meet in no bank of workgroup memory.
const RUN: usize = 15;

impl<T: Pod, P: Platform> Slice<T, P> {
    /// A new buffer of the elements whose flag is not zero, in their order. It waits to learn how many there are.
    ///
    /// An element may be any whole number of 4-byte words, such as a struct.
    ///
    /// ```
    /// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
    /// let (values, flags) = (context.upload(&[5.0f32, 6.0, 7.0])?, context.upload(&[1u32, 0, 1])?);
    /// assert_eq!(values.compact(&flags)?.to_vec()?, [5.0, 7.0]);
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn compact(&self, flags: &Slice<u32, P>) -> Result<Buffer<T, P>> {
        self.check_other("the flags", flags, self.len())?;
        let _turn = self.context().keep_runs_away(self.is_recorded() || flags.is_recorded());
        let (mut tiles, mut count) = (Tiles::count(flags)?, [0]);
        tiles.ends.read(tiles.ends.len() - 1, &mut count)?;
        let mut kept = self.context().scratch(count[0] as usize)?;
        tiles.keep(&self.cast()?, const { items::words_in::<T>() }, &mut kept.cast_mut()?).map(|()| kept)
    }

    /// [`Slice::compact`] with no wait: the elements go to the start of `kept`, and their number to `count`.
    ///
    /// The rest of `kept` stays as it was. If it is too short it takes the first that fit, and `count` is still of all.
    pub fn compact_into(&self, flags: &Slice<u32, P>, kept: &mut Self, count: &mut Slice<u32, P>) -> Result<()> {
        self.check_other("the flags", flags, self.len())?;
        self.check_other("what is kept", kept, kept.len())?;
        self.check_other("the count", count, 1)?;
        let is_recorded = self.is_recorded() || flags.is_recorded() || kept.is_recorded() || count.is_recorded();
        let _turn = self.context().keep_runs_away(is_recorded);
        let mut tiles = Tiles::count(flags)?;
        count.copy_from_slice(&tiles.ends.slice(tiles.ends.len() - 1..)?)?;
        tiles.keep(&self.cast()?, const { items::words_in::<T>() }, &mut kept.cast_mut()?)
    }
}

struct Tiles<'a, P: Platform> {
    flags: &'a Slice<u32, P>,
    plan: Plan,
    /// Where each tile's elements end. There is one even with no flags.
    ends: Buffer<u32, P>,
}

impl<'a, P: Platform> Tiles<'a, P> {
    fn count(flags: &'a Slice<u32, P>) -> Result<Self> {
        let (context, plan) = (flags.context(), Plan::of(flags.context().device()));
        if flags.is_empty() {
            return Ok(Self { flags, plan, ends: context.zeros(1)? });
        }
        let tiles = flags.len().div_ceil(plan.lanes * RUN);
        let mut ends = context.scratch(tiles)?;
        stage(context, plan, 1, "count_flags")?
            .launch(tiles, [("flags", flags.into()), ("ends", (&mut ends).into())])?;
        ends.inclusive_scan().map(|()| Self { flags, plan, ends })
    }

    fn keep(&mut self, source: &Bytes<P>, words: usize, kept: &mut Bytes<P>) -> Result<()> {
        if source.is_empty() || kept.is_empty() {
            return Ok(());
        }
        let entry = if self.plan.strategy == Strategy::Serial { "compact_in_order" } else { "compact" };
        let (tiles, flags, ends) = (self.ends.len(), ("flags", self.flags.into()), ("ends", (&mut self.ends).into()));
        let arguments = [flags, ends, input("source", source), output("kept", kept)];
        stage(source.context(), self.plan, words, entry)?.launch(tiles, arguments)
    }
}

fn stage<P: Platform>(context: &Context<P>, plan: Plan, words: usize, entry: &'static str) -> Result<Stage<P>> {
    let recipe = Recipe::default().size("LANES", plan.lanes).size("RUN", RUN).size("WORDS", words);
    recipe.compile(context, wgsl!("compact/compact.wgsl"), entry)
}
