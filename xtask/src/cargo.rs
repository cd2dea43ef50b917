//! Runs Cargo: builds the repository's programs, and asks about its packages.

use crate::process::output;
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// An executable, as Cargo names it.
#[derive(Clone, Copy)]
pub struct Target {
    kind: &'static str,
    pub name: &'static str,
}

pub const COMMAND: Target = Target { kind: "bin", name: "devpick" };
pub const CONFORMANCE: Target = Target { kind: "test", name: "conformance" };
pub const COMPARE: Target = Target { kind: "bench", name: "compare" };
pub const EQUIVALENCE: Target = Target { kind: "test", name: "equivalence" };

pub const LIBRARY_PACKAGE: &str = "devpick";
pub const COMMAND_PACKAGE: &str = "devpick-cli";

pub enum Profile {
    /// Shares its build with `cargo test`.
    Test,
    Release,
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the repository")
}

/// The Cargo that started this task, at the root of the repository.
pub fn command(subcommand: &str) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root()).arg(subcommand).stderr(Stdio::inherit());
    cargo
}

/// A package of the workspace that is published.
pub struct Package {
    pub name: String,
    pub version: String,
    pub features: Vec<String>,
}

pub fn packages() -> Result<Vec<Package>> {
    let metadata: Value =
        serde_json::from_str(&output(command("metadata").args(["--format-version=1", "--no-deps"]))?)?;
    let package = |package: &Value| {
        Some(Package {
            name: package["name"].as_str()?.into(),
            version: package["version"].as_str()?.into(),
            features: package["features"].as_object()?.keys().filter(|name| *name != "default").cloned().collect(),
        })
    };
    let published = |all: &Vec<Value>| all.iter().filter(|each| each["publish"].is_null()).map(package).collect();
    metadata["packages"].as_array().and_then(published).context("cargo printed no packages")
}

/// Builds from the root and in one invocation, so that the targets share one build of their dependencies.
pub fn build<const N: usize>(profile: Profile, targets: [Target; N]) -> Result<[PathBuf; N]> {
    let mut cargo = command("build");
    cargo.arg("--message-format=json-render-diagnostics").arg(match profile {
        Profile::Test => "--profile=test",
        Profile::Release => "--profile=release",
    });
    cargo.args(targets.map(|Target { kind, name }| format!("--{kind}={name}")));
    let messages = output(&mut cargo)?;
    let messages: Vec<Value> = messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let mut paths = targets.map(|_| PathBuf::new());
    for (path, Target { kind, name }) in paths.iter_mut().zip(targets) {
        let mut built =
            messages.iter().filter(|each| each["target"]["name"] == name && each["target"]["kind"][0] == kind);
        *path = built
            .find_map(|each| each["executable"].as_str())
            .with_context(|| format!("cargo built no {name}"))?
            .into();
    }
    Ok(paths)
}
