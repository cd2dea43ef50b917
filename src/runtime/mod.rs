//! The safe, typed layer above every backend. All checks of arguments, ranges and limits are made here.

mod argument;
mod buffer;
mod context;
mod element;
mod fitted;
mod grid;
mod program;
mod raw;
mod spares;
#[cfg(any(feature = "opencl", feature = "wgpu"))]
mod wrap;

pub use argument::{Argument, Arguments};
pub use buffer::Buffer;
pub use context::Context;
pub(crate) use element::element_of;
pub use grid::Grid;
pub use program::Program;
