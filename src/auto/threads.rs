//! The user's thread count for the native backend.

use crate::{Backend, Native, Problem};

const VARIABLE: &str = "DEVPICK_THREADS";

/// A bad value withholds the device, because running on every core is what the user meant to prevent.
pub fn native() -> Result<Native, Problem> {
    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    let value = value.to_string_lossy();
    match (value.trim(), value.trim().parse()) {
        ("", _) => Ok(Native::new()),
        (_, Ok(threads @ 0..=Native::MAX_THREADS)) => Ok(Native::with_threads(threads)),
        (text, _) => {
            let remedy = format!("Set it to a number from 1 to {}, or to 0 for every core", Native::MAX_THREADS);
            Err(Problem::new(Backend::Native, format_args!("{VARIABLE} is `{text:.40}`")).with_remedy(&remedy))
        }
    }
}
