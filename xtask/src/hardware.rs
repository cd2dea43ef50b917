//! The conformance suite on this machine's devices.

use crate::{bundle, cargo};
use anyhow::{Context, Result, ensure};
use std::{path::PathBuf, process::Command};

#[derive(clap::Args)]
pub struct Options {
    /// Test only the devices that match [default: all]
    #[arg(long, value_name = "SELECTOR")]
    device: Option<String>,
    /// Fail if one of these backends has no device
    #[arg(long, value_name = "BACKEND,..")]
    require: Option<String>,
    /// Where junit.xml and inventory.json go [default: target/hardware]
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Run nothing; write binaries and a run.sh that do the same, and benchmark, on a machine with no Rust
    #[arg(long, value_name = "DIR", conflicts_with_all = ["device", "require", "report"])]
    bundle: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    if let Some(folder) = &options.bundle {
        return bundle::write(folder);
    }
    let report = options.report.clone().unwrap_or_else(|| cargo::root().join("target/hardware"));
    std::fs::create_dir_all(&report).with_context(|| format!("creating {}", report.display()))?;
    let mut suite = suite(options.device.as_deref(), options.require.as_deref())?;
    let status = suite.env("DEVPICK_TEST_REPORT", &report).status().context("starting the conformance suite")?;
    ensure!(status.success(), "the conformance suite failed ({status})");
    eprintln!("The report is in {}", report.display());
    Ok(())
}

/// Builds the suite, and returns the command that runs it.
pub fn suite(device: Option<&str>, require: Option<&str>) -> Result<Command> {
    let [path] = cargo::build(cargo::Profile::Test, [cargo::CONFORMANCE])?;
    let mut suite = Command::new(path);
    suite.envs(device.map(|selector| ("DEVPICK_TEST_DEVICE", selector)));
    suite.envs(require.map(|backends| ("DEVPICK_TEST_REQUIRE", backends)));
    Ok(suite)
}
