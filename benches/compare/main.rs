//! Times kernels through devpick beside hand-written ones on the raw API. docs/testing.md describes the method.

mod fit;
mod group;
mod isolation;
mod mandelbrot;
mod measure;
mod native;
mod raw;
mod report;
mod scaling;
mod scattering;
mod subject;
mod workload;

use clap::{Parser, ValueEnum};
use devpick::{Auto, Backend, Context, Descriptor, Inventory, Picker, Platform, Selector};
use measure::{Measurement, Pair};
use raw::{Raw, RawCuda, RawOpenCl, RawWgpu};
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
    if cfg!(debug_assertions) {
        eprintln!("warning: this build is not optimised, so its figures mean little");
    }
    let inventory = Auto::new().inventory();
    let wanted = |device: &&Descriptor| options.device.as_ref().is_none_or(|selector| selector.matches(device));
    let devices: Vec<_> = inventory.devices().filter(|device| device.unusable.is_none()).filter(wanted).collect();
    if devices.is_empty() {
        return Err(Picker::new(Auto::new()).device(options.device.clone()).decide()?.to_string().into());
    }
    let measurements = if options.only.is_empty() { Measurement::value_variants() } else { &options.only };
    let measurements: Vec<_> = measurements.iter().copied().filter(|&each| each != Measurement::Fit).collect();
    // First, while this process has no device open that would keep a driver awake.
    let fit =
        options.only.contains(&Measurement::Fit).then(|| fit::run(&inventory, options.device.as_ref())).transpose()?;

    let devices = if measurements.is_empty() { Vec::new() } else { devices };
    if !devices.is_empty() {
        println!("Medians. The ratio is devpick over hand-written: more is better for a rate, less for a time.");
    }
    let (mut reports, mut failures) = (Vec::new(), 0);
    for device in devices {
        println!("\n{device}\n{}", report::HEADING);
        let rows = compare(device, &inventory, &measurements).unwrap_or_else(|error| vec![row("open", Err(error))]);
        failures += rows.iter().filter(|(_, outcome)| matches!(outcome, Outcome::Failed { .. })).count();
        let results: serde_json::Map<_, _> = rows.into_iter().map(|(name, outcome)| (name, json!(outcome))).collect();
        let Descriptor { id, position, name, driver_version, .. } = device;
        reports.push(json!({
            "id": id, "position": position, "name": name, "driver_version": driver_version, "results": results,
        }));
    }
    if let Some(path) = &options.json {
        devpick::files::write_atomically(
            path,
            format!("{:#}\n", json!({ "devices": reports, "fit": fit })).as_bytes(),
        )?;
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of the measurements failed").into()) }
}

fn open(device: &Descriptor) -> Result<Context> {
    Ok(Picker::new(Auto::new()).device(device.position).open()?)
}

/// Pairs a device with the baseline for its backend.
fn compare(device: &Descriptor, inventory: &Inventory, measurements: &[Measurement]) -> Result<Vec<Row>> {
    let devpick = open(device)?;
    Ok(match device.backend {
        Backend::Cuda => rows(&Pair { devpick, baseline: Some(RawCuda::open(device)?) }, measurements),
        Backend::OpenCl => rows(&Pair { devpick, baseline: Some(RawOpenCl::open(device.position)?) }, measurements),
        Backend::Wgpu => rows(&Pair { devpick, baseline: Some(RawWgpu::open(device)?) }, measurements),
        Backend::Native => native::compare(devpick, inventory, measurements)?,
        _ => vec![row("open", Ok(Outcome::Skipped { skipped: "this backend has no hand-written baseline" }))],
    })
}

fn rows(pair: &Pair<impl Raw>, measurements: &[Measurement]) -> Vec<Row> {
    let paired = measurements.iter().filter(|&&each| {
        !matches!(each, Measurement::Scaling | Measurement::Isolation)
            || pair.devpick.device().backend != Backend::Native
    });
    paired.map(|&each| row(&each.name(), pair.measure(each))).collect()
}

/// Prints a row as soon as it is known.
fn row(name: &str, outcome: Result<Outcome>) -> Row {
    let outcome = outcome.unwrap_or_else(|error| Outcome::Failed { error: error.to_string() });
    println!("  {name:<19}{outcome}");
    (name.into(), outcome)
}
