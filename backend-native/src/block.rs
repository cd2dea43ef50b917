//! Aligned, zeroed bytes whose allocation may fail.

use devpick_core::{Result, backend::HostMemory};
use devpick_host::heap::{HeapMemory, refusal};
use memmap2::MmapMut;
use std::ptr::NonNull;

const HUGE_PAGE_BYTES: usize = 2 << 20;

#[derive(Debug)]
pub(crate) struct Block {
    bytes: NonNull<[u8]>,
    owner: Owner,
}

#[derive(Debug)]
enum Owner {
    Heap { _freed_on_drop: HeapMemory },
    Mapping { _unmapped_on_drop: MmapMut },
    Caller,
}

// SAFETY: a block owns or borrows its bytes, as a `Box<[u8]>` or a slice does.
unsafe impl Send for Block {}
// SAFETY: a shared block gives only a raw pointer, whose users keep their accesses apart.
unsafe impl Sync for Block {}

impl Block {
    pub fn new(bytes: usize) -> Result<Self> {
        if bytes >= HUGE_PAGE_BYTES {
            return Self::mapped(bytes).ok_or_else(|| refusal(bytes));
        }
        HeapMemory::new(bytes).map(|heap| Self { bytes: heap.bytes(), owner: Owner::Heap { _freed_on_drop: heap } })
    }

    /// # Safety
    ///
    /// The bytes outlive the block.
    pub unsafe fn borrowed(bytes: NonNull<[u8]>) -> Self {
        Self { bytes, owner: Owner::Caller }
    }

    fn mapped(bytes: usize) -> Option<Self> {
        // The spare addresses let the block start on a huge page's boundary.
        let mut mapping = MmapMut::map_anon(bytes.checked_add(HUGE_PAGE_BYTES)?).ok()?;
        let skipped = mapping.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        #[cfg(target_os = "linux")]
        if let Err(error) = mapping.advise_range(memmap2::Advice::HugePage, skipped, bytes) {
            log::trace!("no huge pages: {error}");
        }
        let bytes = NonNull::from(&mut mapping[skipped..][..bytes]);
        Some(Self { bytes, owner: Owner::Mapping { _unmapped_on_drop: mapping } })
    }

    pub fn start(&self) -> *mut u8 {
        self.bytes.as_ptr().cast()
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_borrowed(&self) -> bool {
        matches!(self.owner, Owner::Caller)
    }
}

// SAFETY: the bytes start as zeros, and stay where they are while the block lives.
unsafe impl HostMemory for Block {
    fn bytes(&self) -> NonNull<[u8]> {
        self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_refusal_is_an_error() {
        for bytes in [0, 1, 100, HUGE_PAGE_BYTES - 1, HUGE_PAGE_BYTES + 1] {
            assert_eq!(Block::new(bytes).unwrap().start().addr() % 64, 0);
        }
        for bytes in [usize::MAX / 4, usize::MAX] {
            assert_eq!(Block::new(bytes).unwrap_err().kind(), devpick_core::ErrorKind::OutOfMemory);
        }
    }
}
