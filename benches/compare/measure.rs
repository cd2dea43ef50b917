//! The measurements. Both sides are checked first, and then take turns, so that drift falls on them equally.

use crate::workload::{self, Sizes, Workload};
use crate::{Result, raw::Raw, report::Outcome};
use devpick::Context;
use std::time::{Duration, Instant};

const ROUNDS: usize = 21;
/// A slow measurement stops at this many rounds, once it has used its time.
const FEWEST_ROUNDS: usize = 5;
const TIME_PER_MEASUREMENT: Duration = Duration::from_secs(2);
/// Long enough to hide the cost of waiting.
const SECONDS_PER_BATCH: f64 = 0.025;
pub const QUEUED_LAUNCHES: usize = 1_000;
const ENDURANCE_LAUNCHES: usize = 1_000_000;
const ENDURANCE_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Measurement {
    Saxpy,
    Reduce,
    Matmul,
    Scattering,
    Mandelbrot,
    /// One of 1,000 queued launches
    Launch,
    /// One launch, and the wait for it
    Wait,
    /// From source that no cache holds to the end of the first launch
    Compile,
    Upload,
    Download,
    /// A GPU with the CPU over the GPU alone; on the native device, scripted devices over their sum
    Group,
    /// Resident memory before and after a million launches
    Memory,
    /// All of the native backend's threads over one
    Scaling,
    /// What a worker process adds to a launch on the native backend
    Isolation,
    /// The device chosen for a workload against the fastest; made only when named
    Fit,
}

impl Measurement {
    pub const KERNELS: [Self; 5] = [Self::Saxpy, Self::Reduce, Self::Matmul, Self::Scattering, Self::Mandelbrot];

    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|value| value.get_name().into()).unwrap_or_default()
    }
}

/// devpick and its baseline, if it has one, on the same hardware.
pub struct Pair<R> {
    pub devpick: Context,
    pub baseline: Option<R>,
}

impl<R: Raw> Pair<R> {
    pub fn measure(&self, measurement: Measurement) -> Result<Outcome> {
        let sizes = Sizes::of(self.devpick.device());
        match measurement {
            Measurement::Saxpy => self.throughput(&workload::saxpy(sizes.elements)),
            Measurement::Reduce => self.throughput(&workload::reduce(sizes.elements)),
            Measurement::Matmul => self.throughput(&workload::matmul(sizes.matrix_side)),
            Measurement::Scattering => self.throughput(&crate::scattering::workload(sizes.q_values)),
            Measurement::Mandelbrot => self.throughput(&crate::mandelbrot::workload(sizes.image_side)),
            Measurement::Launch => self.launch_cost(1, QUEUED_LAUNCHES),
            Measurement::Wait => self.launch_cost(100, 1),
            Measurement::Group => crate::group::measure(&self.devpick),
            Measurement::Compile => self.compile_time(),
            Measurement::Upload => self.transfer_rate(sizes.elements, Direction::Up),
            Measurement::Download => self.transfer_rate(sizes.elements, Direction::Down),
            Measurement::Scaling | Measurement::Isolation => {
                Ok(Outcome::Skipped { skipped: "it is measured on the native device" })
            }
            Measurement::Fit => Ok(Outcome::Skipped { skipped: "it is measured across devices" }),
            Measurement::Memory => endurance(&self.devpick),
        }
    }

    fn load(&self, workload: &Workload) -> Result<(Loaded<'_, Context>, Option<Loaded<'_, R>>)> {
        let ours = Loaded::checked(&self.devpick, workload).map_err(|error| format!("devpick: {error}"))?;
        let theirs = self.baseline.as_ref().map(|side| Loaded::checked(side, workload)).transpose();
        Ok((ours, theirs.map_err(|error| format!("hand-written: {error}"))?))
    }

    fn throughput(&self, workload: &Workload) -> Result<Outcome> {
        let (mut ours, theirs) = self.load(workload)?;
        let once = seconds(|| ours.run(1))?;
        let launches = ((SECONDS_PER_BATCH / once) as usize).clamp(1, QUEUED_LAUNCHES);
        let times = take_turns(|| ours.run(launches), theirs.map(|mut theirs| move || theirs.run(launches)))?;
        let (work, unit) = workload.work;
        Ok(Outcome::compared(times, unit, |time| work * launches as f64 / time))
    }

    fn launch_cost(&self, batches: usize, launches: usize) -> Result<Outcome> {
        let (mut ours, theirs) = self.load(&workload::saxpy(256))?;
        let times = take_turns(
            || (0..batches).try_for_each(|_| ours.run(launches)),
            theirs.map(|mut theirs| move || (0..batches).try_for_each(|_| theirs.run(launches))),
        )?;
        Ok(Outcome::compared(times, "µs", |time| 1e6 * time / (batches * launches) as f64))
    }

    /// The first launch counts, because some drivers leave most of the compiling until then.
    fn compile_time(&self) -> Result<Outcome> {
        let times = take_turns(
            || Loaded::checked(&self.devpick, &workload::uncached_matmul()).map(drop),
            self.baseline.as_ref().map(|side| || Loaded::checked(side, &workload::uncached_matmul()).map(drop)),
        )?;
        Ok(Outcome::compared(times, "ms", |time| 1e3 * time))
    }

    fn transfer_rate(&self, elements: usize, direction: Direction) -> Result<Outcome> {
        let data = workload::random(elements);
        let carrier = Workload { output: vec![0.0; elements], ..workload::saxpy(256) };
        let mut ours = Transfer::new(&self.devpick, &carrier, &data, direction)?;
        let mut theirs =
            self.baseline.as_ref().map(|side| Transfer::new(side, &carrier, &data, direction)).transpose()?;
        let times = take_turns(|| ours.copy(direction), theirs.as_mut().map(|theirs| || theirs.copy(direction)))?;
        ours.check()?;
        theirs.map_or(Ok(()), Transfer::check)?;
        Ok(Outcome::compared(times, "GB/s", |time| 1e-9 * size_of_val(&data[..]) as f64 / time))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Up,
    Down,
}

/// Data on its way from ordinary host memory to a device and back.
struct Transfer<'a, R: Raw> {
    side: &'a R,
    job: R::Job,
    sent: &'a [f32],
    received: Vec<f32>,
}

impl<'a, R: Raw> Transfer<'a, R> {
    fn new(side: &'a R, carrier: &Workload, sent: &'a [f32], timed: Direction) -> Result<Self> {
        let mut transfer = Self { side, job: side.load(carrier)?, sent, received: vec![f32::NAN; sent.len()] };
        if timed == Direction::Down {
            transfer.copy(Direction::Up)?;
        }
        Ok(transfer)
    }

    fn copy(&mut self, direction: Direction) -> Result {
        match direction {
            Direction::Up => self.side.upload(&mut self.job, self.sent),
            Direction::Down => self.side.download(&mut self.job, &mut self.received),
        }
    }

    fn check(mut self) -> Result {
        self.copy(Direction::Down)?;
        if self.received == self.sent { Ok(()) } else { Err("the data changed on the way".into()) }
    }
}

/// A kernel on one side, whose first results were right.
pub struct Loaded<'a, R: Raw> {
    side: &'a R,
    job: R::Job,
}

impl<'a, R: Raw> Loaded<'a, R> {
    pub fn checked(side: &'a R, workload: &Workload) -> Result<Self> {
        let mut job = side.load(workload)?;
        let mut output = vec![f32::NAN; workload.output.len()];
        side.run(&mut job, 1)?;
        side.download(&mut job, &mut output)?;
        workload.check(&output).map(|()| Self { side, job })
    }

    pub fn run(&mut self, launches: usize) -> Result {
        self.side.run(&mut self.job, launches)
    }
}

fn seconds(work: impl FnOnce() -> Result) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// The seconds that each side took in each round, after one round of warming up. They alternate in going first.
pub fn take_turns(
    mut ours: impl FnMut() -> Result,
    mut theirs: Option<impl FnMut() -> Result>,
) -> Result<[Vec<f64>; 2]> {
    let mut sides: Vec<&mut dyn FnMut() -> Result> = vec![&mut ours];
    if let Some(theirs) = &mut theirs {
        sides.push(theirs);
    }
    sides.iter_mut().try_for_each(|side| side())?;
    let (start, mut times) = (Instant::now(), [Vec::new(), Vec::new()]);
    for round in (0..ROUNDS).take_while(|&round| round < FEWEST_ROUNDS || start.elapsed() < TIME_PER_MEASUREMENT) {
        for turn in 0..sides.len() {
            let side = (round + turn) % sides.len();
            times[side].push(seconds(&mut sides[side])?);
        }
    }
    Ok(times)
}

/// The uniform of `kernels/saxpy.wgsl`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Params {
    a: f32,
    n: u32,
}

/// Launches a million times without waiting, or as often as a slow device can in the time allowed.
fn endurance(context: &Context) -> Result<Outcome> {
    const WARM_UP: usize = 20_000;
    if resident_bytes().is_none() {
        return Ok(Outcome::Skipped { skipped: "resident memory is read from /proc, which this system lacks" });
    }
    let program = context.compile(&devpick::Kernel::wgsl(include_str!("kernels/saxpy.wgsl"))?)?;
    // Each launch adds one, so the output counts those that ran.
    let (ones, mut counts) = (context.upload(&[1f32; 256])?, context.zeros::<f32>(256)?);
    let start = Instant::now();
    let mut launch = |most: usize| -> Result<(usize, u64)> {
        let mut launches = 0;
        while launches < most && start.elapsed() < ENDURANCE_TIME {
            program.launch(256, (Params { a: 1.0, n: 256 }, &ones, &mut counts))?;
            launches += 1;
        }
        context.finish()?;
        Ok((launches, resident_bytes().ok_or("resident memory cannot be read")?))
    };
    let (warm_up, resident_bytes_before) = launch(WARM_UP)?;
    let (launches, resident_bytes_after) = launch(ENDURANCE_LAUNCHES)?;
    match counts.to_vec()?.into_iter().find(|&count| count != (warm_up + launches) as f32) {
        Some(count) => Err(format!("{count} of {} launches ran", warm_up + launches).into()),
        None => Ok(Outcome::Memory { launches, resident_bytes_before, resident_bytes_after }),
    }
}

fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}
