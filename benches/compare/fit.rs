//! Whether the device chosen for a workload is the one that finishes it first, each timed in a new process.

use crate::{Result, mandelbrot, raw::Raw, scattering, workload, workload::Workload};
use clap::ValueEnum;
use devpick::{Auto, Backend, Inventory, Kernel, Picker, Position, Selector};
use serde_json::{Value, json};
use std::process::{Command, Stdio};
use std::{ffi::OsString, sync::LazyLock, time::Instant};

const SIZES: [usize; 4] = [100, 10_000, 1_000_000, 100_000_000];
/// A run shorter than this is noisy and cheap, so the best of three counts.
const SHORT_SECONDS: f64 = 0.02;
const CLOSE_ENOUGH: f64 = 1.25;

/// Taken before any driver loads, since Khronos's loader cuts `OCL_ICD_FILENAMES` short in the process that uses it.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| std::env::vars_os().collect());

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Job {
    Saxpy,
    Reduce,
    Matmul,
    Scattering,
    Mandelbrot,
}

impl Job {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The most elements that the CPU does in a few seconds.
    fn cap(self) -> usize {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        match self {
            Self::Saxpy | Self::Reduce => usize::MAX,
            Self::Matmul => 625_000 * threads.min(16),
            Self::Scattering => 31_250 * threads,
            Self::Mandelbrot => 6_250_000 * threads,
        }
    }

    fn workload(self, elements: usize) -> Workload {
        let side = elements.isqrt().next_multiple_of(16);
        match self {
            Self::Saxpy => workload::saxpy(elements),
            Self::Reduce => workload::reduce(elements),
            Self::Matmul => workload::matmul(side),
            Self::Scattering => scattering::workload(elements),
            Self::Mandelbrot => mandelbrot::workload(side),
        }
    }

    /// What the kernel's author would know of a loop whose count is not in the source.
    fn loop_trips(self, workload: &Workload) -> Option<f64> {
        match self {
            Self::Saxpy | Self::Reduce => None,
            Self::Matmul => Some(workload.groups[0] as f64),
            Self::Scattering => Some(scattering::ANGLES as f64),
            // A quarter of the square lies in the set, and takes all 256 steps.
            Self::Mandelbrot => Some(64.0),
        }
    }

    fn choice(self, elements: usize) -> Result<Position> {
        let data = self.workload(elements);
        let kernel = Kernel::wgsl(&data.wgsl)?;
        let bytes = |values: &Vec<f32>| size_of_val(values.as_slice()) as u64;
        let invocations = data.groups.iter().chain(&data.workgroup).map(|&count| count as u64).product();
        let described = devpick::Workload::new(&kernel, invocations)
            .bytes_in(data.inputs.iter().chain([&data.output]).map(bytes).sum())
            .bytes_out(bytes(&data.output));
        let described = self.loop_trips(&data).into_iter().fold(described, |it, trips| it.loop_trips(trips));
        Ok(Picker::new(Auto::new()).kernel(&kernel).workload(described).decide()?.device()?.position)
    }
}

/// What a child prints for a job that it has done: the seconds, or what is wrong with the result.
type Answer = std::result::Result<f64, String>;

/// The child's side: does each job, checks it, and prints its [`Answer`].
pub fn serve(jobs: &[Job], elements: usize, device: Option<&Selector>) -> Result {
    for job in jobs {
        let workload = job.workload(elements);
        let start = Instant::now();
        let context = Picker::new(Auto::new()).device(device.cloned()).open()?;
        let mut loaded = context.load(&workload)?;
        context.run(&mut loaded, 1)?;
        let mut output = vec![0.0; workload.output.len()];
        context.download(&mut loaded, &mut output)?;
        let seconds = start.elapsed().as_secs_f64();
        let answer: Answer = workload.check(&output).map(|()| seconds).map_err(|error| error.to_string());
        println!("{}", json!(answer));
    }
    Ok(())
}

fn in_child(jobs: &[Job], elements: usize, device: Position) -> Result<Answer> {
    let jobs = jobs.iter().map(|job| job.name()).collect::<Vec<_>>().join(",");
    let mut child = Command::new(std::env::current_exe()?);
    child.args(["--fit-jobs", &jobs, "--fit-elements", &elements.to_string(), "--device", &device.to_string()]);
    let output = child.envs(ENVIRONMENT.iter().cloned()).stderr(Stdio::inherit()).output()?;
    match String::from_utf8_lossy(&output.stdout).lines().last() {
        Some(answer) if output.status.success() => Ok(serde_json::from_str(answer)?),
        _ => Err(format!("{jobs} of {elements} elements failed on {device}: {}", output.status).into()),
    }
}

/// Infinite on a device that cannot do the job. A wrong result is an error.
fn time(job: Job, elements: usize, device: Position) -> Result<f64> {
    let once = || {
        let answer = in_child(&[job], elements, device).inspect_err(|error| eprintln!("{error}"));
        let explain = |wrong| format!("{} of {elements} elements is wrong on {device}: {wrong}", job.name());
        answer.unwrap_or(Ok(f64::INFINITY)).map_err(explain)
    };
    let first = once()?;
    Ok(if first < SHORT_SECONDS { first.min(once()?).min(once()?) } else { first })
}

pub fn run(inventory: &Inventory, wanted: Option<&Selector>) -> Result<Value> {
    let (start, gpus) = (Instant::now(), "gpu".parse::<Selector>()?);
    let usable = || inventory.devices().filter(|device| device.unusable.is_none());
    let cpu = usable().find(|device| device.backend == Backend::Native).ok_or("there is no native device")?.position;
    let routes = usable().filter(|device| gpus.matches(device) && wanted.is_none_or(|wanted| wanted.matches(device)));
    let routes: Vec<_> = routes.map(|device| device.position).chain([cpu]).collect();
    // This fills devpick's caches and the drivers'. A failure shows again in the cases.
    routes.iter().for_each(|&route| drop(in_child(Job::value_variants(), SIZES[0], route)));
    let (known, decision) = Picker::new(Auto::new()).device(gpus).survey()?;
    let gpu = decision.chosen.map(|device| device.position);

    println!("\nEnd to end in a new process: open, compile, upload, launch and download. Times are in ms.");
    for device in known.devices().filter(|device| routes.contains(&device.position)) {
        println!(
            "  {device}: {}",
            if device.measured.is_some() { "measured" } else { "not measured by `devpick bench`" }
        );
    }
    let (mut cases, mut ratios) = (Vec::new(), [const { Vec::new() }; 3]);
    for &job in Job::value_variants() {
        let mut sizes = SIZES.map(|size| size.min(job.cap())).to_vec();
        sizes.dedup();
        for elements in sizes {
            let picks = [Some(job.choice(elements)?), gpu, Some(cpu)];
            let mut times: Vec<(Position, f64)> = Vec::new();
            for device in routes.iter().copied().chain(picks.into_iter().flatten()) {
                if times.iter().all(|&(timed, _)| timed != device) {
                    times.push((device, time(job, elements, device)?));
                }
            }
            let best = times.iter().min_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1.is_finite());
            let &(fastest, best) = best.ok_or("no device did the job")?;
            let picked = picks.map(|pick| times.iter().find(|&&(device, _)| Some(device) == pick).copied());
            ratios.iter_mut().zip(picked).for_each(|(ratios, pick)| ratios.extend(pick.map(|(_, time)| time / best)));
            let (chosen, taken) = picked[0].ok_or("the chosen device was not timed")?;
            let all: Vec<_> = times.iter().map(|(device, time)| format!("{device} {:.1}", 1e3 * time)).collect();
            println!(
                "  {:<10} {elements:>9}{:<9} chosen {:<10} {:>7.1}  best {:<10} {:>7.1} {:>6.2}x  ({})",
                job.name(),
                if SIZES.contains(&elements) { "" } else { " (capped)" },
                chosen.to_string(),
                1e3 * taken,
                fastest.to_string(),
                1e3 * best,
                taken / best,
                all.join(", ")
            );
            cases.push(json!({"kernel": job.name(), "elements": elements, "chosen": chosen, "seconds": times}));
        }
    }
    let summaries: Vec<_> =
        ["devpick", "always the GPU", "always the CPU"].into_iter().zip(ratios).map(summary).collect();
    println!("  A capped size is the most that this CPU does in a few seconds. All this took {:.0?}.", start.elapsed());
    Ok(json!({"cases": cases, "policies": summaries}))
}

fn summary((policy, ratios): (&str, Vec<f64>)) -> Value {
    let Some(worst) = ratios.iter().copied().reduce(f64::max) else {
        println!("  {policy:<15} skipped: this machine has no such device");
        return json!({"policy": policy, "skipped": true});
    };
    let (close, cases) = (ratios.iter().filter(|&&ratio| ratio <= CLOSE_ENOUGH).count(), ratios.len());
    let share = 100 * close / cases;
    println!(
        "  {policy:<15} within {CLOSE_ENOUGH}x of the best in {close} of {cases} ({share}%), at worst {worst:.2}x"
    );
    json!({"policy": policy, "close": close, "cases": cases, "worst": worst})
}
