//! A folder with a recorded machine and a kernel in it, and the command run there.

use devpick::{Backend, Class, Descriptor, Inventory, Problem};
use std::{fs, path::PathBuf, process::Command};

const KERNEL: &str = "
override LANES: u32 = 4;
@group(0) @binding(0) var<uniform> factor: f32;
@group(0) @binding(1) var<storage, read_write> values: array<f32>;
@group(0) @binding(2) var<storage, read_write> spare: array<u32>;
@compute @workgroup_size(LANES)
fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) { values[id.x] *= factor; }
}";

pub fn machine() -> Inventory {
    let device = |position: &str, name, class, platform: &str| {
        let mut device = Descriptor::new(position.parse().unwrap(), name, class);
        (device.platform, device.f64) = (platform.into(), Some(class == Class::Cpu));
        device.global_memory_bytes = Some(8 << 30);
        device.limits.workgroup_invocations = Some(if class.is_gpu() { 256 } else { 4096 });
        device.properties.insert("CL_DEVICE_ADDRESS_BITS", 64);
        device
    };
    let devices = Inventory::from_iter([
        device("opencl:0.0", "Xeon", Class::Cpu, "Portable Computing Language"),
        device("opencl:1.0", "Radeon RX 7600 (navi33, LLVM 19.1.7)", Class::Discrete, "rusticl"),
    ]);
    let problem = Problem::new(Backend::Wgpu, "no Vulkan driver was found").with_remedy("Install Mesa");
    Inventory::merge([devices, problem.into()])
}

/// A version 1 file, as NumPy writes it.
pub fn npy(descr: &str, shape: &str, values: &[f32]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), bytemuck::cast_slice(values)].concat()
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("machine.json", machine().to_json());
        sandbox.write("scale.wgsl", KERNEL);
        sandbox.write("two.bin", 2f32.to_le_bytes());
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The command with these space-separated arguments, and none of the user's settings.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_devpick"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
            .env_remove("DEVPICK_DEVICE")
            .env_remove("DEVPICK_THREADS")
            .env_remove("DEVPICK_NATIVE_ISA")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("NO_COLOR");
        command.env("DEVPICK_SYSTEM_CONFIG", self.path("system.toml"));
        command.env("DEVPICK_CONFIG", self.path("config.toml")).env("DEVPICK_CACHE_DIR", self.path("cache"));
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str, code: i32) -> Printed {
        finish(&mut self.command(arguments), code)
    }

    /// Asserts exit code 2, nothing on stdout, and `cause` on stderr.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let Printed { stdout, stderr } = self.run(arguments, 2);
        assert!(stdout.is_empty() && stderr.contains(cause), "{arguments}: {stdout}{stderr}");
    }
}

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Runs a command, and asserts its exit code.
#[track_caller]
pub fn finish(command: &mut Command, code: i32) -> Printed {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{stdout}{stderr}");
    Printed { stdout, stderr }
}
