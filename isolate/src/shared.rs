//! The memory that a parent and its worker share. Neither forms a reference to any of it but atomics.

use crate::os;
use devpick_host::{files::check_size, limits::Resource};
use memmap2::MmapRaw;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::{fs, fs::File, io, ops::RangeInclusive};
use tempfile::{NamedTempFile, TempPath};

/// The bytes in each ring: a power of two, and the most unless `ulimit -f` forbids a file of that size.
const CAPACITIES: RangeInclusive<usize> = 4096..=1 << 20;
const HEADER: usize = 4096;
const RINGS: usize = 3;
const MAGIC: u64 = u64::from_le_bytes(*b"devpick\0");

/// A word on a cache line of its own.
#[repr(C, align(128))]
pub(crate) struct Word(pub AtomicU64);

/// What one end of a ring tells the other.
#[repr(C)]
pub(crate) struct End {
    /// The bytes that it has written or read so far.
    pub position: Word,
    pub is_asleep: Word,
}

#[repr(C)]
pub(crate) struct Ends {
    pub writer: End,
    pub reader: End,
}

#[repr(C)]
struct Header {
    magic: Word,
    activity: Word,
    rings: [Ends; RINGS],
}

const _: () = assert!(size_of::<Header>() <= HEADER);

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Requests,
    Replies,
    /// What comes of work that the parent did not wait for.
    Completions,
}

pub(crate) struct Shared {
    // Unmapped before the file is removed, as Windows requires.
    map: MmapRaw,
    _file: File,
    _temporary: Option<TempPath>,
}

impl Shared {
    /// Fresh memory, and the path by which a worker opens it.
    pub fn create() -> io::Result<(Self, PathBuf)> {
        let room =
            Resource::FileSize.limit().map_or(u64::MAX, |limit| limit.saturating_sub(HEADER as u64) / RINGS as u64);
        let size = HEADER + (RINGS << room.clamp(*CAPACITIES.start() as u64, *CAPACITIES.end() as u64).ilog2());
        check_size(size)?;
        let (file, path, temporary) = match os::anonymous_file(size as u64) {
            Some((file, path)) => (file, path, None),
            None => {
                let (mut file, path) = NamedTempFile::with_prefix("devpick-")?.into_parts();
                // Written out, so that a full disk is an error now and not a signal later.
                io::copy(&mut io::Read::take(io::repeat(0), size as u64), &mut file)?;
                (file, path.to_path_buf(), Some(path))
            }
        };
        let shared = Self { map: MmapRaw::map_raw(&file)?, _file: file, _temporary: temporary };
        shared.header().magic.0.store(MAGIC, SeqCst);
        Ok((shared, path))
    }

    /// Maps what the parent made, and takes away its name so that no file can be left.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let shared = Self { map: MmapRaw::map_raw(&file)?, _file: file, _temporary: None };
        let is_sized = CAPACITIES.contains(&shared.capacity()) && shared.capacity().is_power_of_two();
        if !is_sized || shared.header().magic.0.load(SeqCst) != MAGIC {
            return Err(io::Error::other("it is not a worker's shared memory"));
        }
        // An anonymous file has no name to remove.
        let _ = fs::remove_file(path);
        Ok(shared)
    }

    /// The bytes in each ring.
    pub fn capacity(&self) -> usize {
        self.map.len().saturating_sub(HEADER) / RINGS
    }

    fn header(&self) -> &Header {
        // SAFETY: the mapping is page-aligned and long enough, and a `Header` is atomics, valid for any bits.
        unsafe { &*self.map.as_ptr().cast() }
    }

    /// The worker's encoded [`Activity`](crate::call::Activity).
    pub fn activity(&self) -> &AtomicU64 {
        &self.header().activity.0
    }

    pub fn ends(&self, direction: Direction) -> &Ends {
        &self.header().rings[direction as usize]
    }

    /// The address of a ring's byte at `position`, and how many bytes lie between it and the ring's end.
    pub fn span(&self, direction: Direction, position: u64) -> (*mut u8, usize) {
        let capacity = self.capacity();
        let offset = position as usize & (capacity - 1);
        (self.map.as_mut_ptr().wrapping_add(HEADER + direction as usize * capacity + offset), capacity - offset)
    }
}
