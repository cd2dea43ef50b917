//! A digest of everything that decides which devices there are. It loads no driver.

use super::host::{self, Host};
use super::loader::Loader;
use crate::digest::digest;
use devpick_core::{Backend, backend::lock};
use devpick_host::environment::affects_drivers;
use std::fmt::{Debug, Write};
use std::time::{Duration, Instant};
use std::{collections::BTreeMap, ffi::OsString, fs, path::Path, sync::Mutex};

/// The host's identity, and the versions of what runs in its kernel.
const SYSTEM_FILES: &[&str] = &["/etc/machine-id", "/proc/sys/kernel/osrelease", "/sys/module/nvidia/version"];

/// Libraries and stores that change with a driver, where no file of the loader's names it.
const STAMPED: &[&str] = if cfg!(windows) {
    &[r"C:\Windows\System32\DriverStore\FileRepository", r"C:\Windows\System32\OpenCL.dll"]
} else {
    &[host::LINKER_CACHE, "/System/Library/CoreServices/SystemVersion.plist"]
};

/// One choice asks several times, and each answer takes some hundreds of system calls.
const GOOD_FOR: Duration = Duration::from_millis(100);

type Variables = BTreeMap<OsString, OsString>;

pub(crate) fn fingerprint() -> String {
    static LATEST: Mutex<Option<(Instant, Variables, String)>> = Mutex::new(None);
    let host = Host::current();
    let mut latest = lock(&LATEST);
    let recent =
        latest.take().filter(|(taken, variables, _)| taken.elapsed() < GOOD_FOR && *variables == host.variables);
    let (.., digest) = latest.insert(recent.unwrap_or_else(|| (Instant::now(), host.variables.clone(), of(&host))));
    digest.clone()
}

pub(super) fn of(host: &Host) -> String {
    let mut facts = String::new();
    let mut note = |fact: &dyn Debug| writeln!(facts, "{fact:?}").unwrap_or_default();
    let features = [cfg!(feature = "cuda"), cfg!(feature = "opencl"), cfg!(feature = "wgpu"), cfg!(feature = "native")];
    note(&(env!("CARGO_PKG_VERSION"), features, std::env::consts::ARCH, gethostname::gethostname()));
    host.variables.iter().filter(|(name, _)| affects_drivers(&name.to_string_lossy())).for_each(|set| note(&set));

    let mut libraries =
        ["libcuda.so", "libcuda.so.1", "libnvrtc.so", "libnvrtc.so.12", "libnvrtc.so.13"].map(Into::into).to_vec();
    // Installing NVRTC in a toolkit off the library path changes one of these folders.
    let toolkits = ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"].into_iter().filter_map(|name| host.variable(name));
    for toolkit in toolkits.chain([Path::new("/usr/local/cuda")]) {
        note(&["lib64", "lib", "bin"].map(|folder| stamp(&toolkit.join(folder))));
    }
    let replacements = host.variable("OPENCL_DYLIB_PATH").map(Path::to_string_lossy).unwrap_or_default();
    libraries.extend(replacements.split(';').filter(|path| !path.is_empty()).map(Into::into));
    for loader in [Backend::OpenCl, Backend::Wgpu].into_iter().filter_map(|backend| Loader::of(backend, host)) {
        libraries.push(Path::new(loader.library).to_owned());
        for found in (loader.registrations)(host) {
            note(&(&found.file, stamp(&found.file), &found.library));
            libraries.extend(found.library);
        }
    }
    libraries.iter().flat_map(|name| host.libraries(name)).for_each(|path| note(&(stamp(&path), path)));
    STAMPED.iter().for_each(|path| note(&stamp(Path::new(path))));

    SYSTEM_FILES.iter().for_each(|path| note(&fs::read_to_string(path).ok()));
    note(&(host::entries("/sys/bus/pci/devices").ok(), host::entries("/proc/driver/nvidia/gpus").ok()));
    for (node, may_open) in host::device_nodes() {
        // Tells a card from another model put in the same slot.
        let model = Path::new("/sys/class/drm").join(node.file_name().unwrap_or_default()).join("device/modalias");
        note(&(node, may_open, fs::read_to_string(model).ok()));
    }
    note(&std::thread::available_parallelism().ok());
    digest(facts)
}

fn stamp(path: &Path) -> impl Debug + use<> {
    fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok(), file.permissions()))
}
