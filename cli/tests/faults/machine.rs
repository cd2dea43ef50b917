//! A folder that stands for a machine with PoCL and some fake drivers, and the command run on it.

use crate::{applications, rig::Rig};
use serde_json::Value;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

pub const FAKE: &str = "Fake Platform";
pub const POCL: &str = "Portable Computing Language";
/// Only a test that has already failed waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn kernel(name: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> values: array<u32>;
         @compute @workgroup_size(4)
         fn {name}(@builtin(global_invocation_id) id: vec3u) {{ values[id.x] = id.x * id.x + 7u; }}"
    )
}
pub const ANSWER: [u32; 4] = [7, 8, 11, 16];

pub struct Machine<'a> {
    rig: &'a Rig,
    folder: tempfile::TempDir,
    pub variables: Vec<(&'static str, PathBuf)>,
    /// What `ulimit` would set.
    pub limits: Vec<(libc::__rlimit_resource_t, libc::rlim_t)>,
}

/// A line of a fake's log.
#[derive(Debug, PartialEq)]
pub struct Event {
    pub pid: u32,
    pub is_application: bool,
    pub what: String,
}

impl<'a> Machine<'a> {
    /// PoCL and nothing else.
    pub fn new(rig: &'a Rig) -> Self {
        let machine = Self { rig, folder: tempfile::tempdir().unwrap(), variables: Vec::new(), limits: Vec::new() };
        for folder in ["vendors", "drivers", "tmp"] {
            fs::create_dir(machine.path(folder)).unwrap();
        }
        machine.write("vendors/pocl.icd", &rig.pocl);
        for name in ["squares", "deadly"] {
            machine.write(&format!("{name}.wgsl"), kernel(name));
        }
        machine
    }

    /// PoCL, and `fake.icd` with this script.
    pub fn with_fake(rig: &'a Rig, script: &str) -> Self {
        let machine = Self::new(rig);
        machine.install("fake", script);
        machine
    }

    pub fn install(&self, name: &str, script: &str) {
        self.write(&format!("vendors/{name}.icd"), self.library(name, script).to_str().unwrap());
    }

    /// A copy of the fake that no loader knows of yet.
    pub fn library(&self, name: &str, script: &str) -> PathBuf {
        let library = self.path(&format!("drivers/{name}.so"));
        fs::copy(&self.rig.fake, &library).unwrap();
        self.write(&format!("drivers/{name}.log"), "");
        self.script(name, script);
        library
    }

    /// Changes how a fake behaves, and none of the files that identify it.
    pub fn script(&self, name: &str, script: &str) {
        self.write(&format!("drivers/{name}.script"), script);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn events(&self, name: &str) -> Vec<Event> {
        let log = fs::read_to_string(self.path(&format!("drivers/{name}.log"))).unwrap();
        let event = |line: &str| {
            let [pid, role, what] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
            Some(Event { pid: pid.parse().ok()?, is_application: role == "application", what: what.into() })
        };
        log.lines().filter_map(event).collect()
    }

    pub fn start(&self, arguments: &str) -> Running {
        self.start_program(env!("CARGO_BIN_EXE_devpick").as_ref(), arguments)
    }

    /// Runs one of the [applications](crate::applications).
    #[track_caller]
    pub fn application(&self, arguments: &str) -> Ended {
        self.start_program(&env::current_exe().unwrap(), &format!("{} {arguments}", applications::FLAG)).finish()
    }

    pub fn start_program(&self, program: &Path, arguments: &str) -> Running {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.path("")).env_clear();
        command.envs(["PATH", "LD_LIBRARY_PATH"].into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        let places = [
            ("HOME", ""),
            ("TMPDIR", "tmp"),
            ("XDG_RUNTIME_DIR", "tmp"),
            ("OCL_ICD_VENDORS", "vendors"),
            ("VK_ICD_FILENAMES", "no-vulkan.json"),
            ("DEVPICK_CACHE_DIR", "cache"),
            ("DEVPICK_LOCK_DIR", ""),
            ("DEVPICK_CONFIG", "config.toml"),
            ("DEVPICK_SYSTEM_CONFIG", "system.toml"),
        ];
        command.envs(places.map(|(variable, name)| (variable, self.path(name))));
        command.env("POCL_CACHE_DIR", &self.rig.pocl_cache).env("FAKE_TEST_PID", std::process::id().to_string());
        // A busy machine must not look like a hung driver.
        command.env("DEVPICK_PROBE_TIMEOUT", "100").envs(self.variables.iter().cloned());
        // Files, because a worker that was left behind would hold a pipe open.
        let streams = [(); 2].map(|()| tempfile::NamedTempFile::new_in(self.path("")).unwrap());
        command.stdin(Stdio::null()).stdout(streams[0].reopen().unwrap()).stderr(streams[1].reopen().unwrap());
        let limits = self.limits.clone();
        // SAFETY: both calls may be made after a fork. Background jobs inherit an ignored SIGINT.
        unsafe {
            command.pre_exec(move || {
                for &(resource, limit) in &limits {
                    if libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) != 0 {
                        return Err(std::io::Error::last_os_error());
                    }
                }
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        Running { child: command.spawn().unwrap(), streams, arguments: arguments.into() }
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.start(&format!("{arguments} --json")).finish().json()
    }

    /// Starts `devpick run` on one of the kernels, with its result going to the file `output`.
    pub fn start_kernel(&self, name: &str, output: &str, options: &str) -> Running {
        self.start(&format!("run {name}.wgsl --groups 1 --zeros values=16 --out values={output} --json {options}"))
    }

    /// Checks the answer of `start_kernel`, and returns the device.
    #[track_caller]
    pub fn finish_kernel(&self, running: Running, output: &str) -> Value {
        let device = running.finish().json()["device"].take();
        assert_eq!(fs::read(self.path(output)).unwrap(), bytemuck::bytes_of(&ANSWER), "on {}", device["name"]);
        fs::remove_file(self.path(output)).unwrap();
        device
    }

    /// Runs a kernel, checks its answer, and returns the platform that it ran on.
    #[track_caller]
    pub fn compute(&self, name: &str, options: &str) -> String {
        platform(&self.finish_kernel(self.start_kernel(name, "out.bin", options), "out.bin"))
    }

    #[track_caller]
    pub fn assert_never_in_application(&self, name: &str) {
        assert!(!self.events(name).iter().any(|event| event.is_application), "the application loaded {name}.so");
    }

    /// No temporary file is left, nor any process that loaded this fake. Orphans stay visible as our zombies.
    #[track_caller]
    pub fn assert_tidy(&self, name: &str) {
        assert_eq!(fs::read_dir(self.path("tmp")).unwrap().flatten().map(|entry| entry.path()).next(), None);
        let is_temporary = |file: &PathBuf| file.file_name().unwrap().to_string_lossy().contains(".tmp");
        assert_eq!(files(&self.path("cache")).into_iter().find(is_temporary), None);
        let is_left = |event: &Event| Path::new(&format!("/proc/{}", event.pid)).exists();
        assert_eq!(self.events(name).into_iter().find(is_left), None, "a process was left behind");
    }
}

pub fn platform(device: &Value) -> String {
    device["platform"].as_str().unwrap().into()
}

/// Every file under a folder.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "still waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

pub struct Running {
    child: Child,
    streams: [tempfile::NamedTempFile; 2],
    arguments: String,
}

impl Running {
    pub fn signal(&self, signal: i32) {
        // SAFETY: the child has not been waited for, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, signal) }, 0);
    }

    #[track_caller]
    pub fn finish(mut self) -> Ended {
        let status = wait_for(&self.arguments, || self.child.try_wait().unwrap());
        let [stdout, stderr] =
            self.streams.each_ref().map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned());
        Ended { arguments: self.arguments.clone(), status, stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub struct Ended {
    arguments: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.status.success(), "{self}");
        let json = serde_json::from_str(&self.stdout);
        assert!(json.is_ok(), "stdout is not clean JSON: {self}");
        json.unwrap()
    }
}

impl std::fmt::Display for Ended {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` ended with {}\n{:.2000}\n{:.2000}", self.arguments, self.status, self.stdout, self.stderr)
    }
}
