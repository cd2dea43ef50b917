//! The user's settings: where they are kept, and how a choice is saved.

use crate::{Error, ErrorKind, Result, Selector};
use devpick_core::config::{Config, Scope, Settings};
use devpick_core::{Variables, fail};
use devpick_host::environment::{path_variable, user_folder};
use devpick_host::files::{LockFile, check_replaceable, io_error, link_target, write_atomically};
use devpick_host::input::{is_null_device, read_text};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Reads the environment, and the user's and the system's config files. A file that does not exist is empty, and
/// so is the usual one in a home folder that cannot be read.
pub fn load() -> Result<Settings> {
    let read = |path: Option<PathBuf>| match path {
        Some(path) => Config::parse(&text_or_empty(&path)?, &path.display().to_string()),
        None => Ok(Config::default()),
    };
    let mut settings = Settings::default();
    // Services and batch jobs often have a home that they cannot enter.
    let is_there = |path: &PathBuf| path_variable("DEVPICK_CONFIG").is_some() || fs::symlink_metadata(path).is_ok();
    let user = read(user_file().filter(is_there))?;
    (settings.variables, settings.user, settings.system) = (variables(), user, read(system_file())?);
    Ok(settings)
}

/// Sets the device for `scope` in the user's config file, and returns that file's path. `auto` removes the setting.
///
/// Comments are kept, other writers are waited for, and a file that is read-only or cannot be understood is left as
/// it is.
pub fn save_choice(scope: &Scope, selector: &Selector) -> Result<PathBuf> {
    let path =
        user_file().ok_or_else(|| Error::new(ErrorKind::Input, "there is no home folder; set DEVPICK_CONFIG"))?;
    if path.exists() && !path.is_file() {
        fail!(Input, "cannot save the choice in {}: it is not a plain file", path.display());
    }
    check_replaceable(&path)?;
    let _lock = lock_beside(&path)?;
    let old = text_or_empty(&path)?;
    let new = devpick_core::config::set_device(&old, &path.display().to_string(), scope, selector)?;
    if new != old {
        let has_crlf = fs::read(&path).is_ok_and(|bytes| bytes.contains(&b'\r'));
        write_atomically(&path, if has_crlf { new.replace('\n', "\r\n") } else { new }.as_bytes())?;
    }
    Ok(path)
}

/// The file itself is replaced on every write, so the lock is on another.
fn lock_beside(path: &Path) -> Result<LockFile> {
    let target = link_target(path);
    let lock = || {
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        let lock = LockFile::open(&target.with_added_extension("lock"))?;
        lock.file.lock().map(|()| lock)
    };
    lock().map_err(|error| io_error("lock", path, &error))
}

fn text_or_empty(path: &Path) -> Result<String> {
    if path.try_exists().is_ok_and(|exists| !exists) || is_null_device(path) {
        return Ok(String::new());
    }
    // Settings are read for every choice, and a pipe would give them only once.
    if path.exists() && !path.is_file() {
        fail!(Input, "cannot read {}: a config file must be a plain file", path.display());
    }
    read_text(path)
}

fn variables() -> Variables {
    env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
        .collect()
}

fn user_file() -> Option<PathBuf> {
    let folder = || user_folder("APPDATA", "Library/Application Support", ("XDG_CONFIG_HOME", ".config"));
    path_variable("DEVPICK_CONFIG").or_else(|| Some(folder()?.join("config.toml")))
}

fn system_file() -> Option<PathBuf> {
    let folder = || if cfg!(windows) { path_variable("PROGRAMDATA") } else { Some("/etc".into()) };
    path_variable("DEVPICK_SYSTEM_CONFIG").or_else(|| Some(folder()?.join("devpick").join("config.toml")))
}
