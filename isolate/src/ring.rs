//! A stream of bytes each way through shared memory, with no system call while both sides are awake.

use crate::shared::{Direction, End, Shared};
use devpick_host::lock;
use std::sync::{Arc, Condvar, Mutex, atomic::Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

/// How long to poll before sleeping: a few times what being woken costs.
const POLL: Duration = Duration::from_micros(200);
/// The part of that for which the core is kept. After it, the other side may need this very core.
const SPIN: Duration = Duration::from_micros(4);
/// A writer that found its ring full waits for one part in so many, so that it is not woken for every message.
const REFILL_PARTS: usize = 4;

/// The other side is gone, or has written nonsense.
#[derive(Debug, PartialEq)]
pub(crate) struct Broken;

/// The process at the other end.
pub(crate) trait Peer {
    fn wake(&self);
    /// Sleeps until woken, or for no reason.
    fn sleep(&self) -> Result<(), Broken>;
}

/// Wakes one thread, and remembers a ring that came before its wait.
#[derive(Default)]
pub(crate) struct Doorbell(Mutex<bool>, Condvar);

impl Doorbell {
    pub fn ring(&self) {
        *lock(&self.0) = true;
        self.1.notify_all();
    }

    pub fn wait(&self, limit: Duration) {
        if let Ok((mut has_rung, _)) = self.1.wait_timeout_while(lock(&self.0), limit, |has_rung| !*has_rung) {
            *has_rung = false;
        }
    }
}

/// One side's ends of both rings. Its own positions are private, and the peer's are checked whenever they are read.
pub(crate) struct Link<P> {
    shared: Arc<Shared>,
    peer: P,
    outgoing: Cursor,
    incoming: Cursor,
}

struct Cursor {
    direction: Direction,
    position: u64,
    /// The bytes known to be free or filled, which spares most looks at the peer's cache line.
    available: usize,
}

impl Cursor {
    /// Moves past at most `wanted` contiguous bytes of the ring, and returns their address and number.
    fn advance(&mut self, shared: &Shared, wanted: usize) -> (*mut u8, usize) {
        let (address, contiguous) = shared.span(self.direction, self.position);
        let count = wanted.min(contiguous).min(self.available);
        self.position += count as u64;
        self.available -= count;
        (address, count)
    }
}

impl<P: Peer> Link<P> {
    pub fn new(shared: Arc<Shared>, peer: P, outgoing: Direction, incoming: Direction) -> Self {
        let cursor = |direction| Cursor { direction, position: 0, available: 0 };
        Self { shared, peer, outgoing: cursor(outgoing), incoming: cursor(incoming) }
    }

    /// Sends the parts, one after the other. Waits only if the ring is full.
    pub fn send(&mut self, parts: &[&[u8]]) -> Result<(), Broken> {
        let (ends, capacity) = (self.shared.ends(self.outgoing.direction), self.shared.capacity());
        let publish = |position| {
            ends.writer.position.0.store(position, SeqCst);
            self.peer.wake_if_asleep(&ends.reader);
        };
        for mut part in parts.iter().copied() {
            while !part.is_empty() {
                if self.outgoing.available == 0 {
                    let written = self.outgoing.position;
                    publish(written);
                    let room = || Ok(capacity - filled(written, ends.reader.position.0.load(SeqCst), capacity)?);
                    self.outgoing.available = self.peer.wait_for(capacity / REFILL_PARTS, &ends.writer, room)?;
                }
                let (address, count) = self.outgoing.advance(&self.shared, part.len());
                // SAFETY: `advance` gives a range inside the ring, and no longer than `part`.
                unsafe { ptr::copy_nonoverlapping(part.as_ptr(), address, count) };
                part = &part[count..];
            }
        }
        publish(self.outgoing.position);
        Ok(())
    }

    /// Whether [`Link::receive`] would find a byte at once.
    pub fn has_incoming(&self) -> bool {
        self.shared.ends(self.incoming.direction).writer.position.0.load(SeqCst) != self.incoming.position
    }

    /// Fills `into` with the next bytes.
    pub fn receive(&mut self, mut into: &mut [u8]) -> Result<(), Broken> {
        let (ends, capacity) = (self.shared.ends(self.incoming.direction), self.shared.capacity());
        while !into.is_empty() {
            if self.incoming.available == 0 {
                let read = self.incoming.position;
                let ready = || filled(ends.writer.position.0.load(SeqCst), read, capacity);
                self.incoming.available = self.peer.wait_for(1, &ends.reader, ready)?;
            }
            let (address, count) = self.incoming.advance(&self.shared, into.len());
            // SAFETY: `advance` gives a range inside the ring, and no longer than `into`. A faulty peer can change
            // the bytes meanwhile, but only the copy is ever looked at.
            unsafe { ptr::copy_nonoverlapping(address, into.as_mut_ptr(), count) };
            into = &mut into[count..];
            ends.reader.position.0.store(self.incoming.position, SeqCst);
            if self.incoming.available <= capacity - capacity / REFILL_PARTS {
                self.peer.wake_if_asleep(&ends.writer);
            }
        }
        Ok(())
    }
}

fn filled(written: u64, read: u64, capacity: usize) -> Result<usize, Broken> {
    written.checked_sub(read).filter(|&bytes| bytes <= capacity as u64).map(|bytes| bytes as usize).ok_or(Broken)
}

/// A sleeper sets its flag and then looks again; a waker moves its position and then looks at the flag. Both are
/// sequentially consistent, so one of them sees the other.
trait Waiting: Peer {
    fn wake_if_asleep(&self, theirs: &End) {
        if theirs.is_asleep.0.load(SeqCst) != 0 && theirs.is_asleep.0.swap(0, SeqCst) != 0 {
            self.wake();
        }
    }

    fn wait_for(&self, least: usize, ours: &End, count: impl Fn() -> Result<usize, Broken>) -> Result<usize, Broken> {
        let mut start = None;
        loop {
            let found = count()?;
            if found >= least {
                return Ok(found);
            }
            match start.get_or_insert_with(Instant::now).elapsed() {
                waited if waited < SPIN => hint::spin_loop(),
                waited if waited < POLL => thread::yield_now(),
                _ => {
                    ours.is_asleep.0.store(1, SeqCst);
                    // What the peer sent before it ended still counts.
                    if count()? < least && self.sleep().is_err() && count()? < least {
                        return Err(Broken);
                    }
                    ours.is_asleep.0.store(0, SeqCst);
                }
            }
        }
    }
}

impl<P: Peer> Waiting for P {}
