//! Elements that are only moved, and so may be of any type.

use super::recipe::{Recipe, Stage, input, output, wgsl};
use super::{Bytes, strategy::Plan};
use crate::{Platform, Result};

const WORD_BYTES: usize = 4;

/// The words in a `T`. For a user's type, call it in a public method's `const` block: the error then names their line.
pub const fn words_in<T>() -> usize {
    assert!(size_of::<T>().is_multiple_of(WORD_BYTES), "an element must be whole 4-byte words, as in WGSL");
    size_of::<T>() / WORD_BYTES
}

/// Sets each item of `target` to that of `source` which `indices` names.
pub fn gather<P: Platform>(source: &Bytes<P>, words: usize, indices: &Bytes<P>, target: &mut Bytes<P>) -> Result<()> {
    let (stage, workgroups) = for_each(indices, words, "gather")?;
    stage.launch(workgroups, [input("source", source), input("indices", indices), output("gathered", target)])
}

/// Sets each word to its index.
pub fn number<P: Platform>(indices: &mut Bytes<P>) -> Result<()> {
    let (stage, workgroups) = for_each(indices, 1, "number")?;
    stage.launch(workgroups, [output("numbered", indices)])
}

/// A kernel, and the workgroups that give it an invocation for each index.
fn for_each<P: Platform>(indices: &Bytes<P>, words: usize, entry: &'static str) -> Result<(Stage<P>, usize)> {
    let context = indices.context();
    let lanes = Plan::of(context.device()).lanes;
    let recipe = Recipe::default().size("LANES", lanes).size("WORDS", words);
    Ok((recipe.compile(context, wgsl!("items/items.wgsl"), entry)?, (indices.len() / WORD_BYTES).div_ceil(lanes)))
}
