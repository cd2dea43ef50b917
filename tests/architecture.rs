//! Guards the invariants of the architecture: who may depend on whom, and that the core touches nothing.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, process::Command, sync::LazyLock};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BACKEND: &str = "devpick-backend-";

/// For each package of the workspace, what it depends on outside its tests.
static DEPENDENCIES: LazyLock<BTreeMap<String, BTreeSet<String>>> = LazyLock::new(|| {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(ROOT).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let entry = |package: &Value| {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        (name(package), dependencies.filter(|dependency| dependency["kind"] != "dev").map(name).collect())
    };
    metadata["packages"].as_array().unwrap().iter().map(entry).collect()
});

/// The packages of the workspace that `package` depends on, other than `allowed`.
fn other_members(package: &str, allowed: &[&str]) -> Vec<&'static String> {
    let members = DEPENDENCIES[package].iter().filter(|name| DEPENDENCIES.contains_key(*name));
    members.filter(|name| !allowed.contains(&name.as_str())).collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The words of a line of code, without its comment, string contents and `'static`.
fn words(line: &str) -> Vec<String> {
    let code: String = line.replace("'\"'", "").replace("\\\"", "").split('"').step_by(2).collect();
    let code = code.split("//").next().unwrap_or_default().replace("'static", "");
    code.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned).collect()
}

/// Where the code under `folder`, tests apart, uses one of the `forbidden` words.
fn uses(folder: &str, forbidden: &[&str]) -> Vec<String> {
    let files = sources(&Path::new(ROOT).join(folder));
    assert!(!files.is_empty(), "{folder} has no sources");
    let mut found = Vec::new();
    for path in files.iter().filter(|path| !path.ends_with("tests.rs")) {
        let text = fs::read_to_string(path).unwrap();
        for (index, line) in text.lines().take_while(|line| !line.starts_with("mod tests {")).enumerate() {
            if words(line).iter().any(|word| forbidden.contains(&word.as_str())) {
                found.push(format!("{}:{}: {}", path.display(), index + 1, line.trim()));
            }
        }
    }
    found
}

#[test]
fn the_core_depends_only_on_pure_crates() {
    let pure = ["serde", "serde_json", "strsim", "thiserror", "toml_edit"];
    let others: Vec<_> = DEPENDENCIES["devpick-core"].iter().filter(|name| !pure.contains(&name.as_str())).collect();
    assert!(others.is_empty(), "the core depends on {others:?}");
}

#[test]
fn the_front_end_and_the_backends_depend_only_on_the_layers_below() {
    assert_eq!(other_members("devpick-wgsl", &[]), ["devpick-core"]);
    assert_eq!(other_members("devpick-host", &[]), ["devpick-core"]);
    let backends: Vec<_> = DEPENDENCIES.keys().filter(|name| name.starts_with(BACKEND)).collect();
    assert!(backends.len() >= 3, "found only {backends:?}");
    for backend in backends {
        let others = other_members(backend, &["devpick-core", "devpick-host", "devpick-wgsl"]);
        assert!(others.is_empty(), "{backend} depends on {others:?}");
    }
}

#[test]
fn each_driver_api_is_reached_only_through_its_backend() {
    for (api, backend) in [("cl3", "opencl"), ("opencl3", "opencl"), ("wgpu", "wgpu"), ("cudarc", "cuda")] {
        for (package, dependencies) in DEPENDENCIES.iter().filter(|(name, _)| name.starts_with("devpick")) {
            assert!(!dependencies.contains(api) || *package == format!("{BACKEND}{backend}"), "{package} uses {api}");
        }
    }
}

#[test]
fn the_core_uses_no_file_environment_clock_or_global_state() {
    let outside = ["fs", "File", "env", "option_env", "process", "net", "stdin", "thread", "Instant", "SystemTime"];
    let global = ["static", "thread_local", "RandomState"];
    let found = uses("core/src", &[&outside[..], &global].concat());
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn the_library_neither_prints_nor_sets_the_environment() {
    let backends = DEPENDENCIES.keys().filter(|name| name.starts_with(BACKEND));
    let backends = backends.map(|name| format!("{}/src", name.trim_start_matches("devpick-")));
    for folder in backends.chain(["src", "core/src", "host/src", "wgsl/src"].map(String::from)) {
        let found = uses(&folder, &["println", "eprintln", "eprint", "dbg", "set_var", "remove_var"]);
        assert!(found.is_empty(), "{found:#?}");
    }
}

#[test]
fn the_native_backend_alone_holds_the_compiler() {
    let compiles = |package: &&String| DEPENDENCIES[*package].iter().any(|name| name.starts_with("cranelift"));
    assert_eq!(DEPENDENCIES.keys().filter(compiles).collect::<Vec<_>>(), ["devpick-backend-native"]);
}

#[test]
fn the_scan_reads_code_and_not_prose() {
    let has = |line, word: &str| words(line).iter().any(|found| found == word);
    assert!(has("use std::{fmt, fs};", "fs") && has("static COUNT: u32 = 0;", "static"));
    assert!(!has("fn name() -> &'static str { \"a static\" } // static", "static"));
}
