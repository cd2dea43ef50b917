//! Marks the kernels that are under way when this process dies.
//!
//! Only the signals of a fault are handled, so Ctrl-C and `kill` mark nothing. The process still dies as it would have.

use super::marks::Mark;
use super::witness::{BUILDS, DRIVER_CALLS};
use devpick_host::fork::Generation;
use libc::{SIGABRT, SIGBUS, SIGILL, SIGSEGV, SIGTRAP, c_int, c_void};
use std::sync::{OnceLock, atomic::Ordering::Relaxed};
use std::{mem, ptr};

const FAULTS: [c_int; 5] = [SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGTRAP];

static EARLIER_HANDLERS: OnceLock<[libc::sigaction; FAULTS.len()]> = OnceLock::new();

/// A forked child inherits the handlers and the marks, but none of the work.
static OWNER: OnceLock<Generation> = OnceLock::new();

pub fn install() {
    OWNER.get_or_init(Generation::current);
    // SAFETY: a zeroed `sigaction` is valid, and both handlers do only what is allowed where they run.
    EARLIER_HANDLERS.get_or_init(|| unsafe {
        libc::atexit(on_exit);
        FAULTS.map(|signal| {
            let (mut ours, mut earlier): (libc::sigaction, libc::sigaction) = mem::zeroed();
            ours.sa_sigaction = on_fault as *const () as usize;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESETHAND;
            libc::sigaction(signal, &ours, &mut earlier);
            earlier
        })
    });
}

fn mark() {
    let is_ours = OWNER.get().is_some_and(|owner| !owner.is_ancestor());
    let unfinished = Mark::all().filter(|mark| is_ours && mark.unfinished.load(Relaxed) > 0);
    let is_alone = unfinished.clone().count() == 1;
    for mark in unfinished {
        let file = if is_alone && mark.is_on_trial.load(Relaxed) { &mark.ban } else { &mark.suspicion };
        // SAFETY: the path ends in a NUL, and both calls are allowed in a signal handler.
        unsafe { libc::close(libc::open(file.c_path.as_ptr(), libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC, 0o644)) };
    }
}

extern "C" fn on_exit() {
    if DRIVER_CALLS.get() > 0 || BUILDS.load(Relaxed) > 0 {
        mark();
    }
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // A Rust panic that aborts is the program's own.
    if !std::thread::panicking() {
        mark();
    }
    let earlier = EARLIER_HANDLERS.get().zip(FAULTS.iter().position(|&fault| fault == signal));
    // SAFETY: the kernel passed a valid `info`, and both calls are allowed in a signal handler.
    unsafe {
        if let Some((handlers, index)) = earlier {
            libc::sigaction(signal, &handlers[index], ptr::null_mut());
        }
        // A faulting instruction runs again on return, and meets the earlier handler. Other signals must be sent again.
        if (*info).si_code <= 0 || matches!(signal, SIGABRT | SIGTRAP) {
            libc::raise(signal);
        }
    }
}
