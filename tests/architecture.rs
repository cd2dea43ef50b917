//! Guards the invariants of the architecture: who may depend on whom, and that the core touches nothing.

use cargo_metadata::{DependencyKind, MetadataCommand, Package};
use proc_macro2::{TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, sync::LazyLock};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BACKEND: &str = "devpick-backend-";

/// Each folder of `src/`, and those that it may import.
const FOLDERS: [(&str, &[&str]); 6] = [
    ("platforms", &[]),
    ("run", &["platforms"]),
    ("algorithms", &["run"]),
    ("machine", &["platforms", "run"]),
    ("choose", &["platforms", "run", "machine"]),
    ("record", &[]),
];

/// For each package of the workspace, what it depends on outside its tests.
static DEPENDENCIES: LazyLock<BTreeMap<String, BTreeSet<String>>> = LazyLock::new(|| {
    let mut command = MetadataCommand::new();
    let metadata = command.cargo_path(env!("CARGO")).current_dir(ROOT).no_deps().exec().unwrap();
    let entry = |package: Package| {
        let needed = package.dependencies.into_iter().filter(|it| it.kind != DependencyKind::Development);
        (package.name.to_string(), needed.map(|dependency| dependency.name).collect())
    };
    metadata.packages.into_iter().map(entry).collect()
});

fn backends() -> Vec<&'static str> {
    let backends: Vec<_> = DEPENDENCIES.keys().map(String::as_str).filter(|name| name.starts_with(BACKEND)).collect();
    assert!(backends.len() >= 3, "found only {backends:?}");
    backends
}

/// The folders of everything that a program links.
fn library_folders() -> Vec<String> {
    let members = backends().into_iter().map(|name| name.trim_start_matches("devpick-"));
    let members = members.chain(["core", "host", "import", "interpreter", "isolate", "wgsl"]);
    members.map(|name| format!("{name}/src")).chain(["src".into()]).collect()
}

/// The packages of the workspace that `package` depends on, other than `allowed`.
fn other_members(package: &str, allowed: &[&str]) -> Vec<&'static String> {
    let members = DEPENDENCIES[package].iter().filter(|name| DEPENDENCIES.contains_key(*name));
    members.filter(|name| !allowed.contains(&name.as_str())).collect()
}

/// The Rust files under a folder, tests apart, each from the root and with its code.
fn sources(folder: impl AsRef<Path>) -> Vec<(PathBuf, Vec<String>)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(Path::new(ROOT).join(&folder)).unwrap().map(Result::unwrap) {
        let path = folder.as_ref().join(entry.file_name());
        if entry.path().is_dir() {
            found.extend(sources(path));
        } else if path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("tests.rs") {
            found.push((path, tokens(&fs::read_to_string(entry.path()).unwrap())));
        }
    }
    found
}

/// The words, marks and brackets of code, up to its tests. There are no comments or literals, and a lifetime is one token.
fn tokens(code: &str) -> Vec<String> {
    fn flatten(stream: TokenStream, into: &mut Vec<String>) {
        for token in stream {
            match (token, into.last_mut()) {
                (TokenTree::Group(group), _) => {
                    into.push("{".into());
                    flatten(group.stream(), into);
                    into.push("}".into());
                }
                (TokenTree::Literal(_), _) => {}
                (name, Some(last)) if last == "'" => *last += &name.to_string(),
                (token, _) => into.push(token.to_string()),
            }
        }
    }
    let mut tokens = Vec::new();
    flatten(code.parse().unwrap(), &mut tokens);
    tokens.truncate(tokens.windows(3).position(|it| it == ["mod", "tests", "{"]).unwrap_or(usize::MAX));
    tokens
}

/// Where the code under `folder` has one of the `forbidden` runs of tokens.
fn uses(folder: &str, forbidden: &[&str]) -> Vec<String> {
    let files = sources(folder);
    assert!(!files.is_empty(), "{folder} has no sources");
    let mut found = Vec::new();
    for (path, code) in files {
        let is_used = |run: &&&str| code.windows(tokens(run).len()).any(|it| it == tokens(run));
        found.extend(
            forbidden.iter().filter(is_used).map(|run| format!("{}: {run}", path.display()).replace('\\', "/")),
        );
    }
    found
}

/// The first name of each path that follows `prefix`, or of each in the braces that do.
fn names_after<'a>(code: &'a [String], prefix: &str) -> Vec<&'a str> {
    let (prefix, mut names) = (tokens(prefix), Vec::new());
    for start in (0..code.len()).filter(|&start| code[start..].starts_with(&prefix)) {
        let (mut depth, mut is_first) = (0, true);
        for token in &code[start + prefix.len()..] {
            match token.as_str() {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => is_first = depth == 1,
                name if std::mem::take(&mut is_first) => names.push(name),
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    names
}

/// The names at the root of its crate that a file, so many modules deep, refers to.
fn root_names(code: &[String], depth: usize) -> Vec<&str> {
    [names_after(code, "crate::"), names_after(code, &"super::".repeat(depth))].concat()
}

fn module_depth(path_in_src: &Path) -> usize {
    path_in_src.iter().count() - usize::from(path_in_src.ends_with("mod.rs"))
}

#[test]
fn the_core_depends_only_on_pure_crates() {
    let pure = ["serde", "serde_json", "strsim", "thiserror", "toml_edit"];
    let others: Vec<_> = DEPENDENCIES["devpick-core"].iter().filter(|name| !pure.contains(&name.as_str())).collect();
    assert!(others.is_empty(), "the core depends on {others:?}");
}

#[test]
fn each_crate_depends_only_on_the_layers_below() {
    for package in ["devpick-wgsl", "devpick-host", "devpick-import"] {
        assert_eq!(other_members(package, &[]), ["devpick-core"], "{package}");
    }
    assert_eq!(other_members("devpick-interpreter", &[]), ["devpick-core", "devpick-wgsl"]);
    assert_eq!(other_members("devpick-isolate", &[]), ["devpick-core", "devpick-host"]);
    assert_eq!(other_members("devpick-macros", &[]), ["devpick-core", "devpick-host", "devpick-wgsl"]);
    assert_eq!(other_members("devpick-conformance", &["devpick-core", "devpick-host"]), ["devpick"]);
    for backend in backends() {
        let others = other_members(backend, &["devpick-core", "devpick-host", "devpick-interpreter", "devpick-wgsl"]);
        assert!(others.is_empty(), "{backend} depends on {others:?}");
    }
}

#[test]
fn imports_between_the_folders_of_src_run_one_way() {
    let root = tokens(include_str!("../src/lib.rs"));
    // What the root re-exports belongs to the folder that it comes from, and so do its modules of re-exports.
    let mut owners = BTreeMap::from([("files", "record"), ("health", "machine"), ("settings", "choose")]);
    for (folder, _) in FOLDERS {
        let exported = names_after(&root, &format!("use {folder}::"));
        owners.extend(exported.into_iter().chain([folder]).map(|name| (name, folder)));
    }
    assert_eq!([owners["Picker"], owners["Auto"], owners["init"]], ["choose", "platforms", "machine"]);
    for (path, code) in sources("src").iter().filter(|(path, _)| path.iter().count() > 2) {
        let path = path.strip_prefix("src").unwrap();
        let listed = FOLDERS.into_iter().find(|(folder, _)| path.starts_with(folder));
        let (own, allowed) = listed.unwrap_or_else(|| panic!("{} is in a folder that has no rule", path.display()));
        for name in root_names(code, module_depth(path)) {
            let owner = owners.get(name).unwrap_or(&own);
            assert!(name != "*" && (*owner == own || allowed.contains(owner)), "{} uses {name}", path.display());
        }
    }
}

#[test]
fn the_modules_of_the_wgpu_backend_form_no_circle() {
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for (path, code) in sources("backend-wgpu/src").iter().filter(|(path, _)| !path.ends_with("lib.rs")) {
        let path = path.strip_prefix("backend-wgpu/src").unwrap();
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let others = root_names(code, module_depth(path)).into_iter().filter(|name| *name != module);
        imports.entry(module.into()).or_default().extend(others.map(String::from));
    }
    while let Some(leaf) = imports.iter().find(|(_, others)| others.is_empty()).map(|(module, _)| module.clone()) {
        imports.remove(&leaf);
        imports.values_mut().for_each(|others| _ = others.remove(&leaf));
    }
    assert!(imports.is_empty(), "these import in a circle, or through the root: {imports:#?}");
}

#[test]
fn generic_code_names_no_backend() {
    let mut found = uses("src", &["Backend::Cuda", "Backend::OpenCl", "Backend::Wgpu", "Backend::Native"]);
    found.extend(uses("isolate/src", &["Cuda", "OpenCl", "Wgpu", "Native"]));
    found.extend(uses("src/machine", &["Auto", "Cuda", "OpenCl", "Wgpu", "Native"]));
    // The list of backends, and the kernels that are written for one.
    found.retain(|place| !place.starts_with("src/platforms/") && !place.starts_with("src/run/hand_written/"));
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn few_items_are_hidden() {
    let files = library_folders().into_iter().flat_map(sources);
    let count: usize = files.map(|(_, code)| code.windows(3).filter(|it| *it == ["doc", "{", "hidden"]).count()).sum();
    assert!((1..=20).contains(&count), "{count} items are #[doc(hidden)]");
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
fn the_core_and_the_importer_touch_nothing_outside() {
    let outside = ["fs", "File", "env", "option_env", "process::", "net", "stdin", "thread", "Instant", "SystemTime"];
    let forbidden = [&outside[..], &["static", "thread_local", "RandomState"]].concat();
    // Each name of a backend is kept once, which changes no result.
    assert_eq!(uses("core/src", &forbidden), ["core/src/device/backend.rs: static"]);
    assert_eq!(uses("import/src", &outside), [""; 0]);
}

#[test]
fn the_library_neither_prints_nor_sets_the_environment() {
    for folder in library_folders() {
        let mut found = uses(&folder, &["println", "print!", "eprintln", "eprint", "dbg", "set_var", "remove_var"]);
        // That is in a worker, which no code of the program shares.
        found.retain(|place| place != "isolate/src/os/windows.rs: remove_var");
        // That is what a kernel asks for by `debugPrintf`.
        found.retain(|place| place != "backend-mock/src/context.rs: eprintln");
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
    let has = |code, word: &str| tokens(code).iter().any(|found| found == word);
    assert!(has("use std::{fmt, fs};", "fs") && has("static COUNT: u32 = 0;", "static"));
    assert!(!has("fn name() -> &'static str { \"a static\" } // static", "static"));
    let code = tokens("use crate::{a::{x, y}, B}; fn f(_: crate::c::Z, _: super::d::Z) { super::super::e() }");
    assert_eq!(root_names(&code, 2), ["a", "B", "c", "e"]);
}
