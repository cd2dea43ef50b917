//! Copies that overlap launches and do not block, for an API that has several queues and events.
//!
//! A backend supplies [`Queues`], and sends all of its work through [`Transfers`]. `order.rs` makes the queues act as
//! one, and this file picks the route of each copy:
//!
//! | Copy | Route |
//! | --- | --- |
//! | Nothing is queued, and it is small or one of the first | The driver's own, which waits |
//! | From or to memory that the device reaches | Direct |
//! | Any other | Through [chunks](crate::staging) |

mod order;
#[cfg(test)]
mod tests;

pub use order::{Event, QueueEvent, Usage};

use crate::lock;
use crate::staging::{self, ChunkPool, Lease, Patience, Pieces, SMALLEST_PIECE_BYTES};
use devpick_core::Result;
use devpick_core::backend::{Binding, Download, Fence, HostMemory};
use order::Order;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{ops::Range, ptr::NonNull};

/// Smaller copies stay on the main queue, as they take less time than it would take to order two.
pub const SIDE_LANE_BYTES: usize = 256 << 10;
/// Pinning chunks takes about as long as staging saves over this many bytes.
const PINNED_AFTER_BYTES: usize = 64 << 20;
/// Keeps each small upload in a shared chunk as well aligned as a driver could wish.
const SMALL_ALIGNMENT: usize = 64;

/// One of a context's in-order queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// For launches, and whatever else need not overlap them.
    Main,
    /// For copies to the device.
    Up,
    /// For copies from the device.
    Down,
}

/// A device's queues. The device starts on each command unasked.
pub trait Queues {
    /// An allocation on the device.
    type Memory: AsRef<Usage>;

    /// Whether the device has memory of its own, and queues that copy to it while it computes. If not, only
    /// [`Lane::Main`] is used.
    fn is_across_a_bus(&self) -> bool;

    /// An event at the end of the main queue.
    fn mark(&self) -> Result<Event>;

    /// Keeps later commands of `lane` from starting before `event`.
    fn hold(&self, lane: Lane, event: &dyn QueueEvent) -> Result<()>;

    /// Zeroed memory that the device reaches directly.
    fn pin(&self, bytes: usize) -> Result<Box<dyn HostMemory>>;

    /// Queues a copy from the host. After a failure it is not under way.
    ///
    /// # Safety
    ///
    /// The range is in bounds, and as many bytes at `from` stay as they are until the event.
    unsafe fn send(&self, lane: Lane, from: *const u8, to: Binding<Self::Memory>) -> Result<Event>;

    /// Queues a copy to the host. After a failure it is not under way.
    ///
    /// # Safety
    ///
    /// The range is in bounds, and nothing else uses as many bytes at `to` until the event.
    unsafe fn fetch(&self, lane: Lane, from: Binding<Self::Memory>, to: *mut u8) -> Result<Event>;
}

/// The state of one context's copies. Every range that it is given is in bounds, and of that context.
pub struct Transfers {
    order: Order,
    chunks: Arc<ChunkPool<Chunk>>,
    /// The chunk that small uploads share, and how much of it they have taken.
    shared_chunk: Mutex<Option<(Lease<Chunk>, usize)>>,
    /// The addresses of what [`Transfers::allocate_host`] gave out.
    pinned: Arc<Mutex<Vec<Range<usize>>>>,
    /// The bytes of large copies so far.
    moved: AtomicUsize,
}

impl Default for Transfers {
    fn default() -> Self {
        let (order, shared_chunk, pinned, moved) = Default::default();
        Self { order, chunks: ChunkPool::new(SIDE_LANE_BYTES), shared_chunk, pinned, moved }
    }
}

impl std::fmt::Debug for Transfers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Transfers")
    }
}

impl Transfers {
    /// Queues `work`, which uses this memory, on the main queue.
    #[inline]
    pub fn on_main<'a, T>(
        &self,
        queues: &impl Queues,
        used: impl Iterator<Item = &'a Usage> + Clone,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.order.on_main(queues, used, work)
    }

    /// Waits for every queue. `wait` does so for the main one.
    pub fn finish(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        self.order.drain(wait).map(|()| self.chunks.trim())
    }

    /// The end of the work queued so far.
    pub fn fence(&self, queues: &impl Queues) -> Result<Box<dyn Fence>> {
        Ok(Box::new(All(self.order.fence(queues)?)))
    }

    /// Host memory whose copies will be direct. `None` if any is as good.
    pub fn allocate_host(&self, queues: &impl Queues, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        let Some(memory) = queues.is_across_a_bus().then(|| queues.pin(bytes)).transpose()? else { return Ok(None) };
        lock(&self.pinned).push(addresses(memory.bytes()));
        Ok(Some(Box::new(Registered(memory, Arc::clone(&self.pinned)))))
    }

    /// Uploads `data`. `by_driver` is the driver's own copy on the main queue, with the wait for it.
    pub fn write<Q: Queues>(
        &self,
        queues: &Q,
        (memory, offset): (&Q::Memory, usize),
        data: &[u8],
        by_driver: impl FnOnce(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (usage, lane) = (memory.as_ref(), self.lane(queues, Lane::Up, memory, data.len()));
        let part = |done, bytes| Binding::of_range(memory, offset + done, bytes);
        // SAFETY: each use below leaves the bytes alone until the event.
        let send = |from, to| self.start(queues, lane, usage, || unsafe { queues.send(lane, from, to) });
        let is_held_up =
            if lane == Lane::Main { self.order.is_busy() } else { self.order.holds_up_upload(queues, usage)? };
        if !is_held_up && self.is_pinned(data.into()) {
            return send(data.as_ptr(), part(0, data.len()))?.wait();
        }
        let rest_by_driver = |done: usize| self.blocking(queues, usage, || by_driver(offset + done, &data[done..]));
        if !self.is_worth_staging(queues, data.len()) && !self.order.is_busy() {
            return rest_by_driver(0);
        }
        if data.len() < SIDE_LANE_BYTES {
            let mut shared = lock(&self.shared_chunk);
            shared.take_if(|(_, used)| *used + data.len() > SIDE_LANE_BYTES);
            let (chunk, used) = match &mut *shared {
                Some(shared) => shared,
                vacant => match self.chunk(queues, SIDE_LANE_BYTES, Patience::IfFull) {
                    Ok(chunk) => vacant.insert((chunk, 0)),
                    Err(_) => return rest_by_driver(0),
                },
            };
            // SAFETY: no copy has been queued on this part of the chunk since it was taken.
            chunk.last_use = Some(send(unsafe { chunk.fill(*used, data) }, part(0, data.len()))?);
            *used += data.len().next_multiple_of(SMALL_ALIGNMENT);
            return Ok(());
        }
        let (step, patience) = (
            staging::piece_bytes(data.len()),
            if self.order.is_computing() { Patience::IfFull } else { Patience::IfBusy },
        );
        for (piece, done) in data.chunks(step).zip((0..).step_by(step)) {
            let Ok(mut chunk) = self.chunk(queues, step.min(data.len()), patience) else { return rest_by_driver(done) };
            // SAFETY: the device is done with a chunk that was just taken.
            chunk.last_use = Some(send(unsafe { chunk.fill(0, piece) }, part(done, piece.len()))?);
        }
        Ok(())
    }

    /// Waits for all queued work, and fills `into`. `by_driver` is as for [`Transfers::write`].
    pub fn read<Q: Queues>(
        &self,
        queues: &Q,
        (memory, offset): (&Q::Memory, usize),
        into: &mut [u8],
        by_driver: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let is_staged = !self.is_pinned(into.into()) && self.is_worth_staging(queues, into.len());
        let start = |done, bytes| self.start_piece(queues, Lane::Main, Binding::of_range(memory, offset + done, bytes));
        // If that was the device's failure and not the chunks', the driver repeats it.
        if is_staged && self.finish(|| staging::read_in_pieces(into, start)).is_ok() {
            return Ok(());
        }
        self.blocking(queues, memory.as_ref(), || by_driver(into))
    }

    /// Starts a copy to chunks, which waits only for the work on this memory.
    pub fn download<Q: Queues>(&self, queues: &Q, from: Binding<Q::Memory>) -> Result<Box<dyn Download>> {
        let lane = self.lane(queues, Lane::Down, from.memory, from.bytes);
        let start =
            |done, bytes| self.start_piece(queues, lane, Binding::of_range(from.memory, from.offset + done, bytes));
        Ok(Box::new(Pieces::start(from.bytes, start)?))
    }

    /// Starts a copy to the caller's memory, if the device reaches that.
    ///
    /// # Safety
    ///
    /// Nothing else uses `into` until the fence.
    pub unsafe fn download_into<Q: Queues>(
        &self,
        queues: &Q,
        (memory, offset): (&Q::Memory, usize),
        into: NonNull<[u8]>,
    ) -> Result<Option<Box<dyn Fence>>> {
        if queues.is_across_a_bus() && !self.is_pinned(into) {
            return Ok(None);
        }
        let (lane, from) =
            (self.lane(queues, Lane::Down, memory, into.len()), Binding::of_range(memory, offset, into.len()));
        // SAFETY: the caller's promise is the same.
        let fetch = || unsafe { queues.fetch(lane, from, into.as_ptr().cast()) };
        Ok(Some(Box::new(All(vec![self.start(queues, lane, memory.as_ref(), fetch)?]))))
    }

    fn start_piece<Q: Queues>(&self, queues: &Q, lane: Lane, from: Binding<Q::Memory>) -> Result<Lease<Chunk>> {
        let mut chunk = self.chunk(queues, from.bytes, Patience::None)?;
        // SAFETY: the chunk is large enough, and is neither read nor handed on before the event.
        let fetch = || unsafe { queues.fetch(lane, from, chunk.memory.bytes().as_ptr().cast()) };
        chunk.last_use = Some(self.start(queues, lane, from.memory.as_ref(), fetch)?);
        Ok(chunk)
    }

    fn start(
        &self,
        queues: &impl Queues,
        lane: Lane,
        usage: &Usage,
        copy: impl FnOnce() -> Result<Event>,
    ) -> Result<Event> {
        match lane {
            Lane::Main => self.order.on_main(queues, std::iter::once(usage), copy),
            _ => self.order.beside(queues, lane, usage, copy),
        }
    }

    fn blocking(&self, queues: &impl Queues, usage: &Usage, copy: impl FnOnce() -> Result<()>) -> Result<()> {
        self.order.on_main(queues, std::iter::once(usage), || Ok(()))?;
        self.finish(copy)
    }

    fn lane<Q: Queues>(&self, queues: &Q, wanted: Lane, memory: &Q::Memory, bytes: usize) -> Lane {
        let may_overlap = bytes >= SIDE_LANE_BYTES && queues.is_across_a_bus() && !memory.as_ref().is_exposed();
        if may_overlap { wanted } else { Lane::Main }
    }

    fn chunk(&self, queues: &impl Queues, bytes: usize, patience: Patience) -> Result<Lease<Chunk>> {
        self.chunks.take(bytes, patience, |size| Ok(Chunk { last_use: None, memory: queues.pin(size)? }))
    }

    fn is_pinned(&self, bytes: NonNull<[u8]>) -> bool {
        let Range { start, end } = addresses(bytes);
        lock(&self.pinned).iter().any(|pinned| pinned.start <= start && end <= pinned.end)
    }

    /// For its speed alone. It counts the copy towards paying for the chunks.
    fn is_worth_staging(&self, queues: &impl Queues, bytes: usize) -> bool {
        let count = |moved: usize| moved.saturating_add(bytes);
        let is_large = bytes >= SMALLEST_PIECE_BYTES && queues.is_across_a_bus();
        is_large && count(self.moved.update(Relaxed, Relaxed, count)) >= PINNED_AFTER_BYTES
    }
}

fn addresses(bytes: NonNull<[u8]>) -> Range<usize> {
    bytes.addr().get()..bytes.addr().get() + bytes.len()
}

/// Pinned memory, and the last copy to or from it.
struct Chunk {
    last_use: Option<Event>,
    memory: Box<dyn HostMemory>,
}

impl Chunk {
    /// Copies `data` to `offset`, and returns its address there.
    ///
    /// # Safety
    ///
    /// The device is not using that part.
    unsafe fn fill(&mut self, offset: usize, data: &[u8]) -> *const u8 {
        let bytes = self.memory.bytes();
        assert!(offset + data.len() <= bytes.len());
        // SAFETY: the part is in bounds and initialised, and ours alone.
        let part = unsafe { std::slice::from_raw_parts_mut(bytes.as_ptr().cast::<u8>().add(offset), data.len()) };
        staging::copy(data, part);
        part.as_ptr()
    }
}

impl Fence for Chunk {
    fn is_signaled(&self) -> bool {
        self.last_use.iter().all(|event| event.is_signaled())
    }

    fn wait(&self) -> Result<()> {
        self.last_use.iter().try_for_each(|event| event.wait())
    }
}

impl Download for Chunk {
    fn copy_to(&self, into: &mut [u8]) {
        // A caller that has waited pays nothing for this.
        _ = self.wait();
        // SAFETY: the bytes are initialised, and the device is done with them.
        staging::copy(&unsafe { self.memory.bytes().as_ref() }[..into.len()], into);
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // The device may still be writing to it. If the wait fails, it is not.
        _ = self.wait();
    }
}

struct All(Vec<Event>);

impl Fence for All {
    fn is_signaled(&self) -> bool {
        self.0.iter().all(|event| event.is_signaled())
    }

    fn wait(&self) -> Result<()> {
        self.0.iter().try_for_each(|event| event.wait())
    }
}

/// Pinned memory that a program holds, and the list that says so.
struct Registered(Box<dyn HostMemory>, Arc<Mutex<Vec<Range<usize>>>>);

// SAFETY: it gives what the memory inside does.
unsafe impl HostMemory for Registered {
    fn bytes(&self) -> NonNull<[u8]> {
        self.0.bytes()
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        lock(&self.1).retain(|pinned| *pinned != addresses(self.0.bytes()));
    }
}
