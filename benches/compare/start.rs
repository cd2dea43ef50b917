//! The life of a small program, from the moment it is started to its first result.

use crate::measure::{Loaded, take_turns_within};
use crate::raw::{Raw, RawCuda, RawOpenCl, RawWgpu};
use crate::{Result, fit::ENVIRONMENT, report::Outcome, subject::Job, workload};
use devpick::{Auto, Backend, Kernel, Picker, Position, Selector};
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A driver's start varies too much for a few rounds to tell.
const TIME_ALLOWED: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Side {
    Devpick,
    Raw,
}

/// The child's side. It writes one byte once it has a right answer.
pub fn serve(side: Side, device: &Selector) -> Result {
    let workload = workload::matmul(16);
    let position: Position = device.to_string().parse()?;
    match (side, position.backend) {
        (Side::Devpick, _) => {
            let kernel = Kernel::wgsl(&workload.wgsl)?;
            let context = Picker::new(Auto::new()).kernel(&kernel).device(device.clone()).open()?;
            Loaded::check(&context, Job::new(&context, &kernel, &workload)?, &workload).map(|_| println!())
        }
        (Side::Raw, Backend::Cuda) => answer(&RawCuda::open(position)?, &workload),
        (Side::Raw, Backend::OpenCl) => answer(&RawOpenCl::open(position)?, &workload),
        (Side::Raw, _) => answer(&RawWgpu::open(position)?, &workload),
    }
}

fn answer(side: &impl Raw, workload: &workload::Workload) -> Result {
    Loaded::checked(side, workload).map(|_| println!())
}

/// The warm-up round fills devpick's caches and the driver's. A child's exit is waited for, and not timed.
pub fn measure(device: Position) -> Result<Outcome> {
    let [mut ours, mut theirs] = [Vec::new(), Vec::new()];
    let raw = || in_child(Side::Raw, device).map(|time| theirs.push(time));
    take_turns_within(
        TIME_ALLOWED,
        || in_child(Side::Devpick, device).map(|time| ours.push(time)),
        (device.backend != Backend::Native).then_some(raw),
    )?;
    Ok(Outcome::compared([ours, theirs].map(|times| times.into_iter().skip(1).collect()), "ms", |time| 1e3 * time))
}

fn in_child(side: Side, device: Position) -> Result<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--start-as", &format!("{side:?}").to_lowercase(), "--device", &device.to_string()]);
    command.envs(ENVIRONMENT.iter().cloned()).stdout(Stdio::piped());
    let start = Instant::now();
    let mut child = command.spawn()?;
    let answered = child.stdout.as_mut().is_some_and(|pipe| pipe.read_exact(&mut [0]).is_ok());
    let seconds = start.elapsed().as_secs_f64();
    let status = child.wait()?;
    if answered && status.success() {
        Ok(seconds)
    } else {
        Err(format!("the {side:?} program failed: {status}").into())
    }
}
