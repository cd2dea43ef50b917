//! Recordings of real machines give the decisions that those machines gave.

use devpick::{Class, Decision, Picker, mock::gallery};

fn decide(selector: &str) -> Decision {
    let picker = Picker::new(gallery::h200().mock());
    picker.device(selector).decide().unwrap()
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

/// The same kind of machine with every backend, as `devpick record` wrote it.
#[test]
fn one_card_has_three_routes_and_cuda_is_the_first() {
    let inventory = devpick::Inventory::from_json(include_str!("inventories/h200-three-routes.json")).unwrap();
    let routes = |card: &Vec<&devpick::Descriptor>| {
        card.iter().map(|route| route.position.to_string()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        inventory.hardware().iter().map(routes).collect::<Vec<_>>(),
        ["cuda:0 opencl:1.0 wgpu:0", "native:0 opencl:0.0"]
    );
    let picker = Picker::new(devpick::Mock::replay(inventory)).settings(Default::default());
    assert_eq!(picker.decide().unwrap().device().unwrap().position.to_string(), "cuda:0");
}
