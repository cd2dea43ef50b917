//! Faults that take more than one driver, process or start to show.

use crate::applications::CROWD;
use crate::machine::{FAKE, Machine, POCL, files, platform};
use crate::rig::Rig;
use crate::trials::{Test, named};
use serde_json::json;
use std::{fs, os::unix::fs::PermissionsExt};

pub const ALL: &[(&str, Test)] = named![
    a_healthy_driver_is_chosen_and_runs_in_process,
    a_launch_is_started_before_anything_waits_for_it,
    drivers_that_crash_only_together_are_kept_apart,
    a_crash_in_an_exit_handler_spares_the_application,
    a_demanded_device_is_never_replaced,
    a_warm_cache_loads_no_driver_until_the_drivers_change,
    a_kernel_is_compiled_once_and_again_if_its_binary_is_bad,
    a_damaged_cache_is_harmless,
    a_cache_that_cannot_be_written_is_harmless,
    many_processes_choose_and_run_at_once,
    many_threads_choose_and_run_at_once,
    doctor_tells_causes_apart,
    doctor_names_the_missing_icd_file,
    doctor_gives_advice_once,
    the_real_cuda_library_beats_the_stub,
];

/// Without this, the other tests could pass by never wanting the fake.
fn a_healthy_driver_is_chosen_and_runs_in_process(rig: &Rig) {
    let machine = Machine::with_fake(rig, "");
    assert_eq!(machine.json("pick")["chosen"]["class"], "discrete");
    machine.assert_never_in_application("fake");
    assert_eq!(machine.compute("squares", ""), FAKE);
    assert!(machine.events("fake").iter().any(|event| event.is_application));
    machine.assert_tidy("fake");
}

/// Some drivers start nothing until they are told to.
fn a_launch_is_started_before_anything_waits_for_it(rig: &Rig) {
    let machine = Machine::with_fake(rig, "kernel:squares trace\nflush trace\nread trace");
    assert_eq!(machine.compute("squares", ""), FAKE);
    let calls: Vec<_> = machine.events("fake").into_iter().map(|event| event.what).collect();
    let after_launches: Vec<_> = calls.split(|call| call == "kernel:squares").skip(1).collect();
    assert!(!after_launches.is_empty(), "{calls:?}");
    assert!(after_launches.iter().all(|next| next.starts_with(&["flush".into()])), "{calls:?}");
}

fn drivers_that_crash_only_together_are_kept_apart(rig: &Rig) {
    let (machine, names) = (Machine::new(rig), ["one", "other"]);
    names.iter().for_each(|name| machine.install(name, "company abort"));
    assert_eq!(machine.compute("squares", ""), FAKE);
    assert_eq!(machine.compute("squares", "--device opencl,cpu"), POCL);
    assert!(names.iter().flat_map(|name| machine.events(name)).any(|event| event.what == "abort"));
    for name in names {
        machine.assert_never_in_application(name);
        machine.assert_tidy(name);
    }
}

fn a_crash_in_an_exit_handler_spares_the_application(rig: &Rig) {
    let machine = Machine::with_fake(rig, "exit segfault");
    machine.json("list");
    machine.compute("squares", "");
    assert_eq!(machine.compute("squares", "--device opencl,cpu"), POCL);
    machine.assert_never_in_application("fake");
    machine.assert_tidy("fake");
}

fn a_demanded_device_is_never_replaced(rig: &Rig) {
    for script in ["load segfault", "build abort", "read wrong", "kernel:deadly error"] {
        let machine = Machine::with_fake(rig, script);
        let ended = machine.start_kernel("deadly", "out.bin", "--device name=fake").finish();
        assert!(ended.status.code() == Some(1) && !machine.path("out.bin").exists(), "{script}: {ended}");
        assert_ne!(machine.compute("deadly", "--device name=fake;auto"), FAKE, "{script}");
    }
}

fn chosen(machine: &Machine) -> String {
    platform(&machine.json("pick")["chosen"])
}

fn a_warm_cache_loads_no_driver_until_the_drivers_change(rig: &Rig) {
    let machine = Machine::with_fake(rig, "");
    assert_eq!(chosen(&machine), FAKE);
    let cold = machine.events("fake");
    assert_eq!(chosen(&machine), FAKE);
    assert_eq!(machine.events("fake"), cold);

    fs::remove_file(machine.path("vendors/fake.icd")).unwrap();
    assert_ne!(chosen(&machine), FAKE);
    machine.install("newer", "");
    assert_eq!(chosen(&machine), FAKE);
}

fn a_kernel_is_compiled_once_and_again_if_its_binary_is_bad(rig: &Rig) {
    let machine = Machine::with_fake(rig, "");
    let computes_under = |script| {
        machine.script("fake", script);
        machine.compute("squares", "") == FAKE
    };
    assert!(computes_under("") && computes_under("source error"));
    assert!(computes_under("binary error") && machine.events("fake").iter().any(|event| event.what == "error"));

    // The health check's kernel is not among them, as it tests the compiler.
    let [binary] = &files(&machine.path("cache/kernels"))[..] else { panic!("one kernel should be cached") };
    let mut bytes = fs::read(binary).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(binary, bytes).unwrap();
    assert!(computes_under("binary abort") && computes_under("source error"));
}

fn a_damaged_cache_is_harmless(rig: &Rig) {
    let machine = Machine::with_fake(rig, "read wrong");
    let healthy = chosen(&machine);
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        Vec::clear,
        |bytes| bytes.fill(0xff),
        |bytes| *bytes = b"[{}]".into(),
    ];
    for damage in damages {
        let cached = files(&machine.path("cache"));
        assert!(!cached.is_empty());
        for file in cached {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        assert_eq!(machine.compute("squares", ""), healthy);
    }
    machine.assert_never_in_application("fake");
}

fn a_cache_that_cannot_be_written_is_harmless(rig: &Rig) {
    let machine = Machine::with_fake(rig, "read wrong");
    let cache = machine.path("cache");
    fs::create_dir(&cache).unwrap();
    fs::set_permissions(&cache, PermissionsExt::from_mode(0o555)).unwrap();
    assert_eq!(machine.compute("squares", "--device opencl"), POCL);

    // Permissions do not stop root, but a file in the folder's place does.
    fs::remove_dir_all(&cache).unwrap();
    machine.write("cache", "");
    assert_eq!(machine.compute("squares", "--device opencl"), POCL);
    machine.assert_never_in_application("fake");
    machine.assert_tidy("fake");
}

fn many_processes_choose_and_run_at_once(rig: &Rig) {
    let machine = Machine::with_fake(rig, "");
    let outputs: Vec<_> = (0..CROWD).map(|index| format!("{index}.bin")).collect();
    let crowd: Vec<_> = outputs.iter().map(|output| machine.start_kernel("squares", output, "")).collect();
    for (running, output) in crowd.into_iter().zip(&outputs) {
        assert_eq!(platform(&machine.finish_kernel(running, output)), FAKE);
    }
    machine.assert_tidy("fake");
}

fn many_threads_choose_and_run_at_once(rig: &Rig) {
    // In process, and then in workers.
    for (script, expected) in [("", FAKE), ("load segfault", POCL)] {
        let mut machine = Machine::with_fake(rig, script);
        machine.variables.push(("DEVPICK_DEVICE", "opencl".into()));
        let platforms = machine.application("threads").json();
        assert_eq!(platforms, json!(vec![expected; CROWD]));
        machine.assert_tidy("fake");
    }
}

fn doctor_tells_causes_apart(rig: &Rig) {
    let machine = Machine::new(rig);
    let diagnose = |file: Option<&str>| {
        let ended = machine.start("doctor --json").finish();
        let report: serde_json::Value = serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{ended}"));
        let found = report["drivers"].as_array().unwrap().iter().find(|driver| {
            driver["backend"] == "opencl" && file.is_none_or(|file| driver["file"].to_string().contains(file))
        });
        let driver = found.unwrap_or_else(|| panic!("{file:?} is not in {ended}"));
        (driver["status"].to_string(), driver["remedy"].as_str().map(str::to_owned))
    };
    machine.install("fake", "load segfault");
    machine.write("vendors/gone.icd", machine.path("drivers/gone.so").to_str().unwrap());
    let [healthy, broken, dangling] = ["pocl.icd", "fake.icd", "gone.icd"].map(|file| diagnose(Some(file)));
    files(&machine.path("vendors")).into_iter().for_each(|file| fs::remove_file(file).unwrap());
    let all = [healthy, broken, dangling, diagnose(None)];
    for (index, (status, remedy)) in all.iter().enumerate().skip(1) {
        assert!(remedy.is_some(), "{all:?}");
        assert!(all[..index].iter().all(|other| other.0 != *status && other.1 != *remedy), "{all:?}");
    }
}

fn doctor_names_the_missing_icd_file(rig: &Rig) {
    let mut machine = Machine::new(rig);
    machine.write("drivers/libnvidia-opencl.so.1", "");
    machine.variables.push(("LD_LIBRARY_PATH", machine.path("drivers")));
    let is_advised =
        |machine: &Machine| machine.start("doctor").finish().stdout.contains("/etc/OpenCL/vendors/nvidia.icd");
    assert!(is_advised(&machine));
    machine.write("vendors/nvidia.icd", "libnvidia-opencl.so.1");
    assert!(!is_advised(&machine));
}

fn doctor_gives_advice_once(rig: &Rig) {
    let mut machine = Machine::new(rig);
    std::fs::create_dir(machine.path("empty")).unwrap();
    machine.variables.push(("OCL_ICD_VENDORS", machine.path("empty")));
    let report = machine.start("doctor").finish().stdout;
    assert_eq!(report.matches("Install the GPU maker's OpenCL driver").count(), 1, "{report}");
    assert!(report.contains("check OCL_ICD_VENDORS"), "{report}");
}

/// The first function that is missed shows which of the two was loaded.
fn the_real_cuda_library_beats_the_stub(rig: &Rig) {
    let mut machine = Machine::new(rig);
    for (file, functions) in [("libcuda.so", &["cuInit"][..]), ("libcuda.so.1", &["cuInit", "cuGetErrorName"])] {
        let define = |name| format!("#[unsafe(no_mangle)] extern \"C\" fn {name}() {{}}");
        machine.write("cuda.rs", functions.iter().map(define).collect::<String>());
        let mut rustc = crate::rig::rustc(&machine.path("cuda.rs"), &machine.path("drivers").join(file));
        assert!(rustc.arg("-Clink-arg=-Wl,-soname,libcuda.so.1").status().unwrap().success());
    }
    machine.variables.push(("LD_LIBRARY_PATH", machine.path("drivers")));
    let problems = machine.json("list")["problems"].to_string();
    assert!(problems.contains("has no cuDriverGetVersion"), "{problems}");
    assert!(files(&machine.path("tmp")).is_empty());
}
