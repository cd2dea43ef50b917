//! Chores of the repository, run as `cargo xtask`.

mod api;
mod bench;
mod bundle;
mod cargo;
mod compat;
mod cross;
mod features;
mod hardware;
mod oclgrind;
mod package;
mod process;
mod release_check;
mod systems;

use clap::Parser;
use std::{ffi::OsString, process::ExitCode};

/// Chores of the devpick repository.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs the conformance suite on every real device
    TestHardware(hardware::Options),
    /// Fails if anything released is gone from the public API, or if an addition is not recorded
    Api(api::Options),
    /// Times kernels through devpick beside hand-written ones on the raw API
    #[command(disable_help_flag = true)]
    Bench {
        /// Passed on: --device SELECTOR, --only NAME,.., --json FILE, --help
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<OsString>,
    },
    /// Checks `--compat` and `exec` against the real PyOpenCL, sasmodels and Boost.Compute, also beside faulty drivers
    Compat,
    /// Runs the slow checks: of features, other drivers and systems, packages and other tools
    ReleaseCheck {
        /// Run only these [default: all]
        checks: Vec<release_check::Check>,
    },
    /// Runs the conformance suite on Oclgrind, and fails on any race or stray access
    Oclgrind {
        /// Time the mock's checks beside it instead
        #[arg(long, conflicts_with = "options")]
        bench: bool,
        /// Passed on to the suite, such as part of a test's name
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::TestHardware(options) => hardware::run(&options),
        Task::Api(options) => api::run(&options),
        Task::Bench { options } => bench::run(|benchmark| _ = benchmark.args(options)),
        Task::Compat => compat::run(),
        Task::ReleaseCheck { checks } => release_check::run(&checks),
        Task::Oclgrind { bench: true, .. } => oclgrind::bench(),
        Task::Oclgrind { options, .. } => oclgrind::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
