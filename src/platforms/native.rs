//! The native backend, with the user's thread count.

use devpick_backend_native::{Native, NativeDevice};
use devpick_core::backend::{BackendInfo, Platform, device_gone};
use devpick_core::{Backend, Descriptor, Inventory, Problem, Result};

const VARIABLE: &str = "DEVPICK_THREADS";

/// A bad value withholds the device, because running on every core is what the user meant to prevent.
pub struct ConfiguredNative(Result<Native, Problem>);

impl ConfiguredNative {
    pub fn from_environment() -> Self {
        let value = std::env::var_os(VARIABLE).unwrap_or_default();
        let value = value.to_string_lossy();
        Self(match (value.trim(), value.trim().parse()) {
            ("", _) => Ok(Native::new()),
            (_, Ok(threads @ 0..=Native::MAX_THREADS)) => Ok(Native::with_threads(threads)),
            (text, _) => {
                let remedy = format!("Set it to a number from 1 to {}, or to 0 for every core", Native::MAX_THREADS);
                Err(Problem::new(Backend::Native, format_args!("{VARIABLE} is `{text:.40}`")).with_remedy(&remedy))
            }
        })
    }
}

impl Platform for ConfiguredNative {
    type Device = NativeDevice;

    fn backends(&self) -> Vec<BackendInfo> {
        Native::new().backends()
    }

    fn list(&self, backends: &[Backend]) -> Inventory {
        self.0.as_ref().map_or_else(|problem| problem.clone().into(), |native| native.list(backends))
    }

    fn device(&self, descriptor: &Descriptor) -> Result<NativeDevice> {
        self.0.as_ref().map_err(|_| device_gone(descriptor))?.device(descriptor)
    }
}
