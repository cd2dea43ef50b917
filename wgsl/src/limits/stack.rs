//! A stack for work that recurses through a kernel, since the caller's thread may have a small one.

use devpick_core::{Error, ErrorKind, Result, fail};
use std::{cell::Cell, thread};

/// For the deepest source within the limits, in a build with no optimisation. Only what is used takes memory.
const AMPLE_BYTES: usize = 256 << 20;
/// For the same in an optimised build.
const LEAST_BYTES: usize = 16 << 20;

thread_local! {
    static IS_DEEP: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` where the deepest source within the limits fits, and where a panic in a compiler is only an error.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if IS_DEEP.get() {
        return work();
    }
    let bytes = affordable_bytes();
    thread::scope(|scope| {
        let thread = thread::Builder::new().name("devpick-wgsl".into()).stack_size(bytes).spawn_scoped(scope, || {
            IS_DEEP.set(true);
            work()
        });
        let thread = thread.map_err(|error| {
            let message =
                format!("cannot start a compiler's thread, for lack of memory or threads (ulimit -v, -u): {error}");
            Error::new(ErrorKind::OutOfMemory, message).external()
        })?;
        thread
            .join()
            .unwrap_or_else(|_| fail!(Kernel, "devpick's compiler failed on this kernel, which is a bug in it"))
    })
}

/// Under `ulimit -v` a stack counts in full, and must leave most of what remains to the heap.
fn affordable_bytes() -> usize {
    if let Ok(v) = std::env::var("STK") {
        return v.parse::<usize>().unwrap() << 20;
    }
    let is_affordable = |bytes: &usize| {
        let mut probe = Vec::<u8>::new();
        let has_room = probe.try_reserve_exact(3 * bytes).is_ok();
        std::hint::black_box(probe);
        has_room
    };
    [AMPLE_BYTES, AMPLE_BYTES / 4].into_iter().find(is_affordable).unwrap_or(LEAST_BYTES)
}
