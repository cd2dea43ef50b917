//! Recordings of real machines give the decisions that those machines gave.

use devpick::mock::{Fault, Mock, gallery};
use devpick::{Class, Decision, Kernel, Picker, settings::Settings};

fn decide(selector: &str) -> Decision {
    let picker = Picker::new(gallery::h200().mock()).settings(Settings::default());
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
    let picker = Picker::new(Mock::replay(inventory)).settings(Settings::default());
    assert_eq!(picker.decide().unwrap().device().unwrap().position.to_string(), "cuda:0");
}

#[test]
#[cfg(feature = "import")]
fn a_pasted_dump_reproduces_a_wrong_choice() -> devpick::Result<()> {
    let pasted = "
        $ clinfo -l
        Platform #0: Intel(R) FPGA Emulation Platform for OpenCL(TM)
         `-- Device #0: Intel(R) FPGA Emulation Device
        Platform #1: NVIDIA CUDA
         `-- Device #0: NVIDIA GeForce RTX 3050";
    let machine = Mock::replay(devpick::files::read_inventory(pasted.as_bytes())?);
    let picker = || Picker::new(machine.clone()).settings(Settings::default());
    assert_eq!(picker().default_device("opencl:0.0").decide()?.device()?.class, Class::Software); // the bug
    assert_eq!(picker().decide()?.device()?.name, "NVIDIA GeForce RTX 3050"); // the fix
    Ok(())
}

#[test]
fn a_gallery_machine_takes_kernels_and_faults() -> devpick::Result<()> {
    let scale = |mock, data: &[f32]| {
        let kernel = Kernel::wgsl(include_str!("../examples/scale.wgsl"))?;
        let context = Picker::new(mock).settings(Settings::default()).open()?;
        let mut values = context.upload(data)?;
        context.compile(&kernel)?.launch(data.len(), (2.0f32, &mut values))?;
        values.to_vec()
    };
    let mock = gallery::hybrid_laptop()
        .mock()
        .kernel("scale", |launch| {
            let factor: f32 = launch.uniform("factor")?;
            launch.output::<f32>("values")?.iter_mut().for_each(|value| *value *= factor);
            Ok(())
        })
        .fault(Fault::out_of_memory().on("discrete").once());
    assert!(scale(mock.clone(), &[1.0]).is_err());
    assert_eq!(scale(mock.clone(), &[1.0])?, [2.0]);
    mock.assert_faults_used();
    Ok(())
}
