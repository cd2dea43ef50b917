use super::{Context, Slice, element::element_of, span::Span, step::Step};
use crate::{Auto, Platform, Pod, Result};
use devpick_core::backend::{self, ContextOf};
use std::ops::{Deref, DerefMut, RangeBounds};
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, marker::PhantomData};

/// An array of `T` on a device. Offsets and ranges count elements. It dereferences to a [`Slice`], which has more.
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
pub struct Buffer<T, P: Platform = Auto>(Span<P>, PhantomData<fn() -> T>);

impl<T, P: Platform> Buffer<T, P> {
    /// The backend's own memory, which has its API's handle. `None` if the buffer is empty, or if devpick moved its
    /// device to a worker. From then on, the memory is never passed on to another buffer.
    pub fn backend_memory(&self) -> Option<&<ContextOf<P> as backend::Context>::Memory> {
        let allocation = &self.0.allocation;
        // A copy of its handle may outlive the buffer, and must not come to mean another.
        allocation.memory.as_ref()?.first().inspect(|_| allocation.is_single_use.store(true, Relaxed))
    }
}

impl<T: Pod, P: Platform> Buffer<T, P> {
    pub(super) fn of(span: Span<P>) -> Self {
        Self(span, PhantomData)
    }

    /// The caller overwrites all of it.
    pub(super) fn allocate(context: &Context<P>, len: usize) -> Result<Self> {
        const { assert!(size_of::<T>() > 0, "a buffer's elements must have a size") };
        let span = Span::allocate(context, len.saturating_mul(size_of::<T>()), element_of::<T>())?;
        if context.sequences().is_recording() && len > 0 {
            // SAFETY: nobody else has it yet. The caller's overwriting is only recorded.
            unsafe { Step::Clear(span.share()).queue(context) }?;
        }
        Ok(Self(span, PhantomData))
    }

    /// A long recording would otherwise hold new memory for each call that needs some for a while.
    pub(super) fn scratch(context: &Context<P>, len: usize) -> Result<Self> {
        let (sequences, bytes) = (context.sequences(), len.saturating_mul(size_of::<T>()));
        if let Some(allocation) = sequences.idle_scratch(bytes) {
            return Ok(Self(Span { allocation, offset: 0, bytes, element: element_of::<T>() }, PhantomData));
        }
        Self::allocate(context, len).inspect(|buffer| sequences.note_scratch(&buffer.0.allocation))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        (**self).len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        (**self).is_empty()
    }

    /// Sets every byte to zero.
    pub fn clear(&mut self) -> Result<()> {
        (**self).clear()
    }

    /// Overwrites the elements from `offset` on with `data`. It does not wait for the kernels that are queued.
    pub fn write(&mut self, offset: usize, data: &[T]) -> Result<()> {
        (**self).write(offset, data)
    }

    /// Waits for queued work, and fills `into` with the elements from `offset` on.
    pub fn read(&self, offset: usize, into: &mut [T]) -> Result<()> {
        (**self).read(offset, into)
    }

    /// Waits for queued work, and copies every element to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        (**self).to_vec()
    }

    /// Overwrites the elements from `offset` on with `range` of `source`, without leaving the device.
    pub fn copy_from(&mut self, offset: usize, source: &Self, range: impl RangeBounds<usize>) -> Result<()> {
        let source = source.range(range)?;
        self.part(offset, source.bytes / size_of::<T>())?.copy_from(&source)
    }

    /// A new buffer with the same elements, copied on the device.
    pub fn try_clone(&self) -> Result<Self> {
        self.to_buffer()
    }

    /// The same memory as elements of another type, of which it must hold a whole number. Nothing is converted.
    pub fn into_cast<U: Pod>(self) -> Result<Buffer<U, P>> {
        Ok(Buffer(self.retyped::<U>()?, PhantomData))
    }
}

impl<T, P: Platform> Deref for Buffer<T, P> {
    type Target = Slice<T, P>;

    #[inline]
    fn deref(&self) -> &Slice<T, P> {
        Slice::of(&self.0)
    }
}

impl<T, P: Platform> DerefMut for Buffer<T, P> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Slice<T, P> {
        Slice::of_mut(&mut self.0)
    }
}

impl<T: Pod, P: Platform> fmt::Debug for Buffer<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} x {} on {})", self.len(), self.0.element, self.0.context().device())
    }
}
