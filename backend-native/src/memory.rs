//! Buffers, and the accounting that refuses one before an overcommitting system would kill the process for it.

use crate::{block::Block, host};
use devpick_core::{Result, fail, text::Bytes};
use devpick_host::{Pool, check_range, lock};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{slice, sync::Mutex};

/// Asking the system what is left costs several file reads, so it is done once in this many bytes.
const CHECK_EVERY_BYTES: u64 = 16 << 20;
const PAGE_BYTES: usize = 4096;

/// The bytes in all buffers of the process.
static LIVE: AtomicU64 = AtomicU64::new(0);
/// The bytes allocated since the system was last asked. Held while allocating, so that nothing is promised twice.
static UNCHECKED: Mutex<u64> = Mutex::new(0);

/// A buffer in the host's memory.
#[derive(Debug)]
pub struct NativeMemory(pub(crate) Block);

impl NativeMemory {
    pub(crate) fn new(bytes: usize, pool: &Pool) -> Result<Self> {
        let mut unchecked = lock(&UNCHECKED);
        let wanted = bytes as u64;
        check_room(wanted, host::memory_limit().map(|limit| limit.saturating_sub(LIVE.load(Relaxed))))?;
        if unchecked.saturating_add(wanted) < CHECK_EVERY_BYTES {
            *unchecked += wanted;
        } else {
            check_room(wanted, host::memory_available())?;
            *unchecked = 0;
        }
        let memory = Self(Block::new(bytes)?);
        LIVE.fetch_add(wanted, Relaxed);
        // The system counts a page as taken only once it is written.
        // SAFETY: nobody else has it yet.
        pool.for_parts(unsafe { memory.slice_mut(0, bytes) }?, |_, part| {
            // SAFETY: a reference is valid to write through.
            part.iter_mut().step_by(PAGE_BYTES).for_each(|byte| unsafe { std::ptr::write_volatile(byte, 0) });
        });
        Ok(memory)
    }

    /// Its first byte.
    pub fn raw(&self) -> *mut u8 {
        self.0.start()
    }

    pub(crate) fn slice(&self, offset: usize, bytes: usize) -> Result<&[u8]> {
        check_range(offset, bytes, self.0.bytes())?;
        // SAFETY: the bytes are initialised, and whatever writes to a range has it to itself.
        Ok(unsafe { slice::from_raw_parts(self.0.start().add(offset), bytes) })
    }

    /// # Safety
    ///
    /// Nothing else uses the range while the result lives.
    #[expect(clippy::mut_from_ref, reason = "threads share an allocation, and each has its own part")]
    pub(crate) unsafe fn slice_mut(&self, offset: usize, bytes: usize) -> Result<&mut [u8]> {
        check_range(offset, bytes, self.0.bytes())?;
        // SAFETY: the bytes are initialised, and the caller's alone.
        Ok(unsafe { slice::from_raw_parts_mut(self.0.start().add(offset), bytes) })
    }
}

impl Drop for NativeMemory {
    fn drop(&mut self) {
        if !self.0.is_borrowed() {
            LIVE.fetch_sub(self.0.bytes() as u64, Relaxed);
        }
    }
}

fn check_room(wanted: u64, room: Option<u64>) -> Result<()> {
    if let Some(room) = room.filter(|&room| wanted > room) {
        fail!(OutOfMemory, "a buffer of {} does not fit in the {} of memory left", Bytes(wanted), Bytes(room));
    }
    Ok(())
}
