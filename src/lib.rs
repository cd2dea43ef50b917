//! Write a compute kernel once, in WGSL, and run it on the best device that really works.
//!
//! ```
//! use devpick::{Auto, Kernel, Platform};
//!
//! const SCALE: &str = "
//!     @group(0) @binding(0) var<uniform> factor: f32;
//!     @group(0) @binding(1) var<storage, read_write> values: array<f32>;
//!     @compute @workgroup_size(256)
//!     fn scale(@builtin(global_invocation_id) id: vec3u) {
//!         if id.x < arrayLength(&values) { values[id.x] *= factor; }
//!     }";
//!
//! fn scale<P: Platform>(platform: P, data: &[f32]) -> devpick::Result<Vec<f32>> {
//!     let kernel = Kernel::wgsl(SCALE)?;
//!     let context = devpick::open(platform, &kernel)?;
//!     let mut values = context.upload(data)?;
//!     context.compile(&kernel)?.launch(data.len(), (2.0f32, &mut values))?;
//!     values.to_vec()
//! }
//!
//! devpick::init(); // first in `main`
//! assert_eq!(scale(Auto::new(), &[1.0, 2.0, 3.0])?, [2.0, 4.0, 6.0]);
//! # Ok::<(), devpick::Error>(())
//! ```
//!
//! The type parameter chooses the backend: [`Auto`] for the best of all, or one by name. A [`Kernel`] knows its own
//! arguments and needs, a [`Picker`] chooses a device for it and can say why, and the resulting [`Context`] makes
//! [`Buffer`]s and [`Program`]s. A [`Group`] shares a [`Job`] among several devices.
//!
//! `docs/library.md` in the repository lists the Cargo features, and says what is stable.
#![deny(unsafe_op_in_unsafe_fn)]

mod anonymous;
mod auto;
mod choices;
mod drivers;
pub mod files;
mod group;
mod hand_written;
pub mod health;
mod input;
mod kernel;
mod picker;
mod rating;
mod runtime;
pub mod settings;
mod visibility;
mod workers;
mod workload;

use devpick_host::{cache, digest};

pub use auto::Auto;
#[doc(no_inline)]
pub use bytemuck::{self, Pod};
pub use choices::Choice;
pub use devpick_core::compat;
pub use devpick_core::kernel::{Access, Cost, Effort, Layout, Parameter, Scalar, Signature};
pub use devpick_core::{
    Assessment, Backend, Class, Decision, Descriptor, Error, ErrorKind, Features, IntoSelector, Inventory, Limits,
    Needs, Origin, PciAddress, Platform, PlatformRecord, Position, Prediction, Preference, Problem, Properties,
    Property, Quirk, Rating, Result, Selector, Uuid, Verdict,
};
#[doc(inline)]
pub use devpick_isolate as isolate;
pub use group::{Contribution, Group, Job};
pub use hand_written::{CSource, Declaration};
pub use kernel::{Kernel, KernelBuilder};
pub use picker::{Claim, Picker, open};
pub use runtime::{Argument, Arguments, Buffer, Context, Grid, Program};
pub use workers::init;
pub use workload::Workload;

#[cfg(feature = "cuda")]
#[doc(hidden)]
pub use devpick_backend_cuda as cuda;
#[cfg(feature = "cuda")]
pub use devpick_backend_cuda::{Cuda, cudarc};
#[cfg(feature = "mock")]
#[doc(inline)]
pub use devpick_backend_mock as mock;
#[cfg(feature = "native")]
pub use devpick_backend_native::Native;
#[cfg(feature = "opencl")]
pub use devpick_backend_opencl::{OpenCl, opencl3};
#[cfg(feature = "wgpu")]
pub use devpick_backend_wgpu::{Wgpu, wgpu};
#[cfg(feature = "mock")]
#[doc(no_inline)]
pub use mock::Mock;
