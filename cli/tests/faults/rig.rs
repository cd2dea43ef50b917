//! What all the tests share: the real drivers, and the compiled fake.

use std::path::{Path, PathBuf};
use std::{env, ffi::CString, fs, process::Command};

const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/faults");

pub struct Rig {
    /// PoCL's library, as its `.icd` file names it.
    pub pocl: String,
    pub pocl_cache: PathBuf,
    pub fake: PathBuf,
}

impl Rig {
    /// Fails with the name of what is missing.
    pub fn new() -> Result<Self, String> {
        require_library("libOpenCL.so.1", "the OpenCL ICD loader")?;
        let icd = find("/etc/OpenCL/vendors", "pocl").ok_or("PoCL is not installed")?;
        let pocl = fs::read_to_string(icd).unwrap().trim().to_owned();
        let fake = build_driver("driver", ("POCL_LIBRARY", &pocl))?;

        // SAFETY: both calls only change attributes of this process. It adopts orphans, and nothing dumps core.
        unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        }
        Ok(Self { pocl, pocl_cache: Path::new(FOLDER).join("pocl"), fake })
    }
}

/// Compiles one file to a shared library.
pub fn rustc(source: &Path, library: &Path) -> Command {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args("--crate-type cdylib --edition 2024 -C panic=abort -C strip=symbols -o".split(' '));
    rustc.arg(library).arg(source);
    rustc
}

/// Compiles a fake driver of this folder, and tells it of the real one behind it.
pub fn build_driver(name: &str, (variable, real): (&str, &str)) -> Result<PathBuf, String> {
    fs::create_dir_all(FOLDER).unwrap();
    // Built aside, since another run may be copying the last one.
    let scratch = tempfile::tempdir_in(FOLDER).unwrap();
    let [built, library] = [scratch.path(), Path::new(FOLDER)].map(|folder| folder.join(name).with_extension("so"));
    let source = format!("{}/tests/faults/{name}.rs", env!("CARGO_MANIFEST_DIR"));
    let status = rustc(source.as_ref(), &built).env(variable, real).status().or(Err("rustc is not installed"))?;
    assert!(status.success(), "{name}.rs does not compile");
    fs::rename(built, &library).unwrap();
    Ok(library)
}

/// The manifest of Mesa's software Vulkan driver.
pub fn lavapipe() -> Result<PathBuf, String> {
    require_library("libvulkan.so.1", "the Vulkan loader")?;
    let find = |prefix: &str| find("/usr/share/vulkan/icd.d", prefix);
    find(&format!("lvp_icd.{}", env::consts::ARCH))
        .or_else(|| find("lvp_icd"))
        .ok_or("lavapipe is not installed".into())
}

pub fn find(folder: &str, prefix: &str) -> Option<PathBuf> {
    let mut entries = fs::read_dir(folder).ok()?.flatten();
    entries.find(|entry| entry.file_name().to_string_lossy().starts_with(prefix)).map(|entry| entry.path())
}

fn require_library(file: &str, name: &str) -> Result<(), String> {
    let file = CString::new(file).unwrap();
    // SAFETY: the name ends in a NUL, and a loader opens no driver until it is called.
    match unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY) }.is_null() {
        true => Err(format!("{name} is not installed")),
        false => Ok(()),
    }
}
