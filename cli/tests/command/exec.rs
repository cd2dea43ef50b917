//! `exec` on recorded machines. `cargo xtask compat` tries it on the real tools.

use crate::sandbox::{Sandbox, finish};
use devpick::{Class, Descriptor, Inventory, mock::gallery};
use serde_json::{Value, json};

/// A position, a platform, a name, and for a card its number.
type Row<'a> = (&'a str, &'a str, &'a str, Option<u8>);

const TWIN_CARDS: [Row; 6] = [
    ("opencl:0.0", "NVIDIA CUDA", "RTX 4090", Some(1)),
    ("opencl:0.1", "NVIDIA CUDA", "RTX 4090", Some(2)),
    ("opencl:1.0", "Intel(R) OpenCL", "Xeon", None),
    ("wgpu:0", "Vulkan", "RTX 4090", Some(2)),
    ("wgpu:1", "Vulkan", "RTX 4090", Some(1)),
    ("native:0", "", "Xeon", None),
];

fn with_machine(rows: &[Row]) -> Sandbox {
    let describe = |&(position, platform, name, card): &Row| {
        let mut device = Descriptor::new(position.parse().unwrap(), name, card.map_or(Class::Cpu, |_| Class::Discrete));
        device.platform = platform.into();
        if let Some(card) = card {
            device.vendor = "NVIDIA".into();
            device.pci = format!("0000:0{card}:00.0").parse().ok();
            device.uuid = card.to_string().repeat(32).parse().ok().filter(|_| platform == "NVIDIA CUDA");
        }
        device
    };
    let sandbox = Sandbox::new();
    sandbox.write("machine.json", rows.iter().map(describe).collect::<Inventory>().to_json());
    sandbox
}

fn export(rows: &[Row], selector: &str) -> Value {
    with_machine(rows).run(&format!("exec --inventory machine.json --print --json --device {selector}"), 0).json()
}

#[test]
fn a_card_is_renumbered_once_the_others_are_hidden() {
    for selector in ["opencl:0.1", "wgpu:0"] {
        let Value::Object(export) = export(&TWIN_CARDS, selector) else { panic!("not an object") };
        let set = &export["set"];
        assert_eq!(set["CUDA_VISIBLE_DEVICES"], "GPU-22222222-2222-2222-2222-222222222222");
        assert_eq!([&set["PYOPENCL_CTX"], &set["SAS_OPENCL"]], ["NVIDIA CUDA:0"; 2]);
        assert_eq!([&set["OCL_POSITION"], &set["WGPU_BACKEND"]], ["0", "vulkan"]);
        assert_eq!((&set["DEVPICK_DEVICE"], &export["notes"]), (&export["device"]["id"], &json!([])));
    }
    let notes = &export(&TWIN_CARDS, "opencl:0.0")["notes"];
    assert_eq!(notes, &json!(["wgpu chooses by name alone, and will take RTX 4090 (wgpu:0)"]));
}

#[test]
fn native_hides_every_card_and_names_the_cpus_platform() {
    let set = &export(&TWIN_CARDS, "native")["set"];
    let names = ["DEVPICK_DEVICE", "CUDA_VISIBLE_DEVICES", "PYOPENCL_CTX", "SAS_OPENCL", "OCL_DEVICE"];
    assert_eq!(names.map(|name| &set[name]), ["native", "", "Intel(R) OpenCL:0", "none", "Xeon"]);
}

#[test]
fn cards_stay_visible_if_only_an_index_tells_the_platform() {
    let rows = [&TWIN_CARDS[..], &[("opencl:2.0", "Intel(R) OpenCL Graphics", "Iris", None)]].concat();
    let export = export(&rows, "opencl:1.0");
    assert_eq!([&export["set"]["PYOPENCL_CTX"], &export["set"]["CUDA_VISIBLE_DEVICES"]], [&json!("1:0"), &Value::Null]);
    assert!(export["notes"][0].as_str().unwrap().starts_with("CUDA_VISIBLE_DEVICES is left"));
}

#[test]
fn namesakes_are_counted_for_vexcl_and_reported_for_boost() {
    let export = export(&[("opencl:0.0", "PoCL", "Xeon", None), ("opencl:0.1", "PoCL", "Xeon", None)], "opencl:0.1");
    assert_eq!([&export["set"]["PYOPENCL_CTX"], &export["set"]["OCL_POSITION"]], ["0:1", "1"]);
    assert_eq!(export["notes"], json!(["Boost.Compute chooses by name alone, and will take Xeon (opencl:0.0)"]));
}

#[test]
fn a_cuda_ordinal_counts_within_the_inherited_list() {
    let sandbox = with_machine(&[("cuda:0", "", "A100", Some(1)), ("cuda:1", "", "A100", Some(2))]);
    let mut command = sandbox.command("exec --inventory machine.json --print --json --device cuda:1");
    let set = &finish(command.env("CUDA_VISIBLE_DEVICES", "5,3"), 0).json()["set"];
    assert_eq!([&set["CUDA_VISIBLE_DEVICES"], &set["SAS_OPENCL"]], ["3", "cuda:0"]);
}

#[test]
fn nothing_runs_without_a_device_or_a_command() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("exec --inventory machine.json --device 4090 -- echo ran", 1).stdout, "");
    sandbox.refuses("exec --inventory machine.json", "COMMAND");
    sandbox.refuses("exec --inventory machine.json --json -- echo", "only with --print");
    assert!(sandbox.run("exec --inventory machine.json -- ./absent", 127).stderr.contains("cannot run `./absent`"));
}

#[cfg(unix)]
#[test]
fn arguments_status_and_signals_pass_through() {
    use std::os::unix::process::ExitStatusExt;
    let sandbox = Sandbox::new();
    let shell = || sandbox.command("exec --inventory machine.json --need f64 -- sh -c");
    let script = r#"printf '%s|' "$PYOPENCL_CTX" "${PYOPENCL_TEST-gone}" "$@"; exit 42"#;
    let printed = finish(shell().args([script, "sh", "$HOME *", "", "--json"]).env("PYOPENCL_TEST", "1"), 42);
    assert_eq!(printed.stdout, "0:0|gone|$HOME *||--json|");
    assert_eq!(shell().arg("kill -TERM $$").status().unwrap().signal(), Some(15));
    sandbox.run("exec --inventory machine.json -- ./scale.wgsl", 126);
}

#[cfg(unix)]
#[test]
fn a_shell_reads_back_what_is_printed() {
    let name = r#"it's $(echo a) `echo b` "c" \ ; d"#;
    let sandbox = with_machine(&[("opencl:0.0", "PoCL", name, None)]);
    let printed = finish(sandbox.command("exec --inventory machine.json --print").env("OCL_TYPE", "GPU"), 0);
    let script = printed.stdout + r#"printf '%s|%s' "$OCL_DEVICE" "${OCL_TYPE-gone}""#;
    let read = finish(std::process::Command::new("sh").args(["-c", &script]).env("OCL_TYPE", "GPU"), 0);
    assert_eq!(read.stdout, format!("{name}|gone"));
}

fn export_from(inventory: Inventory, selector: &str, variables: &[(&str, &str)]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("machine.json", inventory.to_json());
    let mut command = sandbox.command(&format!("exec --inventory machine.json --print --json --device {selector}"));
    finish(command.envs(variables.iter().copied()), 0).json()
}

#[test]
fn an_amd_card_is_left_alone_with_rocm_and_never_hidden_from_hip() {
    let masks = |selector, variables| {
        let set = &export_from(gallery::amd_cluster_node().inventory, selector, variables)["set"];
        json!(
            ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "PYOPENCL_CTX"].map(|it| &set[it])
        )
    };
    let alone = |card: &str| json!([card, "0", null, "AMD Accelerated Parallel Processing:0"]);
    assert_eq!(masks("opencl:0.5", &[]), alone("5"));
    // The ranks go by address, and ROCm by its own order.
    assert_eq!(masks("auto", &[("LOCAL_RANK", "0")]), alone("4"));
    assert_eq!(
        masks("opencl:0.1", &[("ROCR_VISIBLE_DEVICES", "6,GPU-0123456789abcdef")]),
        alone("GPU-0123456789abcdef")
    );
    assert_eq!(masks("native", &[]), json!(["-1", null, "", null]));
}

#[test]
fn an_amd_card_beside_nvidias_is_not_hidden_with_it() {
    let mut radeon = Descriptor::new("wgpu:7".parse().unwrap(), "AMD Radeon RX 7600", Class::Discrete);
    radeon.platform = "Vulkan".into();
    let machine = Inventory::merge([gallery::windows_desktop().inventory, Inventory::from_iter([radeon])]);
    let Value::Object(export) = export_from(machine, "radeon", &[]) else { panic!("not an object") };
    let names = ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];
    assert_eq!(json!(names.map(|name| &export["set"][name])), json!([null, null, "0", "0"]));
    assert!(export["notes"][0].as_str().unwrap().contains("HIP reads it too"));
}

#[test]
fn a_card_that_only_hip_can_see_is_hidden_only_if_the_gpu_is_turned_off() {
    let mask =
        |selector| export_from(gallery::no_drivers().inventory, selector, &[])["set"]["CUDA_VISIBLE_DEVICES"].take();
    assert_eq!(json!(["auto", "gpu;auto", "cpu", "native"].map(mask)), json!([null, null, "", ""]));
}

#[test]
fn intels_mask_names_its_card_or_none() {
    let mask =
        |selector| export_from(gallery::hybrid_laptop().inventory, selector, &[])["set"]["ZE_AFFINITY_MASK"].take();
    assert_eq!([mask("iris"), mask("geforce")], ["0", "255"]);
}

#[test]
fn a_denied_device_that_cannot_be_hidden_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "deny = ['radeon']");
    let notes = sandbox.run("exec --inventory machine.json --print", 0).stderr;
    assert!(notes.contains("(opencl:1.0) is denied, but stays visible"), "{notes}");
}

#[cfg(unix)]
#[test]
fn the_commands_name_is_the_application_unless_one_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "[app.printenv]\ndevice = 'cpu'");
    let device = |flag| sandbox.run(&format!("exec --inventory machine.json {flag} -- printenv OCL_DEVICE"), 0).stdout;
    assert_eq!(device(""), "Xeon\n");
    assert!(device("--app other").starts_with("Radeon"));
}
