//! An opened device and its memory.

use crate::gpu::{Gpu, catch, creation_lock};
use crate::memory::{Owner, WORD, WgpuMemory};
use crate::program::WgpuProgram;
use crate::{
    describe::describe_opened, id::Id, sequence::Sequence, stream::Stream, timer::Timestamps, transfer::Queue,
};
use devpick_core::backend::{Binding, Command, Context, Download, Fence, Launch, RangeLimits, Recording};
use devpick_core::{Descriptor, ErrorKind, Result, fail, kernel::KernelSpec, text::Bytes};
use devpick_host::{lock, staging::Pieces};
use std::{fmt, mem::ManuallyDrop, sync::Arc};
use wgpu::BufferUsages;

type WgpuCommand<'a> = Command<'a, WgpuMemory, WgpuProgram>;

/// An opened adapter.
pub struct WgpuContext(ManuallyDrop<Arc<Opened>>);

struct Opened {
    timestamps: Option<Timestamps>,
    queue: Queue,
}

impl Owner for Opened {
    fn retire(&self, memory: &WgpuMemory) {
        lock(&self.queue.stream).retire(memory);
    }
}

impl WgpuContext {
    pub(crate) fn new(gpu: Gpu) -> Result<Self> {
        let (timestamps, queue) = (Timestamps::new(&gpu)?, Queue::new(gpu)?);
        Ok(Self(ManuallyDrop::new(Arc::new(Opened { timestamps, queue }))))
    }

    fn gpu(&self) -> &Gpu {
        &self.0.queue.gpu
    }

    #[inline]
    fn with_queue<T>(&self, work: impl FnOnce(&Queue) -> Result<T>) -> Result<T> {
        self.gpu().guard(|| work(&self.0.queue))
    }

    /// Runs `work` with the stream to itself.
    #[inline]
    fn with_stream<T>(&self, work: impl FnOnce(&mut Stream) -> Result<T>) -> Result<T> {
        self.with_queue(|queue| work(&mut lock(&queue.stream)))
    }

    /// Shares the application's device and its queue, and describes the device as it was opened.
    pub fn wrap(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<(Descriptor, Self)> {
        let Some(descriptor) = describe_opened(device) else { fail!(Driver, "the device cannot be described") };
        Ok((descriptor, Self::new(Gpu::shared(device.clone(), queue.clone()))?))
    }

    /// wgpu's own device. Unless it was wrapped, an error on it that no scope catches fails this context for good.
    pub fn device(&self) -> &wgpu::Device {
        &self.gpu().device
    }

    /// wgpu's own queue. Call [`Context::finish`] first, or a submission overtakes launches that are still batched.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.gpu().queue
    }
}

impl Context for WgpuContext {
    type Memory = WgpuMemory;
    type Program = WgpuProgram;

    fn allocate(&self, bytes: usize) -> Result<WgpuMemory> {
        let limit = self.gpu().limits.max_buffer_size;
        let Some(size) = bytes.checked_next_multiple_of(WORD).filter(|&size| size as u64 <= limit) else {
            fail!(OutOfMemory, "a buffer holds at most {}, and {} were asked for", Bytes(limit), Bytes(bytes as u64));
        };
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let buffer = self.with_queue(|queue| {
            if lock(&queue.stream).holds_much_dropped_memory() {
                queue.finish()?;
            }
            match queue.gpu.buffer(size, usage) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    queue.finish().and_then(|()| queue.gpu.buffer(size, usage))
                }
                result => result,
            }
        })?;
        Ok(WgpuMemory { buffer, bytes, id: Id::new(), owner: Arc::<Opened>::downgrade(&self.0) })
    }

    unsafe fn clear(&self, range: Binding<'_, WgpuMemory>) -> Result<()> {
        self.with_queue(|queue| queue.clear(range))
    }

    unsafe fn write(&self, memory: &WgpuMemory, offset: usize, data: &[u8]) -> Result<()> {
        self.with_queue(|queue| queue.write(memory, offset, data))
    }

    unsafe fn read(&self, memory: &WgpuMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.with_queue(|queue| queue.read(&memory.buffer, offset, into))
    }

    unsafe fn copy(&self, from: Binding<'_, WgpuMemory>, to: Binding<'_, WgpuMemory>) -> Result<()> {
        self.with_queue(|queue| queue.copy(from, to))
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<WgpuProgram> {
        WgpuProgram::new(self.gpu(), kernel)
    }

    unsafe fn launch(&self, program: &WgpuProgram, launch: Launch<'_, WgpuMemory>) -> Result<()> {
        let dispatch = program.plan(self.gpu(), &launch)?;
        self.with_stream(|stream| stream.dispatch(&dispatch, launch.arguments, None))
    }

    fn finish(&self) -> Result<()> {
        self.with_queue(Queue::finish)
    }

    fn range_limits(&self, program: &WgpuProgram) -> RangeLimits {
        RangeLimits::new(self.gpu().limits.min_storage_buffer_offset_alignment as usize, WORD, program.least_bytes())
    }

    /// Only a pass has timestamps everywhere, so only a launch is timed.
    unsafe fn time(&self, command: WgpuCommand) -> Result<Option<Box<dyn Fence>>> {
        let (Command::Launch(program, launch), Some(timestamps)) = (command, &self.0.timestamps) else {
            return Ok(None);
        };
        let dispatch = program.plan(self.gpu(), &launch)?;
        self.with_stream(|stream| {
            stream.dispatch(&dispatch, launch.arguments, Some(timestamps.around_pass()))?;
            Ok(Some(Box::new(timestamps.fetch(stream)?) as _))
        })
    }

    fn fence(&self) -> Result<Box<dyn Fence>> {
        Ok(Box::new(self.with_stream(Stream::fence)?))
    }

    unsafe fn download(&self, range: Binding<'_, WgpuMemory>) -> Result<Box<dyn Download>> {
        let start = |done, bytes| self.0.queue.fetch(&range.memory.buffer, range.offset + done, bytes);
        Ok(Box::new(self.gpu().guard(|| Pieces::start(range.bytes, start))?))
    }

    unsafe fn record(&self, commands: &[WgpuCommand], _: Option<Recording>) -> Result<Option<Recording>> {
        Ok(self.gpu().guard(|| Sequence::new(self.gpu(), commands))?.map(Recording::new))
    }

    unsafe fn replay(&self, recording: &mut Recording) -> Result<()> {
        let sequence: &Sequence = recording.get()?;
        self.with_stream(|stream| sequence.replay(self.gpu(), stream))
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
        let memory = context.allocate(8).unwrap();
        // The default handler panics: on an error of the application, and never on one of ours.
        assert!(catch(|| context.queue().write_buffer(memory.raw(), 8, &[0; 8])).is_err());
        context.finish().unwrap();
        // SAFETY: nothing else has the memory.
        unsafe { context.write(&memory, 8, &[1; 8]) }.unwrap();
        assert_eq!(read_a_word(&context, &memory).unwrap_err().kind(), ErrorKind::Driver);

        let (_, context) = wrap();
        let memory = context.allocate(8).unwrap();
        context.device().destroy();
        assert!(read_a_word(&context, &memory).is_err());
    }

    fn read_a_word(context: &WgpuContext, memory: &WgpuMemory) -> Result<()> {
        // SAFETY: no test has another thread.
        unsafe { context.read(memory, 0, &mut [0; 4]) }
    }

    fn open() -> WgpuContext {
        let inventory = Wgpu::new().inventory();
        Wgpu::new().device(inventory.devices().next().expect("an adapter")).unwrap().open().unwrap()
    }

    #[test]
    #[ignore = "needs a wgpu device"]
    fn a_lost_device_stays_lost() {
        let context = open();
        let memory = context.allocate(8).unwrap();
        // SAFETY: nothing else has the memory.
        unsafe { context.write(&memory, 0, &[1; 8]) }.unwrap();
        context.device().destroy();
        assert_eq!(read_a_word(&context, &memory).unwrap_err().kind(), ErrorKind::DeviceLost);
        assert_eq!(context.allocate(8).unwrap_err().kind(), ErrorKind::DeviceLost);
        assert_eq!(context.finish().unwrap_err().kind(), ErrorKind::DeviceLost);
    }

    #[test]
    #[ignore = "needs a wgpu device"]
    fn work_that_did_not_run_is_no_success() {
        use devpick_core::backend::Argument;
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
            lock(&context.0.queue.stream).abandon_pass();
            launch();
            let error = if is_read { read_a_word(&context, &memory) } else { context.finish() }.unwrap_err();
            assert!(error.kind() == ErrorKind::DeviceLost && error.to_string().contains("watchdog"), "{error}");
        }
    }

    #[test]
    #[ignore = "needs a wgpu device"]
    fn a_discarded_batch_is_reported_and_a_refused_allocation_is_harmless() {
        let context = open();
        assert_eq!(context.allocate(usize::MAX / 2).unwrap_err().kind(), ErrorKind::OutOfMemory);
        let memory = context.allocate(8).unwrap();
        // SAFETY: nothing else has the memory.
        unsafe { context.write(&memory, 8, &[1; 8]) }.unwrap();
        for _ in 0..2 {
            assert_eq!(read_a_word(&context, &memory).unwrap_err().kind(), ErrorKind::Driver);
        }
    }
}
