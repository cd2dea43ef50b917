use super::observer::{Call, observed};
use super::{Context, context::Memory, element::element_of};
use crate::{Auto, Error, ErrorKind, Platform, Pod, Result};
use devpick_core::backend::{self, Context as _, ContextOf};
use devpick_core::{fail, kernel::Element, text::Bytes};
use std::ops::{Bound, RangeBounds};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fmt, marker::PhantomData};

/// An array of `T` on a device. Offsets and ranges count elements.
///
/// `T` is a number, an array such as `[f32; 4]`, or a `#[repr(C)]` struct padded as WGSL pads it. A `Buffer<u8>` is
/// untyped, and suits any parameter of the right size.
///
/// ```
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// let mut first = context.upload(&[1.0f32, 2.0, 3.0])?;
/// let mut second = context.zeros::<f32>(4)?;
/// first.write(2, &[9.0])?; // offsets count elements
/// second.copy_from(1, &first, ..)?; // on the device
/// assert_eq!(second.to_vec()?, [0.0, 1.0, 2.0, 9.0]);
/// # Ok::<(), devpick::Error>(())
/// ```
pub struct Buffer<T, P: Platform = Auto> {
    pub(super) storage: Storage<P>,
    element: PhantomData<fn() -> T>,
}

/// A buffer without its Rust type.
pub(super) struct Storage<P: Platform> {
    /// `None` when empty, as most drivers cannot allocate nothing.
    pub memory: Option<Memory<P>>,
    pub context: Context<P>,
    pub bytes: usize,
    pub element: Element,
    /// Whether its handle was given out. A copy of that may outlive the buffer, and must not come to mean another.
    is_exposed: AtomicBool,
}

impl<P: Platform> Storage<P> {
    fn read(&self, offset: usize, into: &mut [u8]) -> Result<()> {
        match &self.memory {
            Some(memory) if !into.is_empty() => {
                let backend = self.context.backend()?;
                observed(self.context.observer(), Call::Wait, || backend.read(memory, offset, into))
            }
            _ => Ok(()),
        }
    }

    /// All of it from the byte at `offset` on.
    pub fn to_vec_from<T: Pod>(&self, offset: usize) -> Result<Vec<T>> {
        let no_room = |()| Error::new(ErrorKind::OutOfMemory, "the host has no room for a copy of the buffer");
        let count = (self.bytes - offset) / size_of::<T>();
        let mut values = bytemuck::allocation::try_zeroed_vec(count).map_err(no_room)?;
        self.read(offset, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

impl<P: Platform> Drop for Storage<P> {
    fn drop(&mut self) {
        let Some(memory) = self.memory.take() else { return };
        match self.context.pool() {
            Ok(pool) if *self.is_exposed.get_mut() => pool.write_off(self.bytes),
            Ok(pool) => pool.recycle(self.bytes, memory),
            // It belongs to the process that this one was forked from.
            Err(_) => std::mem::forget(memory),
        }
    }
}

impl<T, P: Platform> Buffer<T, P> {
    /// The backend's own memory, which has its API's handle. `None` if the buffer is empty, or if devpick moved its
    /// device to a worker. From then on, the memory is never passed on to another buffer.
    pub fn backend_memory(&self) -> Option<&<ContextOf<P> as backend::Context>::Memory> {
        self.storage.memory.as_ref()?.first().inspect(|_| self.storage.is_exposed.store(true, Relaxed))
    }
}

impl<T: Pod, P: Platform> Buffer<T, P> {
    /// The caller overwrites all of it.
    pub(super) fn allocate(context: &Context<P>, len: usize) -> Result<Self> {
        const { assert!(size_of::<T>() > 0, "a buffer's elements must have a size") };
        let device = context.device();
        let bytes = len.saturating_mul(size_of::<T>());
        let limit = device.limits.buffer_bytes.unwrap_or(u64::MAX).min(isize::MAX as u64);
        if bytes as u64 > limit {
            fail!(
                OutOfMemory,
                "{device} allows {} per buffer, and {} were asked for",
                Bytes(limit),
                Bytes(bytes as u64)
            );
        }
        let (pool, backend) = (context.pool()?, context.backend()?);
        let memory = (bytes > 0).then(|| pool.take_or(bytes, || backend.allocate(bytes))).transpose()?;
        let (context, element) = (context.clone(), element_of::<T>());
        let storage = Storage { memory, context, bytes, element, is_exposed: AtomicBool::new(false) };
        Ok(Self { storage, element: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.storage.bytes / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.storage.bytes == 0
    }

    /// Sets every byte to zero.
    pub fn clear(&mut self) -> Result<()> {
        let Storage { memory, context, bytes, .. } = &mut self.storage;
        memory.as_mut().map_or(Ok(()), |memory| context.backend()?.clear(memory, *bytes))
    }

    /// Overwrites the elements from `offset` on with `data`.
    pub fn write(&mut self, offset: usize, data: &[T]) -> Result<()> {
        let offset = self.byte_offset(offset, data.len())?;
        let Storage { memory, context, .. } = &mut self.storage;
        match memory {
            Some(memory) if !data.is_empty() => {
                let backend = context.backend()?;
                observed(context.observer(), Call::Write, || backend.write(memory, offset, bytemuck::cast_slice(data)))
            }
            _ => Ok(()),
        }
    }

    /// Waits for queued work, and fills `into` with the elements from `offset` on.
    pub fn read(&self, offset: usize, into: &mut [T]) -> Result<()> {
        self.storage.read(self.byte_offset(offset, into.len())?, bytemuck::cast_slice_mut(into))
    }

    /// Waits for queued work, and copies every element to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.storage.to_vec_from(0)
    }

    /// Overwrites the elements from `offset` on with `range` of `source`, without leaving the device.
    pub fn copy_from(&mut self, offset: usize, source: &Self, range: impl RangeBounds<usize>) -> Result<()> {
        if !self.storage.context.is(&source.storage.context) {
            fail!(Argument, "the source of a copy belongs to another context");
        }
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => source.len().max(start),
        };
        let Some(count) = end.checked_sub(start) else { fail!(Argument, "the range {start}..{end} runs backwards") };
        let (from_offset, to_offset) = (source.byte_offset(start, count)?, self.byte_offset(offset, count)?);
        match (&source.storage.memory, &mut self.storage.memory) {
            (Some(from), Some(to)) if count > 0 => {
                source.storage.context.backend()?.copy((from, from_offset), (to, to_offset), count * size_of::<T>())
            }
            _ => Ok(()),
        }
    }

    fn byte_offset(&self, offset: usize, count: usize) -> Result<usize> {
        if offset.checked_add(count).is_none_or(|end| end > self.len()) {
            fail!(Argument, "{count} elements from offset {offset} do not lie within a buffer of {}", self.len());
        }
        Ok(offset * size_of::<T>())
    }
}

impl<T: Pod, P: Platform> fmt::Debug for Buffer<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} x {} on {})", self.len(), self.storage.element, self.storage.context.device())
    }
}
