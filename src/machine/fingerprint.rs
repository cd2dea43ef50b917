//! A digest of everything that decides which devices a backend has. It loads no driver.

use super::drivers::Loader;
use super::environment::{self, Environment};
use super::workers::DEADLINE_VARIABLE;
use devpick_core::backend::{BackendInfo, Drivers};
use devpick_host::{digest::digest, environment::affects_drivers, lock};
use std::fmt::{Debug, Write};
use std::{fs, path::Path};

/// The host's identity, and the versions of what runs in its kernel.
const SYSTEM_FILES: &[&str] = &["/etc/machine-id", "/proc/sys/kernel/osrelease", "/sys/module/nvidia/version"];

/// Libraries and stores that change with a driver, where no file of the loader's names it.
const STAMPED: &[&str] = if cfg!(windows) {
    &[r"C:\Windows\System32\DriverStore\FileRepository", r"C:\Windows\System32\OpenCL.dll"]
} else {
    &[environment::LINKER_CACHE, "/System/Library/CoreServices/SystemVersion.plist"]
};

impl Environment {
    pub fn fingerprint(&self, info: &BackendInfo) -> String {
        let key = format!("{} {:?}", info.backend, info.drivers);
        let known = lock(&self.driver_fingerprints).get(&key).cloned();
        known.unwrap_or_else(|| {
            let drivers = driver_facts(self, info);
            let system = self.system_fingerprint.get_or_init(|| digest(system_facts(self)));
            let fingerprint = digest(format!("{key} {system} {drivers}"));
            lock(&self.driver_fingerprints).entry(key).or_insert(fingerprint).clone()
        })
    }
}

/// Tells this build of this program, and one platform in it, from every other.
pub fn of_program(platform: &str) -> String {
    format!("{platform} {:?}", std::env::current_exe().ok().map(|program| (stamp(&program), program)))
}

fn driver_facts(environment: &Environment, info: &BackendInfo) -> String {
    let mut facts = String::new();
    let mut note = |fact: &dyn Debug| writeln!(facts, "{fact:?}").unwrap_or_default();
    let mut libraries = Loader::replacements(info.drivers, environment);
    if let Drivers::Libraries(names) = info.drivers {
        libraries.extend(names.iter().map(Into::into));
    }
    if let Some(loader) = Loader::of(info.drivers, environment) {
        libraries.push(loader.library.into());
        for found in (loader.registrations)(environment) {
            note(&(&found.file, stamp(&found.file), &found.library));
            libraries.extend(found.library);
        }
    }
    libraries.iter().flat_map(|name| environment.libraries(name)).for_each(|path| note(&(stamp(&path), path)));
    facts
}

fn system_facts(environment: &Environment) -> String {
    let mut facts = String::new();
    let mut note = |fact: &dyn Debug| writeln!(facts, "{fact:?}").unwrap_or_default();
    note(&(env!("CARGO_PKG_VERSION"), std::env::consts::ARCH, gethostname::gethostname()));
    environment
        .variables
        .iter()
        .filter(|(name, _)| affects_drivers(&name.to_string_lossy()))
        .for_each(|set| note(&set));
    // Installing NVRTC in a toolkit off the library path changes one of these folders.
    let toolkits = ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"].into_iter().filter_map(|name| environment.variable(name));
    for toolkit in toolkits.chain([Path::new("/usr/local/cuda")]) {
        note(&["lib64", "lib", "bin"].map(|folder| stamp(&toolkit.join(folder))));
    }
    STAMPED.iter().for_each(|path| note(&stamp(Path::new(path))));

    SYSTEM_FILES.iter().for_each(|path| note(&fs::read_to_string(path).ok()));
    note(&(environment::entries("/sys/bus/pci/devices").ok(), environment::entries("/proc/driver/nvidia/gpus").ok()));
    for (node, may_open) in environment::device_nodes() {
        // Tells a card from another model put in the same slot.
        let model = Path::new("/sys/class/drm").join(node.file_name().unwrap_or_default()).join("device/modalias");
        note(&(node, may_open, fs::read_to_string(model).ok()));
    }
    // What fails for lack of room, time or a folder for the driver's own cache says nothing to a process that has them.
    let has_home = environment.variable("HOME").is_some_and(|home| home.is_dir() && environment::may_open(home));
    note(&(&environment.limits, environment.variable(DEADLINE_VARIABLE), has_home));
    note(&std::thread::available_parallelism().ok());
    facts
}

fn stamp(path: &Path) -> impl Debug + use<> {
    fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok(), file.permissions()))
}
