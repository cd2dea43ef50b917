//! The compiled forms of one kernel.

use crate::Result;
use std::sync::{Mutex, OnceLock, PoisonError};

/// A kernel in its usual form, and in each other that some launch has needed, such as one with more bounds checks.
///
/// There are only ever a few, so they form a list that grows at its end, and a launch finds its own without a lock.
#[derive(Debug)]
pub struct Variants<K, T> {
    key: K,
    compiled: T,
    next: OnceLock<Box<Self>>,
    /// Held while `next` is compiled.
    compiling: Mutex<()>,
}

impl<K: PartialEq, T> Variants<K, T> {
    /// Starts with the usual form, so that a kernel that cannot be built fails before its first launch.
    pub fn new(key: K, compiled: T) -> Self {
        Self { key, compiled, next: OnceLock::new(), compiling: Mutex::new(()) }
    }

    /// The usual form.
    pub fn usual(&self) -> &T {
        &self.compiled
    }

    /// The form for `key`. Of several threads that lack it, one compiles. A failure is not kept, as it may pass.
    #[inline]
    pub fn get_or_compile(&self, key: K, compile: impl FnOnce(&K) -> Result<T>) -> Result<&T> {
        let mut variant = self;
        while variant.key != key {
            if variant.next.get().is_none() {
                let _turn = variant.compiling.lock().unwrap_or_else(PoisonError::into_inner);
                if variant.next.get().is_none() {
                    let compiled = compile(&key)?;
                    return Ok(&variant.next.get_or_init(|| Box::new(Self::new(key, compiled))).compiled);
                }
            }
            variant = variant.next.wait();
        }
        Ok(&variant.compiled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Error, ErrorKind};
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    #[test]
    fn each_form_is_compiled_once_however_many_threads_ask() {
        let (variants, compiles) = (Variants::new(0, 0), AtomicUsize::new(0));
        let compile = |key: &u32| {
            compiles.fetch_add(1, Relaxed);
            Ok(10 * key)
        };
        let ask = || [3, 0, 1, 2, 3].map(|key| assert_eq!(variants.get_or_compile(key, compile), Ok(&(10 * key))));
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(ask)));
        assert_eq!(compiles.into_inner(), 3);
    }

    #[test]
    fn a_failure_is_tried_again() {
        let variants = Variants::new(false, "usual");
        assert!(variants.get_or_compile(true, |_| Err(Error::new(ErrorKind::OutOfMemory, "full"))).is_err());
        assert_eq!(variants.get_or_compile(true, |_| Ok("checked")), Ok(&"checked"));
    }
}
