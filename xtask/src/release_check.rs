//! The slow checks, which a release must pass and a commit need not wait for.

use crate::{cargo, compat, cross, features, package, systems};
use anyhow::{Result, ensure};
use clap::ValueEnum;
use std::{process::Command, time::Instant};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Check {
    /// Lints the library and the command with each feature alone, and checks which crates they pull in
    Features,
    /// Lints everything for Windows and macOS
    Cross,
    /// Installs the command and uses the library outside the checkout, from packages and from git
    Package,
    /// Checks `--compat` and `exec` against the real PyOpenCL, sasmodels and Boost.Compute
    Compat,
    /// Installs the Python package outside the checkout, and tests it with every C model of sasmodels
    Python,
    /// Runs the conformance suite and random programs on seven drivers that need no GPU
    Drivers,
    /// Runs the demo and the tests that need no driver as aarch64 programs, under qemu
    Arm,
    /// Runs the same as Windows programs, with workers, under Wine
    Windows,
}

/// Runs each whatever became of the last, so that one long run shows all that is wrong. None means all.
pub fn run(checks: &[Check]) -> Result<()> {
    let (mut summary, mut failures) = (String::new(), 0);
    for check in if checks.is_empty() { Check::value_variants() } else { checks } {
        let (name, start) = (format!("{check:?}").to_lowercase(), Instant::now());
        println!("\n==> {name}");
        let outcome = match check {
            Check::Features => features::run(),
            Check::Cross => cross::run(),
            Check::Package => package::run(),
            Check::Compat => compat::run(),
            Check::Python => python(),
            Check::Drivers => systems::drivers(),
            Check::Arm => systems::arm(),
            Check::Windows => systems::windows(),
        };
        failures += usize::from(outcome.is_err());
        let verdict = outcome.map_or_else(|error| format!("FAILED: {error:#}"), |()| "ok".into());
        summary += &format!("\n{name:9} {:4} s  {verdict}", start.elapsed().as_secs());
    }
    println!("{summary}");
    ensure!(failures == 0, "{failures} of the checks failed");
    Ok(())
}

fn python() -> Result<()> {
    let status = Command::new(cargo::root().join(".ci/python")).env("DEVPICK_TEST_ALL_MODELS", "1").status()?;
    ensure!(status.success(), "the Python package's checks failed");
    Ok(())
}
