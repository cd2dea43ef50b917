//! Writing files so that a failure loses nothing, and locking them.

use crate::fork::Generation;
use crate::limits::{Resource, TightLimit};
use devpick_core::{Error, ErrorKind, Result};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The error for a file that could not be read, written or the like.
pub fn io_error(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Input, format_args!("cannot {verb} {}: {error}", path.display()))
}

/// Refuses a file that `ulimit -f` forbids, for which the system would end the process.
pub fn check_size(bytes: usize) -> io::Result<()> {
    match Resource::FileSize.limit().filter(|&limit| bytes as u64 > limit) {
        Some(limit) => {
            let limit = TightLimit(Resource::FileSize, limit);
            Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("this process is limited to {limit}")))
        }
        None => Ok(()),
    }
}

/// A file with these bytes, which is removed when its path is dropped.
pub fn temporary(bytes: &[u8]) -> io::Result<tempfile::TempPath> {
    check_size(bytes.len())?;
    let mut file = tempfile::NamedTempFile::with_prefix("devpick-")?;
    file.write_all(bytes).map(|()| file.into_temp_path())
}

/// Where a chain of symbolic links ends, even if no file is there yet.
pub fn link_target(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default()
}

/// Replaces a file in one step. It follows a symbolic link, and keeps the permissions and, if it may, the owner.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, File::sync_all)
}

/// Refuses a file that is read-only, or that [`write_atomically`] would take from its owner.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let check = || {
        let Ok(existing) = fs::metadata(path) else { return Ok(()) };
        // The system would let root write it all the same.
        if existing.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        #[cfg(unix)]
        // SAFETY: it takes no argument.
        if ![0, std::os::unix::fs::MetadataExt::uid(&existing)].contains(&unsafe { libc::geteuid() }) {
            return Err(io::Error::other("it belongs to another user"));
        }
        File::options().append(true).open(path).map(drop)
    };
    check().map_err(|error| io_error("write", path, &error))
}

/// As [`write_atomically`], but `settle` decides whether the bytes reach the disk before the name does.
pub(crate) fn replace(path: &Path, bytes: &[u8], settle: fn(&File) -> io::Result<()>) -> Result<()> {
    let write = || {
        let existing = fs::metadata(path).ok();
        // Renaming onto a pipe or a device would replace it.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fs::write(path, bytes);
        }
        check_size(bytes.len())?;
        let target = link_target(path);
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().prefix(".devpick").make_in(folder, |path| File::create_new(path))?;
        if let Some(existing) = existing {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                _ = fchown(file.as_file(), Some(existing.uid()), Some(existing.gid()));
            }
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(bytes)?;
        settle(file.as_file())?;
        file.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| io_error("write", path, &error))
}

/// An empty file to lock, which any user may have made.
#[derive(Debug)]
pub struct LockFile {
    /// It is locked through this.
    pub file: File,
    owner: Generation,
}

impl LockFile {
    /// Opens it, and makes it if need be.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = match File::create_new(path) {
            // Reading is enough to lock it, except on NFS.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && path.is_file() => {
                File::options().append(true).read(true).open(path).or_else(|_| File::open(path))
            }
            #[cfg(unix)]
            Ok(file) => file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644)).map(|()| file),
            outcome => outcome,
        };
        Ok(Self { file: file?, owner: Generation::current() })
    }
}

impl Drop for LockFile {
    // Closing it is not enough: a process that another thread is starting holds a copy until it has started.
    fn drop(&mut self) {
        if !self.owner.is_ancestor() {
            _ = self.file.unlock();
        }
    }
}
