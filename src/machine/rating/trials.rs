//! The timed work. It grows until it is long enough to time, so a slow device takes no longer than a fast one.

use crate::{Buffer, Context, Kernel, Platform, Program, Result};
use devpick_core::fail;
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

/// Long enough to hide the cost of waiting, and far below any watchdog.
const BATCH_SECONDS: f64 = 0.02;
/// A figure is the median of this many timings.
const ROUNDS: usize = 3;
const LONGEST_BATCH: u32 = 1 << 10;
/// The data repeats after this many elements, and every buffer holds a whole number of periods.
const PERIOD: usize = 256;
/// Past the caches of any device.
const MOST_BYTES: u64 = 256 << 20;
const MOST_INVOCATIONS: usize = 1 << 22;
const TRIPS: usize = 256;
/// In each trip of `arithmetic.wgsl`: four on each of eight chains.
const FMAS_PER_TRIP: usize = 32;

/// From source that no cache holds to the checked result of its first launch.
pub fn compile<P: Platform>(context: &Context<P>) -> Result<f64> {
    median(|| {
        let salt = RandomState::new().hash_one(()) as u32;
        seconds(|| Addition::new(context, PERIOD, salt)?.check())
    })
}

/// One of many queued launches, and one with the wait for it.
pub fn launches<P: Platform>(context: &Context<P>) -> Result<[f64; 2]> {
    let mut addition = Addition::new(context, PERIOD, 0)?;
    let queued = seconds_each(context, || addition.launch())?;
    let awaited = seconds_each(context, || addition.launch().and_then(|()| context.finish()))?;
    addition.check()?;
    Ok([queued, awaited])
}

/// The rates of upload, of download, and of a kernel that streams through memory.
pub fn memory<P: Platform>(context: &Context<P>) -> Result<[f64; 3]> {
    let upload = |data: &[u32]| timed(|| context.upload(data).and_then(|buffer| context.finish().map(|()| buffer)));
    let most = most_elements(context);
    let mut data = pattern(most.min(1 << 20));
    while data.len() < most && upload(&data)?.1 < 2.0 * BATCH_SECONDS {
        data = pattern(most.min(4 * data.len()));
    }
    let up = median(|| Ok(upload(&data)?.1))?;
    let mut addition = Addition::new(context, data.len(), 0)?;
    let down = median(|| {
        let (copy, time) = timed(|| addition.steps.to_vec())?;
        if copy != data {
            fail!(WrongAnswer, "a wrong answer: what was downloaded is not what was uploaded");
        }
        Ok(time)
    })?;
    let streaming = seconds_each(context, || addition.launch())?;
    addition.check()?;
    let bytes = size_of_val(data.as_slice()) as f64;
    Ok([bytes / up, bytes / down, 3.0 * bytes / streaming])
}

/// Operations per second in `f64`, or else in `f32`.
pub fn arithmetic<P: Platform>(context: &Context<P>, double: bool) -> Result<f64> {
    let real = if double { "enable wgpu_f64; alias Real = f64;" } else { "alias Real = f32;" };
    let source = format!("{real}\nconst TRIPS = {TRIPS}u;\n{}", include_str!("arithmetic.wgsl"));
    let program = build(context, &source)?;
    let launch = |sums: &mut Buffer<f32, P>| program.launch(sums.len(), (1.0f32, sums));
    let once = |sums: &mut Buffer<f32, P>| seconds(|| launch(sums).and_then(|()| context.finish()));
    let (most, mut sums) = (most_elements(context).min(MOST_INVOCATIONS), context.zeros(PERIOD)?);
    // Some drivers compile again for a new size, so a slow launch counts only if the next is slow too.
    while sums.len() < most && (once(&mut sums)? < BATCH_SECONDS / 2.0 || once(&mut sums)? < BATCH_SECONDS / 2.0) {
        sums = context.zeros(most.min(4 * sums.len()))?;
    }
    let time = seconds_each(context, || launch(&mut sums))?;
    let right = |start: usize| (start..start + 8).sum::<usize>() + TRIPS * FMAS_PER_TRIP;
    check(&sums.to_vec()?, |index| right(index) as f32)?;
    Ok(sums.len() as f64 * (2 * TRIPS * FMAS_PER_TRIP) as f64 / time)
}

/// `add.wgsl` on its data. The sums show whether every launch really ran.
struct Addition<P: Platform> {
    program: Program<P>,
    steps: Buffer<u32, P>,
    sums: Buffer<u32, P>,
    salt: u32,
    launches: u32,
}

impl<P: Platform> Addition<P> {
    fn new(context: &Context<P>, len: usize, salt: u32) -> Result<Self> {
        let program = build(context, &format!("const SALT = {salt}u;\n{}", include_str!("add.wgsl")))?;
        let (steps, sums) = (context.upload(&pattern(len))?, context.zeros(len)?);
        let mut addition = Self { program, steps, sums, salt, launches: 0 };
        addition.launch()?;
        Ok(addition)
    }

    fn launch(&mut self) -> Result<()> {
        self.launches += 1;
        self.program.launch(self.sums.len(), (&self.steps, &mut self.sums))
    }

    fn check(&self) -> Result<()> {
        check(&self.sums.to_vec()?, |index| (index as u32 ^ self.salt).wrapping_mul(self.launches))
    }
}

/// Compiles with the largest of a few workgroup sizes that the device takes.
fn build<P: Platform>(context: &Context<P>, source: &str) -> Result<Program<P>> {
    let with_group = |size: u32| context.compile(&Kernel::builder(source).set("GROUP", size).build()?);
    [64, 8].into_iter().fold(with_group(256), |program, smaller| match program {
        Err(error) if error.kind() == crate::ErrorKind::Limit => with_group(smaller),
        program => program,
    })
}

/// A power of two, which leaves most of the device's memory free.
fn most_elements<P: Platform>(context: &Context<P>) -> usize {
    let device = context.device();
    let share = device.global_memory_bytes.map(|bytes| bytes / 16);
    let limits = [device.limits.buffer_bytes, device.limits.binding_bytes, share];
    let bytes = limits.into_iter().flatten().fold(MOST_BYTES, u64::min);
    1 << (bytes as usize / size_of::<u32>()).max(PERIOD).ilog2()
}

fn pattern(len: usize) -> Vec<u32> {
    Vec::from_iter(0..PERIOD as u32).repeat(len / PERIOD)
}

/// `right` gives the elements of one period.
fn check<T: PartialEq>(values: &[T], right: impl Fn(usize) -> T) -> Result<()> {
    let period: Vec<_> = (0..PERIOD).map(right).collect();
    if let Some(index) = values.chunks(PERIOD).position(|chunk| chunk != period) {
        fail!(WrongAnswer, "a wrong answer among the {PERIOD} elements from {} on", index * PERIOD);
    }
    Ok(())
}

/// The time of one `step` in a batch that ends with a wait.
fn seconds_each<P: Platform>(context: &Context<P>, mut step: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut batch = |count: u32| seconds(|| (0..count).try_for_each(|_| step()).and_then(|()| context.finish()));
    batch(1)?;
    let mut count = 1;
    while count < LONGEST_BATCH && batch(count)? < BATCH_SECONDS {
        count *= 2;
    }
    Ok(median(|| batch(count))? / f64::from(count))
}

fn median(mut timing: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut times = (0..ROUNDS).map(|_| timing()).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    Ok(timed(work)?.1)
}

/// The time is never zero, however coarse the clock.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64().max(1e-9)))
}
