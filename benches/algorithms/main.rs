//! Times the methods of a slice beside CUB, Boost.Compute and rayon. docs/testing.md describes the method.

mod peer;
mod subject;
mod task;

use clap::{Parser, ValueEnum};
use devpick::{Auto, Backend, Class, Descriptor, Picker, Platform, Selector};
use peer::Peer;
use rayon::slice::ParallelSliceMut;
use std::{process::ExitCode, time::Instant};
use subject::Subject;
use task::{Data, Task};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Times the methods of a slice beside CUB, Boost.Compute and rayon.
#[derive(Parser)]
struct Options {
    /// Measure only the devices that match [default: all but software ones]
    #[arg(long, value_name = "SELECTOR")]
    device: Option<Selector>,
    /// Make only these measurements
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    only: Vec<Task>,
    /// The base-2 logarithm of the number of elements [default: 27 on a GPU, and otherwise 24]
    #[arg(long, value_name = "EXPONENT", value_parser = clap::value_parser!(u32).range(1..=30))]
    size: Option<u32>,
    /// How often each is timed
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Leave the other libraries out
    #[arg(long)]
    alone: bool,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

trait Side {
    /// The seconds of one round, if it has the task.
    fn time(&mut self, task: Task) -> Result<Option<f64>>;
}

struct Rayon<'a>(&'a Data);

impl Side for Rayon<'_> {
    fn time(&mut self, task: Task) -> Result<Option<f64>> {
        fn time<T: Clone>(data: &[T], sort: fn(&mut [T])) -> f64 {
            let (mut keys, start) = (data.to_vec(), Instant::now());
            sort(&mut keys);
            start.elapsed().as_secs_f64()
        }
        Ok(match task {
            Task::SortU32 => Some(time(&self.0.integers, |keys| keys.par_sort_unstable())),
            Task::SortF32 => Some(time(&self.0.floats, |keys| keys.par_sort_unstable_by(f32::total_cmp))),
            _ => None,
        })
    }
}

fn main() -> ExitCode {
    devpick::init();
    run(&Options::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(options: &Options) -> Result {
    let inventory = Auto::new().inventory();
    let usable = || inventory.devices().filter(|device| device.unusable.is_none());
    let is_wanted =
        |it: &&Descriptor| options.device.as_ref().map_or(it.class != Class::Software, |selector| selector.matches(it));
    if !usable().any(|device| is_wanted(&device)) {
        return Err(Picker::new(Auto::new()).device(options.device.clone()).decide()?.to_string().into());
    }
    println!("Medians of {} rounds. In brackets is devpick's rate over the other's.", options.rounds);
    for routes in inventory.hardware() {
        let devices = Vec::from_iter(usable().filter(|device| routes.contains(device)).filter(is_wanted));
        let Some(class) = devices.first().map(|device| device.class) else { continue };
        let count = 1 << options.size.unwrap_or(if class.is_gpu() { 27 } else { 24 });
        let (data, mut others) = (Data::new(count), Vec::<(&str, Box<dyn Side>)>::new());
        let card = routes.iter().find(|route| route.backend == Backend::Cuda);
        let runtime = usable().find(|it| (it.backend, it.class, class) == (Backend::OpenCl, Class::Cpu, Class::Cpu));
        let peers =
            [("CUB", card.copied(), Peer::cub as fn(&Descriptor, usize) -> _), ("Boost.Compute", runtime, Peer::boost)];
        for (name, device, start) in peers.into_iter().filter(|_| !options.alone) {
            match device.map(|device| start(device, count)) {
                Some(Ok(peer)) => others.push((name, Box::new(peer))),
                Some(Err(error)) => println!("{name} is skipped: {error}"),
                None => {}
            }
        }
        if class == Class::Cpu && !options.alone {
            others.push(("rayon", Box::new(Rayon(&data))));
        }
        devices.into_iter().try_for_each(|device| compare(device, &data, &mut others, options))?;
    }
    Ok(())
}

fn compare(device: &Descriptor, data: &Data, others: &mut [(&str, Box<dyn Side + '_>)], options: &Options) -> Result {
    println!("\n{device}, {} elements", data.integers.len());
    let mut subject = Subject::new(&Picker::new(Auto::new()).device(device.position).open()?, data)?;
    for &task in if options.only.is_empty() { Task::value_variants() } else { &options.only } {
        // The sides take turns, and the first round of each warms it up.
        let mut seconds = vec![Vec::new(); 1 + others.len()];
        for _ in 0..=options.rounds {
            seconds[0].extend(subject.time(task)?);
            for ((_, side), seconds) in others.iter_mut().zip(&mut seconds[1..]) {
                seconds.extend(side.time(task)?);
            }
        }
        if !subject.is_right(task)? {
            return Err(format!("{task} has a wrong result").into());
        }
        let (unit, per_element) = task.unit();
        let rate = |seconds: &mut Vec<f64>| {
            let rounds = seconds.get_mut(1..)?;
            rounds.sort_by(f64::total_cmp);
            Some((task.calls() * data.integers.len()) as f64 * per_element / rounds[rounds.len() / 2])
        };
        let ours = rate(&mut seconds[0]).unwrap_or_default();
        print!("  {task:<11}{ours:>9.1} {unit:<5}");
        for ((name, _), seconds) in others.iter().zip(&mut seconds[1..]) {
            rate(seconds).into_iter().for_each(|theirs| print!("  {name} {theirs:>8.1} ({:.3})", ours / theirs));
        }
        println!();
    }
    Ok(())
}
