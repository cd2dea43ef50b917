//! What `exec` keeps from a program that loads every driver it is shown.

use crate::applications::FLAG;
use crate::machine::{FAKE, Machine, POCL};
use crate::rig::Rig;
use crate::trials::{Test, named};
use serde_json::{Value, json};

pub const ALL: &[(&str, Test)] = named![
    a_child_survives_each_kind_of_fault,
    a_child_gets_the_chosen_driver_alone,
    with_the_gpu_off_a_child_loads_no_gpu_driver,
    a_denied_driver_is_hidden_and_a_denied_neighbour_is_named,
    a_misbehaving_driver_is_given_only_on_demand,
    a_devpick_child_finds_the_second_of_two_twins,
];

/// The platform that the child computed on, and all that it saw.
fn child(machine: &Machine, options: &str) -> Value {
    let program = std::env::current_exe().unwrap();
    machine.start(&format!("exec {options} -- {} {FLAG} opencl squares", program.display())).finish().json()
}

fn only(platform: &str) -> Value {
    json!({"chosen": platform, "platforms": [platform]})
}

fn a_child_survives_each_kind_of_fault(rig: &Rig) {
    for script in
        ["load segfault", "listing abort", "query error", "context exit", "read wrong", "exit segfault", "launch noise"]
    {
        let machine = Machine::with_fake(rig, script);
        assert_eq!(child(&machine, ""), only(POCL), "{script}");
        machine.assert_never_in_application("fake");
    }
}

fn a_child_gets_the_chosen_driver_alone(rig: &Rig) {
    let machine = Machine::with_fake(rig, "");
    assert_eq!(child(&machine, ""), only(FAKE));
    assert_eq!(child(&machine, "--device opencl:1.0"), only(POCL));
}

fn with_the_gpu_off_a_child_loads_no_gpu_driver(rig: &Rig) {
    let machine = Machine::with_fake(rig, "");
    assert_eq!(child(&machine, "--device native"), only(POCL));
    std::fs::remove_file(machine.path("vendors/pocl.icd")).unwrap();
    assert_eq!(child(&machine, "--device native"), "NoDevice");
    machine.assert_never_in_application("fake");
}

fn a_denied_driver_is_hidden_and_a_denied_neighbour_is_named(rig: &Rig) {
    let mut machine = Machine::with_fake(rig, "");
    machine.write("config.toml", "deny = ['fake', 'basic']");
    assert_eq!(child(&machine, ""), only(POCL));
    machine.assert_never_in_application("fake");
    machine.variables.push(("POCL_DEVICES", "basic pthread".into()));
    let export = machine.json("exec --print --device opencl");
    assert_eq!(export["set"]["PYOPENCL_CTX"], format!("{POCL}:1"));
    let [note, vulkan] = &export["notes"].as_array().unwrap()[..] else { panic!("{}", export["notes"]) };
    assert!(note.to_string().contains("is denied, but stays visible: a loader can hide only whole drivers"), "{note}");
    assert!(vulkan.to_string().contains("no-vulkan.json: it leads to no file"), "{vulkan}");
}

fn a_misbehaving_driver_is_given_only_on_demand(rig: &Rig) {
    let machine = Machine::with_fake(rig, "launch noise");
    for (options, is_fake, note) in [("", false, "is passed over"), ("--device gpu", true, "only Fake GPU")] {
        let export = machine.json(&format!("exec --print {options}"));
        assert!(export["notes"][0].to_string().contains(note), "{}", export["notes"]);
        assert_eq!(export["set"]["OCL_ICD_VENDORS"].to_string().contains("fake.so"), is_fake);
    }
}

fn a_devpick_child_finds_the_second_of_two_twins(rig: &Rig) {
    let machine = Machine::with_fake(rig, "");
    machine.install("twin", "");
    let nested = format!(
        "exec --device id=opencl/fake-platform/fake-gpu-9000/2 -- {} pick --json",
        env!("CARGO_BIN_EXE_devpick")
    );
    assert_eq!(machine.start(&nested).finish().json()["chosen"]["platform"], FAKE);
}
