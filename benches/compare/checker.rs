//! The mock with every check on, beside Oclgrind looking for races in the hand-written OpenCL C.

use crate::raw::{Raw, RawOpenCl};
use crate::workload::{self, Workload};
use crate::{Result, mandelbrot, scattering};
use devpick::{Check, Mock, OpenCl, Picker, Platform};
use std::time::Instant;

const ROUNDS: usize = 5;

pub fn run() -> Result {
    let inventory = OpenCl::new().inventory();
    let simulator = inventory.devices().find(|device| device.name.contains("Oclgrind"));
    let simulator = simulator.filter(|_| std::env::var_os("OCLGRIND_DATA_RACES").is_some_and(|value| value == "1"));
    let oclgrind = RawOpenCl::open(simulator.ok_or("run this as `cargo xtask oclgrind --bench`")?.position)?;
    let mock = Picker::new(Mock::new().check(Check::Nan)).device("auto").open()?;
    println!("Medians of {ROUNDS} launches.\n{:10} {:>10} {:>12} {:>6}", "", "mock, ms", "Oclgrind, ms", "ratio");
    for workload in [
        workload::saxpy(1 << 18),
        workload::saxpy4(1 << 19),
        workload::reduce(1 << 19),
        workload::matmul(128),
        scattering::workload(64),
        mandelbrot::workload(128),
    ] {
        let mut rounds = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            rounds[0].push(milliseconds(&mock, &workload)?);
            rounds[1].push(milliseconds(&oclgrind, &workload)?);
        }
        let [ours, theirs] = rounds.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
        println!("{:10} {ours:10.1} {theirs:12.1} {:6.1}", workload.name, theirs / ours);
    }
    Ok(())
}

/// The first launch of a fresh program, which for the mock includes lowering it.
fn milliseconds(side: &impl Raw, workload: &Workload) -> Result<f64> {
    let (mut job, mut output) = (side.load(workload)?, vec![0.0; workload.output.len()]);
    let start = Instant::now();
    side.run(&mut job, 1)?;
    let elapsed = start.elapsed();
    side.download(&mut job, &mut output)?;
    workload.check(&output).map(|()| elapsed.as_secs_f64() * 1e3)
}
