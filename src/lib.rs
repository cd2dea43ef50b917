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
//! [`Buffer`]s and [`Program`]s. A [`Slice`] is a range of a buffer, a [`Pending`] is a result that does not block,
//! and a [`Sequence`] replays many launches as one. A [`Group`] shares a [`Job`] among several devices.
//!
//! A slice can [sum](Slice::sum), [scan](Slice::inclusive_scan), [sort](Slice::sort), [compact](Slice::compact) and
//! [count](Slice::histogram) its elements, and [fill](Slice::fill_uniform) itself with random numbers.
//!
//! For a kernel in a file, `#[devpick::kernels("src/scale.wgsl")] mod gpu {}` generates its structs and a [`typed`]
//! program for each entry point, so that a wrong argument does not compile.
//!
//! The [`backend`] module is for adding another API.
//!
//! `docs/library.md` in the repository lists the Cargo features, and says what is stable.
#![deny(unsafe_op_in_unsafe_fn)]

mod algorithms;
pub mod backend;
mod choose;
mod machine;
mod platforms;
mod record;
mod run;

/// Inventories on disk.
pub mod files {
    pub use crate::record::{load_inventory, read_inventory, recording, save_inventory};
}

/// Whether drivers and devices really work, how fast they are, and the memory of both.
///
/// A [`Picker`] checks what it chooses by itself. This is for tools such as `devpick doctor`.
pub mod health {
    pub use crate::machine::{DriverReport, DriverStatus, examine, forget_all, forget_checkups, rate};
    pub use devpick_core::{Checkup, Health};
}

/// Any backend in a worker process, where a driver that crashes, exits or hangs becomes an error.
///
/// [`Auto`] does this by itself, so this is for a program that names one backend or adds its own. It contains faults,
/// and is no sandbox: the worker has all the rights of its parent.
///
/// ```
/// use devpick::isolate::{Isolated, Worker, serve};
/// use devpick::{Native, Platform};
///
/// serve("cpu", Native::new); // first in `main`
/// let platform = Isolated::new(Native::new(), Worker::own("cpu").unwrap());
/// assert_eq!(platform.inventory().devices().count(), 1);
/// ```
pub mod isolate {
    pub use crate::machine::set_helper;
    pub use devpick_isolate::{Isolated, Worker, serve, test_worker};
}

/// The user's settings: where they are kept, and how a choice is saved.
pub mod settings {
    pub use crate::choose::settings::{load, save_choice};
    pub use devpick_core::Variables;
    pub use devpick_core::config::{Config, Scope, Settings};
}

pub use algorithms::Reduction;
#[doc(no_inline)]
pub use bytemuck::{self, Pod};
pub use choose::{ChildEnvironment, Choice, Claim, Combined, Picker, Workload, open};
pub use devpick_core::compat;
pub use devpick_core::kernel::{
    Access, Check, Cost, DataType, Effort, Finding, Layout, Member, Parameter, Scalar, Signature, Struct,
};
pub use devpick_core::{
    Assessment, Backend, Class, Decision, Descriptor, Error, ErrorKind, Features, IntoSelector, Inventory, Limits,
    Needs, Origin, PciAddress, Platform, PlatformRecord, Position, Prediction, Preference, Problem, Properties,
    Property, Quirk, Rating, Result, Selector, Uuid, Verdict,
};
pub use machine::init;
pub use platforms::Auto;
pub use run::{
    Argument, Arguments, Buffer, CSource, Context, Contribution, Declaration, Grid, Group, HostBuffer, Job, Kernel,
    KernelBuilder, KernelTime, NamedArguments, Number, Pending, Program, RawBuffer, RawContext, Sequence, Slice,
    SliceMut, SliceRef, typed, typed::Real,
};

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
#[cfg(feature = "macros")]
pub use devpick_macros::kernels;
#[cfg(feature = "mock")]
#[doc(no_inline)]
pub use mock::Mock;
