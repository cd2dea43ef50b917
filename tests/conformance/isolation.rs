//! The whole suite again through worker processes, and what only they can survive.
#![cfg_attr(not(any(feature = "native", feature = "opencl")), allow(unused))]

use crate::check::{Outcome, Stop, compile, ensure, same};
use crate::{add_device, all_tests, report::Report};
use devpick::{Backend, Class, Descriptor, ErrorKind, Picker, Platform, Selector};
use devpick_isolate::{Isolated, Worker};
use std::time::Duration;

fn column(backend: Backend) -> String {
    format!("isolated:{backend}")
}

pub fn serve() {
    #[cfg(feature = "native")]
    devpick_isolate::serve(&column(Backend::Native), devpick::Native::new);
    #[cfg(feature = "opencl")]
    devpick_isolate::serve(&column(Backend::OpenCl), devpick::OpenCl::new);
}

pub fn add_columns(report: &mut Report, devices: &[&Descriptor]) {
    #[cfg(feature = "native")]
    add_column(report, devices, Backend::Native, devpick::Native::new);
    #[cfg(feature = "opencl")]
    add_column(report, devices, Backend::OpenCl, devpick::OpenCl::new);
}

/// Tests the backend's first usable device. Its own column says why, if it has none.
fn add_column<P: Platform>(report: &mut Report, devices: &[&Descriptor], backend: Backend, platform: fn() -> P) {
    let Some(&device) = devices.iter().find(|it| it.backend == backend && it.unusable.is_none()) else { return };
    let column = column(backend);
    let Some(worker) = Worker::own(&column) else {
        return report.add_verdict(&column, Stop::Fail("this executable cannot be found".into()));
    };
    add_device(report, &column, Isolated::new(platform(), worker.clone()), device, all_tests());
    let device = device.clone();
    report.add(&column, "isolation::endless_kernel", move || endless_kernel(platform, worker, &device));
}

fn endless_kernel<P: Platform>(platform: fn() -> P, worker: Worker, device: &Descriptor) -> Outcome {
    const COUNT_TO_ONE: &str = "
        @group(0) @binding(0) var<uniform> stride: u32;
        @group(0) @binding(1) var<storage, read_write> count: array<atomic<u32>>;
        @compute @workgroup_size(1) fn main() { while atomicAdd(&count[0], stride) == 0u {} }";
    if device.class != Class::Cpu {
        return Err(Stop::Skip("an endless kernel could freeze a screen or upset other work".into()));
    }
    let run = |stride: u32, limit| -> Outcome<devpick::Result<Vec<u32>>> {
        let platform = Isolated::new(platform(), worker.clone().launch_limit(limit));
        let context = Picker::new(platform).device(Selector::from(device)).open()?;
        let (program, mut count) = (compile(&context, COUNT_TO_ONE, "main")?, context.upload(&[0_u32])?);
        Ok(program.launch(1, (stride, &mut count)).and_then(|()| count.to_vec()))
    };
    let endless = run(0, Duration::from_secs(1))?;
    ensure(matches!(&endless, Err(error) if error.kind() == ErrorKind::Timeout), format_args!("found {endless:?}"))?;
    same("the next kernel", &run(1, Duration::from_secs(60))??, &[2])
}
