//! The safe, typed layer above every backend. All checks of arguments, ranges and limits are made here.
//!
//! It is handed an opened device, and knows nothing of how that was chosen.

mod argument;
mod buffer;
mod capture;
mod checker;
mod clock;
mod context;
mod element;
mod failures;
mod fitted;
mod grid;
mod group;
mod hand_written;
mod host_buffer;
mod kernel;
mod loaded;
mod named;
mod number;
mod observer;
mod pending;
mod pool;
mod profile;
mod program;
mod program_cache;
mod raw;
mod sequence;
mod shared;
mod slice;
mod span;
mod step;
pub mod typed;
mod watcher;
#[cfg(any(feature = "opencl", feature = "wgpu"))]
mod wrap;

pub use argument::{Argument, Arguments};
pub use buffer::Buffer;
pub use context::{Attachments, Context, Guard, LossHook};
pub use grid::Grid;
pub use group::{Contribution, Group, Job};
pub use hand_written::{CSource, Declaration};
pub use host_buffer::HostBuffer;
pub use kernel::{Kernel, KernelBuilder};
pub use named::NamedArguments;
pub use number::Number;
pub use observer::{Call, Observer};
pub use pending::Pending;
pub use profile::KernelTime;
pub use program::Program;
pub use raw::{RawBuffer, RawContext};
pub use sequence::Sequence;
pub use slice::{Slice, SliceMut, SliceRef};
