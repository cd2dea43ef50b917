//! `--compat` and `exec` against the real PyOpenCL, sasmodels and Boost.Compute.

mod shield;

use crate::{cargo, process::output};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::{env, ffi::OsString, fs, process::Command, thread};

/// Variables, as `NAME=VALUE` with `|` between them.
type Settings = &'static str;

const MACHINES: [Settings; 2] =
    ["POCL_DEVICES=pthread basic", "POCL_DEVICES=pthread basic|RUSTICL_ENABLE=llvmpipe|LP_CL=1"];

/// What a user may have left set, and `exec` must overcome.
const STALE: Settings = "PYOPENCL_TEST=0:0|PYOPENCL_CTX=9|SAS_OPENCL=none|BOOST_COMPUTE_DEFAULT_VENDOR=nobody";

const BOOST: &[Settings] = &[
    "",
    "BOOST_COMPUTE_DEFAULT_DEVICE=pthread",
    "BOOST_COMPUTE_DEFAULT_DEVICE=PTHREAD",
    "BOOST_COMPUTE_DEFAULT_DEVICE=",
    "BOOST_COMPUTE_DEFAULT_DEVICE=absent|BOOST_COMPUTE_DEFAULT_ENFORCE=1",
    "BOOST_COMPUTE_DEFAULT_DEVICE=absent|BOOST_COMPUTE_DEFAULT_ENFORCE=true",
    "BOOST_COMPUTE_DEFAULT_PLATFORM=Portable",
    "BOOST_COMPUTE_DEFAULT_PLATFORM=rusticl",
    "BOOST_COMPUTE_DEFAULT_PLATFORM=Clover|BOOST_COMPUTE_DEFAULT_DEVICE=pthread|BOOST_COMPUTE_DEFAULT_ENFORCE=1",
    "BOOST_COMPUTE_DEFAULT_VENDOR=Mesa",
    "BOOST_COMPUTE_DEFAULT_DEVICE_TYPE=CPU",
    "BOOST_COMPUTE_DEFAULT_DEVICE_TYPE=GPU|BOOST_COMPUTE_DEFAULT_ENFORCE=1",
    "BOOST_COMPUTE_DEFAULT_DEVICE_TYPE=gpu|BOOST_COMPUTE_DEFAULT_ENFORCE=1",
    "BOOST_COMPUTE_DEFAULT_DEVICE_TYPE=PU|BOOST_COMPUTE_DEFAULT_ENFORCE=1",
];

const PYOPENCL: &[Settings] = &[
    "",
    "PYOPENCL_CTX=",
    "PYOPENCL_CTX=1",
    "PYOPENCL_CTX= 0 : +1",
    "PYOPENCL_CTX=PORTABLE:pthread",
    "PYOPENCL_CTX=portable:1,0",
    "PYOPENCL_CTX=l",
    "PYOPENCL_CTX=9",
    "PYOPENCL_CTX=portable:absent",
    "PYOPENCL_CTX=0:0:",
    "PYOPENCL_CTX=portable:0|PYOPENCL_TEST=portable:1",
];

const SASMODELS: &[Settings] = &[
    "",
    "SAS_OPENCL=None",
    "SAS_OPENCL=cuda",
    "SAS_OPENCL=portable:1",
    "SAS_OPENCL=rusticl",
    "SAS_OPENCL=absent",
    "SAS_OPENCL=opencl|PYOPENCL_CTX=portable:pthread",
    "SAS_OPENCL=portable:0|PYOPENCL_CTX=portable:1",
];

struct Tool {
    name: &'static str,
    table: &'static [Settings],
    /// A command that prints the tool's choice, in the form that one more argument names.
    probe: Vec<OsString>,
}

pub fn run() -> Result<()> {
    let [devpick] = cargo::build(cargo::Profile::Test, [cargo::COMMAND])?;
    let tools = tools(&cargo::root().join("target"))?;
    let home = tempfile::tempdir()?;
    let bench = &Bench { devpick, home: home.path() };
    let mut outcomes = thread::scope(|scope| {
        let runs: Vec<_> = tools.iter().map(|tool| scope.spawn(move || bench.check(tool))).collect();
        runs.into_iter().map(|run| run.join().expect("a check panicked")).collect::<Result<Vec<_>>>()
    })?
    .concat();
    outcomes.extend(bench.check_curves(Path::new(&tools[2].probe[0]))?);
    outcomes.extend(shield::check(bench, &tools)?);
    let failures = outcomes.iter().filter(|&&agreed| !agreed).count();
    ensure!(failures == 0, "{failures} of {} cases disagree", outcomes.len());
    eprintln!("All {} cases agree", outcomes.len());
    Ok(())
}

/// Installs the Python packages and builds the Boost program, unless an earlier run did.
fn tools(target: &Path) -> Result<[Tool; 3]> {
    let sources = cargo::root().join("xtask/compat");
    let (venv, boost) = (target.join("compat-venv"), target.join("compat-boost"));
    let python = venv.join("bin/python");
    if output(Command::new(&python).args(["-c", "import pyopencl, sasmodels"])).is_err() {
        eprintln!("Installing PyOpenCL and sasmodels into {}", venv.display());
        output(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&venv))?;
        output(Command::new(&python).args(["-m", "pip", "install", "pyopencl", "sasmodels"]))?;
    }
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&boost) < modified(&sources.join("boost.cpp")) {
        output(Command::new("g++").arg(sources.join("boost.cpp")).args(["-lOpenCL", "-o"]).arg(&boost))?;
    }
    let in_python = |name: &'static str, table| Tool {
        name,
        table,
        probe: vec![python.clone().into(), sources.join("probe.py").into(), name.into()],
    };
    let boost = Tool { name: "boost", table: BOOST, probe: vec![boost.into()] };
    Ok([boost, in_python("pyopencl", PYOPENCL), in_python("sasmodels", SASMODELS)])
}

struct Bench<'a> {
    devpick: PathBuf,
    home: &'a Path,
}

impl Bench<'_> {
    /// Whether each case agrees.
    fn check(&self, tool: &Tool) -> Result<Vec<bool>> {
        let mut outcomes = Vec::new();
        let mut compare = |case: String, ours: &str, theirs: &str| {
            let verdict = if ours == theirs { "ok  " } else { "FAIL" };
            println!("{verdict} {:<9} {theirs:<10} devpick {ours:<10} {case}", tool.name);
            outcomes.push(ours == theirs);
        };
        let mut fewest_devices = 2;
        for machine in MACHINES {
            let devices = self.opencl_devices(machine)?;
            ensure!(devices.len() >= fewest_devices, "with {machine}, PoCL or Mesa lacks devices: {devices:?}");
            fewest_devices = devices.len() + 1;
            for settings in tool.table {
                let theirs =
                    output(self.command(&tool.probe[0], [machine, settings]).args(&tool.probe[1..]).arg("position"))?;
                compare(format!("{machine}|{settings}"), &self.pick(tool, [machine, settings])?, &theirs);
            }
            for (position, name) in &devices {
                let mut exec = self.command(&self.devpick, [machine, STALE]);
                let theirs = output(exec.args(["exec", "--device", position, "--"]).args(&tool.probe).arg("name"))?;
                compare(format!("{machine} exec"), name, &theirs);
            }
        }
        Ok(outcomes)
    }

    /// Whether the demo's curve in f64 is sasmodels', on each device that has doubles.
    fn check_curves(&self, python: &Path) -> Result<Vec<bool>> {
        let (mut outcomes, file) = (Vec::new(), self.home.join("curve.json"));
        let devices = self.devices("")?;
        for position in
            devices.iter().filter(|device| device["f64"] == true).filter_map(|device| device["position"].as_str())
        {
            let mut demo = self.command(&self.devpick, ["", ""]);
            fs::write(&file, output(demo.args(["demo", "--f64", "--json", "--device", position]))?)?;
            let mut compare = self.command(python, ["SAS_OPENCL=none", ""]);
            let error: f64 = output(compare.arg(cargo::root().join("xtask/compat/cylinder.py")).arg(&file))?.parse()?;
            let agrees = error <= 1e-9;
            println!("{} sasmodels {position:<10} f64 curve within {error:.1e}", if agrees { "ok  " } else { "FAIL" });
            outcomes.push(agrees);
        }
        ensure!(!outcomes.is_empty(), "no device has f64");
        Ok(outcomes)
    }

    fn devices(&self, machine: Settings) -> Result<Vec<Value>> {
        let list = output(self.command(&self.devpick, [machine, ""]).args(["list", "--json"]))?;
        let list: Value = serde_json::from_str(&list)?;
        let platforms = list["platforms"].as_array().context("`list` printed no platforms")?;
        Ok(platforms.iter().filter_map(|platform| platform["devices"].as_array()).flatten().cloned().collect())
    }

    /// The position of each, and its name as the probes print it.
    fn opencl_devices(&self, machine: Settings) -> Result<Vec<(String, String)>> {
        let devices = self.devices(machine)?.into_iter().filter(|device| device["backend"] == "opencl");
        let describe = |device: Value| {
            let [position, platform, name] = ["position", "platform", "name"].map(|key| device[key].as_str());
            Some((position?.into(), format!("{}: {}", platform?, name?)))
        };
        Ok(devices.filter_map(describe).collect())
    }

    fn pick(&self, tool: &Tool, settings: [Settings; 2]) -> Result<String> {
        let picked = self.command(&self.devpick, settings).args(["pick", "--json", "--compat", tool.name]).output()?;
        let complaint = String::from_utf8_lossy(&picked.stderr);
        match picked.status.code() {
            Some(0) => {
                let decision: Value = serde_json::from_slice(&picked.stdout)?;
                Ok(decision["chosen"]["position"].as_str().context("`pick` printed no choice")?.into())
            }
            // A malformed setting is refused too, but a malformed command line proves nothing.
            Some(1 | 2) if !complaint.contains("--help") => Ok("none".into()),
            _ => anyhow::bail!("`pick` failed ({}): {complaint}", picked.status),
        }
    }

    /// A command that sees these settings and none of the user's.
    fn command(&self, program: impl AsRef<Path>, settings: [Settings; 2]) -> Command {
        let mut command = Command::new(program.as_ref());
        let kept = ["PATH", "LD_LIBRARY_PATH", "OCL_ICD_VENDORS"];
        command.env_clear().envs(kept.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.env("HOME", self.home);
        command.envs(settings.iter().flat_map(|each| each.split('|')).filter_map(|pair| pair.split_once('=')));
        command
    }
}
