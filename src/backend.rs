//! For the author of a backend: the three traits, and what they speak of.
//!
//! A [`Platform`] lists devices, a [`Device`] opens, and a [`Context`] moves bytes and starts kernels. Everything else
//! is done above them, once: choosing, health checks, worker processes, typed buffers and the checks that make a launch
//! safe. [`devpick_core::backend`] gives the design decisions behind the contracts.
//!
//! [`Auto::with`](crate::Auto::with) puts a new backend beside devpick's own, `devpick-wgsl` gives it a kernel as a
//! small IR or as C, and `devpick-conformance` tests it. `docs/backends.md` in the repository walks through a whole one.

#[doc(no_inline)]
pub use crate::Platform;
pub use devpick_core::backend::{
    Argument, BackendInfo, Binding, Command, Context, ContextOf, Device, Download, Drivers, Fence, HostMemory, Launch,
    Process, RangeLimits, Recording, Signaled, StickyError, Variants, clear_by_writing, device_gone, find_device,
};
pub use devpick_core::kernel::KernelSpec;
