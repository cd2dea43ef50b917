//! The conformance suite on Oclgrind, a simulator that watches every access of the generated OpenCL C.

use crate::{bench, hardware};
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{env, ffi::OsString, fs, path::PathBuf};
use tempfile::TempDir;

pub fn run(options: &[OsString]) -> Result<()> {
    let mut suite = hardware::suite(Some("opencl,oclgrind"), Some("opencl"))?;
    let vendors = vendors()?;
    install_for(suite.args(options), &vendors);
    // Oclgrind misreads some of what its optimiser emits: it widens `true` to 255, and lacks `llvm.bitreverse`.
    suite.env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable");
    eprintln!("Skipping the `threads` tests: Oclgrind crashes when threads share a queue");
    suite.args(["--skip", "::threads"]);
    // These columns never reach an OpenCL driver.
    suite.args(["--skip", "nvrtc::", "--skip", "mock:"]);
    // The mock has watched these kernels, at lengths that are slow on the simulator.
    suite.args(["--skip", "::slice::"]);
    // Findings leave the exit status alone, and each new context would empty a log file, so read them from stderr.
    suite.env_remove("OCLGRIND_LOG").env_remove("OCLGRIND_QUICK").stderr(Stdio::piped());

    let mut child = suite.spawn().context("starting the conformance suite")?;
    let mut findings = 0;
    for line in BufReader::new(child.stderr.take().context("reading the suite's stderr")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        eprintln!("{line}");
        findings += usize::from(marks_finding(&line));
    }
    let status = child.wait()?;
    ensure!(findings == 0, "Oclgrind reported faults; see above");
    ensure!(status.success(), "the conformance suite failed ({status})");
    eprintln!("Oclgrind reported nothing");
    Ok(())
}

/// Times the mock beside it.
pub fn bench() -> Result<()> {
    let vendors = vendors()?;
    bench::run(|benchmark| install_for(benchmark.arg("--checker"), &vendors))
}

/// A folder that lists it as the only driver. The `oclgrind` wrapper preloads a library instead, which a loader opened
/// at run time never sees.
fn vendors() -> Result<TempDir> {
    let vendors = tempfile::tempdir()?;
    fs::write(vendors.path().join("oclgrind.icd"), format!("{}\n", driver()?.display()))?;
    Ok(vendors)
}

fn install_for(command: &mut Command, vendors: &TempDir) {
    command.env("OCL_ICD_VENDORS", vendors.path()).env("OCLGRIND_DATA_RACES", "1");
}

/// Every report on a running kernel names it on an indented line. The others have headings of their own.
fn marks_finding(line: &str) -> bool {
    let starts = ["Kernel:", "OCLGRIND FATAL ERROR", "Oclgrind - ", "Oclgrind: ", "Invalid read", "Invalid write"];
    starts.iter().any(|start| line.trim_start().starts_with(start))
}

/// Oclgrind's installable driver, which lies in the same prefix as its command.
fn driver() -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let commands = env::split_paths(&path).filter_map(|folder| folder.join("oclgrind").canonicalize().ok());
    let prefixes = commands.filter_map(|command| Some(command.parent()?.parent()?.to_owned()));
    let library = format!("liboclgrind-rt-icd{}", env::consts::DLL_SUFFIX);
    prefixes
        .flat_map(|prefix| ["lib/oclgrind", "lib", "lib64"].map(|folder| prefix.join(folder).join(&library)))
        .find(|candidate| candidate.is_file())
        .with_context(|| format!("{library} was not found; install Oclgrind (on Debian: apt install oclgrind)"))
}
