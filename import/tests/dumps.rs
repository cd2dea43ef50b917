//! Checks a folder of other people's dumps against its `expected.json`.
//!
//! The folder is `DEVPICK_TEST_DUMPS`, or `shared/clinfo` beside the workspace. Without one, this is skipped.

use devpick_core::{Inventory, Request, select};
use libtest_mimic::{Arguments, Trial};
use serde_json::{Map, Value, json};
use std::{env, fs, path::Path, path::PathBuf};

fn main() {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/clinfo");
    let folder = env::var_os("DEVPICK_TEST_DUMPS").map(PathBuf::from).or(beside.is_dir().then_some(beside));
    let absent = || vec![Trial::test("dumps", || Err("no folder of dumps".into())).with_ignored_flag(true)];
    libtest_mimic::run(&Arguments::from_args(), folder.map_or_else(absent, |folder| trials(&folder))).exit();
}

fn trials(folder: &Path) -> Vec<Trial> {
    let files: Map<_, _> = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let mut trials = Vec::new();
    for (file, expected) in files {
        let mut add = |what, check: fn(&Inventory, &Value)| {
            let (path, expected) = (folder.join(&file), expected.clone());
            trials.push(Trial::test(format!("{what}::{file}"), move || {
                check(&devpick_import::parse(&String::from_utf8_lossy(&fs::read(path)?))?, &expected);
                Ok(())
            }));
        };
        add("values", check_values);
        if expected["acceptable"].is_object() {
            add("choice", check_choices);
        }
    }
    trials
}

fn check_values(machine: &Inventory, expected: &Value) {
    let platforms = machine.platforms().iter().map(|platform| {
        let devices = platform.devices.iter().map(|device| {
            let types = device.properties.words("CL_DEVICE_TYPE").unwrap_or_default().iter();
            let kind = types.map(|name| name.trim_start_matches("CL_DEVICE_TYPE_")).find(|name| *name != "DEFAULT");
            json!({"name": device.name, "type": kind, "compute_units": device.compute_units,
                   "global_memory_bytes": device.global_memory_bytes, "fp64": device.f64})
        });
        json!({"name": platform.name, "devices": devices.collect::<Vec<_>>()})
    });
    compare(&platforms.collect(), &expected["platforms"], "platforms");
    assert_eq!(!machine.problems().is_empty(), expected["partial"] == true, "{:?}", machine.problems());
}

/// `null` is not checked.
fn compare(found: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Null => {}
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "{path}");
            items.iter().enumerate().for_each(|(at, item)| compare(&found[at], item, &format!("{path}.{at}")));
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, item)| compare(&found[key], item, &format!("{path}.{key}")))
        }
        Value::String(kind) if path.ends_with(".type") => assert_eq!(*found, kind.to_uppercase(), "{path}"),
        Value::String(text) => assert_eq!(*found, devpick_core::text::one_line(text), "{path}"),
        _ => assert_eq!(found, expected, "{path}"),
    }
}

fn check_choices(machine: &Inventory, expected: &Value) {
    for precision in ["f32", "f64"] {
        let mut request = Request::default();
        request.needs.f64 = precision == "f64";
        let chosen = select(machine, &request).device().ok().map(|device| device.position);
        let chosen = chosen.map(|at| json!(format!("{}.{}", at.platform, at.device)));
        let acceptable = expected["acceptable"][precision].as_array().unwrap();
        let is_right = chosen.as_ref().map_or(acceptable.is_empty(), |chosen| acceptable.contains(chosen));
        assert!(is_right, "{precision}: chose {chosen:?}, not one of {acceptable:?}");
    }
}
