//! Lints everything for the systems that CI cannot run. Nothing is linked, so no SDK is needed.

use crate::{cargo, process::output};
use anyhow::{Result, ensure};
use std::{path::Path, process::Command};

pub const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

pub fn run() -> Result<()> {
    let mut targets = Vec::new();
    for target in TARGETS {
        match install_standard_library(target) {
            Ok(()) => targets.push(target),
            Err(error) => println!("SKIPPED {target}: its standard library cannot be had: {error:#}"),
        }
    }
    ensure!(!targets.is_empty(), "every target was skipped, so nothing was linted");
    // In one invocation, so that they share their macros and build scripts.
    let mut clippy = cargo::command("clippy");
    clippy.args(targets.iter().map(|target| format!("--target={target}")));
    output(clippy.args(["--all-targets", "--keep-going", "--", "-Dwarnings"]))?;
    println!("ok no warnings on {}", targets.join(" and "));
    Ok(())
}

fn install_standard_library(target: &str) -> Result<()> {
    let folder = output(Command::new("rustc").args(["--print=target-libdir", "--target", target]))?;
    if !Path::new(&folder).is_dir() {
        output(Command::new("rustup").args(["target", "add", target]))?;
    }
    Ok(())
}
