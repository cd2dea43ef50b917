//! Machines whose cards have no route but Vulkan.

use crate::machine::{Machine, POCL};
use crate::rig::{self, Rig};
use crate::trials::named;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::{env, fs, sync::OnceLock};

/// It is given lavapipe's manifest.
type Test = fn(&Rig, &Path);

pub const ALL: &[(&str, Test)] = named![
    a_driver_that_crashes_on_load_spares_lavapipe,
    dozen_is_listed_tested_and_counted_once,
    the_newer_card_wins_and_its_memory_is_known,
    the_makers_variables_hide_cards,
    a_child_gets_one_driver,
];

const DOZEN: &str = "Microsoft Direct3D12 (NVIDIA GeForce RTX 4060)|10de|0|1";
const OLD: &str = "AMD Radeon RX 470 Graphics (RADV POLARIS10)|1002|1|2";
const NEW: &str = "AMD Radeon RX 9070 (RADV GFX1201)|1002|1|3";

fn manifest(machine: &Machine, name: &str, library: &Path) -> PathBuf {
    let (file, driver) = (format!("{name}_icd.json"), json!({"library_path": library, "api_version": "1.3.0"}));
    machine.write(&file, json!({"file_format_version": "1.0.0", "ICD": driver}).to_string());
    machine.path(&file)
}

/// A driver for each script of `vulkan_driver.rs`, and lavapipe.
fn with_cards<'a>(rig: &'a Rig, lavapipe: &Path, scripts: &[&str]) -> Machine<'a> {
    static FAKE: OnceLock<PathBuf> = OnceLock::new();
    let fake = FAKE.get_or_init(|| {
        let real: Value = serde_json::from_slice(&fs::read(lavapipe).unwrap()).unwrap();
        rig::build_driver("vulkan_driver", ("LAVAPIPE_LIBRARY", real["ICD"]["library_path"].as_str().unwrap())).unwrap()
    });
    let mut machine = Machine::new(rig);
    let install = |(index, script): (usize, &&str)| {
        let (name, library) = (format!("card{index}"), machine.path(&format!("drivers/card{index}.so")));
        fs::copy(fake, &library).unwrap();
        machine.script(&name, script);
        manifest(&machine, &name, &library)
    };
    let manifests = env::join_paths(scripts.iter().enumerate().map(install).chain([lavapipe.into()])).unwrap();
    machine.variables.push(("VK_ICD_FILENAMES", manifests.into()));
    machine
}

fn chosen(machine: &Machine, options: &str) -> String {
    machine.json(&format!("pick {options}"))["chosen"]["name"].as_str().unwrap().into()
}

fn a_driver_that_crashes_on_load_spares_lavapipe(rig: &Rig, lavapipe: &Path) {
    let mut machine = Machine::new(rig);
    let fake = manifest(&machine, "fake", &machine.library("fake", "load segfault"));
    let manifests = env::join_paths([&fake, lavapipe]).unwrap();
    machine.variables.push(("VK_ICD_FILENAMES", manifests.into()));

    let problems = machine.json("list")["problems"].to_string();
    assert!(problems.contains("fake_icd.json"), "{problems}");
    let device = machine.finish_kernel(machine.start_kernel("squares", "out.bin", "--device wgpu"), "out.bin");
    assert!(device["name"].as_str().unwrap().contains("llvmpipe"), "{}", device["name"]);
    assert_eq!(machine.compute("squares", "--device opencl"), POCL);
    assert_eq!(machine.json("exec --print --device wgpu")["set"]["VK_DRIVER_FILES"], json!(lavapipe));
    machine.assert_never_in_application("fake");
    machine.assert_tidy("fake");
}

fn dozen_is_listed_tested_and_counted_once(rig: &Rig, lavapipe: &Path) {
    let machine = with_cards(rig, lavapipe, &[DOZEN, DOZEN]);
    let device = machine.finish_kernel(machine.start_kernel("squares", "out.bin", ""), "out.bin");
    assert!(DOZEN.starts_with(device["name"].as_str().unwrap()) && device["health"]["single"] == "passed", "{device}");
    assert_eq!(machine.start("pick --device gpu --count 2").finish().status.code(), Some(1));
    with_cards(rig, lavapipe, &[DOZEN, &DOZEN.replace("|0|1", "|0|2")]).json("pick --device gpu --count 2");
}

fn the_newer_card_wins_and_its_memory_is_known(rig: &Rig, lavapipe: &Path) {
    for cards in [[OLD, NEW], [NEW, OLD]] {
        assert!(NEW.starts_with(&chosen(&with_cards(rig, lavapipe, &cards), "--need memory>=1GiB")));
    }
}

fn the_makers_variables_hide_cards(rig: &Rig, lavapipe: &Path) {
    let mut machine =
        with_cards(rig, lavapipe, &[NEW, "NVIDIA GeForce RTX 4060|10de|1|4", "Intel(R) Arc(tm) A770|8086|1|5"]);
    let mut is_usable = |maker: &str, variable, value: &str| {
        machine.variables.push((variable, value.into()));
        let status = machine.start(&format!("pick --device gpu,{maker}")).finish().status;
        machine.variables.pop();
        status.success()
    };
    for (maker, variable, none) in [
        ("amd", "ROCR_VISIBLE_DEVICES", "-1"),
        ("amd", "HIP_VISIBLE_DEVICES", "1"),
        ("nvidia", "CUDA_VISIBLE_DEVICES", ""),
        ("intel", "ZE_AFFINITY_MASK", "1"),
    ] {
        assert_eq!([is_usable(maker, variable, "0"), is_usable(maker, variable, none)], [true, false], "{variable}");
    }
}

fn a_child_gets_one_driver(rig: &Rig, lavapipe: &Path) {
    let machine = with_cards(rig, lavapipe, &[OLD, NEW]);
    for (device, expected) in [("auto", "AMD Radeon RX 9070"), ("470", "AMD Radeon RX 470"), ("native", "llvmpipe")] {
        let nested = format!("exec --device {device} -- {} list --json --device", env!("CARGO_BIN_EXE_devpick"));
        let list = machine.start(&format!("{nested} wgpu")).finish().json();
        let vulkan =
            list["platforms"].as_array().unwrap().iter().find(|platform| platform["name"] == "Vulkan").unwrap();
        let [adapter] = &vulkan["devices"].as_array().unwrap()[..] else { panic!("{vulkan}") };
        assert!(adapter["name"].as_str().unwrap().starts_with(expected), "{adapter}");
    }
}
