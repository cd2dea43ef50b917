//! Choosing by predicted time.

use crate::machines::{asking, device, winner};
use devpick_core::kernel::{Cost, Effort};
use devpick_core::{Class, Decision, Descriptor, Inventory, Rating, Verdict, Workload, select};
use proptest::prelude::*;

/// The recorded H200 server, with the route to its CPU that needs no driver.
fn server() -> Vec<Descriptor> {
    let recording = Inventory::from_json(include_str!("../../../backend-mock/recordings/h200.json")).unwrap();
    let mut native = device("native:0", "Xeon", Class::Cpu, "");
    native.compute_units = Some(16);
    recording.devices().cloned().chain([native]).collect()
}

fn job(invocations: u64, operations: f64) -> Workload {
    let mut cost = Cost::default();
    (cost.by_depth, cost.touched_bytes) = (vec![Effort::new(operations, 0.0, 8.0)], 8);
    let mut workload = Workload::new(cost, invocations);
    (workload.bytes_in, workload.bytes_out) = (4 * invocations, 4 * invocations);
    workload
}

fn decide(devices: Vec<Descriptor>, selector: &str, workload: Workload) -> Decision {
    let mut request = asking(selector);
    request.workload = Some(workload);
    select(&Inventory::from_iter(devices), &request)
}

#[test]
fn a_small_job_goes_to_the_cpu_and_a_big_one_to_the_gpu() {
    let small = decide(server(), "auto", job(1000, 1e4));
    assert_eq!(winner(&small), "native:0");
    assert!(small.devices.iter().all(|it| it.prediction.is_some() && it.reason.contains("predicted")), "{small}");
    assert_eq!(decide(server(), "auto", job(100_000_000, 1e4)).device().unwrap().name, "NVIDIA H200");
}

#[test]
fn the_summary_names_the_prediction() {
    let mut request = devpick_core::Request::default();
    request.workload = Some(job(1000, 1.0));
    assert_eq!(select(&Inventory::from_iter(server()), &request).summary(), "chose Xeon (native:0) by predicted time");
}

#[test]
fn the_selector_comes_before_the_prediction() {
    assert_eq!(decide(server(), "gpu", job(1000, 1.0)).device().unwrap().name, "NVIDIA H200");
}

#[test]
fn a_job_that_is_too_large_or_too_long_passes_a_device_over() {
    let mut card = device("opencl:0.0", "RTX 3060", Class::Discrete, "NVIDIA CUDA");
    (card.global_memory_bytes, card.display) = (Some(1 << 30), Some(true));
    for (workload, word) in [(job(1 << 30, 1.0), "of memory"), (job(1 << 20, 1e8), "watchdog")] {
        let assessment = &decide(vec![card.clone()], "auto", workload).devices[0];
        assert!(assessment.verdict == Verdict::Unfit && assessment.reason.contains(word), "{assessment:?}");
    }
    let mut short_launches = job(1 << 20, 1e4);
    short_launches.repeats = 10_000;
    assert_eq!(winner(&decide(vec![card], "auto", short_launches)), "opencl:0.0");
}

#[test]
fn a_measurement_counts_only_if_it_makes_sense() {
    let mut device = server().remove(0);
    let (estimate, mut measured) = (device.rating(), device.rating());
    measured.f32_rate *= 2.0;
    device.measured = Some(measured);
    assert_eq!(device.rating(), measured);
    measured.memory_rate = f64::NAN;
    for nonsense in [measured, Rating::default()] {
        device.measured = Some(nonsense);
        assert_eq!(device.rating(), estimate);
    }
}

#[test]
fn a_sample_reveals_the_loop_trips() {
    let (cpu, mut workload) = (server().pop().unwrap(), job(100_000, 5.0));
    workload.cost.by_depth.push(Effort::new(10.0, 0.0, 0.0));
    workload.loop_trips = 5000.0;
    let seconds = workload.predict(&cpu).run_seconds;
    workload.loop_trips = 1.0;
    workload.calibrate(&cpu, 100_000, seconds);
    assert!((workload.loop_trips - 5000.0).abs() < 5.0, "{workload:?}");
}

proptest! {
    #[test]
    fn more_work_never_takes_less_time(bits in 0..40u32, more in 0..1u64 << 30, operations in 0.0..1e6) {
        for device in server() {
            let time = |invocations| job(invocations, operations).predict(&device).total_seconds;
            prop_assert!(time(1u64 << bits) <= time((1u64 << bits) + more));
        }
    }

    #[test]
    fn the_order_of_devices_changes_nothing(devices in Just(server()).prop_shuffle(), bits in 0..30u32, operations in 0.0..1e5) {
        let ranking = |devices| decide(devices, "auto", job(1u64 << bits, operations)).ranking;
        prop_assert_eq!(ranking(devices), ranking(server()));
    }
}
