//! The words in which decisions are explained.

use crate::machines::{asking, device, laptop, winner};
use devpick_core::{Backend, Class, Inventory, Problem, Request, select};
use insta::assert_snapshot;

#[test]
fn an_f32_kernel_stays_on_the_gpu() {
    let decision = select(&laptop(), &Request::default());
    assert_eq!(winner(&decision), "opencl:1.1");
    assert_snapshot!(decision);
}

#[test]
fn an_f64_kernel_goes_to_the_cpu() {
    let mut request = Request::default();
    request.needs.f64 = true;
    let decision = select(&laptop(), &request);
    assert_eq!(winner(&decision), "opencl:0.0");
    assert_snapshot!(decision);
}

#[test]
fn alternatives_are_tried_in_order() {
    assert_snapshot!(select(&laptop(), &asking("4090; integrated; cpu")));
}

#[test]
fn no_selector_overrides_a_need() {
    let mut request = asking("gpu");
    request.needs.workgroup_invocations = 1024;
    assert_snapshot!(select(&laptop(), &request).device().unwrap_err());
}

#[test]
fn the_program_filters_and_ranks() {
    let mut request = Request::default();
    request.filter("it is kept for rendering", |device| device.class != Class::Discrete);
    request.rank_by(|device| device.global_memory_bytes.unwrap_or(0) as f64);
    assert_snapshot!(select(&laptop(), &request));
}

#[test]
fn the_vendor_driver_beats_a_generic_one() {
    let machine = Inventory::from_iter([
        device("opencl:0.0", "Xeon", Class::Cpu, "AMD Accelerated Parallel Processing"),
        device("opencl:1.0", "cpu-Xeon", Class::Cpu, "Portable Computing Language"),
        device("opencl:2.0", "Xeon", Class::Cpu, "Intel(R) OpenCL"),
    ]);
    assert_snapshot!(select(&machine, &Request::default()));
}

#[test]
fn no_driver_comes_with_its_remedy() {
    let problem = Problem::new(Backend::OpenCl, "no driver is installed").with_remedy("Install PoCL");
    assert_snapshot!(select(&problem.into(), &Request::default()));
}
