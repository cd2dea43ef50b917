//! Waiting with the GIL released, in a way that Ctrl-C ends.
//!
//! Python runs a signal's handler only when its main thread asks. A driver's call, or a kernel on the CPU, cannot be
//! made to ask, or be stopped. So such work is done by a second thread while the caller waits for that one. After an
//! interrupt the work goes on, with everything that it uses, and nobody waits for it.

use devpick_host::{Backoff, fork::Generation};
use pyo3::{exceptions::PyRuntimeError, prelude::*};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

/// How often signals are looked for.
const TICK: Duration = Duration::from_millis(20);
/// What a main thread has, since some drivers count on that.
const STACK_BYTES: usize = 8 << 20;

/// Whether some work may have been given up on, and may never end.
pub static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

type Job = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The thread that works for this one, while it is free.
    static HELPER: Cell<Option<(Generation, Sender<Job>)>> = const { Cell::new(None) };
}

pub fn interruptibly<T: Send + 'static>(py: Python, job: impl FnOnce() -> T + Send + 'static) -> PyResult<T> {
    let helper = match HELPER.take() {
        Some((owner, helper)) if !owner.is_ancestor() => helper,
        // A forked child has the channel, and not the thread.
        inherited => {
            std::mem::forget(inherited);
            start_helper()?
        }
    };
    let (sender, mut receiver) = mpsc::sync_channel(1);
    _ = helper.send(Box::new(move || _ = sender.send(job())));
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(TICK)) {
            Err(RecvTimeoutError::Timeout) => check_signals(py)?,
            Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("devpick panicked")),
            Ok(outcome) => {
                HELPER.set(Some((Generation::current(), helper)));
                return Ok(outcome);
            }
        }
    }
}

fn check_signals(py: Python) -> PyResult<()> {
    py.check_signals().inspect_err(|_| WAS_INTERRUPTED.store(true, SeqCst))
}

fn start_helper() -> PyResult<Sender<Job>> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let builder = thread::Builder::new().name("devpick-python".into()).stack_size(STACK_BYTES);
    builder.spawn(move || jobs.into_iter().for_each(|job| job()))?;
    Ok(sender)
}

/// For what can be asked without blocking, which leaves nothing behind when it is interrupted.
pub fn until(py: Python, is_done: impl Fn() -> bool + Sync) -> PyResult<()> {
    let backoff = Backoff::start();
    let for_a_tick = || {
        let start = Instant::now();
        while !is_done() {
            if start.elapsed() > TICK {
                return false;
            }
            backoff.pause();
        }
        true
    };
    while !py.detach(for_a_tick) {
        check_signals(py)?;
    }
    Ok(())
}
