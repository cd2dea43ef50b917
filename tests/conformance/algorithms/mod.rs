//! The methods of a slice against the host, on random data with special values, at lengths around every tile's size.

mod calls;
mod counting;
mod random;
mod reductions;
mod samples;
mod scans;
mod sorting;

use devpick::{Class, Context, Mock, Picker, Platform, mock::MockDevice, settings::Settings};
use devpick_conformance::{Outcome, Stop, Suite, Test};
use fastrand::Rng;

/// Checks one length.
type Property<P> = fn(&Context<P>, usize, &mut Rng) -> Outcome;

/// Each property, and the size of its tiles with 256 lanes.
macro_rules! properties {
    ($($name:literal, $tile:literal: $property:expr;)*) => {
        fn properties<P: Platform>() -> Vec<(&'static str, usize, Property<P>)> {
            vec![$(($name, $tile, $property),)*]
        }

        fn at_all_lengths<P: Platform>() -> Vec<Test<P>> {
            vec![$((concat!("slice::", $name), |context| at_lengths(context, $tile, $property)),)*]
        }
    };
}

properties! {
    "sum_u32", 16384: reductions::integer_sums::<u32, P>;
    "sum_i32", 16384: reductions::integer_sums::<i32, P>;
    "sum_i64", 16384: reductions::integer_sums::<i64, P>;
    "sum_f32", 16384: reductions::float_sums::<f32, P>;
    "sum_f64", 16384: reductions::float_sums::<f64, P>;
    "extremes_u32", 16384: reductions::extremes::<u32, P>;
    "extremes_i32", 16384: reductions::extremes::<i32, P>;
    "extremes_f32", 16384: reductions::extremes::<f32, P>;
    "extremes_i64", 16384: reductions::extremes::<i64, P>;
    "extremes_f64", 16384: reductions::extremes::<f64, P>;
    "own_reductions", 16384: reductions::own::<P>;
    "scan_i32", 7424: scans::integers::<i32, P>;
    "scan_u64", 3328: scans::integers::<u64, P>;
    "scan_f32", 7424: scans::floats::<f32, P>;
    "scan_f64", 3328: scans::floats::<f64, P>;
    "sort_u32", 7168: sorting::keys::<u32, P>;
    "sort_i32", 7168: sorting::pairs::<i32, 3, P>;
    "sort_f32", 6144: sorting::pairs::<f32, 1, P>;
    "sort_u64", 3584: sorting::keys::<u64, P>;
    "sort_i64", 3584: sorting::keys::<i64, P>;
    "sort_f64", 3072: sorting::pairs::<f64, 2, P>;
    "compact", 3840: counting::compaction::<P>;
    "histogram_u32", 32768: counting::integer_histograms::<u32, P>;
    "histogram_i64", 32768: counting::integer_histograms::<i64, P>;
    "histogram_f32", 32768: counting::float_histograms::<f32, P>;
    "histogram_f64", 32768: counting::float_histograms::<f64, P>;
    "random_i32", 512: random::integers::<i32, P>;
    "random_u64", 256: random::integers::<u64, P>;
    "random_f32", 1024: random::floats::<f32, P>;
    "random_f64", 512: random::floats::<f64, P>;
}

pub fn tests<P: Platform>() -> Vec<Test<P>> {
    let calls: [Test<P>; 4] = [
        ("slice::longest", calls::longest),
        ("slice::recorded", calls::recorded),
        ("slice::mistakes", calls::mistakes),
        ("slice::normal_moments", random::normal_moments),
    ];
    [at_all_lengths(), calls.into()].concat()
}

fn at_lengths<P: Platform>(context: &Context<P>, tile: usize, property: Property<P>) -> Outcome {
    let mut lengths = vec![0, 1, 2, 33, tile - 1, tile, tile + 1, tile * (2 + 8192 / tile) + 257];
    if context.device().class != Class::Software && context.device().platform != "Mock" {
        // The host's side of it is slow without optimisation.
        lengths.push(if cfg!(debug_assertions) { 150_001 } else { 5_000_011 });
    }
    lengths.into_iter().try_for_each(|len| check(context, property, len, len as u64))
}

fn check<P: Platform>(context: &Context<P>, property: Property<P>, len: usize, seed: u64) -> Outcome {
    property(context, len, &mut Rng::with_seed(seed)).map_err(|stop| match stop {
        Stop::Fail(complaint) => Stop::Fail(format!("{len} elements of seed {seed}: {complaint}")),
        skip => skip,
    })
}

/// Every property on a mock for each strategy, in several orders of execution and at each size of subgroup.
pub fn add_mocks(suite: &mut Suite) {
    let limited = |invocations, bytes| {
        MockDevice::integrated("Small GPU").with(|device| {
            device.limits.workgroup_invocations = Some(invocations);
            device.limits.workgroup_memory_bytes = Some(bytes);
        })
    };
    let devices = [
        ("slice::seeds_with_waiting", limited(256, 48 << 10).vendor("NVIDIA")),
        ("slice::seeds_without_waiting", limited(256, 32 << 10)),
        ("slice::seeds_with_16_kib", limited(256, 16 << 10).vendor("NVIDIA")),
        ("slice::seeds_with_32_lanes", limited(48, 4 << 10)),
        ("slice::seeds_with_one_lane", limited(1, 16 << 10)),
        ("slice::seeds_on_a_cpu", MockDevice::cpu("CPU")),
    ];
    let waiting = devices[0].1.clone();
    // Several groups of tiles, each of which its last tile totals.
    suite.test("added", "slice::long_scan_with_waiting", move || {
        check(&open(waiting, 1)?, scans::floats::<f64, _>, 3328 * 66 + 5, 1)
    });
    let small = devices[1].1.clone().with(|device| device.limits.binding_bytes = Some(256 << 10));
    suite.test("added", "slice::longest", move || calls::longest(&open(small, 2)?));
    for (first, (name, device)) in (0..).zip(devices) {
        suite
            .test("added", name, move || (first..first + seeds()).try_for_each(|seed| with_seed(device.clone(), seed)));
    }
}

/// One property for each family of kernels, on a context that is only there to compile them.
#[cfg(all(feature = "cuda", feature = "native"))]
pub fn each_family<P: Platform>(context: &Context<P>) -> Outcome {
    let chosen = ["sum_f32", "scan_f64", "sort_f32", "compact", "histogram_i64", "random_f32"];
    let mut chosen = properties().into_iter().filter(|(name, ..)| chosen.contains(name));
    chosen.try_for_each(|(_, _, property)| check(context, property, 100, 0))
}

/// `DEVPICK_TEST_CASES` asks for more.
fn seeds() -> u64 {
    std::env::var("DEVPICK_TEST_CASES").ok().and_then(|cases| cases.trim().parse().ok()).unwrap_or(2)
}

fn open(device: MockDevice, seed: u64) -> Outcome<Context<Mock>> {
    let mock = Mock::with_devices([device.subgroup_size(8 << (seed % 4))]).seed(seed);
    Ok(Picker::new(mock).settings(Settings::default()).open()?)
}

fn with_seed(device: MockDevice, seed: u64) -> Outcome {
    let context = open(device, seed)?;
    properties().into_iter().try_for_each(|(name, tile, property)| {
        let len = Rng::with_seed(seed).usize(tile..(5 * tile).min(tile + 20_000));
        check(&context, property, len, seed).map_err(|stop| Stop::Fail(format!("{name}: {stop:?}")))
    })
}
