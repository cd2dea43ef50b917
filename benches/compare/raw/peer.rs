//! Another library, in a process of its own, so that it need not be built with this workspace.
//!
//! The kernel's name is the last argument. Three lines of numbers follow on standard input: the workgroup size and the
//! workgroup count along x and y, the uniform's words, and the buffers' lengths. Then come the buffers' bytes, and
//! requests. `BATCHES LAUNCHES` runs the kernel, waits after each batch, and is answered with one byte. `0` is answered
//! with the bytes of the last buffer.

use super::Raw;
use crate::{Result, workload::Workload};
use devpick::Descriptor;
use std::io::{Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::{path::Path, path::PathBuf};

pub struct Peer {
    program: PathBuf,
    arguments: Vec<String>,
}

pub struct Job {
    process: Child,
    requests: ChildStdin,
    answers: ChildStdout,
}

impl Peer {
    /// It takes the first adapter of the device's class.
    pub fn cubecl(program: &Path, device: &Descriptor) -> Self {
        Self { program: program.into(), arguments: vec![format!("{:?}", device.class)] }
    }

    pub fn pytorch(python: &Path, device: &Descriptor) -> Self {
        let script = include_str!("../../peers/pytorch.py");
        Self { program: python.into(), arguments: vec!["-c".into(), script.into(), device.position.device.to_string()] }
    }
}

/// PyTorch streaming pinned memory through a card.
#[derive(Clone)]
pub struct Stream(PathBuf, u32);

impl Stream {
    pub fn new(python: &Path, card: &Descriptor) -> Self {
        Self(python.into(), card.position.device)
    }

    pub fn start(&self, bytes: usize) -> Result<Job> {
        let script = include_str!("../../peers/pytorch_stream.py");
        Job::start(Command::new(&self.0).args(["-c", script, &self.1.to_string(), &bytes.to_string()]))
    }
}

impl Job {
    fn start(command: &mut Command) -> Result<Self> {
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = started.map_err(|error| format!("starting {}: {error}", command.get_program().display()))?;
        let (requests, answers) = process.stdin.take().zip(process.stdout.take()).ok_or("the peer has no pipes")?;
        Ok(Self { process, requests, answers })
    }

    /// For a [`Stream`].
    pub fn run_once(&mut self) -> Result {
        self.say([])?;
        Ok(self.answers.read_exact(&mut [0])?)
    }

    fn say(&mut self, numbers: impl IntoIterator<Item = usize>) -> Result {
        let line: String = numbers.into_iter().map(|number| format!("{number} ")).chain(["\n".into()]).collect();
        Ok(self.requests.write_all(line.as_bytes())?)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Raw for Peer {
    type Job = Job;

    fn load(&self, workload: &Workload) -> Result<Job> {
        let mut job = Job::start(Command::new(&self.program).args(&self.arguments).arg(workload.name))?;
        let buffers = || workload.inputs.iter().chain([&workload.output]);
        job.say(workload.workgroup.into_iter().chain(workload.groups))?;
        job.say(workload.uniform.iter().map(|&word| word as usize))?;
        job.say(buffers().map(Vec::len))?;
        buffers().try_for_each(|data| job.requests.write_all(bytemuck::cast_slice(data)))?;
        Ok(job)
    }

    fn run(&self, job: &mut Job, launches: usize) -> Result {
        self.run_batches(job, 1, launches)
    }

    /// One request for all, so that the pipe's delay is paid once a round.
    fn run_batches(&self, job: &mut Job, batches: usize, launches: usize) -> Result {
        job.say([batches, launches])?;
        Ok(job.answers.read_exact(&mut [0])?)
    }

    fn download(&self, job: &mut Job, into: &mut [f32]) -> Result {
        job.say([0])?;
        Ok(job.answers.read_exact(bytemuck::cast_slice_mut(into))?)
    }

    fn upload(&self, _: &mut Job, _: &[f32]) -> Result {
        Err("a peer's copies would time the pipe".into())
    }

    fn make_and_drop(&self, _: usize, _: usize) -> Result {
        Err("a peer only runs kernels".into())
    }
}
