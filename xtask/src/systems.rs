//! The tests on further drivers, on ARM under qemu and on Windows under Wine. `systems.sh` fetches each.

use crate::cargo::{self, COMMAND, CONFORMANCE, EQUIVALENCE, POLICY, Profile};
use crate::process::output;
use anyhow::{Context, Result, ensure};
use std::{ffi::OsStr, path::Path, process::Command, time::Instant};

/// Each with its backend.
const DRIVERS: [(&str, &str); 7] = [
    ("pocl3", "opencl"),
    ("pocl7", "opencl"),
    ("intel", "opencl"),
    ("rusticl", "opencl"),
    ("mesa22", "wgpu"),
    ("mesa26", "wgpu"),
    ("swiftshader", "wgpu"),
];
const RANDOM_PROGRAMS: &str = "200";

/// A driver or a toolchain, as the variables that select it.
struct System {
    name: &'static str,
    variables: Vec<(String, String)>,
    /// For what devpick and the drivers would otherwise keep in the user's folders.
    scratch: tempfile::TempDir,
}

impl System {
    fn fetch(name: &'static str) -> Result<Self> {
        let folder = cargo::metadata()?.target_directory.join("systems");
        let printed = output(Command::new(cargo::root().join("xtask/systems.sh")).arg(folder).arg(name))?;
        let variables = printed.lines().filter_map(|line| line.split_once('='));
        let variables = variables.map(|(name, value)| (name.into(), value.into())).collect();
        Ok(Self { name, variables, scratch: tempfile::tempdir()? })
    }

    /// It sees no other driver.
    fn command(&self, program: &Path) -> Command {
        let runner = self.variables.iter().find(|(name, _)| name.ends_with("_RUNNER"));
        let mut command = Command::new(runner.map_or(program.as_os_str(), |(_, runner)| OsStr::new(runner)));
        // PoCL leaves files where it runs.
        command.args(runner.map(|_| program)).current_dir(self.scratch.path());
        let nowhere = self.scratch.path().join("none");
        command.env("OCL_ICD_VENDORS", &nowhere).env("VK_DRIVER_FILES", &nowhere).env("DEVPICK_CONFIG", &nowhere);
        command.env("DEVPICK_CACHE_DIR", self.scratch.path()).env("POCL_CACHE_DIR", self.scratch.path());
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Prints one line if it passes, and all of its output if not.
    fn passes(&self, what: &str, command: &mut Command) -> Result<bool> {
        let (start, output) = (Instant::now(), command.output().with_context(|| format!("starting {command:?}"))?);
        let printed = String::from_utf8_lossy(&output.stdout);
        let counts =
            printed.lines().find_map(|line| line.strip_prefix("test result: ok. ")?.split("; 0 measured").next());
        let passes = output.status.success() && counts.is_none_or(|counts| !counts.starts_with("0 passed"));
        if !passes {
            println!("{printed}{}", String::from_utf8_lossy(&output.stderr));
        }
        let (verdict, seconds) = (if passes { "ok" } else { "FAILED" }, start.elapsed().as_secs());
        println!("{verdict:6} {:11} {what:28} {seconds:4} s  {}", self.name, counts.unwrap_or_default());
        Ok(passes)
    }
}

pub fn drivers() -> Result<()> {
    let [conformance, equivalence] = cargo::build(Profile::Test, [CONFORMANCE, EQUIVALENCE])?;
    let mut failed = Vec::new();
    for (name, backend) in DRIVERS {
        let system = System::fetch(name)?;
        let on_driver = |program| {
            let mut command = system.command(program);
            command.env("DEVPICK_TEST_DEVICE", backend).env("DEVPICK_TEST_REQUIRE", backend).arg(backend);
            command
        };
        let conforms = system.passes("conformance", &mut on_driver(&conformance))?;
        let what = format!("{RANDOM_PROGRAMS} random programs");
        let agrees = system.passes(&what, on_driver(&equivalence).env("DEVPICK_TEST_CASES", RANDOM_PROGRAMS))?;
        failed.extend((!conforms || !agrees).then_some(name));
    }
    ensure!(failed.is_empty(), "tests failed on {}", failed.join(", "));
    Ok(())
}

/// qemu cannot start a worker unless the kernel knows the format of ARM's programs, which takes root.
pub fn arm() -> Result<()> {
    emulated("arm", &["--skip", "isolated:", "--skip", "added::"])
}

pub fn windows() -> Result<()> {
    emulated("windows", &[])
}

fn emulated(name: &'static str, skipped: &[&str]) -> Result<()> {
    let system = System::fetch(name)?;
    let [command, conformance, equivalence, policy] =
        cargo::build_with(&system.variables, Profile::Test, [COMMAND, CONFORMANCE, EQUIVALENCE, POLICY])?;
    let mut suite = system.command(&conformance);
    suite
        .env("DEVPICK_TEST_DEVICE", "native")
        .env("DEVPICK_TEST_REQUIRE", "native")
        .args(["--skip", "nvrtc::"])
        .args(skipped);
    let mut policy = system.command(&policy);
    policy.current_dir(cargo::root()).env("INSTA_WORKSPACE_ROOT", cargo::root()).env("INSTA_UPDATE", "no");
    let outcomes = [
        system.passes("demo", system.command(&command).arg("demo"))?,
        system.passes("native and mock conformance", &mut suite)?,
        system.passes("random programs", system.command(&equivalence).env("DEVPICK_TEST_DEVICE", "native"))?,
        system.passes("policy", &mut policy)?,
    ];
    ensure!(!outcomes.contains(&false), "tests failed");
    Ok(())
}
