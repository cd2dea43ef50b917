//! A kernel as plain data: its parameters, its cost, what it needs of a device, and its bugs.

mod cost;
mod finding;
mod needs;
mod signature;
mod spec;
mod types;

pub use cost::{Cost, Effort};
pub use finding::{Check, Finding};
pub use needs::Needs;
pub use signature::{Access, Element, Layout, Parameter, Scalar, Signature};
pub use spec::{HandWritten, KernelParts, KernelSpec, Module, Source};
pub use types::{DataType, Member, Struct};
