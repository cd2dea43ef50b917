//! The native backend has no raw API, so it is set against the other ways of running a kernel on the CPU.

use crate::measure::{Measurement, Pair};
use crate::raw::{RawGcc, RawOpenCl};
use crate::{Result, Row, open, report::Outcome, row};
use devpick::{Backend, Class, Context, Descriptor, Inventory};

pub fn compare(devpick: Context, inventory: &Inventory, measurements: &[Measurement]) -> Result<Vec<Row>> {
    let (in_c, others): (Vec<_>, Vec<_>) =
        measurements.iter().partition(|&each| Measurement::KERNELS.contains(each) || *each == Measurement::Replay);
    let mut rows = Vec::new();
    if !in_c.is_empty() {
        rows.extend(against_gcc(&devpick, &in_c)?);
    }
    if !others.is_empty() {
        rows.extend(against_drivers(devpick, inventory, &others)?);
    }
    Ok(rows)
}

fn against_gcc(devpick: &Context, measurements: &[Measurement]) -> Result<Vec<Row>> {
    let pair = Pair::new(devpick.clone(), RawGcc::beside(devpick)?);
    match &pair.baseline {
        Some(gcc) => println!("  Plain C is built by {gcc}"),
        None => println!("  Plain C is skipped: this machine has no gcc with OpenMP"),
    }
    let mut rows = crate::rows(&pair, measurements);
    if Measurement::KERNELS.iter().all(|kernel| measurements.contains(kernel)) {
        let kernels = measurements.iter().zip(&rows).filter(|(each, _)| Measurement::KERNELS.contains(each));
        rows.push(row("over-gcc", Ok(summary(kernels.map(|(_, row)| row)))));
    }
    Ok(rows)
}

fn against_drivers(devpick: Context, inventory: &Inventory, measurements: &[Measurement]) -> Result<Vec<Row>> {
    let find = |kind| inventory.devices().find(|it| it.unusable.is_none() && (it.backend, it.class) == kind);
    let runtime = find((Backend::OpenCl, Class::Cpu));
    match runtime {
        Some(device) => println!("  Hand-written OpenCL runs on {device}"),
        None => println!("  Hand-written OpenCL is skipped: this machine has no OpenCL CPU device"),
    }
    let pair = Pair::new(devpick, runtime.map(|device| RawOpenCl::open(device.position)).transpose()?);
    let rows = |&each: &Measurement| match each {
        Measurement::Scaling => crate::scaling::rows(&pair).into(),
        Measurement::Isolation => crate::isolation::rows(&pair.devpick).into(),
        Measurement::OverOpencl => over_opencl(&pair),
        Measurement::OverWgpu => {
            vec![row(&each.name(), over_software(&pair.devpick, find((Backend::Wgpu, Class::Software))))]
        }
        _ => crate::rows(&pair, &[each]),
    };
    Ok(measurements.iter().flat_map(rows).collect())
}

fn summary<'a>(kernels: impl IntoIterator<Item = &'a Row>) -> Outcome {
    match kernels.into_iter().map(|(_, outcome)| outcome.ratio()).collect::<Option<Vec<_>>>() {
        Some(ratios) => Outcome::summary(&ratios),
        None => Outcome::Skipped { skipped: "not every kernel has a ratio" },
    }
}

/// Rows such as `opencl-saxpy`, and their summary.
fn over_opencl(pair: &Pair<RawOpenCl>) -> Vec<Row> {
    let kernel_row = |kernel: Measurement| row(&format!("opencl-{}", kernel.name()), pair.measure(kernel));
    let mut rows = Vec::from(Measurement::CORE_KERNELS.map(kernel_row));
    rows.push(row(&Measurement::OverOpencl.name(), Ok(summary(&rows))));
    rows
}

/// Compares rates, since a software adapter gets smaller problems.
fn over_software(native: &Context, adapter: Option<&Descriptor>) -> Result<Outcome> {
    let Some(adapter) = adapter else {
        return Ok(Outcome::Skipped { skipped: "this machine has no software wgpu adapter" });
    };
    let [native, software] = [native.clone(), open(adapter)?].map(|side| Pair::<RawOpenCl>::new(side, None));
    let ratio = |kernel: Measurement| -> Result<f64> {
        let rates = native.measure(kernel)?.median().zip(software.measure(kernel)?.median());
        Ok(rates.map(|(ours, theirs)| ours / theirs).ok_or("not every kernel has a rate")?)
    };
    Ok(Outcome::summary(&Measurement::CORE_KERNELS.into_iter().map(ratio).collect::<Result<Vec<_>>>()?))
}
