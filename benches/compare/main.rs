//! Times kernels through devpick beside hand-written ones on the raw API. docs/testing.md describes the method.

mod chart;
mod checker;
mod endurance;
mod escape;
mod everyday;
mod fit;
mod group;
mod isolation;
mod mandelbrot;
mod measure;
mod native;
mod raw;
mod replay;
mod report;
mod scaling;
mod scattering;
mod start;
mod streaming;
mod subject;
mod transfer;
mod workload;

use clap::Parser;
use devpick::{Auto, Backend, Context, Descriptor, Inventory, Picker, Platform, Selector};
use measure::{Measurement, Pair};
use raw::{Peer, Raw, RawCuda, RawOpenCl, RawWgpu, Stream};
use report::Outcome;
use serde_json::json;
use std::{path::PathBuf, process::ExitCode};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Times kernels through devpick beside hand-written ones on the raw API.
#[derive(Parser)]
struct Options {
    /// Measure only the devices that match [default: all]
    #[arg(long, value_name = "SELECTOR")]
    device: Option<Selector>,
    /// Make only these measurements
    #[arg(long, value_name = "NAME,..", value_delimiter = ',', ignore_case = true)]
    only: Vec<Measurement>,
    /// Also write the results to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also draw the ratios in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Measure nothing, and draw the chart from what --json wrote
    #[arg(long, value_name = "FILE", requires = "chart")]
    from: Option<PathBuf>,
    /// Also set NVIDIA cards against PyTorch, run by this interpreter
    #[arg(long, value_name = "PYTHON")]
    pytorch: Option<PathBuf>,
    /// Also set wgpu devices against CubeCL, as built in benches/peers/cubecl
    #[arg(long, value_name = "PROGRAM")]
    cubecl: Option<PathBuf>,
    /// Times the mock beside Oclgrind, which `cargo xtask oclgrind --bench` has set up.
    #[arg(long, hide = true)]
    checker: bool,
    /// Makes this process a child of the `start` measurement.
    #[arg(long, hide = true, requires = "device")]
    start_as: Option<start::Side>,
    /// Makes this process a child of the `fit` measurement.
    #[arg(long, hide = true, value_delimiter = ',', requires = "fit_elements")]
    fit_jobs: Vec<fit::Job>,
    #[arg(long, hide = true)]
    fit_elements: Option<usize>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A measurement's name, and what came of it.
type Row = (String, Outcome);

fn main() -> ExitCode {
    devpick::init();
    isolation::serve();
    std::sync::LazyLock::force(&fit::ENVIRONMENT);
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result {
    if let Some(elements) = options.fit_elements {
        return fit::serve(&options.fit_jobs, elements, options.device.as_ref());
    }
    if let Some((side, device)) = options.start_as.zip(options.device.as_ref()) {
        return start::serve(side, device);
    }
    if let Some(path) = &options.from {
        return save(options, &serde_json::from_slice(&std::fs::read(path)?)?);
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this build is not optimised, so its figures mean little");
    }
    if options.checker {
        return checker::run();
    }
    let inventory = Auto::new().inventory();
    let wanted = |device: &&Descriptor| options.device.as_ref().is_none_or(|selector| selector.matches(device));
    let devices: Vec<_> = inventory.devices().filter(|device| device.unusable.is_none()).filter(wanted).collect();
    if devices.is_empty() {
        return Err(Picker::new(Auto::new()).device(options.device.clone()).decide()?.to_string().into());
    }
    let measurements = Measurement::on_each_device(&options.only);
    // First, while this process has no device open that would keep a driver awake.
    let fit =
        options.only.contains(&Measurement::Fit).then(|| fit::run(&inventory, options.device.as_ref())).transpose()?;

    let devices = if measurements.is_empty() { Vec::new() } else { devices };
    if !devices.is_empty() {
        println!("Medians. The ratio is devpick over the baseline: more is better for a rate, less for a time.");
    }
    let (mut reports, mut failures) = (Vec::new(), 0);
    for device in devices {
        println!("\n{device}\n{}", report::HEADING);
        let unopened = |error| vec![row("open", Err(error))];
        let mut rows = compare(device, &inventory, options, &measurements).unwrap_or_else(unopened);
        rows.extend(against_peer(device, options, &measurements).unwrap_or_else(unopened));
        failures += rows.iter().filter(|(_, outcome)| matches!(outcome, Outcome::Failed { .. })).count();
        let results: serde_json::Map<_, _> = rows.into_iter().map(|(name, outcome)| (name, json!(outcome))).collect();
        let Descriptor { id, position, name, driver_version, .. } = device;
        reports.push(json!({
            "id": id, "position": position, "name": name, "driver_version": driver_version, "results": results,
        }));
    }
    save(options, &json!({ "devices": reports, "fit": fit }))?;
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of the measurements failed").into()) }
}

fn save(options: &Options, results: &serde_json::Value) -> Result {
    for (path, text) in [(&options.json, format!("{results:#}\n")), (&options.chart, chart::draw(results))] {
        path.iter().try_for_each(|path| devpick_host::files::write_atomically(path, text.as_bytes()))?;
    }
    Ok(())
}

fn open(device: &Descriptor) -> Result<Context> {
    Ok(Picker::new(Auto::new()).device(device.position).open()?)
}

/// Pairs a device with the baseline for its backend.
fn compare(
    device: &Descriptor,
    inventory: &Inventory,
    options: &Options,
    measurements: &[Measurement],
) -> Result<Vec<Row>> {
    let devpick = open(device)?;
    let mut routes = inventory.hardware().into_iter().filter(|routes| routes.contains(&device)).flatten();
    let stream = options.pytorch.as_ref().zip(routes.find(|route| route.backend == Backend::Cuda));
    let stream = stream.map(|(python, card)| Stream::new(python, card));
    Ok(match device.backend {
        Backend::Cuda => rows(&Pair { devpick, baseline: Some(RawCuda::open(device.position)?), stream }, measurements),
        Backend::OpenCl => {
            rows(&Pair { devpick, baseline: Some(RawOpenCl::open(device.position)?), stream }, measurements)
        }
        Backend::Wgpu => rows(&Pair { devpick, baseline: Some(RawWgpu::beside(device)?), stream }, measurements),
        Backend::Native => native::compare(devpick, inventory, measurements)?,
        _ => vec![row("open", Ok(Outcome::Skipped { skipped: "this backend has no hand-written baseline" }))],
    })
}

/// Rows named after the peer, such as `cubecl-saxpy`.
fn against_peer(device: &Descriptor, options: &Options, measurements: &[Measurement]) -> Result<Vec<Row>> {
    use Measurement::*;
    let (name, peer, offered): (_, _, &[_]) = match (device.backend, &options.pytorch, &options.cubecl) {
        (Backend::Cuda, Some(python), _) => ("pytorch", Peer::pytorch(python, device), &[Saxpy4]),
        (Backend::Wgpu, _, Some(program)) => {
            ("cubecl", Peer::cubecl(program, device), &[Saxpy, Saxpy4, Reduce, Matmul, Mandelbrot, Launch, Wait])
        }
        _ => return Ok(Vec::new()),
    };
    let pair = Pair::new(open(device)?, Some(peer));
    let wanted = measurements.iter().filter(|each| offered.contains(each));
    Ok(wanted.map(|&each| row(&format!("{name}-{}", each.name()), pair.measure(each))).collect())
}

fn rows(pair: &Pair<impl Raw>, measurements: &[Measurement]) -> Vec<Row> {
    measurements.iter().map(|&each| row(&each.name(), pair.measure(each))).collect()
}

/// Prints a row as soon as it is known.
fn row(name: &str, outcome: Result<Outcome>) -> Row {
    let outcome = outcome.unwrap_or_else(|error| Outcome::Failed { error: error.to_string() });
    println!("  {name:<19}{outcome}");
    (name.into(), outcome)
}
