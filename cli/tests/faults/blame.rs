//! What is held against a kernel or a driver, and what is not.

use crate::machine::{FAKE, Machine, POCL, platform, wait_for};
use crate::rig::Rig;
use crate::trials::{Test, named};
use serde_json::{Value, json};
use std::os::unix::process::ExitStatusExt;

pub const ALL: &[(&str, Test)] = named![
    a_kernel_that_killed_a_device_is_kept_off_it_until_a_reset,
    a_kernel_that_kills_a_worker_is_retried_elsewhere,
    an_interrupted_launch_marks_nothing,
    a_programs_own_abort_costs_its_kernel_one_run_in_a_worker,
    a_worker_that_somebody_kills_marks_nothing,
    of_two_queued_kernels_only_the_guilty_is_banned,
    a_program_with_no_worker_bans_at_the_second_crash,
    a_short_deadline_binds_only_its_own_process,
    a_passing_lack_of_descriptors_is_not_remembered,
];

fn a_kernel_that_killed_a_device_is_kept_off_it_until_a_reset(rig: &Rig) {
    for (fault, signal) in [("segfault", libc::SIGSEGV), ("abort", libc::SIGABRT)] {
        let machine = Machine::with_fake(rig, &format!("kernel:deadly {fault}"));
        let first = machine.start_kernel("deadly", "out.bin", "").finish();
        assert_eq!(first.status.signal(), Some(signal), "{first}");
        assert_ne!(machine.compute("deadly", ""), FAKE);
        assert_eq!(machine.compute("squares", ""), FAKE);

        machine.script("fake", "");
        assert_ne!(machine.compute("deadly", ""), FAKE);
        machine.start("doctor --reset").finish();
        assert_eq!(machine.compute("deadly", ""), FAKE);
    }
}

fn a_kernel_that_kills_a_worker_is_retried_elsewhere(rig: &Rig) {
    let machine = Machine::with_fake(rig, "kernel:deadly segfault");
    machine.write("config.toml", "isolate = true");
    for _ in 0..2 {
        assert_ne!(machine.compute("deadly", ""), FAKE);
        assert_eq!(machine.events("fake").iter().filter(|event| event.what == "segfault").count(), 1);
    }
    assert_eq!(machine.compute("squares", ""), FAKE);
    machine.assert_never_in_application("fake");
    machine.assert_tidy("fake");
}

fn an_interrupted_launch_marks_nothing(rig: &Rig) {
    for (signal, isolate) in
        [(libc::SIGINT, false), (libc::SIGKILL, false), (libc::SIGINT, true), (libc::SIGKILL, true)]
    {
        let machine = Machine::with_fake(rig, "kernel:deadly hang");
        machine.write("config.toml", format!("isolate = {isolate}"));
        let running = machine.start_kernel("deadly", "out.bin", "");
        let launch = wait_for("the launch", || machine.events("fake").into_iter().find(|event| event.what == "hang"));
        running.signal(signal);
        assert_eq!(running.finish().status.signal(), Some(signal));
        if isolate {
            // SAFETY: no status is asked for. The orphan has become our child.
            let reap = || unsafe { libc::waitpid(launch.pid as i32, std::ptr::null_mut(), libc::WNOHANG) };
            wait_for("the worker to die with its parent", || (reap() > 0).then_some(()));
        }
        machine.script("fake", "");
        assert_eq!(machine.compute("deadly", ""), FAKE, "after signal {signal}");
    }
}

/// How many kernels the fake has banned, and how many it suspects.
fn marks(machine: &Machine) -> [usize; 2] {
    let list = machine.json("list");
    let is_fake = |platform: &&Value| platform["name"] == FAKE;
    let health = &list["platforms"].as_array().unwrap().iter().find(is_fake).unwrap()["devices"][0]["health"];
    ["fatal_kernels", "suspect_kernels"].map(|key| health[key].as_array().map_or(0, Vec::len))
}

fn a_programs_own_abort_costs_its_kernel_one_run_in_a_worker(rig: &Rig) {
    let machine = Machine::with_fake(rig, "kernel:squares trace");
    assert_eq!(machine.application("abort-while-busy").status.signal(), Some(libc::SIGABRT));
    assert_eq!(marks(&machine), [0, 1]);
    for is_in_application in [false, true] {
        assert_eq!(machine.compute("squares", ""), FAKE);
        let launch = machine.events("fake").into_iter().rfind(|event| event.what == "kernel:squares").unwrap();
        assert_eq!((launch.is_application, marks(&machine)), (is_in_application, [0, 0]));
    }
}

fn a_worker_that_somebody_kills_marks_nothing(rig: &Rig) {
    let machine = Machine::with_fake(rig, "");
    for (signal, state) in [(libc::SIGTERM, "idle"), (libc::SIGKILL, "busy"), (libc::SIGABRT, "idle")] {
        assert_eq!(machine.application(&format!("kill-worker {signal} {state}")).json(), "Crashed");
        assert_eq!(marks(&machine), [0, 0], "signal {signal} while {state}");
    }
}

fn of_two_queued_kernels_only_the_guilty_is_banned(rig: &Rig) {
    let machine = Machine::with_fake(rig, "kernel:deadly segfault");
    assert_eq!(machine.application("launch deadly squares").json(), "Crashed");
    assert_eq!(marks(&machine), [0, 2]);
    assert_eq!(machine.compute("squares", ""), FAKE);
    assert_ne!(machine.compute("deadly", ""), FAKE);
    assert_eq!(marks(&machine), [1, 0]);
}

fn a_program_with_no_worker_bans_at_the_second_crash(rig: &Rig) {
    let machine = Machine::with_fake(rig, "kernel:deadly segfault");
    for expected in [[0, 1], [1, 0]] {
        assert_eq!(machine.application("opencl deadly").status.signal(), Some(libc::SIGSEGV));
        assert_eq!(marks(&machine), expected);
    }
    assert_eq!(machine.application("opencl deadly").json()["chosen"], POCL);
}

fn a_short_deadline_binds_only_its_own_process(rig: &Rig) {
    let mut machine = Machine::with_fake(rig, "listing hang");
    machine.variables.push(("DEVPICK_PROBE_TIMEOUT", "0.001".into()));
    assert_ne!(platform(&machine.json("pick")["chosen"]), FAKE);
    machine.script("fake", "");
    machine.variables.clear();
    assert_eq!(platform(&machine.json("pick")["chosen"]), FAKE);
}

fn a_passing_lack_of_descriptors_is_not_remembered(rig: &Rig) {
    let mut machine = Machine::with_fake(rig, "");
    machine.limits.push((libc::RLIMIT_NOFILE, 512));
    assert_eq!(machine.application("few-descriptors 4").json(), json!(["native", FAKE]));
    // Enough for some workers, and not for all.
    assert_eq!(machine.application("few-descriptors 14").json()[1], FAKE);
    assert_eq!(platform(&machine.json("pick")["chosen"]), FAKE);
}
