//! Freeing things of a device, which may wait for a kernel.
//!
//! Python frees an object with the GIL held, and cannot be interrupted meanwhile. So while the device may be at work,
//! that is left to a thread, which takes things in the order that they were dropped.

use crate::wait;
use devpick_host::{fork::Generation, lock};
use pyo3::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::{ops::Deref, thread};

type Garbage = Box<dyn Send>;

static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Each thing that this process has yet to free holds a clone.
fn unfreed() -> Arc<()> {
    static TOKEN: Mutex<Option<(Generation, Arc<()>)>> = Mutex::new(None);
    let mut token = lock(&TOKEN);
    token.take_if(|(owner, _)| owner.is_ancestor());
    token.get_or_insert_with(|| (Generation::current(), Arc::default())).1.clone()
}

/// A driver's threads crash if they are still at work when the process exits, so from now on freeing waits.
pub fn prepare_for_exit(py: Python) -> PyResult<()> {
    if wait::WAS_INTERRUPTED.load(SeqCst) {
        return Ok(());
    }
    let token = unfreed();
    wait::until(py, || Arc::strong_count(&token) <= 2).map(|()| IS_EXITING.store(true, SeqCst))
}

/// One for each session.
#[derive(Default)]
pub struct Reaper {
    /// Whether long work may be under way.
    pub is_busy: AtomicBool,
    thread: Mutex<Option<(Generation, Sender<Garbage>)>>,
}

impl Reaper {
    pub fn hold<T: Send>(self: &Arc<Self>, value: T) -> Held<T> {
        Held { value: Some(value), reaper: self.clone() }
    }

    fn take(&self, value: Garbage) {
        let mut thread = lock(&self.thread);
        // A forked child has the channel, and not the thread.
        std::mem::forget(thread.take_if(|(owner, _)| owner.is_ancestor()));
        let (_, sender) = thread.get_or_insert_with(|| {
            let (sender, values) = mpsc::channel();
            _ = thread::Builder::new().name("devpick-reaper".into()).spawn(|| values.into_iter().for_each(drop));
            (Generation::current(), sender)
        });
        _ = sender.send(value);
    }
}

pub struct Held<T: Send + 'static> {
    value: Option<T>,
    reaper: Arc<Reaper>,
}

impl<T: Send> Held<T> {
    pub fn into_inner(mut self) -> T {
        self.value.take().expect("it is taken only at the end")
    }
}

impl<T: Send> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("it is taken only at the end")
    }
}

impl<T: Send> Drop for Held<T> {
    fn drop(&mut self) {
        if let Some(value) = self.value.take().filter(|_| self.reaper.is_busy.load(SeqCst) && !IS_EXITING.load(SeqCst))
        {
            self.reaper.take(Box::new((value, unfreed())));
        }
    }
}
