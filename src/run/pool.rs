//! The allocations of dropped buffers, kept for the next buffers of their sizes.
//!
//! A context has one in-order queue, so an allocation can be handed on while earlier work still uses it.

use crate::{Descriptor, ErrorKind, Result};
use devpick_host::lock;
use std::{collections::VecDeque, sync::Mutex};

const MOST_FREE_BUFFERS: usize = 64;
const MOST_FREE_BYTES: usize = 1 << 30;
/// What a device is taken to have if it does not say.
const ASSUMED_MEMORY_BYTES: u64 = 2 << 30;

pub(super) struct BufferPool<M> {
    state: Mutex<State<M>>,
    /// The most bytes that are kept: little enough that other programs do not miss them.
    capacity: usize,
    /// Past so many bytes in all, the free ones make way. OpenCL may not report a shortage until it is too late for that.
    crowded_bytes: usize,
}

struct State<M> {
    /// With their sizes, oldest first.
    free: VecDeque<(usize, M)>,
    free_bytes: usize,
    used_bytes: usize,
}

impl<M> BufferPool<M> {
    pub fn for_device(device: &Descriptor) -> Self {
        let memory = device.global_memory_bytes.unwrap_or(ASSUMED_MEMORY_BYTES);
        Self::within(usize::try_from(memory).unwrap_or(usize::MAX))
    }

    /// Keeps nothing.
    pub fn disabled() -> Self {
        Self::within(0)
    }

    fn within(memory: usize) -> Self {
        let state = Mutex::new(State { free: VecDeque::new(), free_bytes: 0, used_bytes: 0 });
        Self { state, capacity: (memory / 16).min(MOST_FREE_BYTES), crowded_bytes: memory / 2 }
    }

    /// A free allocation of exactly this size, since a kernel sees the length of its buffers, or else a new allocation.
    pub fn take_or(&self, bytes: usize, allocate: impl Fn() -> Result<M>) -> Result<M> {
        let mut state = lock(&self.state);
        let place = state.free.iter().rposition(|&(size, _)| size == bytes);
        if let Some((_, memory)) = place.and_then(|place| state.free.remove(place)) {
            (state.free_bytes, state.used_bytes) = (state.free_bytes - bytes, state.used_bytes + bytes);
            return Ok(memory);
        }
        let is_crowded = (state.used_bytes + state.free_bytes).saturating_add(bytes) > self.crowded_bytes;
        drop(state);
        if is_crowded {
            self.trim();
        }
        let memory = match allocate() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && self.trim() > 0 => allocate(),
            outcome => outcome,
        };
        memory.inspect(|_| lock(&self.state).used_bytes += bytes)
    }

    /// Takes back what `take_or` gave.
    pub fn recycle(&self, bytes: usize, memory: M) {
        // Freeing can wait for the device, so it happens after the lock is released.
        let mut evicted = Vec::new();
        let mut state = lock(&self.state);
        state.used_bytes -= bytes;
        if bytes <= self.capacity {
            state.free.push_back((bytes, memory));
            state.free_bytes += bytes;
        }
        while (state.free.len() > MOST_FREE_BUFFERS || state.free_bytes > self.capacity)
            && let Some((bytes, memory)) = state.free.pop_front()
        {
            state.free_bytes -= bytes;
            evicted.push(memory);
        }
    }

    /// Notes that what `take_or` gave will not come back.
    pub fn write_off(&self, bytes: usize) {
        lock(&self.state).used_bytes -= bytes;
    }

    /// Frees all that is kept, and says how many there were.
    pub fn trim(&self) -> usize {
        let mut state = lock(&self.state);
        let kept = std::mem::take(&mut state.free);
        state.free_bytes = 0;
        drop(state);
        kept.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use std::{cell::Cell, rc::Rc};

    /// Counts the allocations that it has made, and by their references those that live.
    #[derive(Default)]
    struct Device {
        made: Cell<usize>,
        token: Rc<()>,
    }

    impl Device {
        fn allocate(&self) -> Result<Rc<()>> {
            self.made.update(|made| made + 1);
            Ok(Rc::clone(&self.token))
        }

        fn use_and_drop(&self, pool: &BufferPool<Rc<()>>, sizes: impl IntoIterator<Item = usize>) {
            for bytes in sizes {
                pool.recycle(bytes, pool.take_or(bytes, || self.allocate()).unwrap());
            }
        }

        fn live(&self) -> usize {
            Rc::strong_count(&self.token) - 1
        }
    }

    #[test]
    fn a_loop_allocates_each_size_once() {
        let (device, pool) = (Device::default(), BufferPool::within(1600));
        device.use_and_drop(&pool, [10, 20, 11].repeat(5));
        assert_eq!(device.made.get(), 3);
    }

    #[test]
    fn what_is_kept_is_bounded_in_bytes_and_in_number() {
        let (device, pool) = (Device::default(), BufferPool::within(1600));
        device.use_and_drop(&pool, [50, 40, 30, 101]);
        assert_eq!(device.live(), 2);
        let (device, pool) = (Device::default(), BufferPool::within(usize::MAX));
        device.use_and_drop(&pool, 1..1000);
        assert_eq!(device.live(), MOST_FREE_BUFFERS);
        let (device, pool) = (Device::default(), BufferPool::disabled());
        device.use_and_drop(&pool, [1]);
        assert_eq!(device.live(), 0);
    }

    #[test]
    fn free_buffers_make_way_when_memory_is_short() {
        let (device, pool) = (Device::default(), BufferPool::within(1600));
        device.use_and_drop(&pool, [100, 701]);
        assert_eq!(device.live(), 0);
        device.use_and_drop(&pool, [100]);
        let only_if_empty =
            || if device.live() == 0 { device.allocate() } else { Err(Error::new(ErrorKind::OutOfMemory, "full")) };
        let held = pool.take_or(1, only_if_empty);
        assert!(held.is_ok() && pool.take_or(1, only_if_empty).is_err());
    }
}
