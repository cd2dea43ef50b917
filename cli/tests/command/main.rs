//! The command, end to end. Only the tests in `on_device` need a driver.

mod bench;
mod checking;
mod choosing;
mod exec;
mod help;
mod kernels;
#[cfg(unix)]
mod limits;
mod native;
mod on_device;
mod pipes;
mod recording;
mod sandbox;
mod saving;
mod sharing;
#[cfg(target_os = "linux")]
mod terminal;
mod tracing;
