//! Aligned, zeroed bytes whose allocation may fail.

use devpick_core::{Error, ErrorKind, Result, text::Bytes};
use memmap2::MmapMut;
use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
const HUGE_PAGE_BYTES: usize = 2 << 20;

#[derive(Debug)]
pub(crate) struct Block {
    start: NonNull<u8>,
    bytes: usize,
    owner: Owner,
}

#[derive(Debug)]
enum Owner {
    Heap(Layout),
    Mapping { _unmapped_on_drop: MmapMut },
}

// SAFETY: a block owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Block {}
// SAFETY: a shared block gives only a raw pointer, whose users keep their accesses apart.
unsafe impl Sync for Block {}

impl Block {
    pub fn new(bytes: usize) -> Result<Self> {
        let block = if bytes < HUGE_PAGE_BYTES { Self::on_heap(bytes) } else { Self::mapped(bytes) };
        let refusal = || format!("the system refused {} of memory", Bytes(bytes as u64));
        block.ok_or_else(|| Error::new(ErrorKind::OutOfMemory, refusal()))
    }

    fn on_heap(bytes: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes.max(1), ALIGNMENT).ok()?.pad_to_align();
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc_zeroed(layout) })?;
        Some(Self { start, bytes, owner: Owner::Heap(layout) })
    }

    fn mapped(bytes: usize) -> Option<Self> {
        // The spare addresses let the block start on a huge page's boundary.
        let mut mapping = MmapMut::map_anon(bytes.checked_add(HUGE_PAGE_BYTES)?).ok()?;
        let skipped = mapping.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        #[cfg(target_os = "linux")]
        if let Err(error) = mapping.advise_range(memmap2::Advice::HugePage, skipped, bytes) {
            log::trace!("no huge pages: {error}");
        }
        let start = NonNull::from(&mut mapping[skipped..]).cast();
        Some(Self { start, bytes, owner: Owner::Mapping { _unmapped_on_drop: mapping } })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Owner::Heap(layout) = self.owner {
            // SAFETY: it was allocated with this layout.
            unsafe { dealloc(self.start(), layout) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_refusal_is_an_error() {
        for bytes in [0, 1, 100, HUGE_PAGE_BYTES - 1, HUGE_PAGE_BYTES + 1] {
            assert_eq!(Block::new(bytes).unwrap().start().addr() % ALIGNMENT, 0);
        }
        for bytes in [usize::MAX / 4, usize::MAX] {
            assert_eq!(Block::new(bytes).unwrap_err().kind(), ErrorKind::OutOfMemory);
        }
    }
}
