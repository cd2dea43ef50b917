//! A stack for work that recurses through a kernel or calls a driver, since the caller's thread may have a small one.

use devpick_core::{Error, ErrorKind, Result, fail};
use std::{cell::Cell, thread};

/// The deepest sources within the limits take 8 MiB in a build with no optimisation. Only what is used takes memory,
/// but all of it counts against `ulimit -v`.
const STACK_BYTES: usize = 64 << 20;

thread_local! {
    static IS_DEEP: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` where the deepest source within the limits fits, and where a panic in a compiler is only an error.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if IS_DEEP.get() {
        return work();
    }
    thread::scope(|scope| {
        let thread =
            thread::Builder::new().name("devpick-wgsl".into()).stack_size(STACK_BYTES).spawn_scoped(scope, || {
                IS_DEEP.set(true);
                work()
            });
        let thread = thread.map_err(|error| {
            let message = format!("cannot start a thread, for lack of memory or threads (ulimit -v, -u): {error}");
            Error::new(ErrorKind::OutOfMemory, message).external()
        })?;
        thread
            .join()
            .unwrap_or_else(|_| fail!(Kernel, "devpick's compiler failed on this kernel, which is a bug in it"))
    })
}
