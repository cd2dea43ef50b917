//! The part of devpick that touches nothing: what a device is, what a kernel needs, and which device wins.
//!
//! There is no driver, file, environment, clock or global state here, so a recorded [`Inventory`] gives the same
//! [`Decision`] anywhere. Programs that run kernels depend on `devpick`, which re-exports what they need.
//!
//! ```
//! use devpick_core::{Backend, Class, Descriptor, Inventory, Position, Request, select};
//!
//! let at = |platform| Position::new(Backend::OpenCl, platform, 0);
//! let machine = Inventory::from_iter([
//!     Descriptor::new(at(0), "Xeon", Class::Cpu),
//!     Descriptor::new(at(1), "RTX 4090", Class::Discrete),
//! ]);
//! assert_eq!(select(&machine, &Request::default()).device()?.name, "RTX 4090");
//! # Ok::<(), devpick_core::Error>(())
//! ```
#![deny(unsafe_op_in_unsafe_fn)]

pub mod backend;
pub mod compat;
pub mod config;
mod device;
mod error;
#[doc(hidden)]
pub mod graphics;
mod into_selector;
mod inventory;
pub mod kernel;
mod knowledge;
#[doc(hidden)]
pub mod opencl;
#[doc(hidden)]
pub mod plan;
mod policy;
mod selector;
#[doc(hidden)]
pub mod text;
mod variables;

#[doc(inline)]
pub use backend::Platform;
pub use device::{
    Backend, Checkup, Class, Descriptor, Features, Health, Limits, PciAddress, Position, Properties, Property, Rating,
    Uuid,
};
pub use error::{Error, ErrorKind, Result};
pub use into_selector::IntoSelector;
pub use inventory::{Inventory, PlatformRecord, Problem};
pub use kernel::Needs;
pub use knowledge::Quirk;
pub use policy::{Assessment, Decision, Origin, Prediction, Preference, Request, Verdict, Workload, select};
pub use selector::Selector;
pub use variables::Variables;
