//! Gets devpick as a stranger would, outside the checkout: from its packages, and from a git URL.

use crate::cargo::{self, COMMAND_PACKAGE, LIBRARY_PACKAGE};
use crate::process::output;
use anyhow::{Context, Result, ensure};
use cargo_metadata::Package;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// Calls the README's function as the README says to.
const EXAMPLE_MAIN: &str = r#"
fn main() -> devpick::Result<()> {
    devpick::init();
    println!("{:?}", scale(devpick::Auto::new(), &[1.0, 2.0, 3.0])?);
    Ok(())
}
"#;

/// Where Cargo gets devpick from.
struct Source {
    name: &'static str,
    /// What tells `cargo install` to take the command from there.
    install: Vec<String>,
    /// The library's entry in `[dependencies]`.
    dependency: String,
}

pub fn run() -> Result<()> {
    for prepare in [from_packages, from_git] {
        remove_own_builds()?;
        let folder = tempfile::tempdir()?;
        let folder = folder.path();
        let source = prepare(folder)?;
        let device = run_demo(folder, &source)?;
        println!("ok from {}: the installed command ran the demo on {device}", source.name);
        let printed = run_readme_example(folder, &source)?;
        println!("ok from {}: the README's example printed {printed}", source.name);
    }
    Ok(())
}

/// Cargo would take an earlier run's builds for current: it sees the same versions, and no newer file.
fn remove_own_builds() -> Result<()> {
    let packages = cargo::packages()?.into_iter().map(|package| format!("--package={}", package.name));
    output(cargo_in(cargo::root(), "clean").arg("--quiet").args(packages)).map(drop)
}

/// Unpacks every package, and has those stand in for the registry's under `folder`.
fn from_packages(folder: &Path) -> Result<Source> {
    // The install builds every package, so verifying would only do it again. Quiet, or it lists each test left out.
    let mut package = cargo::command("package");
    package
        .args(["--workspace", "--exclude=devpick-python", "--allow-dirty", "--no-verify", "--quiet", "--target-dir"])
        .arg(folder);
    output(&mut package)?;

    let (mut patches, mut command, mut version) = (String::from("[patch.crates-io]\n"), PathBuf::new(), String::new());
    for package in cargo::packages()? {
        let unpacked = unpack(folder, &package)?;
        match package.name.as_str() {
            COMMAND_PACKAGE => (command, version) = (unpacked, package.version.to_string()),
            name => patches += &format!("{name}.path = {}\n", json!(unpacked)),
        }
    }
    fs::create_dir(folder.join(".cargo"))?;
    fs::write(folder.join(".cargo/config.toml"), patches)?;
    // The packaged lock file expects our crates in the registry.
    output(cargo_in(&command, "update").args(["--workspace", "--quiet"]))?;
    let install = vec!["--path".into(), command.display().to_string()];
    Ok(Source { name: "packages", install, dependency: json!(version).to_string() })
}

fn unpack(folder: &Path, Package { name, version, .. }: &Package) -> Result<PathBuf> {
    output(Command::new("tar").current_dir(folder).arg("-xzf").arg(format!("package/{name}-{version}.crate")))?;
    let unpacked = folder.join(format!("{name}-{version}"));
    for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
        let packaged = fs::read(unpacked.join(file)).with_context(|| format!("{name} is packaged without {file}"))?;
        ensure!(packaged == fs::read(cargo::root().join(file))?, "{name} is packaged with the wrong {file}");
    }
    Ok(unpacked)
}

/// Commits the working tree to a new repository, so that changes not yet committed are checked too.
fn from_git(folder: &Path) -> Result<Source> {
    let repository = folder.join("devpick.git");
    output(Command::new("git").args(["init", "--bare"]).arg(&repository))?;
    for arguments in [&["add", "--all"][..], &["commit", "--no-gpg-sign", "--no-verify", "--message=Snapshot"]] {
        let mut git = Command::new("git");
        git.current_dir(cargo::root()).args(["-c", "user.name=xtask", "-c", "user.email=", "--work-tree=."]);
        output(git.arg("--git-dir").arg(&repository).args(arguments))?;
    }
    let url = format!("file://{}", repository.display());
    let dependency = format!("{{ git = {} }}", json!(url));
    Ok(Source { name: "git", install: vec!["--git".into(), url, COMMAND_PACKAGE.into()], dependency })
}

/// Returns the name of the device that it ran on.
fn run_demo(folder: &Path, source: &Source) -> Result<String> {
    output(cargo_in(folder, "install").args(["--debug", "--locked", "--root"]).arg(folder).args(&source.install))?;
    let mut demo = Command::new(folder.join("bin").join(cargo::COMMAND.name));
    let report: Value = serde_json::from_str(&output(as_new_user(&mut demo, folder).args(["demo", "--json"]))?)?;
    ensure!(report["correct"] == true, "the demo's result is wrong: {report}");
    Ok(report["device"]["name"].as_str().context("the demo named no device")?.into())
}

/// Returns what it printed.
fn run_readme_example(folder: &Path, source: &Source) -> Result<String> {
    let project = folder.join("example");
    fs::create_dir_all(project.join("src"))?;
    // clap is here only to give `syn` the features it has in the command, so that both share one build of the rest.
    let manifest = format!(
        "package = {{ name = \"example\", edition = \"2024\" }}\n\
         dependencies.{LIBRARY_PACKAGE} = {}\n\
         dependencies.clap = {{ version = \"4\", features = [\"derive\"] }}\n",
        source.dependency
    );
    fs::write(project.join("Cargo.toml"), manifest)?;
    fs::copy(cargo::root().join("Cargo.lock"), project.join("Cargo.lock"))?;
    fs::write(project.join("src/scale.wgsl"), readme_block("wgsl")?)?;
    fs::write(project.join("src/main.rs"), readme_block("rust")? + EXAMPLE_MAIN)?;
    let printed = output(as_new_user(&mut cargo_in(&project, "run"), folder))?;
    ensure!(printed == "[2.0, 4.0, 6.0]", "the README's example did not double 1, 2 and 3: {printed}");
    Ok(printed)
}

/// The README's first block of code in `language`.
fn readme_block(language: &str) -> Result<String> {
    let readme = fs::read_to_string(cargo::root().join("README.md"))?;
    let block = readme.split("```").skip(1).step_by(2).find_map(|block| block.strip_prefix(language));
    Ok(block.with_context(|| format!("the README has no block of {language}"))?.into())
}

/// All builds share one profile and one folder, so that other people's crates compile once.
fn cargo_in(folder: &Path, subcommand: &str) -> Command {
    let mut cargo = cargo::command(subcommand);
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", cargo::root().join("target/outside"));
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    cargo
}

/// Hides the developer's own choices and cache.
fn as_new_user<'a>(command: &'a mut Command, home: &Path) -> &'a mut Command {
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("DEVPICK_")) {
        command.env_remove(name);
    }
    command.env("DEVPICK_CONFIG", home.join("config.toml")).env("DEVPICK_CACHE_DIR", home.join("cache"));
    command.stderr(Stdio::inherit())
}
