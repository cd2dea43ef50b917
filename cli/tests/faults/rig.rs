//! What all the tests share: the real drivers, and the compiled fake.

use std::path::{Path, PathBuf};
use std::{env, ffi::CString, fs, process::Command};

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
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("faults");
        fs::create_dir_all(&folder).unwrap();

        // Built aside, since another run may be copying the last one.
        let scratch = tempfile::tempdir_in(&folder).unwrap();
        let (built, fake) = (scratch.path().join("fake.so"), folder.join("fake.so"));
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args("--crate-type cdylib --edition 2024 -C panic=abort -C strip=symbols -o".split(' ')).arg(&built);
        rustc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults/driver.rs")).env("POCL_LIBRARY", &pocl);
        assert!(rustc.status().or(Err("rustc is not installed"))?.success(), "the fake driver does not compile");
        fs::rename(built, &fake).unwrap();

        // SAFETY: both calls only change attributes of this process. It adopts orphans, and nothing dumps core.
        unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        }
        Ok(Self { pocl, pocl_cache: folder.join("pocl"), fake })
    }
}

/// The manifest of Mesa's software Vulkan driver.
pub fn lavapipe() -> Result<PathBuf, String> {
    require_library("libvulkan.so.1", "the Vulkan loader")?;
    let find = |prefix: &str| find("/usr/share/vulkan/icd.d", prefix);
    find(&format!("lvp_icd.{}", env::consts::ARCH))
        .or_else(|| find("lvp_icd"))
        .ok_or("lavapipe is not installed".into())
}

fn find(folder: &str, prefix: &str) -> Option<PathBuf> {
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
