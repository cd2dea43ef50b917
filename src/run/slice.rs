//! A range of a buffer, borrowed as a Rust slice is.

use super::{Buffer, Context, Pending, element::element_of, span::Span};
use crate::{Auto, Platform, Pod, Result};
use devpick_core::fail;
use std::ops::{Bound, Deref, DerefMut, RangeBounds};
use std::{fmt, marker::PhantomData, ptr};

/// Elements on a device: all of a [`Buffer`], or a range of one. It is to a buffer what `[T]` is to a `Vec`.
///
/// A kernel that is given one sees only that range, indexed from zero. The borrow checker keeps what is written apart
/// from everything else, so two parts of one buffer can go to one launch, and two that might overlap do not compile.
///
/// ```
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// # let scale = context.compile(&kernel)?;
/// let mut values = context.upload(&[1.0f32, 2.0, 3.0, 4.0])?;
/// scale.launch(2, (10.0f32, values.slice_mut(1..3)?))?;
/// let (mut front, back) = values.split_at_mut(2)?;
/// front.copy_from_slice(&back)?;
/// assert_eq!(values.to_vec()?, [30.0, 4.0, 30.0, 4.0]);
/// # Ok::<(), devpick::Error>(())
/// ```
///
/// ```compile_fail,E0502
/// # fn overlap(copy: devpick::Program, mut values: devpick::Buffer<f32>) -> devpick::Result<()> {
/// copy.launch(4, (values.slice(0..4)?, values.slice_mut(2..6)?))
/// # }
/// ```
// One span, made unsized so that no `mem::swap` can move it out from under its borrow.
#[repr(transparent)]
pub struct Slice<T, P: Platform = Auto>(PhantomData<fn() -> T>, [Span<P>]);

/// A shared borrow of a range, which dereferences to a [`Slice`].
pub struct SliceRef<'a, T, P: Platform = Auto>(Span<P>, PhantomData<&'a Slice<T, P>>);

/// A mutable borrow of a range, which dereferences to a [`Slice`].
pub struct SliceMut<'a, T, P: Platform = Auto>(Span<P>, PhantomData<&'a mut Slice<T, P>>);

impl<T, P: Platform> Slice<T, P> {
    #[inline]
    pub(super) fn of(span: &Span<P>) -> &Self {
        // SAFETY: this type is a transparent wrapper of a slice of spans.
        unsafe { &*(ptr::from_ref(std::slice::from_ref(span)) as *const Self) }
    }

    #[inline]
    pub(super) fn of_mut(span: &mut Span<P>) -> &mut Self {
        // SAFETY: as in `of`.
        unsafe { &mut *(ptr::from_mut(std::slice::from_mut(span)) as *mut Self) }
    }

    #[inline]
    pub(super) fn span(&self) -> &Span<P> {
        &self.1[0]
    }
}

impl<T: Pod, P: Platform> Slice<T, P> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.span().bytes / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.span().bytes == 0
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context<P> {
        self.span().context()
    }

    pub(crate) fn is_recorded(&self) -> bool {
        self.span().is_recorded()
    }

    /// A range of it, which may start at any element.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<SliceRef<'_, T, P>> {
        Ok(SliceRef(self.range(range)?, PhantomData))
    }

    /// A range of it that can be written.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T, P>> {
        Ok(SliceMut(self.range(range)?, PhantomData))
    }

    /// The elements before `middle`, and the rest. Both can be used at once, in one launch or from two threads.
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(SliceMut<'_, T, P>, SliceMut<'_, T, P>)> {
        Ok((SliceMut(self.range(..middle)?, PhantomData), SliceMut(self.range(middle..)?, PhantomData)))
    }

    /// The same bytes as elements of another type, of which they must be a whole number.
    pub fn cast<U: Pod>(&self) -> Result<SliceRef<'_, U, P>> {
        Ok(SliceRef(self.retyped::<U>()?, PhantomData))
    }

    /// As [`Slice::cast`], to be written.
    pub fn cast_mut<U: Pod>(&mut self) -> Result<SliceMut<'_, U, P>> {
        Ok(SliceMut(self.retyped::<U>()?, PhantomData))
    }

    /// Sets every byte to zero.
    pub fn clear(&mut self) -> Result<()> {
        self.1[0].clear()
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.1[0].fill(bytemuck::bytes_of(&value))
    }

    /// Overwrites the elements from `offset` on with `data`. It does not wait for the kernels that are queued.
    pub fn write(&mut self, offset: usize, data: &[T]) -> Result<()> {
        self.part(offset, data.len())?.write(bytemuck::cast_slice(data))
    }

    /// Waits for queued work, and fills `into` with the elements from `offset` on.
    pub fn read(&self, offset: usize, into: &mut [T]) -> Result<()> {
        self.part(offset, into.len())?.read(bytemuck::cast_slice_mut(into))
    }

    /// Waits for queued work, and copies every element to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.span().to_vec()
    }

    /// Starts a copy to the host of what it holds after the work queued so far. It can be overwritten at once.
    pub fn download(&self) -> Pending<Vec<T>, P> {
        self.span().download()
    }

    /// A new buffer with the same elements, copied on the device.
    pub fn to_buffer(&self) -> Result<Buffer<T, P>> {
        let mut copy = Buffer::allocate(self.span().context(), self.len())?;
        copy.copy_from_slice(self).map(|()| copy)
    }

    /// Overwrites it with a slice of the same length, without leaving the device.
    pub fn copy_from_slice(&mut self, source: &Self) -> Result<()> {
        if source.len() != self.len() {
            fail!(Argument, "{} elements cannot be copied over {}", source.len(), self.len());
        }
        self.1[0].copy_from(source.span())
    }

    /// Copies `range` of it to the elements from `to` on. The two may overlap.
    pub fn copy_within(&mut self, range: impl RangeBounds<usize>, to: usize) -> Result<()> {
        let source = self.range(range)?;
        let (target, start) = (self.part(to, source.bytes / size_of::<T>())?, self.span().offset);
        self.1[0].copy_within(source.offset - start, target.offset - start, source.bytes)
    }

    pub(super) fn range(&self, range: impl RangeBounds<usize>) -> Result<Span<P>> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len().max(start),
        };
        let Some(count) = end.checked_sub(start) else { fail!(Argument, "the range {start}..{end} runs backwards") };
        self.part(start, count)
    }

    pub(super) fn part(&self, offset: usize, count: usize) -> Result<Span<P>> {
        if offset.checked_add(count).is_none_or(|end| end > self.len()) {
            fail!(Argument, "{count} elements from offset {offset} do not lie within a buffer of {}", self.len());
        }
        Ok(self.span().part(offset * size_of::<T>(), count * size_of::<T>()))
    }

    pub(super) fn retyped<U: Pod>(&self) -> Result<Span<P>> {
        const { assert!(size_of::<U>() > 0, "a buffer's elements must have a size") };
        let (bytes, size) = (self.span().bytes, size_of::<U>());
        if !bytes.is_multiple_of(size) {
            fail!(Argument, "{bytes} bytes are not a whole number of {size}-byte elements");
        }
        Ok(Span { element: element_of::<U>(), ..self.span().share() })
    }
}

impl<T, P: Platform> Deref for SliceRef<'_, T, P> {
    type Target = Slice<T, P>;

    fn deref(&self) -> &Slice<T, P> {
        Slice::of(&self.0)
    }
}

impl<T, P: Platform> Clone for SliceRef<'_, T, P> {
    fn clone(&self) -> Self {
        Self(self.0.share(), PhantomData)
    }
}

impl<T, P: Platform> Deref for SliceMut<'_, T, P> {
    type Target = Slice<T, P>;

    fn deref(&self) -> &Slice<T, P> {
        Slice::of(&self.0)
    }
}

impl<T, P: Platform> DerefMut for SliceMut<'_, T, P> {
    fn deref_mut(&mut self) -> &mut Slice<T, P> {
        Slice::of_mut(&mut self.0)
    }
}

macro_rules! debug {
    ($($name:ty),*) => {$(
        impl<T: Pod, P: Platform> fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let span = self.span();
                write!(f, "Slice({} x {} on {})", self.len(), span.element, span.context().device())
            }
        }
    )*};
}

debug!(Slice<T, P>, SliceRef<'_, T, P>, SliceMut<'_, T, P>);
