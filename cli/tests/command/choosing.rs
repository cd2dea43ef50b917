//! `list`, `info`, `pick` and `record`, on a recorded machine.

use crate::sandbox::{Sandbox, finish, machine};
use devpick::Inventory;
use insta::assert_snapshot;
use serde_json::json;
use std::fs::File;

#[test]
fn list_is_the_default_and_marks_the_choice() {
    let sandbox = Sandbox::new();
    let listed = sandbox.run("list --inventory machine.json", 0);
    assert_eq!(listed.stdout, sandbox.run("--inventory machine.json", 0).stdout);
    assert_eq!(listed.stderr, "");
    assert_snapshot!(listed.stdout);
}

#[test]
fn pick_explains_every_device() {
    assert_snapshot!(Sandbox::new().run("pick --need f64 --inventory machine.json", 0).stdout);
}

#[test]
fn a_machine_with_no_devices_can_be_listed_but_not_picked_from() {
    let sandbox = Sandbox::new();
    sandbox.write("bare.json", Inventory::new(Vec::new(), machine().into_parts().1).to_json());
    assert!(sandbox.run("--inventory bare.json", 0).stdout.contains("Install Mesa"));
    assert!(sandbox.run("--inventory bare.json pick", 1).stderr.contains("Install Mesa"));
}

#[test]
fn json_has_the_promised_fields() {
    let sandbox = Sandbox::new();
    let list = sandbox.run("--json --inventory machine.json list", 0).json();
    assert_eq!((&list["format"], &list["problems"][0]["backend"]), (&json!(1), &json!("wgpu")));
    let device = sandbox.run("--device cpu info --json --inventory machine.json", 0).json();
    assert_eq!(device, list["platforms"][0]["devices"][0]);
    let fields = "id position backend platform name vendor class compute_units global_memory_bytes f64 properties";
    fields.split(' ').for_each(|field| assert!(device.get(field).is_some(), "{field}"));
    assert!(sandbox.run("info --inventory machine.json", 0).stdout.contains("CL_DEVICE_ADDRESS_BITS  64"));
}

#[test]
fn pick_prints_json_when_nothing_fits_too() {
    let printed = Sandbox::new().run("pick --device gpu --need f64 --json --inventory machine.json", 1);
    let json = printed.json();
    assert_eq!(json.get("chosen"), Some(&json!(null)));
    assert_eq!([&json["devices"][1]["position"], &json["devices"][1]["verdict"]], ["opencl:1.0", "unfit"]);
    assert!(printed.stderr.contains("Xeon"));
}

#[test]
fn the_flag_beats_the_variable() {
    let sandbox = Sandbox::new();
    let run = |arguments: &str, variable: &str, code| {
        let mut command = sandbox.command(&format!("{arguments} --json --inventory machine.json"));
        finish(command.env("DEVPICK_DEVICE", variable), code)
    };
    assert_eq!(run("pick", "cpu", 0).json()["chosen"]["class"], "cpu");
    assert_eq!(run("pick --device gpu", "cpu", 0).json()["chosen"]["class"], "discrete");
    assert!(run("pick", "name=", 2).stderr.contains("DEVPICK_DEVICE"));
    assert!(run("list", "4090", 0).stderr.contains("no device fits"));
    assert!(run("list --device 4090", "", 1).stderr.contains("no device fits"));
}

#[test]
fn a_recording_passes_through_stdin_and_files_unchanged() {
    let sandbox = Sandbox::new();
    let recording = File::open(sandbox.path("machine.json")).unwrap();
    assert_eq!(finish(sandbox.command("record --inventory -").stdin(recording), 0).stdout, machine().to_json());
    assert_eq!(sandbox.run("record --inventory machine.json -o copy.json", 0).stdout, "");
    assert_eq!(sandbox.read("copy.json"), sandbox.read("machine.json"));
}

#[test]
fn bad_flags_and_files_are_exit_2() {
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("--colour", "--colour"),
        ("pick --device memory>=lots", "memory size"),
        ("pick --entry main", "--kernel"),
        ("--inventory absent.json", "absent.json"),
        ("--inventory scale.wgsl", "not a devpick inventory"),
        ("--inventory machine.json demo", "does not take --inventory"),
        ("run scale.wgsl --groups 1 --inventory machine.json", "does not take --inventory"),
        ("record --device gpu", "does not take --device"),
        ("--json translate scale.wgsl --to cuda", "does not take --json"),
    ] {
        sandbox.refuses(arguments, cause);
    }
}

#[test]
fn hostile_text_never_reaches_the_terminal() {
    let sandbox = Sandbox::new();
    let recording = machine().to_json().replace("Xeon", "\\u001b[2J\\u0007").replace("CL_", "\\u009b2J");
    sandbox.write("machine.json", recording);
    for (arguments, code) in [("list", 0), ("info", 0), ("info --json", 0), ("pick", 0), ("\x1b[2J\x07", 2)] {
        let mut command = sandbox.command(&format!("--inventory machine.json {arguments}"));
        let printed = finish(command.env("CLICOLOR_FORCE", "1"), code);
        let text = printed.stdout + &printed.stderr;
        assert!(!text.contains("\x1b[2J") && !text.contains(['\x07', '\u{9b}']), "{text:?}");
        assert_eq!(text.contains("\x1b[0m"), !arguments.contains("--json"), "{arguments}");
    }
}
