//! Where worker processes come from.

use crate::{Backend, Error, ErrorKind, Result};
use devpick_host::environment::{driver_list, path_variable};
use devpick_isolate::Worker;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(crate) const DEFAULT_DEADLINE: Duration = Duration::from_secs(10);

static IS_INITIALISED: AtomicBool = AtomicBool::new(false);

/// Lets devpick try drivers in worker processes, so that a broken one cannot take the program down.
///
/// Call it first thing in `main`. A worker is this same executable, and in a worker the call never returns. It also
/// lets devpick note which kernel was running if a driver does crash this process.
///
/// Without it, and without `DEVPICK_WORKER` naming the `devpick` command, everything happens in this process.
pub fn init() {
    #[cfg(feature = "cuda")]
    devpick_isolate::serve(Backend::Cuda.as_str(), crate::Cuda::new);
    #[cfg(feature = "opencl")]
    devpick_isolate::serve(Backend::OpenCl.as_str(), crate::OpenCl::new);
    #[cfg(feature = "wgpu")]
    devpick_isolate::serve(Backend::Wgpu.as_str(), crate::Wgpu::new);
    #[cfg(feature = "native")]
    devpick_isolate::serve(Backend::Native.as_str(), || crate::auto::native().unwrap_or_default());
    driver_list();
    IS_INITIALISED.store(true, Ordering::Relaxed);
}

#[cfg(unix)]
pub(crate) fn is_initialised() -> bool {
    IS_INITIALISED.load(Ordering::Relaxed)
}

pub(crate) fn worker(backend: Backend) -> Option<Worker> {
    let helper = || Some(Worker::helper(path_variable("DEVPICK_WORKER")?, backend.as_str()));
    Worker::own(backend.as_str()).or_else(helper)
}

/// How long a driver may take over listing its devices, or over one step of a health check.
pub(crate) fn deadline() -> Result<Duration> {
    const VARIABLE: &str = "DEVPICK_PROBE_TIMEOUT";
    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(DEFAULT_DEADLINE),
        text => text.parse().ok().and_then(devpick_core::config::seconds).ok_or_else(|| {
            Error::new(ErrorKind::Input, format_args!("{VARIABLE} is `{text}`, and should be a number of seconds"))
        }),
    }
}
