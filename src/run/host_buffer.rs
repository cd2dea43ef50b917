use super::Context;
use crate::{Auto, Platform, Pod, Result};
use devpick_core::backend::{Context as _, HostMemory};
use devpick_host::{fork::ProcessBound, heap::HeapMemory};
use std::ops::{Deref, DerefMut};
use std::{fmt, marker::PhantomData, ptr::NonNull};

/// A slice on the host that one device copies to and from at full speed. [`Context::host_buffer`] makes one.
///
/// Pass it, or any part of it, wherever a slice goes: to [`Slice::write`](crate::Slice::write),
/// [`Slice::read`](crate::Slice::read) or a [`Job`](crate::Job). On a card it is page-locked, which takes about as long
/// as copying it twice, so it is for memory that is used many times. A forked child cannot use that kind, and panics.
///
/// ```
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// let mut frame = context.host_buffer::<f32>(4)?;
/// frame[1] = 5.0;
/// context.upload(&frame)?.read(1, &mut frame[3..])?;
/// assert_eq!(*frame, [0.0, 5.0, 0.0, 5.0]);
/// # Ok::<(), devpick::Error>(())
/// ```
pub struct HostBuffer<T, P: Platform = Auto> {
    /// Declared first, to be dropped before its context.
    memory: ProcessBound<Box<dyn HostMemory>>,
    len: usize,
    context: Context<P>,
    element: PhantomData<T>,
}

impl<P: Platform> Context<P> {
    /// `len` zeros in host memory that this device reaches at full speed. Where any will do, it is ordinary memory.
    pub fn host_buffer<T: Pod>(&self, len: usize) -> Result<HostBuffer<T, P>> {
        let bytes = len.saturating_mul(size_of::<T>());
        let special = if bytes > 0 { self.noting_loss(self.backend()?.allocate_host(bytes))? } else { None };
        let suits = |memory: &NonNull<[u8]>| memory.len() >= bytes && memory.cast::<T>().is_aligned();
        let memory = match special.filter(|memory| suits(&memory.bytes())) {
            Some(memory) => self.bound_to_process(memory),
            None => ProcessBound::new(Box::new(HeapMemory::aligned(bytes, align_of::<T>())?) as _, None),
        };
        Ok(HostBuffer { memory, len, context: self.clone(), element: PhantomData })
    }
}

impl<T, P: Platform> HostBuffer<T, P> {
    fn elements(&self) -> NonNull<[T]> {
        let memory = self.memory.get().expect("page-locked memory stays with the parent at a fork");
        NonNull::slice_from_raw_parts(memory.bytes().cast(), self.len)
    }
}

impl<T: Pod, P: Platform> Deref for HostBuffer<T, P> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is ours, initialised, aligned and large enough, and any bytes are a `T`.
        unsafe { self.elements().as_ref() }
    }
}

impl<T: Pod, P: Platform> DerefMut for HostBuffer<T, P> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { self.elements().as_mut() }
    }
}

impl<T, P: Platform> fmt::Debug for HostBuffer<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostBuffer({} elements for {})", self.len, self.context.device())
    }
}
