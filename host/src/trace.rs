//! `DEVPICK_TRACE`: a timeline in the Trace Event Format, which Perfetto opens.
//!
//! Each flush overwrites the closing bracket and adds another, so the file is whole JSON however the process ends.

use crate::{fork::Generation, lock};
use devpick_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};
use std::fs::{File, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

const VARIABLE: &str = "DEVPICK_TRACE";
const END: &[u8] = b"\n]\n";
/// So much is held back until somebody waits for a device.
const BUFFER_BYTES: usize = 256 << 10;

/// One row of the timeline.
#[derive(Clone, Copy, Debug)]
pub struct Track(u64);

/// An open trace file.
#[derive(Debug)]
pub struct Trace {
    start: Instant,
    tracks: AtomicU64,
    /// The file, and what has yet to be written to it.
    output: Mutex<(File, Vec<u8>)>,
    owner: Generation,
}

/// Something that took time.
pub struct Interval<'a> {
    /// What it was: a kernel's name, or a verb.
    pub name: &'a str,
    /// Its kind.
    pub category: &'a str,
    /// When it began.
    pub start: Instant,
    /// How long it took.
    pub time: Duration,
    /// An object of further facts.
    pub details: Value,
}

impl Trace {
    /// The one that the variable asks for. A forked child has none.
    pub fn current() -> Result<Option<&'static Self>> {
        static TRACE: LazyLock<Result<Option<Trace>>> = LazyLock::new(|| {
            let path = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
            let refusal = |path: &Path, error| {
                Error::new(ErrorKind::Input, format_args!("{VARIABLE}: {}: {error}", path.display()))
            };
            path.map(|path| Trace::create(&path).map_err(|error| refusal(&path, error))).transpose()
        });
        Ok(TRACE.as_ref().map_err(Error::clone)?.as_ref().filter(|trace| !trace.owner.is_ancestor()))
    }

    fn create(path: &Path) -> io::Result<Self> {
        let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
        // Another process that inherited the variable is writing there.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let extension = path.extension().unwrap_or_default();
            file = File::create(path.with_extension(std::process::id().to_string()).with_added_extension(extension))?;
        }
        let first =
            json!({ "ph": "M", "name": "process_name", "pid": std::process::id(), "args": { "name": "devpick" } });
        file.set_len(0)?;
        file.write_all(&[b"[\n", first.to_string().as_bytes(), END].concat())?;
        let output = Mutex::new((file, Vec::new()));
        Ok(Self { start: Instant::now(), tracks: AtomicU64::new(1), output, owner: Generation::current() })
    }

    /// Adds a row.
    pub fn track(&self, name: &str) -> Track {
        let track = Track(self.tracks.fetch_add(1, Relaxed));
        self.push(track, json!({ "ph": "M", "name": "thread_name", "args": { "name": name } }));
        track
    }

    /// Adds an interval to a row.
    pub fn add(&self, track: Track, Interval { name, category, start, time, details }: Interval) {
        let [start, time] = [start.saturating_duration_since(self.start), time].map(|it| it.as_nanos() as f64 / 1e3);
        self.push(
            track,
            json!({ "ph": "X", "name": name, "cat": category, "ts": start, "dur": time, "args": details }),
        );
    }

    /// Does `work`, and adds it to the row of this thread.
    pub fn around<T>(
        &self,
        name: &str,
        category: &str,
        details: impl FnOnce(&T) -> Value,
        work: impl FnOnce() -> T,
    ) -> T {
        thread_local! {
            static TRACK: std::cell::OnceCell<Track> = const { std::cell::OnceCell::new() };
        }
        let (start, outcome) = (Instant::now(), work());
        let interval = Interval { name, category, start, time: start.elapsed(), details: details(&outcome) };
        let new_track = || self.track(std::thread::current().name().unwrap_or("thread"));
        _ = TRACK.try_with(|track| self.add(*track.get_or_init(new_track), interval));
        outcome
    }

    fn push(&self, Track(track): Track, mut event: Value) {
        (event["pid"], event["tid"]) = (std::process::id().into(), track.into());
        let mut output = lock(&self.output);
        output.1.extend(format!(",\n{event}").bytes());
        if output.1.len() >= BUFFER_BYTES {
            drop(output);
            self.flush();
        }
    }

    /// Writes what has been added.
    pub fn flush(&self) {
        let (file, pending) = &mut *lock(&self.output);
        if pending.is_empty() || self.owner.is_ancestor() {
            return pending.clear();
        }
        pending.extend(END);
        if let Err(error) = file.seek(SeekFrom::End(-(END.len() as i64))).and_then(|_| file.write_all(pending)) {
            log::warn!("{VARIABLE}: a part of the trace is lost: {error}");
        }
        pending.clear();
    }
}
