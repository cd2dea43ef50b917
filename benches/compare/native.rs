//! The native backend has no raw API, so it is set against the other ways of running a kernel on the CPU.

use crate::measure::{Measurement, Pair};
use crate::{Result, Row, open, raw::RawOpenCl, report::Outcome, row, rows};
use devpick::{Backend, Class, Context, Descriptor, Inventory};

pub fn compare(devpick: Context, inventory: &Inventory, measurements: &[Measurement]) -> Result<Vec<Row>> {
    let find = |kind| inventory.devices().find(|it| it.unusable.is_none() && (it.backend, it.class) == kind);
    let runtime = find((Backend::OpenCl, Class::Cpu));
    match runtime {
        Some(device) => println!("  Hand-written OpenCL runs on {device}"),
        None => println!("  The hand-written side is skipped: this machine has no OpenCL CPU device"),
    }
    let pair = Pair::new(devpick, runtime.map(|device| RawOpenCl::open(device.position)).transpose()?);
    let mut rows = rows(&pair, measurements);
    if measurements.contains(&Measurement::Scaling) {
        rows.extend(crate::scaling::rows(&pair));
    }
    if measurements.contains(&Measurement::Isolation) {
        rows.extend(crate::isolation::rows(&pair.devpick));
    }

    let outcome = |kernel: &Measurement| Some(&rows.iter().find(|(name, _)| *name == kernel.name())?.1);
    let kernels: Option<Vec<_>> = Measurement::KERNELS.iter().map(outcome).collect();
    if let Some(kernels) = kernels {
        let over_opencl = match kernels.iter().map(|outcome| outcome.ratio()).collect::<Option<Vec<_>>>() {
            Some(ratios) => Outcome::summary(&ratios),
            None => Outcome::Skipped { skipped: "not every kernel has a ratio" },
        };
        let summaries = [
            row("over-opencl", Ok(over_opencl)),
            row("over-wgpu", over_software(&kernels, find((Backend::Wgpu, Class::Software)))),
        ];
        rows.extend(summaries);
    }
    Ok(rows)
}

/// Compares rates, since a software adapter gets smaller problems.
fn over_software(kernels: &[&Outcome], adapter: Option<&Descriptor>) -> Result<Outcome> {
    let Some(adapter) = adapter else {
        return Ok(Outcome::Skipped { skipped: "this machine has no software wgpu adapter" });
    };
    let software = Pair::<RawOpenCl>::new(open(adapter)?, None);
    let ratio = |(ours, kernel): (&&Outcome, Measurement)| -> Result<f64> {
        let rates = ours.median().zip(software.measure(kernel)?.median());
        Ok(rates.map(|(ours, theirs)| ours / theirs).ok_or("not every kernel has a rate")?)
    };
    Ok(Outcome::summary(&kernels.iter().zip(Measurement::KERNELS).map(ratio).collect::<Result<Vec<_>>>()?))
}
