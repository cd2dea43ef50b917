//! How a parent hears of fences and downloads.
//!
//! A reply would come only after every request that was sent since, and would hold the channel meanwhile. So a thread
//! of the worker waits for each fence in turn and reports through a ring of its own, which the parent looks at when it
//! is asked. Both sides poll this ring, and leave the doorbells to the other two.

use crate::message::{self, CHUNK, Head, reply};
use crate::process::{Cause, Process};
use crate::ring::{Broken, Link, Peer};
use crate::shared::{Direction, Shared};
use devpick_core::backend::{Download, Fence};
use devpick_core::{Error, ErrorKind, Result};
use devpick_host::{Backoff, lock};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::{thread, time::Duration};

const NAP: Duration = Duration::from_micros(100);

/// A peer that is never woken, and is given up on once the function says so.
struct Polled<F>(F);

impl<F: Fn() -> bool> Peer for Polled<F> {
    fn wake(&self) {}

    fn sleep(&self) -> Result<(), Broken> {
        thread::sleep(NAP);
        if self.0() { Err(Broken) } else { Ok(()) }
    }
}

type PolledLink = Link<Polled<Box<dyn Fn() -> bool + Send>>>;

fn link(shared: Arc<Shared>, is_over: impl Fn() -> bool + Send + 'static) -> PolledLink {
    Link::new(shared, Polled(Box::new(is_over)), Direction::Completions, Direction::Completions)
}

/// What a worker has started.
pub(crate) enum Started {
    Fence(Box<dyn Fence>),
    Download(Box<dyn Download>, usize),
}

impl Started {
    pub fn wait(&self) -> Result<()> {
        match self {
            Self::Fence(fence) => fence.wait(),
            Self::Download(download, _) => download.wait(),
        }
    }
}

/// The worker's thread. Dropping it waits until that has let go of every fence.
pub(crate) struct Reporter {
    sender: Option<mpsc::Sender<Result<Started>>>,
    thread: Option<thread::JoinHandle<()>>,
    is_closing: Arc<AtomicBool>,
}

impl Reporter {
    pub fn start(shared: Arc<Shared>) -> Result<Self, Broken> {
        let ((sender, receiver), is_closing) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let flag = Arc::clone(&is_closing);
        let mut link = link(shared, move || flag.load(Relaxed));
        let work = move || _ = receiver.into_iter().try_for_each(|started| report(&mut link, started));
        let thread = thread::Builder::new().name("devpick-fences".into()).spawn(work).map_err(|_| Broken)?;
        Ok(Self { sender: Some(sender), thread: Some(thread), is_closing })
    }

    pub fn add(&self, started: Result<Started>) -> Result<(), Broken> {
        self.sender.as_ref().and_then(|sender| sender.send(started).ok()).ok_or(Broken)
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.sender = None;
        self.is_closing.store(true, Relaxed);
        _ = self.thread.take().map(thread::JoinHandle::join);
    }
}

fn report(link: &mut PolledLink, started: Result<Started>) -> Result<(), Broken> {
    let mut data = Vec::new();
    let outcome = started.and_then(|started| match started.wait().map(|()| started)? {
        Started::Fence(fence) => Ok(fence.device_time()),
        Started::Download(download, bytes) => {
            data = room_for(bytes)?;
            data.resize(bytes, 0);
            download.copy_to(&mut data);
            Ok(None)
        }
    });
    data.chunks(CHUNK).try_for_each(|chunk| link.send(&[&message::head(reply::DATA, chunk.len()), chunk]))?;
    let (tag, body) = message::encode_reply(outcome)?;
    link.send(&[&message::head(tag, body.len()), &body])
}

fn room_for(bytes: usize) -> Result<Vec<u8>> {
    let mut room = Vec::new();
    let no_room = |_| Error::new(ErrorKind::OutOfMemory, "the host has no room for a copy of the buffer");
    room.try_reserve_exact(bytes).map_err(no_room).map(|()| room)
}

/// The parent's end.
pub(crate) struct Completions {
    process: Arc<Process>,
    link: Mutex<PolledLink>,
    /// In the order of their requests.
    expected: Mutex<VecDeque<Expected>>,
}

pub(crate) struct Expected {
    outcome: Arc<OnceLock<Result<Completed>>>,
    /// What has arrived of `bytes`.
    data: Vec<u8>,
    bytes: usize,
}

struct Completed {
    data: Vec<u8>,
    time: Option<Duration>,
}

/// A fence or a download in a worker.
pub(crate) struct Ticket {
    completions: Arc<Completions>,
    outcome: Arc<OnceLock<Result<Completed>>>,
}

impl Completions {
    pub fn new(process: &Arc<Process>) -> Arc<Self> {
        let watched = Arc::clone(process);
        let link = link(process.shared.clone(), move || watched.failure().is_some()).into();
        Arc::new(Self { process: Arc::clone(process), link, expected: Mutex::default() })
    }

    /// For a request that is sent next, and that brings so many bytes.
    pub fn expect(self: &Arc<Self>, bytes: usize) -> Result<Ticket> {
        let (outcome, data) = (Arc::new(OnceLock::new()), room_for(bytes)?);
        lock(&self.expected).push_back(Expected { outcome: Arc::clone(&outcome), data, bytes });
        Ok(Ticket { completions: Arc::clone(self), outcome })
    }

    /// Takes in what has arrived until `is_enough`, unless another thread is at that.
    fn collect(&self, is_enough: impl Fn() -> bool) {
        let Ok(mut link) = self.link.try_lock() else { return };
        // Read first: what the worker sent before it ended still counts.
        let mut failure = self.process.failure();
        while !is_enough() && link.has_incoming() {
            if self.receive(&mut link).is_err() {
                failure = Some(self.process.stop(Cause::Garbled));
                break;
            }
        }
        if let Some(failure) = failure.filter(|_| !is_enough()) {
            lock(&self.expected).drain(..).for_each(|expected| _ = expected.outcome.set(Err(failure.clone())));
        }
    }

    /// One frame.
    fn receive(&self, link: &mut PolledLink) -> Result<(), Broken> {
        let mut head = Head::default();
        link.receive(&mut head)?;
        let (tag, length) = message::decode_head(head)?;
        let mut body = vec![0; length];
        link.receive(&mut body)?;
        let mut expected = lock(&self.expected);
        let Expected { outcome, data, bytes } = expected.front_mut().ok_or(Broken)?;
        if tag == reply::DATA {
            return (length <= *bytes - data.len()).then(|| data.extend(body)).ok_or(Broken);
        }
        let time = message::decode_reply(tag, &body)?;
        if time.is_ok() && data.len() != *bytes {
            return Err(Broken);
        }
        _ = outcome.set(time.map(|time| Completed { data: std::mem::take(data), time }));
        expected.pop_front();
        Ok(())
    }
}

impl Fence for Ticket {
    fn is_signaled(&self) -> bool {
        let has_arrived = || self.outcome.get().is_some();
        self.completions.collect(has_arrived);
        has_arrived()
    }

    fn wait(&self) -> Result<()> {
        let backoff = Backoff::start();
        while !self.is_signaled() {
            backoff.pause();
        }
        self.outcome.wait().as_ref().map(drop).map_err(Error::clone)
    }

    fn device_time(&self) -> Option<Duration> {
        self.outcome.get()?.as_ref().ok()?.time
    }
}

impl Download for Ticket {
    fn copy_to(&self, into: &mut [u8]) {
        if let Some(Ok(completed)) = self.outcome.get() {
            into.copy_from_slice(&completed.data);
        }
    }
}
