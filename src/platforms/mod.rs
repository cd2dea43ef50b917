//! The backends of this build, and how several platforms act as one. Nothing here chooses, or leaves the process.

mod builtin;
#[cfg(feature = "native")]
mod native;
mod one_of;
mod union;

pub use builtin::{Builtin, builtin, is_builtin, makers_compute, serve_builtin};
pub use one_of::Either;
#[cfg(any(feature = "cuda", feature = "native", feature = "opencl", feature = "wgpu"))]
pub use one_of::OneOf4;
pub use union::Union;

/// The best device of any backend that the program was built with, chosen at run time.
///
/// After [`init`](crate::init), a driver is loaded into this process only once a worker has seen it behave.
// Declared down here because it is every type's default parameter. `choose` makes a platform of it.
pub struct Auto(pub(crate) Union<Builtin>);
