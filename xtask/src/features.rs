//! Each feature alone, and the crates that a build pulls in. `tests/architecture.rs` guards direct dependencies.
//!
//! Every command here selects one package and none of its tests. Otherwise Cargo would add the features that other
//! members ask for, and `mock`, which the library's tests turn on.

use crate::cargo::{self, COMMAND_PACKAGE, LIBRARY_PACKAGE};
use crate::{cross, process::output};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

const LINUX: &str = "x86_64-unknown-linux-gnu";
const CRATE_LIMIT: usize = 150;

/// A package, one feature of it or none, and how the names of the crates that it must do without begin.
const LEAN_BUILDS: [(&str, &str, &[&str]); 3] = [
    (LIBRARY_PACKAGE, "opencl", &["wgpu", "cranelift", "cudarc", "clap"]),
    (COMMAND_PACKAGE, "opencl", &["wgpu", "cranelift", "cudarc"]),
    ("devpick-core", "", &["wgpu", "cranelift", "cudarc", "cl3", "opencl", "naga"]),
];

pub fn run() -> Result<()> {
    check_lean_builds()?;
    check_crate_count()?;
    lint_each_feature()
}

fn lint_each_feature() -> Result<()> {
    let (mut packages, mut failures) = (cargo::packages()?, Vec::new());
    packages.retain(|package| !package.features.is_empty());
    ensure!(!packages.is_empty(), "no package has features, so nothing was linted");
    for package in &packages {
        for feature in
            [""].into_iter().chain(package.features.keys().map(String::as_str).filter(|name| *name != "default"))
        {
            let build = format!("{} [{feature}]", package.name);
            let mut clippy = cargo::command("clippy");
            match clippy.args(only(&package.name, feature)).args(["--quiet", "--", "-Dwarnings"]).status()?.success() {
                true => println!("ok {build} has no warnings"),
                false => failures.push(build),
            }
        }
    }
    ensure!(failures.is_empty(), "these have errors or warnings: {}", failures.join(", "));
    Ok(())
}

fn check_lean_builds() -> Result<()> {
    for (package, feature, unwanted) in LEAN_BUILDS {
        for target in [LINUX].into_iter().chain(cross::TARGETS) {
            let mut found = crates(&only(package, feature), target)?;
            found.retain(|name| unwanted.iter().any(|start| name.starts_with(start)));
            ensure!(found.is_empty(), "{package} [{feature}] pulls in {found:?} on {target}");
        }
        println!("ok {package} [{feature}] pulls in no {}", unwanted.join(", "));
    }
    Ok(())
}

fn check_crate_count() -> Result<()> {
    let count = crates(&["--package", LIBRARY_PACKAGE], LINUX)?.len();
    ensure!(count < CRATE_LIMIT, "the default library has {count} crates, and must have under {CRATE_LIMIT}");
    println!("ok the default library has {count} crates on {LINUX}");
    Ok(())
}

fn only<'a>(package: &'a str, feature: &'a str) -> [&'a str; 5] {
    ["--package", package, "--no-default-features", "--features", feature]
}

/// Every crate that a build compiles, as `name version`, build dependencies and our own included.
fn crates(selection: &[&str], target: &str) -> Result<BTreeSet<String>> {
    let mut tree = cargo::command("tree");
    let tree = output(tree.args(selection).args(["--edges=normal,build", "--prefix=none", "--target", target]))?;
    Ok(tree.lines().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect())
}
