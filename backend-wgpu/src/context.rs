//! An opened device and its memory.

use crate::gpu::{Gpu, catch, creation_lock};
use crate::memory::{Owner, WORD, WgpuMemory};
use crate::program::WgpuProgram;
use crate::timer::{self, Timestamps};
use crate::{describe::describe_opened, id::Id, staging::Staging, stream::Stream, transfer::Transfer};
use devpick_core::backend::{Context, Launch};
use devpick_core::{Descriptor, ErrorKind, Result, fail, kernel::KernelSpec, text::Bytes};
use devpick_host::lock;
use std::sync::{Arc, Mutex};
use std::{fmt, mem::ManuallyDrop, time::Duration};
use wgpu::BufferUsages;

/// An opened adapter.
pub struct WgpuContext(ManuallyDrop<Arc<Opened>>);

struct Opened {
    queue: Mutex<(Stream, Staging)>,
    timestamps: Option<Timestamps>,
    gpu: Gpu,
}

impl Opened {
    /// Runs `work` with the queue to itself.
    #[inline]
    fn with<T>(&self, work: impl FnOnce(Transfer) -> Result<T>) -> Result<T> {
        let (stream, staging) = &mut *lock(&self.queue);
        self.gpu.guard(|| work(Transfer { gpu: &self.gpu, stream, staging }))
    }
}

impl Owner for Opened {
    fn retire(&self, memory: &WgpuMemory) {
        lock(&self.queue).0.retire(memory);
    }
}

impl WgpuContext {
    pub(crate) fn new(gpu: Gpu) -> Result<Self> {
        let (queue, timestamps) = (Mutex::new((Stream::new(&gpu)?, Staging::default())), Timestamps::new(&gpu)?);
        Ok(Self(ManuallyDrop::new(Arc::new(Opened { queue, timestamps, gpu }))))
    }

    /// Shares the application's device and its queue, and describes the device as it was opened.
    pub fn wrap(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<(Descriptor, Self)> {
        let Some(descriptor) = describe_opened(device) else { fail!(Driver, "the device cannot be described") };
        Ok((descriptor, Self::new(Gpu::shared(device.clone(), queue.clone()))?))
    }

    /// wgpu's own device. Unless it was wrapped, an error on it that no scope catches fails this context for good.
    pub fn device(&self) -> &wgpu::Device {
        &self.0.gpu.device
    }

    /// wgpu's own queue. Call [`Context::finish`] first, or a submission overtakes launches that are still batched.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.0.gpu.queue
    }
}

impl Context for WgpuContext {
    type Memory = WgpuMemory;
    type Program = WgpuProgram;

    fn allocate(&self, bytes: usize) -> Result<WgpuMemory> {
        let limit = self.0.gpu.limits.max_buffer_size;
        let Some(size) = bytes.checked_next_multiple_of(WORD).filter(|&size| size as u64 <= limit) else {
            fail!(OutOfMemory, "a buffer holds at most {}, and {} were asked for", Bytes(limit), Bytes(bytes as u64));
        };
        let buffer = self.0.with(|Transfer { gpu, stream, .. }| {
            let allocate = || gpu.buffer(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
            if stream.holds_much_dropped_memory() {
                stream.finish(gpu)?;
            }
            match allocate() {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => stream.finish(gpu).and_then(|()| allocate()),
                result => result,
            }
        })?;
        Ok(WgpuMemory { buffer, bytes, id: Id::new(), owner: Arc::<Opened>::downgrade(&self.0) })
    }

    fn clear(&self, memory: &mut WgpuMemory, _: usize) -> Result<()> {
        self.0.with(|queue| queue.stream.encode(queue.gpu, |encoder| encoder.clear_buffer(&memory.buffer, 0, None)))
    }

    fn write(&self, memory: &mut WgpuMemory, offset: usize, data: &[u8]) -> Result<()> {
        self.0.with(|mut queue| queue.write(memory, offset, data))
    }

    fn read(&self, memory: &WgpuMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.0.with(|mut queue| queue.read(&memory.buffer, offset, into))
    }

    fn copy(&self, from: (&WgpuMemory, usize), to: (&mut WgpuMemory, usize), bytes: usize) -> Result<()> {
        self.0.with(|mut queue| queue.copy(from, (to.0, to.1), bytes))
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<WgpuProgram> {
        WgpuProgram::new(&self.0.gpu, kernel)
    }

    unsafe fn launch(&self, program: &WgpuProgram, launch: Launch<'_, WgpuMemory>) -> Result<()> {
        let dispatch = program.plan(&self.0.gpu, &launch)?;
        self.0.with(|queue| queue.stream.dispatch(queue.gpu, &dispatch, launch.arguments, None))
    }

    unsafe fn time(&self, program: &WgpuProgram, launch: Launch<'_, WgpuMemory>) -> Result<Option<Duration>> {
        let dispatch = program.plan(&self.0.gpu, &launch)?;
        self.0.with(|queue| timer::time(queue, self.0.timestamps.as_ref(), &dispatch, launch.arguments)).map(Some)
    }

    fn finish(&self) -> Result<()> {
        self.0.with(|queue| queue.stream.finish(queue.gpu))
    }
}

impl Drop for WgpuContext {
    fn drop(&mut self) {
        // Waiting here keeps a long kernel from holding up other threads at the creation lock.
        if let Err(error) = self.finish() {
            log::debug!("closing a failed device: {error}");
        }
        // SAFETY: the field is not used again.
        let opened = unsafe { ManuallyDrop::take(&mut self.0) };
        let _destroying = creation_lock();
        if let Err(panic) = catch(|| drop(opened)) {
            log::warn!("closing a device failed: {panic}");
        }
    }
}

impl fmt::Debug for WgpuContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WgpuContext({})", self.device().adapter_info().name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Wgpu;
    use devpick_core::backend::{Device, Platform};

    #[test]
    #[ignore = "needs a wgpu device"]
    fn a_wrapped_device_keeps_its_limits_and_its_handler() {
        let adapter = Wgpu::new().raw_adapter(Wgpu::new().inventory().devices().next().unwrap()).unwrap();
        let wrap = || {
            let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
            WgpuContext::wrap(&device, &queue).unwrap()
        };
        let (descriptor, context) = wrap();
        assert_eq!((descriptor.f64, descriptor.limits.workgroup_invocations), (Some(false), Some(256)));
        let mut memory = context.allocate(8).unwrap();
        // The default handler panics: on an error of the application, and never on one of ours.
        assert!(catch(|| context.queue().write_buffer(memory.raw(), 8, &[0; 8])).is_err());
        context.finish().unwrap();
        context.write(&mut memory, 8, &[1; 8]).unwrap();
        assert_eq!(context.read(&memory, 0, &mut [0; 8]).unwrap_err().kind(), ErrorKind::Driver);

        let (_, context) = wrap();
        let memory = context.allocate(8).unwrap();
        context.device().destroy();
        assert!(context.read(&memory, 0, &mut [0; 8]).is_err());
    }

    fn open() -> WgpuContext {
        let inventory = Wgpu::new().inventory();
        Wgpu::new().device(inventory.devices().next().expect("an adapter")).unwrap().open().unwrap()
    }

    #[test]
    #[ignore = "needs a wgpu device"]
    fn a_lost_device_stays_lost() {
        let context = open();
        let mut memory = context.allocate(8).unwrap();
        context.write(&mut memory, 0, &[1; 8]).unwrap();
        context.device().destroy();
        assert_eq!(context.read(&memory, 0, &mut [0; 8]).unwrap_err().kind(), ErrorKind::DeviceLost);
        assert_eq!(context.allocate(8).unwrap_err().kind(), ErrorKind::DeviceLost);
        assert_eq!(context.finish().unwrap_err().kind(), ErrorKind::DeviceLost);
    }

    #[test]
    #[ignore = "needs a wgpu device"]
    fn work_that_did_not_run_is_no_success() {
        use devpick_core::backend::{Argument, Binding};
        let source = "@group(0) @binding(0) var<storage, read_write> x: u32;
            @compute @workgroup_size(1) fn main() { x++; }";
        let kernel = devpick_wgsl::check(devpick_core::kernel::Source::new(source)).unwrap();
        for is_read in [false, true] {
            let context = open();
            let (program, memory) = (context.compile(&kernel).unwrap(), context.allocate(4).unwrap());
            let arguments = [Argument::Buffer(Binding::new(&memory, 4))];
            // SAFETY: the kernel takes one word.
            let launch = || unsafe { context.launch(&program, Launch::new([1; 3], &arguments)) }.unwrap();
            launch();
            lock(&context.0.queue).0.abandon_pass(&context.0.gpu);
            launch();
            let error = if is_read { context.read(&memory, 0, &mut [0; 4]) } else { context.finish() }.unwrap_err();
            assert!(error.kind() == ErrorKind::DeviceLost && error.to_string().contains("watchdog"), "{error}");
        }
    }

    #[test]
    #[ignore = "needs a wgpu device"]
    fn a_discarded_batch_is_reported_and_a_refused_allocation_is_harmless() {
        let context = open();
        assert_eq!(context.allocate(usize::MAX / 2).unwrap_err().kind(), ErrorKind::OutOfMemory);
        let mut memory = context.allocate(8).unwrap();
        context.write(&mut memory, 8, &[1; 8]).unwrap();
        for _ in 0..2 {
            assert_eq!(context.read(&memory, 0, &mut [0; 8]).unwrap_err().kind(), ErrorKind::Driver);
        }
    }
}
