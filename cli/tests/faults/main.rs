//! The command beside faulty drivers, which the real loaders load. `driver.rs` and `vulkan_driver.rs` are the fakes.
//!
//! A test is skipped if something that it needs is missing, unless `DEVPICK_TEST_REQUIRE` names that backend.

#[cfg(target_os = "linux")]
mod applications;
#[cfg(target_os = "linux")]
mod blame;
#[cfg(target_os = "linux")]
mod hosts;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod machine;
#[cfg(target_os = "linux")]
mod matrix;
#[cfg(target_os = "linux")]
mod rig;
#[cfg(target_os = "linux")]
mod scenarios;
#[cfg(target_os = "linux")]
mod shield;
#[cfg(target_os = "linux")]
mod trials;
#[cfg(target_os = "linux")]
mod vulkan;

use libtest_mimic::Arguments;
use std::process::ExitCode;

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    devpick::init();
    applications::run_if_asked();
    libtest_mimic::run(&Arguments::from_args(), trials::all()).exit_code()
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    use libtest_mimic::{Completion, Trial};
    let skipped = Trial::ignorable_test("faults", || Ok(Completion::ignored_with("the fake drivers need Linux")));
    libtest_mimic::run(&Arguments::from_args(), vec![skipped]).exit_code()
}
