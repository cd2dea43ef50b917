use super::DriverStatus::{Broken, Dangling, Installed as Present, NoDevice, NoDriver, NoLoader, Working};
use super::*;
use devpick_core::backend::Drivers;
use devpick_core::{Backend, Class, Error, ErrorKind, Position, Problem};
use devpick_host::cache::{FAILURE_LIFETIME, SUCCESS_LIFETIME};
use std::{fs, path::Path};

fn environment(variables: &[(&str, &Path)]) -> Environment {
    Environment::with(variables.iter().map(|&(name, value)| (name.into(), value.into())))
}

fn directory(files: &[(&str, &str)]) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    directory
}

fn opencl(files: &[(&str, &str)]) -> Installed {
    let place = directory(files);
    let environment = environment(&[("OCL_ICD_VENDORS", place.path()), ("LD_LIBRARY_PATH", place.path())]);
    Installed {
        has_loader: true,
        closed_nodes: Vec::new(),
        unregistered: Vec::new(),
        ..Installed::find(&BackendInfo::new(Backend::OpenCl, Drivers::OpenClLoader), &environment)
    }
}

fn two_drivers() -> Installed {
    opencl(&[("a.icd", "a.so"), ("a.so", ""), ("b.icd", "b.so"), ("b.so", "")])
}

fn listing(names: &[&str]) -> Result<Listing> {
    let device =
        |(index, name): (u32, &&str)| Descriptor::new(Position::new(Backend::OpenCl, index, 0), name, Class::Cpu);
    Ok(Listing { inventory: (0..).zip(names).map(device).collect(), exit: Exit::Clean })
}

fn crash() -> Result<Listing> {
    Err(Error::new(ErrorKind::Crashed, "SIGSEGV"))
}

fn conclude(installed: &Installed, together: Result<Listing>, alone: Vec<Result<Listing>>) -> Discovery {
    diagnose::conclude(installed, Probes { together, alone: alone.into_iter().map(Some).collect() })
}

fn statuses(discovery: &Discovery) -> Vec<DriverStatus> {
    discovery.drivers.iter().map(|driver| driver.status).collect()
}

#[test]
fn icd_files_are_judged_without_loading_them() {
    let files =
        [("a.icd", "\u{feff} a.so \r\n"), ("a.so", ""), ("again.icd", "a.so"), ("b.icd", "gone.so"), ("c.icd", "")];
    let found: Vec<_> = opencl(&files).drivers.iter().map(|driver| driver.report.status).collect();
    assert_eq!(found, [Present, Dangling, Broken]);
}

#[test]
fn manifests_of_other_architectures_are_skipped() {
    let place = directory(&[
        ("a.json", r#"{"ICD": {"library_path": "./a.so"}}"#),
        ("a.so", ""),
        ("b.json", r#"{"ICD": {"library_path": "gone.so", "library_arch": "16"}}"#),
        ("c.json", r#"{"ICD": {"library_path": "./c.so"}}"#),
        ("c.so", "\x7fELF for no known processor"),
    ]);
    let found = Installed::find(
        &BackendInfo::new(Backend::Wgpu, Drivers::VulkanLoader),
        &environment(&[("VK_DRIVER_FILES", place.path())]),
    );
    assert_eq!(found.drivers.iter().map(|driver| driver.report.status).collect::<Vec<_>>(), [Present]);
}

#[test]
fn only_the_driver_that_crashes_is_lost() {
    let found = conclude(&two_drivers(), crash(), vec![crash(), listing(&["good"])]);
    assert_eq!(statuses(&found), [Broken, Working]);
    assert!(found.inventory.problems()[0].message.ends_with("a.icd: SIGSEGV"));
    assert_eq!(found.routes["opencl/good"].filter[0].1, Some("b.so".into()));
    assert!(found.lifetime == FAILURE_LIFETIME && !found.is_safe_in_process);
}

#[test]
fn twins_that_crash_only_together_keep_the_ids_their_workers_know() {
    let found = conclude(&two_drivers(), crash(), vec![listing(&["twin"]), listing(&["twin"])]);
    let devices: Vec<_> = found.inventory.devices().map(|it| format!("{} {}", it.position, it.id)).collect();
    assert_eq!(devices, ["opencl:0.0 opencl/twin", "opencl:1.0 opencl/twin/2"]);
    assert_eq!(found.routes["opencl/twin/2"].id, "opencl/twin");
    assert_eq!(statuses(&found), [Working, Working, Broken]);
}

#[test]
fn a_hidden_driver_is_recovered_and_an_idle_one_does_no_harm() {
    let hidden = conclude(&two_drivers(), listing(&[]), vec![listing(&[]), listing(&["good"])]);
    assert_eq!((hidden.inventory.devices().count(), hidden.is_safe_in_process), (1, false));
    let idle = conclude(&two_drivers(), listing(&["good"]), vec![listing(&[]), listing(&["good"])]);
    assert_eq!(statuses(&idle), [NoDevice, Working]);
    assert!(idle.is_safe_in_process && idle.lifetime == SUCCESS_LIFETIME);
}

#[test]
fn a_loader_that_ignores_the_filter_lists_no_device_twice() {
    let found = conclude(&two_drivers(), listing(&["one"]), vec![listing(&["one"]), listing(&["one"])]);
    assert_eq!((found.inventory.devices().count(), found.is_safe_in_process), (1, true));
}

#[test]
fn no_loader_is_told_from_no_driver() {
    assert_eq!(statuses(&conclude(&opencl(&[]), listing(&[]), vec![])), [NoDriver]);
    let inventory = Problem::absence(Backend::OpenCl, loader::NO_LOADER).into();
    let found = conclude(&two_drivers(), Ok(Listing { inventory, exit: Exit::Clean }), vec![]);
    assert_eq!(statuses(&found), [NoLoader, Present, Present]);
}

#[test]
fn the_fingerprint_follows_libraries_and_drivers_variables_only() {
    let place = directory(&[("a.icd", "a.so"), ("a.so", "")]);
    let path = place.path();
    let of = |drivers, name| {
        let environment = environment(&[("OCL_ICD_VENDORS", path), ("LD_LIBRARY_PATH", path), (name, path)]);
        environment.fingerprint(&BackendInfo::new(Backend::OpenCl, drivers))
    };
    let with = |name| of(Drivers::OpenClLoader, name);
    let named = || [&["a.so"], &["b.so"]].map(|names| of(Drivers::Libraries(names), "EDITOR"));
    let [user_of_a, user_of_b] = named();
    let before = with("EDITOR");
    assert_eq!(with("OCL_DEVICE"), before);
    assert_ne!(with("POCL_DEVICES"), before);
    fs::write(path.join("a.so"), "updated").unwrap();
    assert_ne!(with("EDITOR"), before);
    assert!(named()[0] != user_of_a && named()[1] == user_of_b);
}
