//! CUB and Boost.Compute, each built on the spot and run in a process of its own.
//!
//! Its arguments are a device and a number of elements. A line with a task's name and a number of calls makes those
//! calls and waits for them, and is answered with the seconds that took.

use crate::{Result, Side, task::Task};
use devpick::Descriptor;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Peer {
    process: Child,
    answers: BufReader<ChildStdout>,
    _folder: tempfile::TempDir,
}

impl Peer {
    pub fn cub(card: &Descriptor, count: usize) -> Result<Self> {
        let source = ("cub.cu", include_str!("../peers/cub.cu"));
        Self::start("nvcc", source, &["-arch=native"], &card.position.device.to_string(), count)
    }

    pub fn boost(device: &Descriptor, count: usize) -> Result<Self> {
        let source = ("boost.cpp", include_str!("../peers/boost.cpp"));
        Self::start("g++", source, &["-w", "-l:libOpenCL.so.1"], &device.name, count)
    }

    fn start(compiler: &str, source: (&str, &str), options: &[&str], device: &str, count: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        for (name, text) in [source, ("protocol.h", include_str!("../peers/protocol.h"))] {
            std::fs::write(folder.path().join(name), text)?;
        }
        let mut build = Command::new(compiler);
        build.current_dir(&folder).args(["-O2", "-std=c++17", "-o", "peer", source.0]).args(options);
        let built = build.output().map_err(|error| format!("starting {compiler}: {error}"))?;
        if !built.status.success() {
            let log = String::from_utf8_lossy(&built.stderr);
            return Err(log.lines().find(|line| line.contains("error")).unwrap_or(&log).into());
        }
        let mut peer = Command::new(folder.path().join("peer"));
        let mut process =
            peer.args([device, &count.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(process.stdout.take().ok_or("the peer has no pipe")?);
        Ok(Self { process, answers, _folder: folder })
    }
}

impl Side for Peer {
    fn time(&mut self, task: Task) -> Result<Option<f64>> {
        if !task.has_peers() {
            return Ok(None);
        }
        writeln!(self.process.stdin.as_ref().ok_or("the peer has no pipe")?, "{task} {}", task.calls())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        Ok(Some(answer.trim().parse().map_err(|_| "the peer has failed")?))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
