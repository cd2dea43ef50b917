//! The front end for WGSL kernels, shared by devpick's backends. It touches no device.
//!
//! A kernel and its imports are linked into one text, which naga parses and validates.
//! Lowering then turns its IR into the much smaller one in [`ir`], where all that is
//! particular to WGSL has been spelt out once: layout, built-in functions, wrapping and guarded arithmetic, bounds,
//! zeroing and uniformity. The [`c`] emitter and the native compiler have only that to translate.
//!
//! A backend starts from [`Lowered::of`] or [`c::for_kernel`], and the checker from [`Observed::of`]. Programs use
//! `devpick::Kernel` instead.
#![deny(unsafe_code)]

mod alignment;
mod blocks;
pub mod c;
pub mod claims;
mod cost;
mod debugging;
mod filters;
mod inference;
pub mod ir;
mod lets;
mod library;
mod limits;
mod link;
mod listing;
mod lower;
mod lowered;
mod observed;
mod operands;
mod passes;
mod pointers;
mod prelude;
mod reflect;
mod returns;
mod shader;
mod tables;
mod tokens;

pub use blocks::{functions_mut, inner_blocks, inner_blocks_mut};
pub use limits::with_deep_stack;
pub use link::gather;
pub use listing::Line;
pub use lowered::Lowered;
pub use observed::Observed;
pub use passes::{regroup, stretches, uniformity};
pub use reflect::{Constant, EntryPoint, Interface, Number, Override};
pub use shader::Shader;

use devpick_core::Result;
use devpick_core::kernel::{KernelParts, KernelSpec, Source};

/// Checks that every backend can compile `source`, and works out its signature and needs.
#[expect(unsafe_code, reason = "this is the check that a sealed kernel vouches for")]
pub fn check(mut source: Source) -> Result<KernelSpec> {
    let (lowered, signature, needs, cost) = limits::with_deep_stack(|| {
        let shader = Shader::parse_here(&source)?;
        let lowered = Lowered::new(&shader)?;
        let signature = reflect::signature(&shader);
        let needs = reflect::needs(&shader, &signature, &lowered.program);
        let cost = cost::of(&lowered.program);
        Ok((lowered, signature, needs, cost))
    })?;
    source.entry = Some(lowered.program.name.clone());
    let mut parts = KernelParts::new(source, signature, needs);
    parts.cost = cost;
    // SAFETY: the signature and the program were both made from this source just now.
    Ok(unsafe { KernelSpec::new_unchecked(parts).with_lowered(lowered) })
}
