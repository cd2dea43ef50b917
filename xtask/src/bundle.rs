//! A folder that tests and measures a machine with no Rust.

use crate::cargo::{self, ALGORITHMS, COMMAND, COMPARE, CONFORMANCE, EQUIVALENCE, Profile};
use anyhow::{Context, Result, ensure};
use std::{env::consts::EXE_SUFFIX, fs, path::Path, process::Command};

pub fn write(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("creating {}", folder.display()))?;
    let folder = &std::path::absolute(folder)?;
    let targets = [COMMAND, CONFORMANCE, EQUIVALENCE, COMPARE, ALGORITHMS];
    for (target, built) in targets.iter().zip(cargo::build(Profile::Release, targets)?) {
        let copy = folder.join(format!("{}{EXE_SUFFIX}", target.name));
        install(&built, &copy)?;
        // Cargo's own `strip` setting would rebuild every dependency. Windows keeps symbols in other files.
        if cfg!(unix) {
            let status = Command::new("strip").arg(&copy).status().context("starting strip")?;
            ensure!(status.success(), "strip failed on {}", copy.display());
        }
    }
    let script = folder.join("run.sh");
    install(&cargo::root().join("xtask/run.sh"), &script)?;
    eprintln!("Copy {} to the other machine, and run its run.sh", folder.display());
    Ok(())
}

fn install(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, to).map(drop).with_context(|| format!("copying {} to {}", from.display(), to.display()))
}
