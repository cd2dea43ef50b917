//! Copies to and from a card, through chunks of memory that it can reach directly.
//!
//! A driver given ordinary memory does the same on one thread, which copies several times slower than the bus, and
//! keeps its caller waiting for the queue. Here several threads work on one chunk while the card works on another, and
//! an upload is over for its caller once it is in the chunks. Only the caller's thread enters the driver.

use crate::{Pool, lock};
use devpick_core::Result;
use devpick_core::backend::{Download, Fence};
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};

/// The largest piece of a copy.
pub const CHUNK_BYTES: usize = 8 << 20;
/// A copy is cut no finer than this. Below it, a driver's own path is as fast.
pub const SMALLEST_PIECE_BYTES: usize = 2 << 20;
/// So many chunks under way keep the bus busy.
const CHUNKS_IN_FLIGHT: usize = 3;
/// A shorter copy is cut into this many pieces, so that the host and the card still overlap.
const PIECES: usize = 4;
/// How much a context keeps in chunks, and so how much can be uploaded behind a kernel without waiting for it.
const KEPT_BYTES: usize = 256 << 20;
/// More threads than this outrun the bus.
const MOST_COPIERS: usize = 16;
/// Below this, one thread has copied the bytes before another is awake.
const SHARED_FROM_BYTES: usize = 1 << 20;

static COPIERS: LazyLock<Pool> = LazyLock::new(|| Pool::of_at_most(MOST_COPIERS));

/// How large to make the pieces of a copy: a power of two, so that each is as well aligned as the first.
pub fn piece_bytes(bytes: usize) -> usize {
    (bytes / PIECES).next_power_of_two().clamp(SMALLEST_PIECE_BYTES, CHUNK_BYTES)
}

/// What one thread copies at a time: little enough that they all finish together.
fn part_bytes(bytes: usize) -> usize {
    if bytes < SHARED_FROM_BYTES { SHARED_FROM_BYTES } else { (bytes / 64).next_power_of_two().max(64 << 10) }
}

/// Copies between slices of one length, on several threads.
pub fn copy(from: &[u8], to: &mut [u8]) {
    assert_eq!(from.len(), to.len());
    let part = part_bytes(from.len());
    COPIERS.for_each(from.chunks(part).zip(to.chunks_mut(part)), |(from, to)| to.copy_from_slice(from));
}

/// As [`copy`], to memory that is no slice. `take` splits so many bytes off its front, and `fill` writes to those.
pub fn copy_with<T>(from: &[u8], mut take: impl FnMut(usize) -> T + Send, fill: impl Fn(T, &[u8]) + Sync) {
    let part = part_bytes(from.len());
    COPIERS.for_each(from.chunks(part).map(|part| (take(part.len()), part)), |(to, from)| fill(to, from));
}

/// Runs `copies` on another thread while this one does `work`, or after it if none has come to help by then.
pub fn alongside<R>(copies: impl FnOnce() + Send, work: impl FnOnce() -> R) -> R {
    static HELPER: LazyLock<Pool> = LazyLock::new(|| Pool::new(2));
    let copies = Mutex::new(Some(copies));
    let take = || lock(&copies).take();
    let help = || take().into_iter().for_each(|copies| copies());
    let outcome = HELPER.share(2, &help, work);
    help();
    outcome
}

/// Fills `into` with a few pieces under way at a time. `start` begins the one with this offset and size.
pub fn read_in_pieces<D: Download>(into: &mut [u8], mut start: impl FnMut(usize, usize) -> Result<D>) -> Result<()> {
    let (total, step) = (into.len(), piece_bytes(into.len()));
    let (mut unstarted, mut started) = ((0..total).step_by(step), VecDeque::new());
    for piece in into.chunks_mut(step) {
        for offset in unstarted.by_ref().take(CHUNKS_IN_FLIGHT - started.len()) {
            started.push_back(start(offset, step.min(total - offset))?);
        }
        if let Some(download) = started.pop_front() {
            download.wait()?;
            download.copy_to(piece);
        }
    }
    Ok(())
}

/// A download of any size, all of whose pieces are under way.
pub struct Pieces<D>(Vec<D>);

impl<D> Pieces<D> {
    /// `start` begins the piece with this offset and size.
    pub fn start(bytes: usize, mut start: impl FnMut(usize, usize) -> Result<D>) -> Result<Self> {
        let pieces = (0..bytes).step_by(CHUNK_BYTES).map(|offset| start(offset, CHUNK_BYTES.min(bytes - offset)));
        pieces.collect::<Result<_>>().map(Self)
    }
}

impl<D: Fence> Fence for Pieces<D> {
    fn is_signaled(&self) -> bool {
        self.0.iter().rev().all(D::is_signaled)
    }

    fn wait(&self) -> Result<()> {
        self.0.iter().try_for_each(D::wait)
    }
}

impl<D: Download> Download for Pieces<D> {
    fn copy_to(&self, into: &mut [u8]) {
        self.0.iter().zip(into.chunks_mut(CHUNK_BYTES)).for_each(|(piece, into)| piece.copy_to(into));
    }
}

/// When [`ChunkPool::take`] waits for a chunk that the device is still using, in place of making another.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// Never.
    None,
    /// Once the device has as many as the pool keeps. The chunks may be queued behind a long kernel.
    IfFull,
    /// Once enough are under way to keep the bus busy. They are queued behind nothing else.
    IfBusy,
}

/// The chunks that nobody holds. Each is a fence for the device's last use of it.
pub struct ChunkPool<C> {
    /// With their sizes, oldest first.
    free: Mutex<VecDeque<(usize, C)>>,
    smallest_bytes: usize,
}

impl<C: Fence> ChunkPool<C> {
    /// It makes no chunk that is smaller than this.
    pub fn new(smallest_bytes: usize) -> Arc<Self> {
        Arc::new(Self { free: Mutex::default(), smallest_bytes })
    }

    /// A chunk of at least `bytes` that the device is done with. `make` is given the size of a new one.
    pub fn take(
        self: &Arc<Self>,
        bytes: usize,
        patience: Patience,
        make: impl FnOnce(usize) -> Result<C>,
    ) -> Result<Lease<C>> {
        let size = bytes.next_power_of_two().max(self.smallest_bytes);
        let mut free = lock(&self.free);
        let fitting = || free.iter().enumerate().filter(|(_, (its_size, _))| *its_size == size);
        let is_worth_waiting = || match patience {
            Patience::None => false,
            Patience::IfFull => {
                let in_use = free.iter().filter(|(_, chunk)| !chunk.is_signaled()).map(|(size, _)| size);
                free.iter().map(|(size, _)| size).sum::<usize>() >= KEPT_BYTES && in_use.sum::<usize>() >= KEPT_BYTES
            }
            Patience::IfBusy => fitting().count() >= CHUNKS_IN_FLIGHT,
        };
        // The latest are still in the processor's cache. Of the others, the oldest is the first to be done.
        let likely = fitting().rev().take(CHUNKS_IN_FLIGHT + 1).chain(fitting().take(1));
        let place = likely.into_iter().find(|(_, (_, chunk))| chunk.is_signaled());
        let place = place.or_else(|| fitting().next().filter(|_| is_worth_waiting())).map(|(place, _)| place);
        let found = place.and_then(|place| free.remove(place));
        drop(free);
        let is_new = found.is_none();
        let chunk = found.map_or_else(|| make(size), |(_, chunk)| Ok(chunk))?;
        let lease = Lease { chunk: Some(chunk), size, pool: Arc::clone(self) };
        if is_new { Ok(lease) } else { lease.wait().map(|()| lease) }
    }

    /// Frees what is too much to keep. Freeing may wait for the device, so this is for when that is idle.
    pub fn trim(&self) {
        let mut free = lock(&self.free);
        let (mut kept, mut surplus) = (free.iter().map(|(size, _)| size).sum::<usize>(), Vec::new());
        while kept > KEPT_BYTES
            && let Some((size, chunk)) = free.pop_front_if(|(_, chunk)| chunk.is_signaled())
        {
            kept -= size;
            surplus.push(chunk);
        }
        drop(free);
    }
}

/// A chunk that goes back to its pool when dropped, whether the device is done with it or not.
pub struct Lease<C> {
    chunk: Option<C>,
    size: usize,
    pool: Arc<ChunkPool<C>>,
}

impl<C> std::ops::Deref for Lease<C> {
    type Target = C;

    fn deref(&self) -> &C {
        self.chunk.as_ref().expect("only `drop` takes it")
    }
}

impl<C> std::ops::DerefMut for Lease<C> {
    fn deref_mut(&mut self) -> &mut C {
        self.chunk.as_mut().expect("only `drop` takes it")
    }
}

impl<C> Drop for Lease<C> {
    fn drop(&mut self) {
        lock(&self.pool.free).extend(self.chunk.take().map(|chunk| (self.size, chunk)));
    }
}

impl<C: Fence> Fence for Lease<C> {
    fn is_signaled(&self) -> bool {
        (**self).is_signaled()
    }

    fn wait(&self) -> Result<()> {
        (**self).wait()
    }
}

impl<C: Download> Download for Lease<C> {
    fn copy_to(&self, into: &mut [u8]) {
        (**self).copy_to(into);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick_core::backend::Signaled;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    #[test]
    fn every_byte_arrives_whatever_the_length() {
        let pattern: Vec<u8> = (1..=251).collect();
        for length in [0, 1, SMALLEST_PIECE_BYTES, SMALLEST_PIECE_BYTES + 1, 5 * CHUNK_BYTES - 3] {
            let data = &pattern.repeat(length / pattern.len() + 1)[..length];
            let start = |offset: usize, bytes: usize| {
                assert!(bytes <= CHUNK_BYTES);
                let mut piece = Signaled::default();
                piece.bytes = data[offset..][..bytes].into();
                Ok(piece)
            };
            let [mut read, mut downloaded] = [vec![0; length], vec![0; length]];
            read_in_pieces(&mut read, start).unwrap();
            Pieces::start(length, start).unwrap().copy_to(&mut downloaded);
            assert!(read == data && downloaded == data, "{length}");
        }
    }

    /// The device is done with it only when somebody waits.
    struct Slow(AtomicBool);

    impl Fence for Slow {
        fn is_signaled(&self) -> bool {
            self.0.load(Relaxed)
        }

        fn wait(&self) -> Result<()> {
            self.0.store(true, Relaxed);
            Ok(())
        }
    }

    #[test]
    fn a_pool_grows_only_as_far_as_its_patience_demands() {
        let made_for = |patience| {
            let (pool, mut made) = (ChunkPool::new(1), 0);
            for _ in 0..100 {
                let make = |_| {
                    made += 1;
                    Ok(Slow(true.into()))
                };
                let chunk = pool.take(CHUNK_BYTES, patience, make).unwrap();
                assert!(chunk.0.swap(false, Relaxed), "it was still in use");
            }
            lock(&pool.free).iter().for_each(|(_, chunk)| chunk.0.store(true, Relaxed));
            pool.trim();
            (made, lock(&pool.free).len())
        };
        let full = KEPT_BYTES / CHUNK_BYTES;
        assert_eq!(
            [Patience::IfBusy, Patience::IfFull, Patience::None].map(made_for),
            [(3, 3), (full, full), (100, full)]
        );
    }
}
