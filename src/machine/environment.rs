//! The machine as a loader sees it: variables, directories, libraries and device nodes.

use devpick_host::environment::{DRIVER_LIST, affects_drivers, driver_list};
use devpick_host::limits::{TightLimit, share_heaps_if_short, tight_limits};
use devpick_host::lock;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

pub const LINKER_CACHE: &str = "/etc/ld.so.cache";
const MAX_TEXT_BYTES: u64 = 1 << 16;
/// What is read from files takes some hundreds of system calls, so choices in quick succession share it.
const GOOD_FOR: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    pub limits: Vec<TightLimit>,
    linker_cache: OnceLock<Vec<String>>,
    /// The digest of the computer itself, and that of each backend's drivers, once they have been worked out.
    pub(super) system_fingerprint: OnceLock<String>,
    pub(super) driver_fingerprints: Mutex<BTreeMap<String, String>>,
}

impl Environment {
    pub fn current() -> Arc<Self> {
        static LATEST: Mutex<Option<(Instant, Arc<Environment>)>> = Mutex::new(None);
        let drivers = driver_list().map(|list| (DRIVER_LIST.into(), list));
        let (now, mut latest) = (Self::with(std::env::vars_os().chain(drivers)), lock(&LATEST));
        let recent = latest.take().filter(|(taken, it)| taken.elapsed() < GOOD_FOR && it.variables == now.variables);
        let renew = || {
            share_heaps_if_short();
            (Instant::now(), Arc::new(Self { limits: tight_limits(), ..now }))
        };
        Arc::clone(&latest.insert(recent.unwrap_or_else(renew)).1)
    }

    pub fn with(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self { variables: variables.into_iter().collect(), ..Self::default() }
    }

    /// What else than the driver may have caused a failure here.
    pub fn excuse(&self) -> Option<String> {
        let limits: Vec<_> = self.limits.iter().map(TightLimit::to_string).collect();
        (!limits.is_empty()).then(|| format!("this process is limited to {}", limits.join(" and ")))
    }

    /// Whether a limit may kill a sound driver, whatever the kernel.
    pub fn has_fatal_limit(&self) -> bool {
        self.limits.iter().any(|limit| limit.may_kill())
    }

    /// To the loaders, an empty variable is an unset one.
    pub fn variable(&self, name: &str) -> Option<&Path> {
        self.variables.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(Path::new)
    }

    pub fn variables_of_drivers(&self) -> devpick_core::Variables {
        let all = self.variables.iter().map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()));
        all.filter(|(name, _)| affects_drivers(name)).collect()
    }

    /// The paths in a list such as `LD_LIBRARY_PATH`.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        let paths = self.variable(name).into_iter().flat_map(std::env::split_paths);
        paths.filter(|path| !path.as_os_str().is_empty()).collect()
    }

    /// The existing files that `dlopen(name)` would consider, in its order and for any architecture.
    pub fn libraries(&self, name: &Path) -> Vec<PathBuf> {
        let mut found = vec![name.to_owned()];
        if name.parent() == Some(Path::new("")) {
            // Conda's programs have their prefix built into their search path.
            let is_ours = |prefix: &&Path| std::env::current_exe().is_ok_and(|program| program.starts_with(prefix));
            let conda = self.variable("CONDA_PREFIX").filter(is_ours).map(|prefix| prefix.join("lib"));
            found = conda.into_iter().chain(self.paths("LD_LIBRARY_PATH")).map(|place| place.join(name)).collect();
            found.extend(self.cached_libraries(name));
            // The cache knows a library only by its soname, and an `.icd` file may give a longer name.
            let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
            found.extend(
                [&multiarch, "/usr/lib64", "/usr/lib", "/lib", "/usr/local/lib"]
                    .map(|place| Path::new(place).join(name)),
            );
        }
        found.retain(|path| fs::metadata(path).map_or_else(|error| is_denied(&error), |file| file.is_file()));
        found
    }

    fn cached_libraries(&self, name: &Path) -> Vec<PathBuf> {
        let paths = self.linker_cache.get_or_init(|| cached_paths(&fs::read(LINKER_CACHE).unwrap_or_default()));
        let ending = format!("/{}", name.display());
        paths.iter().filter(|path| path.ends_with(&ending)).map(PathBuf::from).collect()
    }
}

/// Every format of the linker's cache holds whole paths, each ended by a NUL.
fn cached_paths(cache: &[u8]) -> Vec<String> {
    let paths = cache.split(|&byte| byte == 0).filter(|text| text.contains(&b'/'));
    paths.map(|path| String::from_utf8_lossy(path).into_owned()).collect()
}

pub fn is_denied(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
}

/// The paths in a directory, sorted.
pub fn entries(directory: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
    entries_named(directory, |_| true)
}

fn entries_named(directory: impl AsRef<Path>, is_wanted: impl Fn(&OsStr) -> bool) -> io::Result<Vec<PathBuf>> {
    let wanted = fs::read_dir(directory)?.flatten().filter(|entry| is_wanted(&entry.file_name()));
    let mut paths: Vec<_> = wanted.map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

/// A small text file, without its BOM and surrounding space.
pub fn read_text(path: &Path) -> io::Result<String> {
    // Opening a pipe would block.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim().into())
}

/// Whether this is an ELF file for another word size or processor.
pub fn is_foreign(library: &Path) -> bool {
    let architecture = |path: &Path| {
        let mut header = [0; 20];
        File::open(path).ok()?.read_exact(&mut header).ok()?;
        header.starts_with(b"\x7fELF").then_some([header[4], header[18], header[19]])
    };
    architecture(library).zip(architecture(Path::new("/proc/self/exe"))).is_some_and(|(theirs, ours)| theirs != ours)
}

/// The nodes through which GPUs compute, each with whether this user may open it.
pub fn device_nodes() -> Vec<(PathBuf, bool)> {
    let places = [("/dev/dri", &["renderD"][..]), ("/dev", &["kfd", "dxg", "nvidia"])];
    let nodes = places.into_iter().flat_map(|(directory, prefixes)| {
        let is_node = |name: &OsStr| prefixes.iter().any(|it| name.as_encoded_bytes().starts_with(it.as_bytes()));
        entries_named(directory, is_node).unwrap_or_default().into_iter().filter(|path| !path.is_dir())
    });
    nodes.map(|node| (may_open(&node), node)).map(|(may_open, node)| (node, may_open)).collect()
}

/// Asks without opening, which would wake a sleeping GPU.
#[cfg(unix)]
pub fn may_open(node: &Path) -> bool {
    let Ok(path) = std::ffi::CString::new(node.as_os_str().as_encoded_bytes()) else { return false };
    // SAFETY: `path` ends in a NUL and outlives the call.
    unsafe { libc::access(path.as_ptr(), libc::R_OK | libc::W_OK) == 0 }
}

#[cfg(not(unix))]
pub fn may_open(_: &Path) -> bool {
    true
}
