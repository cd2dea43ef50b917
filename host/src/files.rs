//! Writing files so that a failure loses nothing.

use devpick_core::{Error, ErrorKind, Result};
use std::io::{self, Write};
use std::{fs, path::Path};

/// The error for a file that could not be read, written or the like.
pub fn io_error(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Input, format_args!("cannot {verb} {}: {error}", path.display()))
}

/// Replaces a file in one step, following a symbolic link and keeping its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, fs::File::sync_all)
}

/// As [`write_atomically`], but `settle` decides whether the bytes reach the disk before the name does.
pub(crate) fn replace(path: &Path, bytes: &[u8], settle: fn(&fs::File) -> io::Result<()>) -> Result<()> {
    let write = || {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let existing = fs::metadata(&target).ok();
        // Renaming onto a pipe or a device would replace it.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fs::write(&target, bytes);
        }
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file =
            tempfile::Builder::new().prefix(".devpick").make_in(folder, |path| fs::File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(bytes)?;
        settle(file.as_file())?;
        file.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| io_error("write", path, &error))
}
