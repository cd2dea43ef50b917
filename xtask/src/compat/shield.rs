//! Each tool under `exec`, beside a driver that poses as a large GPU and then fails.

use super::{Bench, Tool};
use crate::{cargo, process::output};
use anyhow::{Context, Result};
use std::{env, fs, path::PathBuf, process::Command};

/// Scripts for the fake driver of `cli/tests/faults`.
const FAULTS: [&str; 9] = [
    "load segfault",
    "listing abort",
    "listing hang",
    "query exit",
    "context segfault",
    "build abort",
    "launch segfault",
    "read wrong",
    "exit segfault",
];

/// Whether each tool computes the right answer on PoCL beside each fault.
pub fn check(bench: &Bench, tools: &[Tool]) -> Result<Vec<bool>> {
    let pocl = fs::read_to_string("/etc/OpenCL/vendors/pocl.icd").context("PoCL is not installed")?;
    let (fake, mut outcomes) = (build_fake(bench, pocl.trim())?, Vec::new());
    for fault in FAULTS {
        let folder = bench.home.join(fault.replace(' ', "-"));
        fs::create_dir(&folder)?;
        fs::copy(&fake, folder.join("fake.so"))?;
        fs::write(folder.join("fake.script"), fault)?;
        fs::write(folder.join("fake.icd"), folder.join("fake.so").as_os_str().as_encoded_bytes())?;
        fs::write(folder.join("pocl.icd"), &pocl)?;
        for tool in tools {
            let mut exec = bench.command(&bench.devpick, ["", ""]);
            // `timeout` ends a tool that has met the hanging driver after all.
            exec.args(["exec", "--device", "opencl", "--", "timeout", "120"]).args(&tool.probe).arg("run");
            let printed = output(exec.env("OCL_ICD_VENDORS", &folder)).unwrap_or_else(|error| format!("{error:#}"));
            let has_survived = printed.starts_with("Portable Computing Language");
            println!("{} {:<9} beside {fault:<16} {printed}", if has_survived { "ok  " } else { "FAIL" }, tool.name);
            outcomes.push(has_survived);
        }
    }
    println!("{} of {} survive", outcomes.iter().filter(|&&it| it).count(), outcomes.len());
    Ok(outcomes)
}

fn build_fake(bench: &Bench, pocl: &str) -> Result<PathBuf> {
    let (source, library) = (cargo::root().join("cli/tests/faults/driver.rs"), bench.home.join("fake.so"));
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--crate-type=cdylib", "--edition=2024", "-Cpanic=abort", "-o"]).arg(&library).arg(source);
    output(rustc.env("POCL_LIBRARY", pocl)).map(|_| library)
}
