//! An opened device.

use super::{Binding, Command, Download, Fence, HostMemory, Launch, RangeLimits, Recording, Signaled};
use crate::{Error, ErrorKind, Result, fail, kernel::KernelSpec};
use std::ptr::NonNull;

/// The most that the provided methods hold on the host at a time.
const CHUNK_BYTES: usize = 4 << 20;

/// An opened device that acts as one in-order queue, usable from any number of threads at once.
///
/// Six methods are required. The others have defaults that are right for any backend, and are overridden for speed.
///
/// # Order
///
/// Each call sees the effects of every call that returned before it began. Only [`read`](Context::read) and
/// [`finish`](Context::finish) must wait for the device. The others may queue their work, and a failure of that work
/// is then reported by the next call that waits, or by a later [`Fence`].
///
/// # Lifetimes
///
/// Memory, programs, fences and recordings may be dropped while queued work still uses them, so a backend keeps what
/// it needs. devpick drops them before their context.
///
/// # Arguments
///
/// Offsets and sizes are in bytes, and have no alignment. devpick passes only ranges that lie within this context's
/// own memory, and makes no copy of zero bytes and no launch of an empty grid.
///
/// Several threads may be given parts of one allocation. So memory is always passed by `&`, and each method that
/// touches it is `unsafe`: its caller keeps conflicting calls away from the range until the call returns.
///
/// # Errors
///
/// | Kind | Means | Afterwards |
/// | --- | --- | --- |
/// | [`OutOfMemory`](crate::ErrorKind::OutOfMemory) | There is no room now | The context works. devpick frees what it can, and may ask again |
/// | [`Build`](crate::ErrorKind::Build), [`Limit`](crate::ErrorKind::Limit) | This device cannot take this kernel | The context works |
/// | [`DeviceLost`](crate::ErrorKind::DeviceLost) | Buffers can no longer be trusted | Every later call fails too: see [`StickyError`](super::StickyError) |
/// | [`Driver`](crate::ErrorKind::Driver) | Anything else | |
pub trait Context: Send + Sync + 'static {
    /// An allocation on the device. Dropping it frees it.
    type Memory: Send + Sync + 'static;
    /// A compiled kernel. Several threads may launch one at once.
    type Program: Send + Sync + 'static;

    /// Allocates memory whose contents are unspecified.
    fn allocate(&self, bytes: usize) -> Result<Self::Memory>;

    /// Copies from the host. `data` is not used after the call returns.
    ///
    /// # Safety
    ///
    /// Nothing else uses the range during this call.
    unsafe fn write(&self, memory: &Self::Memory, offset: usize, data: &[u8]) -> Result<()>;

    /// Waits for queued work, and copies to the host.
    ///
    /// # Safety
    ///
    /// Nothing changes the range during this call.
    unsafe fn read(&self, memory: &Self::Memory, offset: usize, into: &mut [u8]) -> Result<()>;

    /// Compiles a kernel whose [needs](KernelSpec::needs) the device meets.
    ///
    /// The program must mean what the WGSL means, which includes that a read out of bounds gives zero and such a write
    /// does nothing. What `devpick-wgsl` makes of the kernel, its IR or its C, already does.
    fn compile(&self, kernel: &KernelSpec) -> Result<Self::Program>;

    /// Runs or queues a launch. A backend that queues blocks here when that is needed to bound the queue's memory.
    ///
    /// # Safety
    ///
    /// - The program and all memory belong to this context.
    /// - There is one argument for each parameter of the kernel: a value of exactly its size for a uniform, and
    ///   otherwise a binding. Each has passed [`Parameter::check_size`](crate::kernel::Parameter::check_size).
    /// - A binding is a whole allocation, or a range within [`Context::range_limits`], or the start of an
    ///   allocation that has room for one element where the binding has none.
    /// - The grid has passed [`Signature::check_groups`](crate::kernel::Signature::check_groups), and is not empty.
    /// - A range that the kernel may write overlaps no other, and nothing else uses it during this call. Nothing
    ///   changes the other ranges meanwhile.
    unsafe fn launch(&self, program: &Self::Program, launch: Launch<'_, Self::Memory>) -> Result<()>;

    /// Waits for all queued work.
    fn finish(&self) -> Result<()>;

    /// Sets a range to zero. The default writes zeros from the host.
    ///
    /// # Safety
    ///
    /// As for [`Context::write`].
    unsafe fn clear(&self, range: Binding<'_, Self::Memory>) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { clear_by_writing(self, range) }
    }

    /// Copies between two ranges of one size, which may lie in one allocation. The default goes through the host.
    ///
    /// # Safety
    ///
    /// Nothing else uses `to` or changes `from` during this call, and the two do not overlap.
    unsafe fn copy(&self, from: Binding<'_, Self::Memory>, to: Binding<'_, Self::Memory>) -> Result<()> {
        let mut chunk = vec![0; to.bytes.min(CHUNK_BYTES)];
        (0..to.bytes).step_by(CHUNK_BYTES).try_for_each(|done| {
            chunk.truncate(to.bytes - done);
            // SAFETY: these are parts of the caller's ranges.
            unsafe {
                self.read(from.memory, from.offset + done, &mut chunk)?;
                self.write(to.memory, to.offset + done, &chunk)
            }
        })
    }

    /// Which slices `program` takes as they lie. For any other, devpick launches on a copy.
    fn range_limits(&self, program: &Self::Program) -> RangeLimits {
        let _ = program;
        RangeLimits::PREFIXES
    }

    /// Queues a command without waiting, and returns a fence that will know its [time](Fence::device_time).
    ///
    /// The default queues nothing and returns `None`, on which devpick times the command from the host.
    ///
    /// # Safety
    ///
    /// As for the command's own method.
    unsafe fn time(&self, command: Command<'_, Self::Memory, Self::Program>) -> Result<Option<Box<dyn Fence>>> {
        let _ = command;
        Ok(None)
    }

    /// Marks the end of the work queued so far, and has the device start on that. The default waits for it here.
    fn fence(&self) -> Result<Box<dyn Fence>> {
        self.finish()?;
        Ok(Box::new(Signaled::default()))
    }

    /// Starts a copy to the host of what a range holds after the work queued so far. The default reads it here.
    ///
    /// # Safety
    ///
    /// As for [`Context::read`].
    unsafe fn download(&self, range: Binding<'_, Self::Memory>) -> Result<Box<dyn Download>> {
        let mut bytes = Vec::new();
        let no_room = |_| Error::new(ErrorKind::OutOfMemory, "the host has no room for a copy of the buffer");
        bytes.try_reserve_exact(range.bytes).map_err(no_room)?;
        bytes.resize(range.bytes, 0);
        // SAFETY: the caller's promise is the same.
        unsafe { self.read(range.memory, range.offset, &mut bytes) }?;
        Ok(Box::new(Signaled { bytes, ..Signaled::default() }))
    }

    /// Zeroed host memory that the device copies to and from at full speed. `None` if any memory is as good.
    fn allocate_host(&self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        let _ = bytes;
        Ok(None)
    }

    /// As [`Context::download`], straight into the caller's memory. `None` if the device cannot reach that.
    ///
    /// # Safety
    ///
    /// As for [`Context::read`]. `into` can be written, and nothing else uses it, until a wait for the fence has returned.
    unsafe fn download_into(
        &self,
        memory: &Self::Memory,
        offset: usize,
        into: NonNull<[u8]>,
    ) -> Result<Option<Box<dyn Fence>>> {
        let _ = (memory, offset, into);
        Ok(None)
    }

    /// The caller's own bytes as memory, for a device that is the host. A backend that offers this runs each launch
    /// to its end before it returns, and fails one only before it has changed anything.
    ///
    /// # Safety
    ///
    /// The bytes outlive the result, are changed only through it meanwhile, and are aligned for the numbers in them.
    unsafe fn borrow_host(&self, bytes: NonNull<[u8]>) -> Option<Self::Memory> {
        let _ = bytes;
        None
    }

    /// Prepares commands to be [replayed](Context::replay) more cheaply than they are queued one by one. With `None`,
    /// devpick does the latter. `previous` was made of the same commands with other uniforms, and may be reused.
    ///
    /// # Safety
    ///
    /// Each command is fit for its own method, except that others may use its memory for now.
    unsafe fn record(
        &self,
        commands: &[Command<'_, Self::Memory, Self::Program>],
        previous: Option<Recording>,
    ) -> Result<Option<Recording>> {
        let _ = (commands, previous);
        Ok(None)
    }

    /// Queues what [`Context::record`] prepared. A backend overrides both or neither.
    ///
    /// # Safety
    ///
    /// The recording is this context's, its memory and programs still live, and nothing else uses that memory during
    /// this call.
    unsafe fn replay(&self, recording: &mut Recording) -> Result<()> {
        let _ = recording;
        fail!(Driver, "this backend makes recordings, and cannot replay them")
    }
}

/// The default of [`Context::clear`], for a backend that can do better only at times.
///
/// # Safety
///
/// As for [`Context::write`].
pub unsafe fn clear_by_writing<C: Context + ?Sized>(context: &C, range: Binding<'_, C::Memory>) -> Result<()> {
    let zeros = vec![0; range.bytes.min(CHUNK_BYTES)];
    (0..range.bytes).step_by(CHUNK_BYTES).try_for_each(|done| {
        // SAFETY: it is a part of the caller's range.
        unsafe { context.write(range.memory, range.offset + done, &zeros[..zeros.len().min(range.bytes - done)]) }
    })
}
