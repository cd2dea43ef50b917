//! What is slow to find out, remembered on disk and in this process.
//!
//! The cache is only ever a shortcut. An entry that is missing, damaged, expired or unwritable is worked out again.

use crate::digest::digest;
use crate::environment::{path_variable, user_folder};
use crate::files::{LockFile, io_error, replace};
use crate::lock;
use devpick_core::Result;
use serde::{Serialize, de::DeserializeOwned};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Keys change with the drivers, but not every change to a machine can be seen.
pub const SUCCESS_LIFETIME: Duration = DAY.saturating_mul(30);
/// Nothing stays off for good.
pub const FAILURE_LIFETIME: Duration = DAY;
/// How long a kernel is kept from a device that it crashed.
pub const CRASH_LIFETIME: Duration = DAY.saturating_mul(7);
/// Another process that is working out the same entry is waited for, but not if it seems stuck.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A section is cut back to this, oldest files first.
const SECTION_BYTES: u64 = 256 << 20;
/// Pruning looks at every file, which would slow a program that compiles thousands of kernels.
const STORES_PER_PRUNING: usize = 64;

/// What a section of the cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// What devices there are.
    Inventories,
    /// Whether they work.
    Checkups,
    /// Which kernels crashed them.
    Crashes,
    /// How fast they are.
    Ratings,
    /// What their compilers made.
    Kernels,
}

/// A file in a section.
#[derive(Debug)]
pub struct File {
    /// Where it is.
    pub path: PathBuf,
    /// How long ago it was written.
    pub age: Duration,
    bytes: u64,
}

/// An entry's JSON, and when it expires.
type Entry = Option<(String, SystemTime)>;

/// The entries that this process has seen, which serve it even where the disk cannot be written.
static IN_MEMORY: Mutex<BTreeMap<(Topic, String), SharedEntry>> = Mutex::new(BTreeMap::new());

type SharedEntry = Arc<Mutex<Entry>>;

impl Topic {
    /// Every topic.
    pub const ALL: [Self; 5] = [Self::Inventories, Self::Checkups, Self::Crashes, Self::Ratings, Self::Kernels];
}

/// Where things are remembered. The default has no folder.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    root: Option<PathBuf>,
}

impl Cache {
    /// The one that the environment names.
    pub fn of_user() -> Self {
        let usual = || user_folder("LOCALAPPDATA", "Library/Caches", ("XDG_CACHE_HOME", ".cache"));
        Self { root: path_variable("DEVPICK_CACHE_DIR").or_else(usual) }
    }

    /// Its entries on one topic.
    pub fn section(&self, topic: Topic) -> Section {
        Section { topic, folder: self.root.as_ref().map(|root| root.join(format!("{topic:?}").to_lowercase())) }
    }
}

/// One folder of the cache.
#[derive(Debug)]
pub struct Section {
    topic: Topic,
    folder: Option<PathBuf>,
}

impl Section {
    /// Where it is, if the user has a place for caches.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    fn in_memory(&self, key: &str) -> SharedEntry {
        Arc::clone(lock(&IN_MEMORY).entry((self.topic, key.into())).or_default())
    }

    /// The entry, if there is a good one.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let shared = self.in_memory(key);
        // Whoever holds it is still working the entry out.
        let mut entry = shared.try_lock().ok()?;
        self.recall(key, &mut entry)
    }

    /// The entry, worked out by `make` if need be. Of many threads and processes, one works and the others wait.
    pub fn get_or_make<T: Serialize + DeserializeOwned>(&self, key: &str, make: impl FnOnce() -> (T, Duration)) -> T {
        let shared = self.in_memory(key);
        let mut entry = lock(&shared);
        if let Some(value) = self.recall(key, &mut entry) {
            return value;
        }
        let _turn = self.folder().and_then(|folder| take_turn(folder, key));
        if let Some(value) = self.recall(key, &mut entry) {
            return value;
        }
        let (value, lifetime) = make();
        self.keep(key, &mut entry, &value, lifetime);
        value
    }

    /// Replaces the entry.
    pub fn put(&self, key: &str, value: &impl Serialize, lifetime: Duration) {
        self.keep(key, &mut lock(&self.in_memory(key)), value, lifetime);
    }

    fn keep(&self, key: &str, entry: &mut Entry, value: &impl Serialize, lifetime: Duration) {
        if let Ok(json) = serde_json::to_string(value) {
            self.store(key, &[&lifetime.as_secs().to_le_bytes(), json.as_bytes()].concat());
            *entry = Some((json, SystemTime::now() + lifetime));
        }
    }

    fn recall<T: DeserializeOwned>(&self, key: &str, entry: &mut Entry) -> Option<T> {
        let is_fresh = |(_, expiry): &(String, SystemTime)| SystemTime::now() < *expiry;
        let from_disk = || {
            let (bytes, written) = self.load(key)?;
            let (lifetime, json) = bytes.split_first_chunk()?;
            let expiry = written.checked_add(Duration::from_secs(u64::from_le_bytes(*lifetime)))?;
            Some((String::from_utf8(json.into()).ok()?, expiry))
        };
        *entry = entry.take().filter(is_fresh).or_else(from_disk).filter(is_fresh);
        serde_json::from_str(&entry.as_ref()?.0).ok()
    }

    /// The bytes that `store` wrote, if they are intact, and when.
    pub(crate) fn load(&self, key: &str) -> Option<(Vec<u8>, SystemTime)> {
        let path = self.folder()?.join(key);
        let metadata = fs::metadata(&path).ok().filter(|metadata| metadata.is_file() && metadata.len() < 1 << 28)?;
        let written = metadata.modified().ok().filter(|&written| written < SystemTime::now() + DAY)?;
        let bytes = fs::read(&path).ok()?;
        let (checksum, payload) = bytes.split_at_checked(digest([]).len())?;
        (checksum == digest(payload).as_bytes()).then(|| (payload.into(), written))
    }

    pub(crate) fn store(&self, key: &str, payload: &[u8]) {
        static STORES: [AtomicUsize; Topic::ALL.len()] = [const { AtomicUsize::new(0) }; _];
        let Some(folder) = self.folder().filter(|folder| fs::create_dir_all(folder).is_ok()) else { return };
        if STORES[self.topic as usize].fetch_add(1, Ordering::Relaxed).is_multiple_of(STORES_PER_PRUNING) {
            surplus(self.files().collect()).for_each(|file| _ = fs::remove_file(file.path));
        }
        // The checksum shows what a power cut tore, so the disk is not waited for.
        if let Err(error) = replace(&folder.join(key), &[digest(payload).as_bytes(), payload].concat(), |_| Ok(())) {
            log::debug!("not cached: {error}");
        }
    }

    /// The files that devpick put here. The user may have named a folder that holds others.
    pub fn files(&self) -> impl Iterator<Item = File> + use<> {
        let entries = self.folder().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            let is_ours =
                entry.file_name().to_str()?.get(..digest([]).len())?.bytes().all(|byte| byte.is_ascii_hexdigit());
            let metadata = entry.metadata().ok().filter(|_| is_ours)?;
            let age = metadata.modified().ok()?.elapsed().unwrap_or_else(|ahead| ahead.duration());
            Some(File { path: entry.path(), age, bytes: metadata.len() })
        })
    }

    /// Removes every entry.
    pub fn clear(&self) -> Result<()> {
        lock(&IN_MEMORY).retain(|(topic, _), _| *topic != self.topic);
        self.files().try_for_each(|File { path, .. }| match fs::remove_file(&path) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(io_error("remove", &path, &error)),
            _ => Ok(()),
        })
    }
}

/// The files that are too old, or that newer ones leave no room for.
fn surplus(mut files: Vec<File>) -> impl Iterator<Item = File> {
    files.sort_by_key(|file| file.age);
    let mut total = 0u64;
    files.into_iter().filter(move |file| {
        total = total.saturating_add(file.bytes);
        file.age > SUCCESS_LIFETIME || total > SECTION_BYTES
    })
}

fn take_turn(folder: &Path, key: &str) -> Option<LockFile> {
    fs::create_dir_all(folder).ok()?;
    let (turn, start) = (LockFile::open(&folder.join(format!("{key}.lock"))).ok()?, Instant::now());
    while matches!(turn.file.try_lock(), Err(fs::TryLockError::WouldBlock)) && start.elapsed() < LONGEST_WAIT {
        thread::sleep(Duration::from_millis(10));
    }
    Some(turn)
}

#[test]
fn the_oldest_files_make_room() {
    let removed = |files: &[(u32, u64)]| {
        let file = |&(days, bytes)| File { path: format!("{days}").into(), age: DAY * days, bytes };
        surplus(files.iter().map(file).collect()).map(|file| file.path.display().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(removed(&[(31, 1), (29, 1)]), ["31"]);
    assert_eq!(removed(&[(3, 1), (1, SECTION_BYTES / 2), (2, SECTION_BYTES / 2)]), ["3"]);
}
