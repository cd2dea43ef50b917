//! Several processes, and several devices, on one machine.

use crate::sandbox::{Sandbox, finish};
use devpick::mock::gallery;
use std::collections::BTreeSet;

/// Seven equal cards, beside a CPU.
fn server() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("machine.json", gallery::multi_gpu_server().inventory.to_json());
    sandbox
}

fn card_of(sandbox: &Sandbox, extra: &str, variables: &[(&str, &str)]) -> String {
    let mut command = sandbox.command(&format!("pick --json --inventory machine.json {extra}"));
    finish(command.envs(variables.iter().copied()), 0).json()["chosen"]["pci"].as_str().unwrap().into()
}

#[test]
fn seven_ranks_get_seven_cards_under_every_launcher() {
    let sandbox = server();
    for launcher in ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID", "LOCAL_RANK"] {
        let cards: Vec<_> = (0..8).map(|rank| card_of(&sandbox, "", &[(launcher, &rank.to_string())])).collect();
        assert_eq!((BTreeSet::from_iter(&cards).len(), &cards[7]), (7, &cards[0]), "{launcher}");
    }
    let third = card_of(&sandbox, "", &[("LOCAL_RANK", "2"), ("SLURM_LOCALID", "0")]);
    assert_eq!(card_of(&sandbox, "", &[("LOCAL_RANK", "-1"), ("SLURM_LOCALID", "2")]), third);
    assert_eq!(card_of(&sandbox, &format!("--device pci={third}"), &[("LOCAL_RANK", "5")]), third);
}

#[test]
fn count_chooses_distinct_hardware_or_fails() {
    let sandbox = server();
    let chosen = sandbox.run("pick --json --inventory machine.json --device gpu --count 7", 0).json();
    assert_eq!(
        chosen["all_chosen"]
            .as_array()
            .unwrap()
            .iter()
            .map(|device| device["pci"].to_string())
            .collect::<BTreeSet<_>>()
            .len(),
        7
    );
    let too_many = sandbox.run("pick --json --inventory machine.json --device gpu --count 8", 1);
    assert!(too_many.json()["chosen"].is_null() && too_many.stderr.contains("only 7"));
    sandbox.write("machine.json", gallery::h200().inventory.to_json());
    sandbox.run("pick --inventory machine.json --device gpu --count 2", 1);
}

#[cfg(unix)]
#[test]
fn a_claim_keeps_others_off_a_card_by_any_route_until_its_holder_is_killed() {
    use std::{io::Read, process::Stdio};
    let sandbox = Sandbox::new();
    sandbox.write("machine.json", gallery::h200().inventory.to_json());
    let exec = |device: &str| {
        let mut command =
            sandbox.command(&format!("exec --exclusive --inventory machine.json --device {device} -- sh -c"));
        command.env("DEVPICK_LOCK_DIR", sandbox.path(""));
        command
    };
    let mut holder = exec("gpu,opencl").arg("echo; exec sleep 60").stdout(Stdio::piped()).spawn().unwrap();
    holder.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let (refused, moved_on) =
        (exec("wgpu").arg(":").output().unwrap(), exec("auto").arg("echo $DEVPICK_DEVICE").output().unwrap());
    holder.kill().unwrap();
    holder.wait().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("claimed by another process"));
    assert!(String::from_utf8_lossy(&moved_on.stdout).contains("xeon"));
    finish(exec("wgpu").arg(":"), 0);
}

#[test]
#[ignore = "needs PoCL, an OpenCL driver, and Open MPI"]
fn mpirun_puts_two_ranks_on_each_of_two_devices() {
    let sandbox = Sandbox::new();
    let rank = sandbox.command("exec --device opencl -- printenv DEVPICK_DEVICE");
    let mut mpirun = std::process::Command::new("mpirun");
    mpirun.args(["--allow-run-as-root", "--oversubscribe", "-n", "4"]).arg(rank.get_program()).args(rank.get_args());
    mpirun
        .envs(rank.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("POCL_DEVICES", "pthread pthread");
    let printed = finish(&mut mpirun, 0).stdout;
    let mut devices: Vec<_> = printed.lines().collect();
    devices.sort();
    assert!(matches!(devices[..], [a, b, c, d] if a == b && b != c && c == d), "{printed}");
}

#[test]
fn the_gallerys_cards_count_once_however_many_routes_they_have() {
    let sandbox = Sandbox::new();
    for (machine, cards) in [
        (gallery::windows_desktop(), 2),
        (gallery::wsl_laptop(), 2),
        (gallery::amd_cluster_node(), 8),
        (gallery::apple_silicon(), 1),
    ] {
        sandbox.write("machine.json", machine.inventory.to_json());
        for (count, code) in [(cards, 0), (cards + 1, 1)] {
            sandbox.run(&format!("pick --inventory machine.json --device gpu --count {count}"), code);
        }
    }
}
