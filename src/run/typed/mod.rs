//! What the bindings that `#[devpick::kernels]` generates are made of.
//!
//! A [`Kernel`] and a [`Program`] here are the plain ones with the type of their arguments attached, so every check of a
//! launch still holds. The other types stand for what WGSL has and Rust lacks. `docs/bindings.md` in the repository is
//! the manual.

mod entry;
mod job;
mod module;
mod real;
mod struct_buffer;
mod vectors;

pub use entry::{EntryPoint, Kernel, Program};
#[doc(no_inline)]
pub use half::f16;
pub use job::{Input, Output, Pair};
#[doc(hidden)]
pub use module::Module;
pub use real::Real;
pub use struct_buffer::{RuntimeSized, StructBuffer};
pub use vectors::{MatCx3, Vec3};
