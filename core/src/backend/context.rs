//! An opened device.

use super::Launch;
use crate::{Result, kernel::KernelSpec};
use std::time::Duration;

/// The most that the provided methods hold on the host at a time.
const CHUNK_BYTES: usize = 4 << 20;

/// An opened device with one in-order queue, usable from any number of threads at once.
///
/// # Order
///
/// Each call sees the effects of every call that returned before it began. Only [`read`](Context::read),
/// [`time`](Context::time) and [`finish`](Context::finish) must wait for the device. The others may queue their work,
/// and a failure of that work is then reported by the next call that waits.
///
/// # Lifetimes
///
/// Memory and programs may be dropped while queued work still uses them, so a backend keeps what it needs. devpick
/// drops them before their context.
///
/// # Arguments
///
/// Offsets and sizes are in bytes, and have no alignment. devpick passes only ranges that lie within this context's
/// own memory, and makes no call for zero bytes or an empty grid.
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
    fn write(&self, memory: &mut Self::Memory, offset: usize, data: &[u8]) -> Result<()>;

    /// Waits for queued work, and copies to the host.
    fn read(&self, memory: &Self::Memory, offset: usize, into: &mut [u8]) -> Result<()>;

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
    /// - There is one argument for each parameter of the kernel: a value of exactly its size for a uniform, and otherwise
    ///   a binding of a whole allocation. Each has passed [`Parameter::check_size`](crate::kernel::Parameter::check_size).
    /// - The grid has passed [`Signature::check_groups`](crate::kernel::Signature::check_groups), and is not empty.
    /// - Memory that the kernel may write is bound once, and nothing else uses it during this call.
    unsafe fn launch(&self, program: &Self::Program, launch: Launch<'_, Self::Memory>) -> Result<()>;

    /// Waits for all queued work.
    fn finish(&self) -> Result<()>;

    /// Sets a whole allocation, whose size is `bytes`, to zero. The default writes zeros from the host.
    fn clear(&self, memory: &mut Self::Memory, bytes: usize) -> Result<()> {
        clear_by_writing(self, memory, bytes)
    }

    /// Copies between two allocations, each given with an offset. The default goes through the host.
    fn copy(&self, from: (&Self::Memory, usize), to: (&mut Self::Memory, usize), bytes: usize) -> Result<()> {
        let mut chunk = vec![0; bytes.min(CHUNK_BYTES)];
        (0..bytes).step_by(CHUNK_BYTES).try_for_each(|done| {
            chunk.truncate(bytes - done);
            self.read(from.0, from.1 + done, &mut chunk)?;
            self.write(to.0, to.1 + done, &chunk)
        })
    }

    /// Runs a launch to its end, and returns the time that it alone took by the device's clock.
    ///
    /// The default launches nothing and returns `None`, on which devpick times the launch from the host.
    ///
    /// # Safety
    ///
    /// As for [`Context::launch`].
    unsafe fn time(&self, program: &Self::Program, launch: Launch<'_, Self::Memory>) -> Result<Option<Duration>> {
        let _ = (program, launch);
        Ok(None)
    }
}

/// The default of [`Context::clear`], for a backend that can do better on only some devices.
pub fn clear_by_writing<C: Context + ?Sized>(context: &C, memory: &mut C::Memory, bytes: usize) -> Result<()> {
    let zeros = vec![0; bytes.min(CHUNK_BYTES)];
    let mut offsets = (0..bytes).step_by(CHUNK_BYTES);
    offsets.try_for_each(|offset| context.write(memory, offset, &zeros[..zeros.len().min(bytes - offset)]))
}
