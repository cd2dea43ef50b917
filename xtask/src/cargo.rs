//! Builds the repository's programs, and finds them.

use anyhow::{Context, Result, ensure};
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

pub enum Profile {
    /// Shares its build with `cargo test`.
    Test,
    Release,
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the repository")
}

/// Builds from the root and in one invocation, so that the targets share one build of their dependencies.
pub fn build<const N: usize>(profile: Profile, targets: [Target; N]) -> Result<[PathBuf; N]> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root()).args(["build", "--message-format=json-render-diagnostics"]).arg(match profile {
        Profile::Test => "--profile=test",
        Profile::Release => "--profile=release",
    });
    cargo.args(targets.map(|Target { kind, name }| format!("--{kind}={name}")));
    let output = cargo.stderr(Stdio::inherit()).output().context("starting cargo")?;
    ensure!(output.status.success(), "the build failed");

    let messages = String::from_utf8_lossy(&output.stdout);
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
