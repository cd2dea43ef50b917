//! Under the limits that clusters set.

use crate::machine::{FAKE, Machine, POCL};
use crate::rig::Rig;
use crate::trials::{Test, named};
use libc::{RLIMIT_AS, RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_STACK};
use serde_json::json;

pub const ALL: &[(&str, Test)] = named![
    the_cpu_is_within_reach_and_no_driver_is_blamed,
    a_worker_fits_in_small_files,
    too_large_a_file_is_an_error,
    a_full_address_space_is_an_error_that_the_device_survives,
    large_arrays_fit_whatever_the_stack_limit,
    a_small_thread_compiles_a_deep_kernel,
    a_claim_is_released_although_another_thread_spawns,
];

fn the_cpu_is_within_reach_and_no_driver_is_blamed(rig: &Rig) {
    let mut machine = Machine::with_fake(rig, "");
    let limits = [
        (RLIMIT_AS, 400 << 20),
        (RLIMIT_AS, 1 << 30),
        (RLIMIT_NOFILE, 12),
        (RLIMIT_NOFILE, 20),
        (RLIMIT_FSIZE, 8 << 10),
    ];
    for (resource, limit) in limits {
        machine.limits = vec![(resource, limit)];
        machine.compute("squares", "");
        let explanation = machine.start("pick").finish().stdout;
        assert!(explanation.starts_with("chose") && !explanation.contains("Update"), "{explanation}");
    }
    machine.limits.clear();
    assert_eq!(machine.compute("squares", ""), FAKE);
}

fn a_worker_fits_in_small_files(rig: &Rig) {
    let mut machine = Machine::with_fake(rig, "");
    machine.limits.push((RLIMIT_FSIZE, 1_000_000));
    assert!(machine.start("list").finish().stdout.contains(FAKE));
    machine.compute("squares", "");
    machine.assert_never_in_application("fake");
}

fn too_large_a_file_is_an_error(rig: &Rig) {
    let mut machine = Machine::new(rig);
    machine.limits.push((RLIMIT_FSIZE, 1000));
    let saving =
        machine.start("run squares.wgsl --device native --groups 1 --zeros values=4096 --out values=out.bin").finish();
    assert!(saving.status.code() == Some(2) && saving.stderr.contains("ulimit -f"), "{saving}");
    let printing = machine.start("info --device native --json").finish();
    assert!(printing.status.code().is_some(), "{printing}");
}

fn a_full_address_space_is_an_error_that_the_device_survives(rig: &Rig) {
    let mut machine = Machine::new(rig);
    machine.limits.push((RLIMIT_AS, 3 << 30));
    // PoCL starts a thread, with its stack, for every core.
    machine.variables.push(("POCL_MAX_PTHREAD_COUNT", "2".into()));
    for platform in ["auto", "opencl"] {
        assert_eq!(machine.application(&format!("fill-memory {platform}")).json(), json!(["OutOfMemory", POCL]));
    }
}

fn large_arrays_fit_whatever_the_stack_limit(rig: &Rig) {
    let mut machine = Machine::new(rig);
    let source = "@group(0) @binding(0) var<storage, read_write> values: array<u32>;
        @compute @workgroup_size(64) fn large(@builtin(local_invocation_index) i: u32) {
            var own: array<u32, 20000>;
            own[values[0] + i * 300u] = i * i + 7u;
            workgroupBarrier();
            if i < 4u { values[i] = own[i * 300u] + own[19999u - i]; }
        }";
    machine.write("large.wgsl", source);
    for limit in [libc::RLIM_INFINITY, 1 << 20] {
        machine.limits = vec![(RLIMIT_STACK, limit)];
        assert_eq!(machine.compute("large", "--device opencl"), POCL);
    }
}

fn a_small_thread_compiles_a_deep_kernel(rig: &Rig) {
    for (device, expected) in [("native", "native"), ("opencl", POCL)] {
        let mut machine = Machine::new(rig);
        machine.variables.push(("DEVPICK_DEVICE", device.into()));
        assert_eq!(machine.application("small-stack").json(), expected);
    }
}

fn a_claim_is_released_although_another_thread_spawns(rig: &Rig) {
    assert_eq!(Machine::new(rig).application("claim-while-spawning").json(), 0);
}
