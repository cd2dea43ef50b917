//! Recordings of real machines give the decisions that those machines gave.

use devpick::{Class, Decision, Picker, Selector, mock::gallery};

fn decide(selector: &str) -> Decision {
    let picker = Picker::new(gallery::h200().mock());
    picker.device(selector.parse::<Selector>().unwrap()).decide().unwrap()
}

#[test]
fn the_gpu_wins_through_its_vendors_driver() {
    let decision = decide("auto");
    let device = decision.device().unwrap();
    assert_eq!((&*device.name, device.class, device.compute_units), ("NVIDIA H200", Class::Discrete, Some(132)));
    assert_eq!(device.position.to_string(), "opencl:1.0");
    insta::assert_snapshot!(decision);
}

#[test]
fn selectors_reach_the_other_routes() {
    for (selector, position) in [("wgpu", "wgpu:0"), ("cpu,opencl", "opencl:0.0"), ("4090; h200,!opencl", "wgpu:0")] {
        assert_eq!(decide(selector).device().unwrap().position.to_string(), position, "{selector}");
    }
}
