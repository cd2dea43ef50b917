//! Device memory, kept on the host.

use devpick_core::backend::{Binding, HostMemory};
use devpick_core::{Descriptor, Result, fail, text::Bytes};
use devpick_host::{check_range, heap::HeapMemory};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{slice, sync::Arc};

/// Fills fresh memory, so that code which counts on zeros fails here as it would on a real device.
const JUNK: u8 = 0xCD;

/// A buffer on a mock device.
pub struct MockMemory {
    contents: HeapMemory,
    _share: Share,
}

/// Bytes of a device's capacity, which are given back on drop.
struct Share(Arc<AtomicU64>, u64);

impl Drop for Share {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Relaxed);
    }
}

impl MockMemory {
    pub(crate) fn new(device: &Descriptor, allocated: &Arc<AtomicU64>, len: usize) -> Result<Self> {
        let capacity = device.global_memory_bytes.unwrap_or(u64::MAX);
        let grow = |used: u64| used.checked_add(len as u64).filter(|&total| total <= capacity);
        if let Err(used) = allocated.try_update(Relaxed, Relaxed, grow) {
            let (free, asked) = (Bytes(capacity - used), Bytes(len as u64));
            fail!(OutOfMemory, "{device} has {free} free, and {asked} were asked for");
        }
        let memory = Self { _share: Share(allocated.clone(), len as u64), contents: HeapMemory::new(len)? };
        // SAFETY: nobody else has it yet.
        unsafe { bytes_mut(Binding::new(&memory, len)) }.fill(JUNK);
        Ok(memory)
    }
}

fn start(range: Binding<'_, MockMemory>) -> *mut u8 {
    let whole = range.memory.contents.bytes();
    check_range(range.offset, range.bytes, whole.len()).expect("the range is out of bounds");
    whole.as_ptr().cast::<u8>().wrapping_add(range.offset)
}

pub(crate) fn bytes(range: Binding<'_, MockMemory>) -> &[u8] {
    // SAFETY: the range is in bounds and initialised, and whatever writes to a range has it to itself.
    unsafe { slice::from_raw_parts(start(range), range.bytes) }
}

/// # Safety
///
/// Nothing else uses the range while the result lives.
pub(crate) unsafe fn bytes_mut(range: Binding<'_, MockMemory>) -> &mut [u8] {
    // SAFETY: the range is in bounds and initialised, and the caller's alone.
    unsafe { slice::from_raw_parts_mut(start(range), range.bytes) }
}
