//! The whole suite again through worker processes, and what only they can survive.
#![cfg_attr(not(any(feature = "native", feature = "opencl")), allow(unused))]

use devpick::backend::{BackendInfo, Drivers, device_gone};
use devpick::isolate::{self, Isolated, Worker};
use devpick::{Auto, Backend, Class, Descriptor, ErrorKind, Inventory, Mock, Picker, Platform, Selector};
use devpick_conformance::{Outcome, Stop, Suite, compile, ensure, same};
use std::time::Duration;

fn column(backend: Backend) -> String {
    format!("isolated:{backend}")
}

pub fn serve() {
    isolate::serve(Crashing::NAME.as_str(), || Crashing);
    #[cfg(feature = "native")]
    isolate::serve(&column(Backend::Native), devpick::Native::new);
    #[cfg(feature = "opencl")]
    isolate::serve(&column(Backend::OpenCl), devpick::OpenCl::new);
}

pub fn add_columns(suite: &mut Suite) {
    suite.test("added", "isolation::crashing_driver", crashing_driver);
    #[cfg(feature = "native")]
    add_column(suite, Backend::Native, devpick::Native::new);
    #[cfg(feature = "opencl")]
    add_column(suite, Backend::OpenCl, devpick::OpenCl::new);
}

/// Tests the backend's first usable device. Its own column says why, if it has none.
fn add_column<P: Platform>(suite: &mut Suite, backend: Backend, platform: fn() -> P) {
    let Some(device) = suite.devices().iter().find(|it| it.backend == backend).cloned() else { return };
    let column = column(backend);
    let Some(worker) = Worker::own(&column) else {
        return suite.verdict(&column, Stop::Fail("this executable cannot be found".into()));
    };
    let shared = worker.clone();
    suite.column(&column, move || Isolated::new(platform(), shared.clone()), &device, &crate::tests());
    suite.test(&column, "isolation::endless_kernel", move || endless_kernel(platform, worker, &device));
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

/// Another crate's backend, whose driver ends whichever process loads it.
struct Crashing;

impl Crashing {
    const NAME: Backend = Backend::new("crashing");
}

impl Platform for Crashing {
    type Device = <Mock as Platform>::Device;

    fn backends(&self) -> Vec<BackendInfo> {
        vec![BackendInfo::new(Self::NAME, Drivers::Libraries(&["libcrashing.so"]))]
    }

    fn list(&self, _: &[Backend]) -> Inventory {
        std::process::exit(3)
    }

    fn device(&self, wanted: &Descriptor) -> devpick::Result<Self::Device> {
        Err(device_gone(wanted))
    }
}

fn crashing_driver() -> Outcome {
    let (with, without) = (Auto::new().with(Crashing).inventory(), Auto::new().inventory());
    let problems = with.clone().only(&[Crashing::NAME]).into_parts().1;
    let is_blamed = problems.iter().any(|problem| problem.message.contains("while listing devices"));
    ensure(is_blamed, format_args!("its problems are {problems:?}"))?;
    let ids = |inventory: &Inventory| Vec::from_iter(inventory.devices().map(|device| device.id.clone()));
    same("the other devices", &ids(&with), &ids(&without))
}
