//! Large copies to and from a card, through a few chunks of memory that it can reach directly.
//!
//! A driver given ordinary memory does the same on one thread, which copies several times slower than the bus. Here
//! several threads work on one chunk while the card works on another. Only the caller's thread enters the driver.

use crate::{Pool, lock};
use devpick_core::Result;
use std::sync::{LazyLock, Mutex};

/// How many chunks a context keeps.
pub const CHUNKS: usize = 3;
/// The size of each.
pub const CHUNK_BYTES: usize = 8 << 20;
/// A shorter copy is cut into this many pieces, so that the host and the card still overlap.
const PIECES: usize = 4;
/// Below this, the driver's own path is as fast.
const SMALLEST_PIECE_BYTES: usize = 2 << 20;
/// Pinning the chunks takes about as long as staging saves over this many bytes.
const PINNED_AFTER_BYTES: usize = 64 << 20;
/// More threads than this outrun the bus.
const MOST_COPIERS: usize = 12;
/// Below this, one thread has copied the bytes before another is awake.
const SHARED_FROM_BYTES: usize = 1 << 20;

static COPIERS: LazyLock<Pool> =
    LazyLock::new(|| Pool::new(std::thread::available_parallelism().map_or(1, usize::from).min(MOST_COPIERS)));

/// [`CHUNKS`] staging chunks, and the one buffer on a device that they are copied to and from. No call is for more
/// than [`CHUNK_BYTES`].
pub trait StagedCopy {
    /// Waits until the device is done with a chunk, fills it with `data`, and queues its copy to `offset`.
    fn send(&mut self, chunk: usize, offset: usize, data: &[u8]) -> Result<()>;

    /// Queues a copy from `offset` to a chunk.
    fn request(&mut self, chunk: usize, offset: usize, bytes: usize) -> Result<()>;

    /// Waits for what was requested, and empties the chunk.
    fn receive(&mut self, chunk: usize, into: &mut [u8]) -> Result<()>;
}

/// A power of two, so that every piece is as well aligned as the first.
fn piece_bytes(bytes: usize) -> usize {
    (bytes / PIECES).next_power_of_two().clamp(SMALLEST_PIECE_BYTES, CHUNK_BYTES)
}

/// What one thread copies at a time: little enough that they all finish together.
fn part_bytes(bytes: usize) -> usize {
    if bytes < SHARED_FROM_BYTES { SHARED_FROM_BYTES } else { (bytes / 64).next_power_of_two().max(64 << 10) }
}

/// Writes `data` from `offset` on. The last pieces may still be queued on return.
pub fn upload(copy: &mut impl StagedCopy, offset: usize, data: &[u8]) -> Result<()> {
    let step = piece_bytes(data.len());
    data.chunks(step).enumerate().try_for_each(|(index, piece)| copy.send(index % CHUNKS, offset + index * step, piece))
}

/// Fills `into` from `offset` on.
pub fn download(copy: &mut impl StagedCopy, offset: usize, into: &mut [u8]) -> Result<()> {
    let (total, step) = (into.len(), piece_bytes(into.len()));
    let mut unrequested = (0..total).step_by(step).enumerate();
    for (index, piece) in into.chunks_mut(step).enumerate() {
        for (ahead, start) in unrequested.by_ref().take(if index == 0 { CHUNKS } else { 1 }) {
            copy.request(ahead % CHUNKS, offset + start, step.min(total - start))?;
        }
        copy.receive(index % CHUNKS, piece)?;
    }
    Ok(())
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

/// A context's pinned memory, which it takes only once its copies are enough to pay for that.
#[derive(Debug)]
pub struct LazyPinned<P>(Mutex<Pinning<P>>);

#[derive(Debug)]
enum Pinning<P> {
    Pending { bytes: usize },
    Done(P),
    Never,
}

impl<P> LazyPinned<P> {
    /// A device that shares the host's memory gains nothing from staging, and so never pins.
    pub fn new(is_across_a_bus: bool) -> Self {
        Self(Mutex::new(if is_across_a_bus { Pinning::Pending { bytes: 0 } } else { Pinning::Never }))
    }

    /// Runs `stage` for a copy of `bytes`, or returns `None` if the driver's own path is the better one.
    #[inline]
    pub fn stage<R>(
        &self,
        bytes: usize,
        pin: impl FnOnce() -> Result<P>,
        stage: impl FnOnce(&mut P) -> R,
    ) -> Option<R> {
        if bytes < SMALLEST_PIECE_BYTES {
            return None;
        }
        let pinning = &mut *lock(&self.0);
        if let Pinning::Pending { bytes: so_far } = pinning {
            *so_far += bytes;
            if *so_far >= PINNED_AFTER_BYTES {
                let pinned = pin().inspect_err(|error| log::debug!("copying without pinned memory: {error}"));
                *pinning = pinned.map_or(Pinning::Never, Pinning::Done);
            }
        }
        if let Pinning::Done(pinned) = pinning { Some(stage(pinned)) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick_core::{Error, ErrorKind};

    /// Fails on a chunk that is requested again before it was received.
    struct Device {
        memory: Vec<u8>,
        requested: [Option<Vec<u8>>; CHUNKS],
    }

    impl StagedCopy for Device {
        fn send(&mut self, _: usize, offset: usize, data: &[u8]) -> Result<()> {
            assert!(data.len() <= CHUNK_BYTES);
            copy(data, &mut self.memory[offset..][..data.len()]);
            Ok(())
        }

        fn request(&mut self, chunk: usize, offset: usize, bytes: usize) -> Result<()> {
            assert!(bytes <= CHUNK_BYTES);
            assert!(self.requested[chunk].replace(self.memory[offset..][..bytes].into()).is_none());
            Ok(())
        }

        fn receive(&mut self, chunk: usize, into: &mut [u8]) -> Result<()> {
            copy(&self.requested[chunk].take().unwrap(), into);
            Ok(())
        }
    }

    #[test]
    fn every_byte_arrives_whatever_the_length() {
        let pattern: Vec<u8> = (1..=251).collect();
        for length in [0, 1, SMALLEST_PIECE_BYTES, SMALLEST_PIECE_BYTES + 1, (CHUNKS + 2) * CHUNK_BYTES - 3] {
            let data = &pattern.repeat(length / pattern.len() + 1)[..length];
            let (mut device, mut back) =
                (Device { memory: vec![0; length + 10], requested: Default::default() }, vec![0; length]);
            upload(&mut device, 7, data).unwrap();
            download(&mut device, 7, &mut back).unwrap();
            assert!(device.memory == [&[0; 7], data, &[0; 3]].concat() && back == data, "{length}");
        }
    }

    #[test]
    fn memory_is_pinned_once_it_pays_and_never_for_small_copies() {
        let pinning = LazyPinned::new(true);
        let stage = |bytes| pinning.stage(bytes, || Ok(0), |uses| std::mem::replace(uses, *uses + 1));
        let (half, small) = (PINNED_AFTER_BYTES / 2, SMALLEST_PIECE_BYTES - 1);
        assert_eq!([half, small, half, small, half].map(stage), [None, None, Some(0), None, Some(1)]);
    }

    #[test]
    fn a_refusal_to_pin_is_final_and_harmless() {
        let pinning = LazyPinned::<()>::new(true);
        assert_eq!(pinning.stage(usize::MAX, || Err(Error::new(ErrorKind::OutOfMemory, "no")), |()| ()), None);
        assert_eq!(pinning.stage(usize::MAX, || Ok(()), |()| ()), None);
        assert_eq!(LazyPinned::new(false).stage(usize::MAX, || Ok(()), |()| ()), None);
    }
}
