//! The allocations of dropped buffers, kept for the next buffers of their sizes.
//!
//! A context has one in-order queue, so an allocation can be handed on while earlier work still uses it.

use crate::{Descriptor, ErrorKind, Result};
use devpick_core::backend::lock;
use std::{collections::VecDeque, sync::Mutex};

const MOST_SPARES: usize = 64;
const MOST_SPARE_BYTES: usize = 1 << 30;
/// What a device is taken to have if it does not say.
const ASSUMED_MEMORY_BYTES: u64 = 2 << 30;

pub(super) struct Spares<M> {
    stock: Mutex<Stock<M>>,
    /// The most bytes that are kept: little enough that other programs do not miss them.
    capacity: usize,
    /// Past so many bytes in all, spares make way. OpenCL may not report a shortage until it is too late for that.
    crowded_bytes: usize,
}

struct Stock<M> {
    /// With their sizes, oldest first.
    spares: VecDeque<(usize, M)>,
    spare_bytes: usize,
    used_bytes: usize,
}

impl<M> Spares<M> {
    pub fn on(device: &Descriptor) -> Self {
        let memory = device.global_memory_bytes.unwrap_or(ASSUMED_MEMORY_BYTES);
        Self::within(usize::try_from(memory).unwrap_or(usize::MAX))
    }

    /// Keeps nothing.
    pub fn off() -> Self {
        Self::within(0)
    }

    fn within(memory: usize) -> Self {
        let stock = Mutex::new(Stock { spares: VecDeque::new(), spare_bytes: 0, used_bytes: 0 });
        Self { stock, capacity: (memory / 16).min(MOST_SPARE_BYTES), crowded_bytes: memory / 2 }
    }

    /// A spare of exactly this size, since a kernel sees the length of its buffers, or else a new allocation.
    pub fn take_or(&self, bytes: usize, allocate: impl Fn() -> Result<M>) -> Result<M> {
        let mut stock = lock(&self.stock);
        let place = stock.spares.iter().rposition(|&(size, _)| size == bytes);
        if let Some((_, memory)) = place.and_then(|place| stock.spares.remove(place)) {
            (stock.spare_bytes, stock.used_bytes) = (stock.spare_bytes - bytes, stock.used_bytes + bytes);
            return Ok(memory);
        }
        let is_crowded = (stock.used_bytes + stock.spare_bytes).saturating_add(bytes) > self.crowded_bytes;
        drop(stock);
        if is_crowded {
            self.free();
        }
        let memory = match allocate() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && self.free() > 0 => allocate(),
            outcome => outcome,
        };
        memory.inspect(|_| lock(&self.stock).used_bytes += bytes)
    }

    /// Takes back what `take_or` gave.
    pub fn give_back(&self, bytes: usize, memory: M) {
        // Freeing can wait for the device, so it happens after the lock is released.
        let mut evicted = Vec::new();
        let mut stock = lock(&self.stock);
        stock.used_bytes -= bytes;
        if bytes <= self.capacity {
            stock.spares.push_back((bytes, memory));
            stock.spare_bytes += bytes;
        }
        while (stock.spares.len() > MOST_SPARES || stock.spare_bytes > self.capacity)
            && let Some((bytes, memory)) = stock.spares.pop_front()
        {
            stock.spare_bytes -= bytes;
            evicted.push(memory);
        }
    }

    /// Frees every spare, and says how many there were.
    pub fn free(&self) -> usize {
        let mut stock = lock(&self.stock);
        let spares = std::mem::take(&mut stock.spares);
        stock.spare_bytes = 0;
        drop(stock);
        spares.len()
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

        fn use_and_drop(&self, spares: &Spares<Rc<()>>, sizes: impl IntoIterator<Item = usize>) {
            for bytes in sizes {
                spares.give_back(bytes, spares.take_or(bytes, || self.allocate()).unwrap());
            }
        }

        fn live(&self) -> usize {
            Rc::strong_count(&self.token) - 1
        }
    }

    #[test]
    fn a_loop_allocates_each_size_once() {
        let (device, spares) = (Device::default(), Spares::within(1600));
        device.use_and_drop(&spares, [10, 20, 11].repeat(5));
        assert_eq!(device.made.get(), 3);
    }

    #[test]
    fn what_is_kept_is_bounded_in_bytes_and_in_number() {
        let (device, spares) = (Device::default(), Spares::within(1600));
        device.use_and_drop(&spares, [50, 40, 30, 101]);
        assert_eq!(device.live(), 2);
        let (device, spares) = (Device::default(), Spares::within(usize::MAX));
        device.use_and_drop(&spares, 1..1000);
        assert_eq!(device.live(), MOST_SPARES);
        let (device, spares) = (Device::default(), Spares::off());
        device.use_and_drop(&spares, [1]);
        assert_eq!(device.live(), 0);
    }

    #[test]
    fn spares_make_way_when_memory_is_short() {
        let (device, spares) = (Device::default(), Spares::within(1600));
        device.use_and_drop(&spares, [100, 701]);
        assert_eq!(device.live(), 0);
        device.use_and_drop(&spares, [100]);
        let only_if_empty =
            || if device.live() == 0 { device.allocate() } else { Err(Error::new(ErrorKind::OutOfMemory, "full")) };
        let held = spares.take_or(1, only_if_empty);
        assert!(held.is_ok() && spares.take_or(1, only_if_empty).is_err());
    }
}
