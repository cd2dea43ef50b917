//! Memory that a buffer shares with another library, such as the data of a NumPy array or of a PyTorch tensor.

use super::{Buffer, Context, element::element_of, span::Span};
#[cfg(any(feature = "cuda", feature = "native"))]
use crate::{Auto, platforms::OneOf4};
use crate::{Platform, Pod};
use std::ptr::NonNull;

impl<P: Platform> Context<P> {
    /// The caller's own elements as a buffer, with no copy. `None` unless the device works in this process's memory, as
    /// the native backend does.
    ///
    /// # Safety
    ///
    /// The elements outlive the buffer, and any sequence that uses it. They are aligned for the numbers that kernels
    /// find in them, and nothing else uses them during a call that is given the buffer.
    pub unsafe fn borrow_host<T: Pod>(&self, elements: NonNull<[T]>) -> Option<Buffer<T, P>> {
        let bytes = NonNull::slice_from_raw_parts(elements.cast(), elements.len() * size_of::<T>());
        // SAFETY: the caller's promise is the same.
        let span = unsafe { Span::borrow(self, bytes) }?;
        Some(Buffer::of(Span { element: element_of::<T>(), ..span }))
    }
}

#[cfg(feature = "cuda")]
impl Context<Auto> {
    /// Another library's CUDA memory as a buffer, with no copy. `None` unless [`Context::raw`] is CUDA's.
    ///
    /// All work on it goes to that stream. Dropping it waits for queued work, and frees nothing. As with any
    /// [slice](crate::Slice), a kernel is launched on a copy if the start is not aligned for it: to 256 bytes for C.
    ///
    /// # Safety
    ///
    /// `len` elements lie at `pointer` on this card, and outlive the buffer and any sequence that uses it. Other work
    /// on them is ordered with that stream.
    pub unsafe fn borrow_cuda<T: Pod>(&self, pointer: u64, len: usize) -> Option<Buffer<T>> {
        let Some(OneOf4::First(cuda)) = self.backend_context() else { return None };
        let bytes = len.checked_mul(size_of::<T>())?;
        // SAFETY: the caller's promise is the same, and the span leaves out what lies before the pointer.
        let (memory, offset) = unsafe { cuda.borrow(pointer, bytes) };
        let whole = Span::uncounted(self, crate::platforms::Either::First(OneOf4::First(memory)), offset + bytes);
        Some(Buffer::of(Span { element: element_of::<T>(), ..whole.part(offset, bytes) }))
    }
}

#[cfg(feature = "native")]
impl<T> Buffer<T, Auto> {
    /// Where it lies in this process's memory, if it is the native backend's and is not empty. The pointer may be used
    /// while the buffer lives, between the calls that are given the buffer.
    pub fn host_pointer(&self) -> Option<NonNull<T>> {
        let OneOf4::Fourth(memory) = self.backend_memory()? else { return None };
        NonNull::new(memory.raw().cast())
    }
}
