//! The one conformance suite: every test on every device, against values computed on the host.
//!
//! Options are environment variables, so that `cargo test` and a stand-alone binary behave alike:
//!
//! - `DEVPICK_TEST_DEVICE`: a selector; only the devices that it matches are tested.
//! - `DEVPICK_TEST_REQUIRE`: backends, such as `opencl,wgpu`, for which having no device is a failure.
//! - `DEVPICK_TEST_REQUIRE_NVRTC`: if set, having no NVRTC to compile the generated CUDA with is a failure.
//! - `DEVPICK_TEST_REPORT`: a folder that receives `junit.xml` and `inventory.json`.

mod algorithms;
mod buffers;
mod check;
mod doubles;
mod floats;
mod halves;
mod hand_written;
mod integers;
mod isolation;
mod language;
mod launches;
mod layout;
mod matrices;
#[cfg(all(feature = "cuda", feature = "native"))]
mod nvrtc;
mod report;
mod subgroups;
mod table;
mod wide;
mod workgroups;

use check::{Outcome, Stop};
use devpick::{Auto, Backend, Context, Descriptor, Error, Inventory, Mock, Picker, Platform, Selector};
use report::Report;
use std::sync::{Arc, LazyLock};
use std::{env, path::PathBuf, process::ExitCode, str::FromStr};

type Test<P> = (&'static str, fn(&Context<P>) -> Outcome);

macro_rules! tests {
    ($($module:ident: $($test:ident)*;)*) => {
        vec![$($((concat!(stringify!($module), "::", stringify!($test)), $module::$test as _),)*)*]
    };
}

/// The tests that run no kernel, and so suit the mock too.
fn buffer_tests<P: Platform>() -> Vec<Test<P>> {
    tests! { buffers: round_trips zeros ranges copies large_copies empty bad_ranges threads; }
}

fn all_tests<P: Platform>() -> Vec<Test<P>> {
    let kernel_tests = tests! {
        launches: builtin_ids many_workgroups ordering uniforms overrides timing threads bad_arguments;
        layout: structs runtime_arrays matrices stray_indices overstated_counts;
        integers: unsigned signed bits;
        floats: arithmetic transcendental geometry conversions packing doubles;
        subgroups: whole partial;
        hand_written: alone tuned build_log;
        doubles: accuracy special_values own_names cylinders;
        matrices: products square;
        language: control_flow deep_nesting values names endings immediates;
        halves: arithmetic layout;
        wide: integers atomics float_atomics;
        algorithms: bitonic_sort radix_sort prefix_scan fft n_body stencil histogram;
        workgroups: zeroed_memory barriers early_return partial_workgroups uniform_load atomics;
    };
    [buffer_tests(), kernel_tests].concat()
}

const BUILT_BACKENDS: &[Backend] = &[
    #[cfg(feature = "cuda")]
    Backend::Cuda,
    #[cfg(feature = "opencl")]
    Backend::OpenCl,
    #[cfg(feature = "wgpu")]
    Backend::Wgpu,
    #[cfg(feature = "native")]
    Backend::Native,
];

struct Options {
    selector: Option<Selector>,
    required: Vec<Backend>,
    folder: Option<PathBuf>,
}

impl Options {
    fn from_environment() -> devpick::Result<Self> {
        fn list<T: FromStr<Err = Error>>(name: &str, separators: &[char]) -> devpick::Result<Vec<T>> {
            let value = env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
            let items = value.split(separators).map(str::trim).filter(|item| !item.is_empty());
            items.map(|item| item.parse().map_err(|error: Error| error.about(name))).collect()
        }
        Ok(Self {
            selector: list("DEVPICK_TEST_DEVICE", &[])?.pop(),
            required: list("DEVPICK_TEST_REQUIRE", &[','])?,
            folder: env::var_os("DEVPICK_TEST_REPORT").filter(|folder| !folder.is_empty()).map(PathBuf::from),
        })
    }
}

/// Adds a trial for each test. They share one context, which the first of them to run opens.
fn add_device<P: Platform>(report: &mut Report, column: &str, platform: P, device: &Descriptor, tests: Vec<Test<P>>) {
    report.describe(column, &device.name);
    let picker = Picker::new(platform).device(Selector::from(device));
    let context = Arc::new(LazyLock::new(move || picker.open()));
    for (name, test) in tests {
        let context = Arc::clone(&context);
        report.add(column, name, move || test(LazyLock::force(&context).as_ref().map_err(Error::clone)?));
    }
}

fn why_absent(backend: Backend, inventory: &Inventory) -> String {
    let problems = inventory.problems().iter().filter(|problem| problem.backend == backend);
    let mut reasons: Vec<_> = problems.map(|problem| problem.message.clone()).collect();
    for device in inventory.devices().filter(|device| device.backend == backend) {
        reasons
            .push(format!("{device} {}", device.unusable.as_deref().unwrap_or("is left out by DEVPICK_TEST_DEVICE")));
    }
    if reasons.is_empty() { format!("{backend} has no device") } else { reasons.join("; ") }
}

fn plan(options: &Options, inventory: &Inventory) -> Report {
    let mut report = Report::default();
    let mut tested = Vec::new();
    let selected = |device: &&Descriptor| options.selector.as_ref().is_none_or(|selector| selector.matches(device));
    for device in inventory.devices().filter(selected) {
        let column = device.position.to_string();
        if let Some(reason) = &device.unusable {
            report.add_verdict(&column, Stop::Skip(format!("{device} {reason}")));
        } else {
            add_device(&mut report, &column, Auto::new(), device, all_tests());
            tested.push(device.backend);
        }
    }
    if let Some(selector) = options.selector.as_ref().filter(|_| tested.is_empty()) {
        let devices: Vec<_> = inventory.devices().map(Descriptor::to_string).collect();
        report.add_verdict("selector", Stop::Fail(format!("`{selector}` matches no usable device of {devices:?}")));
    }
    for &backend in Backend::ALL.iter().filter(|backend| !tested.contains(backend)) {
        let reason = why_absent(backend, inventory);
        if options.required.contains(&backend) {
            report.add_verdict(backend.as_str(), Stop::Fail(format!("required, but {reason}")));
        } else if BUILT_BACKENDS.contains(&backend) || inventory.problems().iter().any(|it| it.backend == backend) {
            report.add_verdict(backend.as_str(), Stop::Skip(reason));
        }
    }
    isolation::add_columns(&mut report, &inventory.devices().filter(selected).collect::<Vec<_>>());
    #[cfg(all(feature = "cuda", feature = "native"))]
    nvrtc::add_column(&mut report);
    let mock = Mock::new();
    for device in mock.inventory().devices() {
        add_device(&mut report, "mock", mock.clone(), device, buffer_tests());
    }
    report
}

fn run() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments = libtest_mimic::Arguments::from_args();
    let options = Options::from_environment()?;
    let inventory = Auto::new().inventory();
    let folder = options.folder.as_deref().filter(|_| !arguments.list);
    // Saved first, so that it survives a driver's crash.
    if let Some(folder) = folder {
        std::fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
        devpick::files::save_inventory(&inventory, folder.join("inventory.json"))?;
    }
    let mut report = plan(&options, &inventory);
    let conclusion = report.run(arguments)?;
    if let Some(folder) = folder {
        devpick::files::write_atomically(&folder.join("junit.xml"), report.junit().as_bytes())?;
    }
    Ok(conclusion.exit_code())
}

fn main() -> ExitCode {
    isolation::serve();
    run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
