//! Device memory, kept on the host.

use devpick_core::{Descriptor, Result, fail, text::Bytes};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

/// Fills fresh memory, so that code which counts on zeros fails here as it would on a real device.
const JUNK: u128 = u128::from_ne_bytes([0xCD; 16]);

/// A buffer on a mock device.
pub struct MockMemory {
    contents: RwLock<Contents>,
    len: usize,
    allocated: Arc<AtomicU64>,
}

/// Bytes that are aligned for any WGSL number or vector.
pub(crate) struct Contents {
    words: Vec<u128>,
    len: usize,
}

impl Contents {
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}

impl MockMemory {
    pub(crate) fn new(device: &Descriptor, allocated: &Arc<AtomicU64>, len: usize) -> Result<Self> {
        let capacity = device.global_memory_bytes.unwrap_or(u64::MAX);
        let asked = Bytes(len as u64);
        let grow = |used: u64| used.checked_add(len as u64).filter(|&total| total <= capacity);
        if let Err(used) = allocated.try_update(Relaxed, Relaxed, grow) {
            fail!(OutOfMemory, "{device} has {} free, and {asked} were asked for", Bytes(capacity - used));
        }
        // From here on, dropping it gives the bytes back.
        let memory = Self { contents: Contents { words: Vec::new(), len }.into(), len, allocated: allocated.clone() };
        let count = len.div_ceil(size_of_val(&JUNK));
        if memory.write().words.try_reserve_exact(count).is_err() {
            fail!(OutOfMemory, "the host has no room for a mock buffer of {asked}");
        }
        memory.write().words.resize(count, JUNK);
        Ok(memory)
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Contents> {
        self.contents.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Contents> {
        self.contents.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for MockMemory {
    fn drop(&mut self) {
        self.allocated.fetch_sub(self.len as u64, Relaxed);
    }
}
