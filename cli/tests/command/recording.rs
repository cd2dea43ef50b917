//! What `record` promises, and how `list` and `info` show hardware.

use crate::sandbox::{Sandbox, finish, machine};
use devpick::{Backend, Inventory, Problem, mock::gallery};

#[test]
fn replaying_this_machine_gives_its_own_decisions() {
    let sandbox = Sandbox::new();
    sandbox.run("record -o live.json", 0);
    // A driver's figures may change between runs, so the chosen device is compared by its id.
    let outcome = |arguments: &str| {
        let output = sandbox.command(arguments).output().unwrap();
        let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        (output.status.code(), json["chosen"]["id"].clone(), json["devices"].clone())
    };
    for flags in ["", "--need f64", "--kernel scale.wgsl", "-d opencl", "-d wgpu", "-d native", "-d gpu;cpu"] {
        assert_eq!(
            outcome(&format!("pick --json {flags} --inventory live.json")),
            outcome(&format!("pick --json {flags}"))
        );
    }
}

#[test]
fn a_recording_names_nobody() {
    let sandbox = Sandbox::new();
    let host = gethostname::gethostname().into_string().unwrap();
    let problem = |text: &str| Inventory::merge([machine(), Problem::new(Backend::OpenCl, text).into()]).to_json();
    sandbox.write("raw.json", problem(&format!("/nfs/zq/icd.so refused zq@{host}")));
    for arguments in ["record --inventory raw.json", "record --inventory raw.json -o clean.json"] {
        let mut command = sandbox.command(arguments);
        let printed = finish(command.env("USER", "zq").env("HOME", "/nfs/zq").env("USERPROFILE", "/nfs/zq"), 0);
        let json = if printed.stdout.is_empty() { sandbox.read("clean.json") } else { printed.stdout.into() };
        assert_eq!(String::from_utf8(json).unwrap(), problem("~/icd.so refused <user>@<host>"));
    }
}

#[test]
fn fields_from_a_later_release_are_ignored_at_every_level() {
    let sandbox = Sandbox::new();
    let mut json = serde_json::json!(machine());
    let device = "/platforms/0/devices/0";
    for place in ["", "/problems/0", "/platforms/0", device, &format!("{device}/limits"), &format!("{device}/features")]
    {
        json.pointer_mut(place).unwrap()["novel"] = serde_json::json!({"nested": [1.5, null]});
    }
    sandbox.write("later.json", json.to_string());
    assert_eq!(sandbox.run("record --inventory later.json", 0).stdout, machine().to_json());
}

#[test]
fn list_shows_a_card_once_with_its_routes() {
    let sandbox = Sandbox::new();
    sandbox.write("laptop.json", gallery::hybrid_laptop().inventory.to_json());
    insta::assert_snapshot!(sandbox.run("list --inventory laptop.json", 0).stdout);
}

#[test]
fn equal_cards_stay_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("server.json", gallery::multi_gpu_server().inventory.to_json());
    let listed = sandbox.run("list --inventory server.json", 0).stdout;
    assert_eq!(listed.lines().filter(|line| line.contains("A100") && line.contains("discrete")).count(), 7);
    assert!(!listed.contains('└'), "{listed}");
}

#[test]
fn info_gives_a_quirk_with_its_source() {
    let (sandbox, inventory) = (Sandbox::new(), gallery::fpga_emulator().inventory);
    sandbox.write("fpga.json", inventory.to_json());
    let quirk = inventory.devices().next().unwrap().quirk().unwrap();
    let shown = sandbox.run("info -d fpga --inventory fpga.json", 0).stdout;
    assert!(shown.contains(quirk.reason) && shown.contains(quirk.source), "{shown}");
    assert_eq!(sandbox.run("info -d fpga --json --inventory fpga.json", 0).json()["quirk"]["source"], quirk.source);
}

#[test]
fn a_backend_that_this_build_lacks_is_shown_chosen_and_recorded_again() {
    let sandbox = Sandbox::new();
    let recorded = machine().to_json().replace("opencl", "hip").replace("wgpu", "level-zero");
    sandbox.write("later.json", &recorded);
    let listed = sandbox.run("list --inventory later.json", 0).stdout;
    assert!(listed.contains("hip:1.0") && listed.contains("level-zero: no Vulkan driver"), "{listed}");
    assert_eq!(sandbox.run("pick --json -d hip:0 --inventory later.json", 0).json()["chosen"]["name"], "Xeon");
    assert_eq!(sandbox.run("record --inventory later.json", 0).stdout, recorded.replace("hip:0.0", "hip:0"));
}

#[test]
fn a_replay_is_untouched_by_this_machines_variables() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("pick --inventory machine.json");
    let replayed = finish(command.env("DEVPICK_PROBE_TIMEOUT", "soon").env("DEVPICK_WORKER", "no/such/file"), 0);
    assert!(replayed.stdout.contains("Radeon") && !sandbox.path("cache").exists());
    let live = finish(sandbox.command("pick").env("DEVPICK_PROBE_TIMEOUT", "soon"), 2);
    assert!(live.stderr.contains("DEVPICK_PROBE_TIMEOUT is `soon`"));
}
