//! Builds and runs the benchmark.

use crate::cargo;
use anyhow::{Result, ensure};
use std::process::Command;

/// `prepare` gives it its arguments and variables.
pub fn run(prepare: impl FnOnce(&mut Command)) -> Result<()> {
    let [compare] = cargo::build(cargo::Profile::Release, [cargo::COMPARE])?;
    let mut benchmark = Command::new(compare);
    prepare(&mut benchmark);
    let status = benchmark.status()?;
    ensure!(status.success(), "the benchmark failed ({status})");
    Ok(())
}
