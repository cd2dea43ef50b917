//! devpick inside other programs, and beside drivers that not every machine has.

use crate::machine::{Machine, POCL};
use crate::rig::{self, Rig};
use crate::trials::named;
use std::{env, fs, path::Path};

/// Fails with what is missing.
type Test = fn(&Rig) -> Result<(), String>;

pub const ALL: &[(&str, Test)] =
    named![a_plug_in_is_told_what_works, oclgrind_takes_the_loaders_place, doctor_tells_how_to_switch_rusticl_on,];

fn a_plug_in_is_told_what_works(rig: &Rig) -> Result<(), String> {
    let command = Path::new(env!("CARGO_BIN_EXE_devpick"));
    let plug_in = command.with_file_name("examples/libplug_in.so");
    plug_in.exists().then_some(()).ok_or("the example `plug_in` is not built")?;
    let mut machine = Machine::new(rig);
    fs::copy(plug_in, machine.path("plug_in.so")).unwrap();
    let explanation = |machine: &Machine| machine.application("host ./plug_in.so").json().to_string();
    let alone = explanation(&machine);
    assert!(
        alone.contains("opencl:0.0") && alone.contains("set DEVPICK_WORKER") && !alone.contains("init()"),
        "{alone}"
    );

    machine.install("fake", "load segfault");
    machine.variables.push(("DEVPICK_WORKER", command.into()));
    let helped = explanation(&machine);
    assert!(helped.contains("opencl:0.0") && helped.contains("fake.icd") && !helped.contains("note:"), "{helped}");
    Ok(())
}

fn oclgrind_takes_the_loaders_place(rig: &Rig) -> Result<(), String> {
    let path = env::var_os("PATH").unwrap_or_default();
    let oclgrind = env::split_paths(&path).map(|folder| folder.join("oclgrind")).find(|file| file.exists());
    let (oclgrind, machine) = (oclgrind.ok_or("Oclgrind is not installed")?, Machine::new(rig));
    let arguments = format!("{} pick --device opencl --json", env!("CARGO_BIN_EXE_devpick"));
    let decision = machine.start_program(&oclgrind, &arguments).finish().json();
    assert_eq!(decision["chosen"]["platform"], "Oclgrind");
    assert_eq!(machine.compute("squares", "--device opencl"), POCL);
    Ok(())
}

fn doctor_tells_how_to_switch_rusticl_on(rig: &Rig) -> Result<(), String> {
    let mut machine = Machine::new(rig);
    let icd = rig::find("/etc/OpenCL/vendors", "rusticl").ok_or("rusticl is not installed")?;
    fs::copy(icd, machine.path("vendors/rusticl.icd")).unwrap();
    let report = machine.start("doctor").finish().stdout;
    report.contains("the platform rusticl has no devices").then_some(()).ok_or("rusticl is on by itself here")?;
    assert!(report.contains("set RUSTICL_ENABLE"), "{report}");
    machine.variables.push(("RUSTICL_ENABLE", "radeonsi".into()));
    assert!(!machine.start("doctor").finish().stdout.contains("RUSTICL_ENABLE"));
    Ok(())
}
