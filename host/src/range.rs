//! The bounds check that drivers leave to their callers.

use devpick_core::{Result, fail};

/// Refuses `bytes` at `offset` unless they lie inside a buffer of `buffer_bytes`.
#[inline]
pub fn check_range(offset: usize, bytes: usize, buffer_bytes: usize) -> Result<()> {
    if offset.checked_add(bytes).is_none_or(|end| end > buffer_bytes) {
        fail!(Argument, "{bytes} bytes at {offset} do not fit a buffer of {buffer_bytes}");
    }
    Ok(())
}
