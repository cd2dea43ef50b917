//! The command, end to end. Only the tests in `on_device` need a driver.

mod bench;
mod choosing;
mod exec;
mod kernels;
mod native;
mod on_device;
mod recording;
mod sandbox;
mod saving;
mod sharing;
