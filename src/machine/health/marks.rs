//! The files that record a kernel's part in a crash.
//!
//! Whatever was under way when a process or a device died is only suspected: the program may have aborted by itself,
//! or an earlier kernel may have done the harm. A suspect is tried by itself next time, and banned if that ends badly.

use devpick_host::lock;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};
use std::{ffi::CString, fs, path::Path, path::PathBuf};

/// How a ban's name ends. A suspicion's has no ending.
pub const BANNED: &str = ".banned";

/// One kernel on one device. Marks are never freed, so that a signal handler can read them at any moment.
pub struct Mark {
    pub suspicion: MarkFile,
    pub ban: MarkFile,
    /// On how many contexts in this very process it is under way.
    pub unfinished: AtomicU32,
    /// Whether it is a suspect that is being tried in this very process.
    pub is_on_trial: AtomicBool,
    next: OnceLock<&'static Mark>,
}

pub struct MarkFile {
    path: PathBuf,
    /// Made in advance, as a signal handler cannot allocate.
    #[cfg_attr(not(unix), expect(dead_code))]
    pub c_path: CString,
}

static FIRST: OnceLock<&'static Mark> = OnceLock::new();

impl Mark {
    pub fn at(path: PathBuf) -> Option<&'static Self> {
        static ADDING: Mutex<()> = Mutex::new(());
        let (_alone, mut place) = (lock(&ADDING), &FIRST);
        while let Some(mark) = place.get() {
            if mark.suspicion.path == path {
                return Some(mark);
            }
            place = &mark.next;
        }
        let mut ban = path.clone();
        ban.as_mut_os_string().push(BANNED);
        let (suspicion, ban) = (MarkFile::new(&path)?, MarkFile::new(&ban)?);
        let (unfinished, is_on_trial, next) = Default::default();
        Some(place.get_or_init(|| Box::leak(Box::new(Self { suspicion, ban, unfinished, is_on_trial, next }))))
    }

    /// All of this process. It takes no lock.
    #[cfg(unix)]
    pub fn all() -> impl Iterator<Item = &'static Self> + Clone {
        std::iter::successors(FIRST.get().copied(), |mark| mark.next.get().copied())
    }
}

impl MarkFile {
    fn new(path: &Path) -> Option<Self> {
        Some(Self { path: path.into(), c_path: CString::new(path.as_os_str().as_encoded_bytes()).ok()? })
    }

    pub fn create(&self) {
        _ = fs::File::create(&self.path);
    }

    pub fn remove(&self) {
        _ = fs::remove_file(&self.path);
    }
}
