//! Runs Cargo: builds the repository's programs, and asks about its packages.

use crate::process::output;
use anyhow::{Context, Result};
use cargo_metadata::{Message, Metadata, MetadataCommand, Package};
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
pub const ALGORITHMS: Target = Target { kind: "bench", name: "algorithms" };
pub const COMPARE: Target = Target { kind: "bench", name: "compare" };
pub const EQUIVALENCE: Target = Target { kind: "test", name: "equivalence" };
pub const POLICY: Target = Target { kind: "test", name: "policy" };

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

pub fn metadata() -> Result<Metadata> {
    Ok(MetadataCommand::new().current_dir(root()).no_deps().exec()?)
}

/// The packages of the workspace that are published.
pub fn packages() -> Result<Vec<Package>> {
    Ok(metadata()?.packages.into_iter().filter(|package| package.publish.is_none()).collect())
}

/// Builds from the root and in one invocation, so that the targets share one build of their dependencies.
pub fn build<const N: usize>(profile: Profile, targets: [Target; N]) -> Result<[PathBuf; N]> {
    build_with(&[], profile, targets)
}

/// The same, with variables that may choose another toolchain.
pub fn build_with<const N: usize>(
    variables: &[(String, String)],
    profile: Profile,
    targets: [Target; N],
) -> Result<[PathBuf; N]> {
    let mut cargo = command("build");
    cargo.envs(variables.iter().cloned());
    cargo.arg("--message-format=json-render-diagnostics").arg(match profile {
        Profile::Test => "--profile=test",
        Profile::Release => "--profile=release",
    });
    cargo.args(targets.map(|Target { kind, name }| format!("--{kind}={name}")));
    let messages = output(&mut cargo)?;
    let artifact = |message| if let Ok(Message::CompilerArtifact(artifact)) = message { Some(artifact) } else { None };
    let artifacts: Vec<_> = Message::parse_stream(messages.as_bytes()).filter_map(artifact).collect();
    let mut paths = targets.map(|_| PathBuf::new());
    for (path, Target { kind, name }) in paths.iter_mut().zip(targets) {
        let mut built = artifacts.iter().filter(|it| it.target.name == name && it.target.is_kind(kind.into()));
        *path = built.find_map(|it| it.executable.clone()).with_context(|| format!("cargo built no {name}"))?.into();
    }
    Ok(paths)
}
