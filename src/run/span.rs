//! Bytes on a device, with no Rust type: an allocation, and a range of it.
//!
//! A `&mut Span` is the right to change its bytes, which is what makes the backends' `unsafe` methods sound here.
//! [`Span::part`] makes a second span of the same bytes, so whoever calls it lends only the rights that they have.

use super::context::{Connection, Memory};
use super::observer::Call;
use super::{Context, Pending, capture::Turn, step::Step};
use crate::{Error, ErrorKind, Platform, Pod, Result};
use devpick_core::backend::{Binding, Context as _, Download, Signaled};
use devpick_core::{fail, kernel::Element, text::Bytes};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, RwLockReadGuard};

/// How much of a pattern is uploaded, before the device doubles it.
const FILL_SEED_BYTES: usize = 64 << 10;

pub(super) struct Allocation<P: Platform> {
    /// `None` when empty, as most drivers cannot allocate nothing.
    pub memory: Option<Memory<P>>,
    pub context: Context<P>,
    pub bytes: usize,
    /// Whether the pool counts it, as it does all but the caller's own memory.
    is_counted: bool,
    /// Whether it is to be freed in the end, and not passed on to another buffer.
    pub is_single_use: AtomicBool,
    /// Whether a sequence may use it, which then needs no borrow of it.
    pub is_recorded: AtomicBool,
}

impl<P: Platform> Drop for Allocation<P> {
    fn drop(&mut self) {
        let Some(memory) = self.memory.take().filter(|_| self.is_counted) else { return };
        match self.context.pool() {
            Ok(pool) if *self.is_single_use.get_mut() => pool.write_off(self.bytes),
            Ok(pool) => pool.recycle(self.bytes, memory),
            // It belongs to the process that this one was forked from.
            Err(_) => std::mem::forget(memory),
        }
    }
}

pub(super) struct Span<P: Platform> {
    pub allocation: Arc<Allocation<P>>,
    pub offset: usize,
    pub bytes: usize,
    pub element: Element,
}

impl<P: Platform> Span<P> {
    /// Its contents are unspecified.
    pub fn allocate(context: &Context<P>, bytes: usize, element: Element) -> Result<Self> {
        let device = context.device();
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
        let memory = (bytes > 0).then(|| pool.take_or(bytes, || context.noting_loss(backend.allocate(bytes))));
        Ok(Self::whole(context, memory.transpose()?, bytes, element, true))
    }

    /// The caller's own bytes, if the device works on those where they lie.
    ///
    /// # Safety
    ///
    /// As for `Context::borrow_host`. The bytes outlive any recording of the span, which is changed only if they may be.
    pub unsafe fn borrow(context: &Context<P>, bytes: std::ptr::NonNull<[u8]>) -> Option<Self> {
        // SAFETY: the caller's promise is the same.
        let memory = unsafe { context.backend().ok()?.borrow_host(bytes) }?;
        Some(Self::uncounted(context, memory, bytes.len()))
    }

    /// All of some memory that the pool did not give.
    pub fn uncounted(context: &Context<P>, memory: Memory<P>, bytes: usize) -> Self {
        Self::whole(context, Some(memory), bytes, Element::Bytes, false)
    }

    fn whole(
        context: &Context<P>,
        memory: Option<Memory<P>>,
        bytes: usize,
        element: Element,
        is_counted: bool,
    ) -> Self {
        let (context, is_single_use, is_recorded) = (context.clone(), false.into(), false.into());
        let allocation = Arc::new(Allocation { memory, context, bytes, is_counted, is_single_use, is_recorded });
        Self { allocation, offset: 0, bytes, element }
    }

    #[inline]
    pub fn context(&self) -> &Context<P> {
        &self.allocation.context
    }

    /// So many of its bytes, from `offset` on.
    pub fn part(&self, offset: usize, bytes: usize) -> Self {
        assert!(offset.checked_add(bytes).is_some_and(|end| end <= self.bytes));
        Self { allocation: Arc::clone(&self.allocation), offset: self.offset + offset, bytes, element: self.element }
    }

    /// All of its bytes, as [`Span::part`] gives them.
    pub fn share(&self) -> Self {
        self.part(0, self.bytes)
    }

    /// `None` if its allocation is empty.
    #[inline]
    pub fn binding(&self) -> Option<Binding<'_, Memory<P>>> {
        Some(Binding::of_range(self.allocation.memory.as_ref()?, self.offset, self.bytes))
    }

    /// `None` if there is nothing to copy.
    fn range(&self) -> Option<Binding<'_, Memory<P>>> {
        self.binding().filter(|range| range.bytes > 0)
    }

    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.allocation.is_recorded.load(Relaxed)
    }

    fn turn(&self) -> Option<Turn<RwLockReadGuard<'_, ()>>> {
        self.context().sequences().turn(self.is_recorded())
    }

    pub fn write(&mut self, data: &[u8]) -> Result<()> {
        if !self.context().sequences().is_recording() {
            return self.write_now(data);
        }
        let mut kept = Self::allocate(self.context(), data.len(), self.element)?;
        kept.write_now(data).and_then(|()| self.copy_from(&kept))
    }

    fn write_now(&mut self, data: &[u8]) -> Result<()> {
        assert_eq!(data.len(), self.bytes);
        let (Some(to), context, _turn) = (self.range(), self.context(), self.turn()) else { return Ok(()) };
        // SAFETY: the range is ours alone.
        context
            .transfer("upload", to.bytes, Call::Write, |backend| unsafe { backend.write(to.memory, to.offset, data) })
    }

    pub fn read(&self, into: &mut [u8]) -> Result<()> {
        self.context().sequences().refuse_while_recording("a read")?;
        assert_eq!(into.len(), self.bytes);
        let (Some(from), context, _turn) = (self.range(), self.context(), self.turn()) else { return Ok(()) };
        // SAFETY: nobody else has the right to change the range, and no sequence is running on it.
        let read = |backend: &Connection<P>| unsafe { backend.read(from.memory, from.offset, into) };
        context.waiting(|| context.transfer("read", from.bytes, Call::Wait, read))
    }

    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let mut values = room_for(self.bytes)?;
        self.read(bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }

    pub fn download<T: Pod>(&self) -> Pending<Vec<T>, P> {
        let bytes = self.bytes;
        self.download_as(move |download| {
            let mut values = room_for(bytes)?;
            download.copy_to(bytemuck::cast_slice_mut(&mut values));
            Ok(values)
        })
    }

    /// `convert` makes the result of the bytes, once they have arrived.
    pub fn download_as<T>(
        &self,
        convert: impl FnOnce(Arc<dyn Download>) -> Result<T> + Send + Sync + 'static,
    ) -> Pending<T, P> {
        let (context, _turn) = (self.context(), self.turn());
        Pending::start(context, "a download", || {
            let start = |from: Binding<_>| {
                // SAFETY: as in `read`.
                context.transfer("download", from.bytes, Call::Write, |backend| unsafe { backend.download(from) })
            };
            let download: Arc<dyn Download> =
                self.range().map_or_else(|| Ok(Box::new(Signaled::default()) as _), start)?.into();
            Ok((Arc::clone(&download) as _, Box::new(move || convert(download))))
        })
    }

    pub fn clear(&mut self) -> Result<()> {
        if self.bytes == 0 { Ok(()) } else { Step::Clear(self.share()).submit(self.context()) }
    }

    /// The source has the same size, and does not overlap.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        if !self.context().is(source.context()) {
            fail!(Argument, "the source of a copy belongs to another context");
        }
        assert_eq!(source.bytes, self.bytes);
        if self.bytes == 0 { Ok(()) } else { Step::Copy(source.share(), self.share()).submit(self.context()) }
    }

    /// Copies `bytes` from one of its offsets to another. Where they overlap, that is by way of a spare buffer.
    pub fn copy_within(&mut self, from: usize, to: usize, bytes: usize) -> Result<()> {
        let (source, mut target, _turn) = (self.part(from, bytes), self.part(to, bytes), self.turn());
        match from.abs_diff(to) {
            0 => Ok(()),
            distance if distance >= bytes => target.copy_from(&source),
            _ => target.copy_from(&source.duplicate(bytes)?),
        }
    }

    /// A copy at the start of a new allocation of `capacity` bytes, whose others are zero.
    pub fn duplicate(&self, capacity: usize) -> Result<Self> {
        let whole = Self::allocate(self.context(), capacity, self.element)?;
        let mut copy = whole.part(0, self.bytes);
        whole.part(self.bytes, capacity - self.bytes).clear()?;
        copy.copy_from(self).map(|()| copy)
    }

    /// Repeats `pattern`, whose size divides this one's.
    pub fn fill(&mut self, pattern: &[u8]) -> Result<()> {
        if pattern.iter().all(|&byte| byte == 0) {
            return self.clear();
        }
        // Four at a time make whole words, which are all that some devices copy by themselves.
        let count = (FILL_SEED_BYTES / pattern.len() / 4 * 4).max(4).min(self.bytes / pattern.len());
        let (mut done, _turn) = (count * pattern.len(), self.turn());
        self.part(0, done).write(&pattern.repeat(count))?;
        while done < self.bytes {
            let more = done.min(self.bytes - done);
            self.part(done, more).copy_from(&self.part(0, more))?;
            done += more;
        }
        Ok(())
    }
}

fn room_for<T: Pod>(bytes: usize) -> Result<Vec<T>> {
    let no_room = |()| Error::new(ErrorKind::OutOfMemory, "the host has no room for a copy of the buffer");
    bytemuck::allocation::try_zeroed_vec(bytes / size_of::<T>()).map_err(no_room)
}
