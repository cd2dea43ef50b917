//! Compiled kernels, kept on disk.

use crate::cache::{Cache, Section, Topic};
use crate::digest::digest;
use devpick_core::{Result, kernel::KernelSpec};
use std::fmt::Debug;

/// Where the binary for one kernel, one set of options, one device and one driver is kept.
#[derive(Debug)]
pub struct Entry {
    /// Stored whole beside the binary, since kernels can be written whose digests collide.
    key: Vec<u8>,
    section: Section,
}

impl Entry {
    /// `inputs` is everything that the compiler is given, and names the compiler and the device.
    ///
    /// C that includes a file has no entry, because the file can change.
    pub fn of(kernel: &KernelSpec, inputs: impl Debug) -> Option<Self> {
        let kernel = kernel.parts();
        let mut texts = kernel.hand_written.iter().flat_map(|code| code.options.iter().chain([&code.text]));
        let reads_files = texts.any(|text| text.contains("include") || text.contains("-I"));
        let key = || format!("{} {inputs:?}\0", env!("CARGO_PKG_VERSION")).into_bytes();
        (!kernel.bypasses_cache && !reads_files)
            .then(|| Self { key: key(), section: Cache::of_user().section(Topic::Kernels) })
    }

    /// The binary, if it is there and intact.
    pub fn load(&self) -> Option<Vec<u8>> {
        self.section.load(&digest(&self.key))?.0.strip_prefix(&self.key[..]).map(Vec::from)
    }

    /// Replaces the binary.
    pub fn store(&self, binary: &[u8]) {
        self.section.store(&digest(&self.key), &[&self.key, binary].concat());
    }
}

/// What `load` makes of the entry's binary. If there is none, or the driver refuses it, `build` does the work.
pub fn load_or_build<T>(
    entry: Option<&Entry>,
    load: impl FnOnce(&[u8]) -> Result<T>,
    build: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(binary) = entry.and_then(Entry::load) else { return build() };
    load(&binary).inspect(|_| log::debug!("a kernel was loaded from the cache")).or_else(|error| {
        log::debug!("rebuilding a cached kernel: {error}");
        build()
    })
}
