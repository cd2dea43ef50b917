//! The safe, typed layer above every backend. All checks of arguments, ranges and limits are made here.
//!
//! It is handed an opened device, and knows nothing of how that was chosen.

mod argument;
mod buffer;
mod checker;
mod clock;
mod context;
mod element;
mod fitted;
mod grid;
mod group;
mod hand_written;
mod kernel;
mod named;
mod observer;
mod pool;
mod program;
mod raw;
pub mod typed;
#[cfg(any(feature = "opencl", feature = "wgpu"))]
mod wrap;

pub use argument::{Argument, Arguments};
pub use buffer::Buffer;
pub use context::{Attachments, Context, Guard};
pub use grid::Grid;
pub use group::{Contribution, Group, Job};
pub use hand_written::{CSource, Declaration};
pub use kernel::{Kernel, KernelBuilder};
pub use named::NamedArguments;
pub use observer::{Call, Observer};
pub use program::Program;
