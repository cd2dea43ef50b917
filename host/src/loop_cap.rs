//! Drivers that silently cut a kernel's loops short.

use devpick_core::{Descriptor, Error, ErrorKind};

/// Whether launches on this device have to be watched for it.
pub fn applies_to(device: &Descriptor) -> bool {
    device.quirk().is_some_and(|quirk| quirk.caps_loops)
}

/// The error of a launch in which it happened.
pub fn reached(kernel: &str) -> Error {
    let cause = "this driver stops loops once they have made 65,535 trips in all";
    let remedy = "choose another device, or Mesa 26 or later";
    Error::new(ErrorKind::Limit, format_args!("kernel `{kernel}` left wrong results, because {cause}: {remedy}"))
}
