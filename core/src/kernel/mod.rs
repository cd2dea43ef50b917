//! A kernel as plain data: its parameters, its cost and what it needs of a device.

mod cost;
mod needs;
mod signature;
mod spec;

pub use cost::{Cost, Effort};
pub use needs::Needs;
pub use signature::{Access, Element, Layout, Parameter, Scalar, Signature};
pub use spec::{HandWritten, KernelParts, KernelSpec, Source};
