//! Keys for the cache of bind groups.

use std::sync::atomic::{AtomicU64, Ordering};

/// Names a pipeline or an allocation, and is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(u64);

impl Id {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}
