//! The tests that every devpick backend must pass: buffers, launches and the whole of WGSL, on each of its devices,
//! against values computed on the host.
//!
//! A backend's crate has a test with `harness = false`, and this in it:
//!
//! ```no_run
//! # use devpick::Auto as MyBackend;
//! fn main() -> std::process::ExitCode {
//!     devpick_conformance::run(MyBackend::new)
//! }
//! ```
//!
//! It takes `cargo test`'s filters and flags. A test that needs what a device does not claim is reported as ignored.
//! [`Suite`] adds tests of your own, a choice of devices, and a report in JUnit's format.

mod cases;
mod check;
mod contract;
mod options;
mod report;
mod suite;

pub use cases::{Test, all_tests, buffer_tests};
pub use check::{Outcome, Stop, compile, compile_kernel, ensure, same};
pub use suite::Suite;

/// Runs every test on every device of the platform that `make` makes. It fails if there is no device.
pub fn run<P: devpick::Platform>(make: impl Fn() -> P + Send + Sync + 'static) -> std::process::ExitCode {
    Suite::run_with(Ok(options::Options::default()), |suite| suite.platform(make, &all_tests()))
}
