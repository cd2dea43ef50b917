//! Workloads and fitted workgroups, on the CPU.
#![cfg(feature = "native")]

use devpick::{Context, Kernel, Native, Picker, Workload, settings::Settings};
use std::time::Duration;

fn cpu() -> Context<Native> {
    Picker::new(Native::new()).settings(Settings::default()).open().unwrap()
}

#[test]
fn a_workgroup_shrinks_until_it_fits() {
    let cpu = cpu();
    let square = Kernel::builder("override SIDE: u32; @compute @workgroup_size(SIDE, SIDE) fn idle() {}");
    let side = u64::from(cpu.compile_fitted(square.clone(), "SIDE").unwrap().kernel().signature().workgroup_size[0]);
    let limit = cpu.device().limits.workgroup_invocations.unwrap();
    assert!(side * side <= limit && 4 * side * side > limit, "{side} of {limit}");
    assert!(cpu.compile_fitted(square, "WIDTH").is_err());
}

#[test]
fn a_slower_sample_predicts_a_longer_job() {
    let kernel = Kernel::wgsl(include_str!("../examples/scale.wgsl")).unwrap();
    let [quick, slow] = [1, 1_000_000].map(|microseconds| {
        let workload = Workload::new(&kernel, 1 << 24).sampled(1000, |_| Ok(Duration::from_micros(microseconds)));
        workload.unwrap().predict(cpu().device()).run_seconds
    });
    assert!(quick < slow);
}
