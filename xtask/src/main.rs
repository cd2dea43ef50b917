//! Chores of the repository, run as `cargo xtask`.

mod api;
mod bundle;
mod cargo;
mod compat;
mod cross;
mod features;
mod hardware;
mod oclgrind;
mod package;
mod process;

use clap::Parser;
use std::{ffi::OsString, process::ExitCode};

/// Chores of the devpick repository.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs the conformance suite on every real device
    TestHardware(hardware::Options),
    /// Compares the public API with its snapshot
    Api {
        /// Replace the snapshot
        #[arg(long)]
        write: bool,
    },
    /// Times kernels through devpick beside hand-written ones on the raw API
    #[command(disable_help_flag = true)]
    Bench {
        /// Passed on: --device SELECTOR, --only NAME,.., --json FILE, --help
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<OsString>,
    },
    /// Checks `--compat` and `exec` against the real PyOpenCL, sasmodels and Boost.Compute
    Compat,
    /// Lints the library and the command with each feature alone, and checks which crates they pull in
    Features,
    /// Lints everything for Windows and macOS
    Cross,
    /// Installs the command and uses the library outside the checkout, from packages and from git
    Package,
    /// Runs the conformance suite on Oclgrind, and fails on any race or stray access
    Oclgrind {
        /// Passed on to the suite, such as part of a test's name
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::TestHardware(options) => hardware::run(&options),
        Task::Api { write } => api::run(write),
        Task::Bench { options } => bench(&options),
        Task::Compat => compat::run(),
        Task::Features => features::run(),
        Task::Cross => cross::run(),
        Task::Package => package::run(),
        Task::Oclgrind { options } => oclgrind::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn bench(options: &[OsString]) -> anyhow::Result<()> {
    let [compare] = cargo::build(cargo::Profile::Release, [cargo::COMPARE])?;
    let status = std::process::Command::new(compare).args(options).status()?;
    anyhow::ensure!(status.success(), "the benchmark failed ({status})");
    Ok(())
}
