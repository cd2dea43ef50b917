//! The measurements. Both sides are checked first, and then take turns, so that drift falls on them equally.

use crate::raw::{Raw, Stream};
use crate::streaming::{self, Setting};
use crate::workload::{self, Sizes, Workload};
use crate::{Result, everyday, report::Outcome, transfer::Direction};
use devpick::{Backend, Class, Context, Descriptor};
use std::time::{Duration, Instant};

const ROUNDS: usize = 21;
/// A slow measurement stops at this many rounds, once it has used its time.
const FEWEST_ROUNDS: usize = 5;
const TIME_PER_MEASUREMENT: Duration = Duration::from_secs(2);
/// Long enough to hide the cost of waiting.
const SECONDS_PER_BATCH: f64 = 0.025;
/// Under Vulkan a card slows its clock while data is prepared, and takes up to this long at work to raise it again.
const CLOCK_RAMP: Duration = Duration::from_millis(1200);
pub const QUEUED_LAUNCHES: usize = 1_000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Measurement {
    /// Short for the 13 kernels, from saxpy to filter
    Kernels,
    Saxpy,
    /// saxpy on `vec4`s
    Saxpy4,
    Reduce,
    Matmul,
    Scattering,
    Mandelbrot,
    Stencil,
    Nbody,
    Transcendental,
    Polynomial,
    Hash,
    Lookup,
    Filter,
    /// One of 1,000 queued launches
    Launch,
    /// One launch, and the wait for it
    Wait,
    /// From source that no cache holds to the end of the first launch
    Compile,
    /// From the start of a process to its first result, with warm caches
    Start,
    /// Making a buffer of zeros and dropping it
    Allocate,
    Upload,
    #[value(name = "upload-4m")]
    Upload4M,
    #[value(name = "upload-256k")]
    Upload256K,
    #[value(name = "upload-4k")]
    Upload4K,
    Download,
    #[value(name = "download-4m")]
    Download4M,
    #[value(name = "download-256k")]
    Download256K,
    #[value(name = "download-4k")]
    Download4K,
    /// A GPU with the CPU over the GPU alone; on the native device, scripted devices over their sum
    Group,
    /// One of 1,000 steps of a sequence, over the fastest raw way
    Replay,
    /// A group's job on ordinary memory: over PyTorch if named, and on the native device over a plain launch
    Stream,
    /// The same on a host buffer
    StreamHost,
    /// The same by a GPU with the CPU, over the GPU alone
    StreamGroup,
    /// An upload and an earlier download of 16 bytes while a kernel runs, over that kernel
    Behind,
    /// The same with 16 MiB
    #[value(name = "behind-16m")]
    Behind16M,
    /// Resident memory before and after a million launches
    Memory,
    /// All of the native backend's threads over one
    Scaling,
    /// What a worker process adds to a launch on the native backend
    Isolation,
    /// The native backend over hand-written OpenCL on the CPU, for five kernels
    OverOpencl,
    /// The native backend over a software wgpu adapter, for the same five
    OverWgpu,
    /// The device chosen for a workload against the fastest; made only when named
    Fit,
}

impl Measurement {
    pub const KERNELS: [Self; 13] = [
        Self::Saxpy,
        Self::Saxpy4,
        Self::Reduce,
        Self::Matmul,
        Self::Scattering,
        Self::Mandelbrot,
        Self::Stencil,
        Self::Nbody,
        Self::Transcendental,
        Self::Polynomial,
        Self::Hash,
        Self::Lookup,
        Self::Filter,
    ];
    /// Those on which the native backend is also set against the CPU's drivers.
    pub const CORE_KERNELS: [Self; 5] = [Self::Saxpy, Self::Reduce, Self::Matmul, Self::Scattering, Self::Mandelbrot];

    /// What `--only` asks of each device, once each and in the order of this list. Naming none asks for all.
    pub fn on_each_device(named: &[Self]) -> Vec<Self> {
        let is_named =
            |each: &Self| named.contains(each) || named.contains(&Self::Kernels) && Self::KERNELS.contains(each);
        let all = <Self as clap::ValueEnum>::value_variants().iter().copied();
        all.filter(|each| ![Self::Kernels, Self::Fit].contains(each) && (named.is_empty() || is_named(each))).collect()
    }

    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|value| value.get_name().into()).unwrap_or_default()
    }
}

/// devpick and its baseline, if it has one, on the same hardware.
pub struct Pair<R> {
    pub devpick: Context,
    pub baseline: Option<R>,
    /// The baseline of streaming, if PyTorch has this card.
    pub stream: Option<Stream>,
}

impl<R: Raw> Pair<R> {
    pub fn new(devpick: Context, baseline: Option<R>) -> Self {
        Self { devpick, baseline, stream: None }
    }

    pub fn measure(&self, measurement: Measurement) -> Result<Outcome> {
        let sizes = Sizes::of(self.devpick.device());
        match measurement {
            Measurement::Saxpy => self.throughput(&workload::saxpy(sizes.elements)),
            Measurement::Saxpy4 => self.throughput(&workload::saxpy4(sizes.elements)),
            Measurement::Reduce => self.throughput(&workload::reduce(sizes.elements)),
            Measurement::Matmul => self.throughput(&workload::matmul(sizes.matrix_side)),
            Measurement::Scattering => self.throughput(&crate::scattering::workload(sizes.q_values)),
            Measurement::Mandelbrot => self.throughput(&crate::mandelbrot::workload(sizes.image_side)),
            Measurement::Stencil => self.throughput(&everyday::stencil(sizes.grid_side)),
            Measurement::Nbody => self.throughput(&everyday::nbody(sizes.bodies)),
            Measurement::Transcendental => self.throughput(&everyday::transcendental(sizes.computed_elements)),
            Measurement::Polynomial => self.throughput(&everyday::polynomial(sizes.computed_elements)),
            Measurement::Hash => self.throughput(&everyday::hash(sizes.computed_elements)),
            Measurement::Lookup => self.throughput(&everyday::lookup(sizes.computed_elements)),
            Measurement::Filter => self.throughput(&everyday::filter(sizes.computed_elements)),
            Measurement::Launch => self.launch_cost(1, QUEUED_LAUNCHES),
            Measurement::Wait => self.launch_cost(100, 1),
            Measurement::Group => crate::group::measure(&self.devpick),
            Measurement::Replay => self.replay_cost(),
            Measurement::Stream => streaming::measure(&self.devpick, Setting::Ordinary, self.stream.clone()),
            Measurement::StreamHost => streaming::measure(&self.devpick, Setting::HostBuffer, self.stream.clone()),
            Measurement::StreamGroup => streaming::measure(&self.devpick, Setting::WithCpu, None),
            Measurement::Behind => streaming::behind_a_kernel(&self.devpick, 16),
            Measurement::Behind16M => streaming::behind_a_kernel(&self.devpick, 16 << 20),
            Measurement::Compile => self.compile_time(),
            Measurement::Start => crate::start::measure(self.devpick.device().position),
            Measurement::Allocate => self.allocation_cost(),
            Measurement::Upload => self.transfer_rate(4 * sizes.elements, Direction::Up),
            Measurement::Upload4M => self.transfer_rate(4 << 20, Direction::Up),
            Measurement::Upload256K => self.transfer_rate(256 << 10, Direction::Up),
            Measurement::Upload4K => self.transfer_rate(4 << 10, Direction::Up),
            Measurement::Download => self.transfer_rate(4 * sizes.elements, Direction::Down),
            Measurement::Download4M => self.transfer_rate(4 << 20, Direction::Down),
            Measurement::Download256K => self.transfer_rate(256 << 10, Direction::Down),
            Measurement::Download4K => self.transfer_rate(4 << 10, Direction::Down),
            Measurement::Scaling | Measurement::Isolation | Measurement::OverOpencl | Measurement::OverWgpu => {
                Ok(Outcome::Skipped { skipped: "it is measured on the native device" })
            }
            Measurement::Kernels => Ok(Outcome::Skipped { skipped: "each kernel has its own row" }),
            Measurement::Fit => Ok(Outcome::Skipped { skipped: "it is measured across devices" }),
            Measurement::Memory => crate::endurance::measure(&self.devpick),
        }
    }

    fn load(&self, workload: &Workload) -> Result<(Loaded<'_, Context>, Option<Loaded<'_, R>>)> {
        let ours = Loaded::checked(&self.devpick, workload).map_err(|error| format!("devpick: {error}"))?;
        let theirs = self.baseline.as_ref().map(|side| Loaded::checked(side, workload)).transpose();
        Ok((ours, theirs.map_err(|error| format!("the baseline: {error}"))?))
    }

    /// As [`take_turns`], but neither side's idle threads spin during the other's turn.
    pub fn take_rested_turns(
        ours: impl FnMut() -> Result,
        theirs: Option<impl FnMut() -> Result>,
    ) -> Result<[Vec<f64>; 2]> {
        alternate(TIME_PER_MEASUREMENT, R::IDLE_SPIN, ours, theirs)
    }

    fn throughput(&self, workload: &Workload) -> Result<Outcome> {
        let (mut ours, theirs) = self.load(workload)?;
        let start = Instant::now();
        let Descriptor { backend, class, .. } = *self.devpick.device();
        while (backend, class) == (Backend::Wgpu, Class::Discrete) && start.elapsed() < CLOCK_RAMP {
            ours.run(8)?;
        }
        let once = seconds_after(R::IDLE_SPIN, || ours.run(1))?;
        let launches = ((SECONDS_PER_BATCH / once) as usize).clamp(1, QUEUED_LAUNCHES);
        let times =
            Self::take_rested_turns(|| ours.run(launches), theirs.map(|mut theirs| move || theirs.run(launches)))?;
        let (work, unit) = workload.work;
        Ok(Outcome::compared(times, unit, |time| work * launches as f64 / time))
    }

    fn launch_cost(&self, batches: usize, launches: usize) -> Result<Outcome> {
        let (mut ours, theirs) = self.load(&workload::saxpy(256))?;
        let times = take_turns(
            || ours.run_batches(batches, launches),
            theirs.map(|mut theirs| move || theirs.run_batches(batches, launches)),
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

    fn allocation_cost(&self) -> Result<Outcome> {
        const ELEMENTS: usize = 1 << 20;
        const COUNT: usize = 32;
        let theirs = self.baseline.as_ref().map(|side| || side.make_and_drop(ELEMENTS, COUNT));
        let times = take_turns(|| self.devpick.make_and_drop(ELEMENTS, COUNT), theirs)?;
        Ok(Outcome::compared(times, "µs", |time| 1e6 * time / COUNT as f64))
    }
}

/// A kernel on one side, whose first results were right.
pub struct Loaded<'a, R: Raw> {
    side: &'a R,
    job: R::Job,
}

impl<'a, R: Raw> Loaded<'a, R> {
    pub fn checked(side: &'a R, workload: &Workload) -> Result<Self> {
        Self::check(side, side.load(workload)?, workload)
    }

    pub fn check(side: &'a R, mut job: R::Job, workload: &Workload) -> Result<Self> {
        let mut output = vec![f32::NAN; workload.output.len()];
        side.run(&mut job, 1)?;
        side.download(&mut job, &mut output)?;
        workload.check(&output).map(|()| Self { side, job })
    }

    pub fn run(&mut self, launches: usize) -> Result {
        self.side.run(&mut self.job, launches)
    }

    pub fn run_batches(&mut self, batches: usize, launches: usize) -> Result {
        self.side.run_batches(&mut self.job, batches, launches)
    }
}

pub fn seconds(work: impl FnOnce() -> Result) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// A rest lets all threads fall asleep. The work is then done once untimed, which wakes only its own.
fn seconds_after(rest: Option<Duration>, mut work: impl FnMut() -> Result) -> Result<f64> {
    if let Some(rest) = rest {
        std::thread::sleep(rest);
        work()?;
    }
    seconds(work)
}

/// The seconds that each side took in each round, after one round of warming up. They alternate in going first.
pub fn take_turns(ours: impl FnMut() -> Result, theirs: Option<impl FnMut() -> Result>) -> Result<[Vec<f64>; 2]> {
    take_turns_within(TIME_PER_MEASUREMENT, ours, theirs)
}

pub fn take_turns_within(
    time: Duration,
    ours: impl FnMut() -> Result,
    theirs: Option<impl FnMut() -> Result>,
) -> Result<[Vec<f64>; 2]> {
    alternate(time, None, ours, theirs)
}

fn alternate(
    time: Duration,
    rest: Option<Duration>,
    mut ours: impl FnMut() -> Result,
    mut theirs: Option<impl FnMut() -> Result>,
) -> Result<[Vec<f64>; 2]> {
    let mut sides: Vec<&mut dyn FnMut() -> Result> = vec![&mut ours];
    if let Some(theirs) = &mut theirs {
        sides.push(theirs);
    }
    sides.iter_mut().try_for_each(|side| side())?;
    let (start, mut times) = (Instant::now(), [Vec::new(), Vec::new()]);
    for round in (0..ROUNDS).take_while(|&round| round < FEWEST_ROUNDS || start.elapsed() < time) {
        for turn in 0..sides.len() {
            let side = (round + turn) % sides.len();
            times[side].push(seconds_after(rest, &mut sides[side])?);
        }
    }
    Ok(times)
}
