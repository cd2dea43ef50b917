//! An opened device.

use crate::{Compiler, CudaMemory, CudaProgram, api::call, graph::Graph};
use crate::{event::Stopwatch, memory::ALLOCATION_ALIGNMENT, queue::Queue, streams::Streams};
use devpick_core::backend::{Binding, Command, Context, Download, Fence, HostMemory, Launch, RangeLimits, Recording};
use devpick_core::{Class, Descriptor, Result, kernel::KernelSpec};
use devpick_host::overlap::Transfers;
use std::{ptr::NonNull, sync::Arc};

type CudaCommand<'a> = Command<'a, CudaMemory, CudaProgram>;

/// A card's primary context, with one stream for launches and one for large copies in each direction.
#[derive(Debug)]
pub struct CudaContext {
    transfers: Transfers,
    streams: Streams,
    compiler: Compiler,
}

impl CudaContext {
    pub(crate) fn open(device: &Descriptor, compiler: Compiler) -> Result<Self> {
        let queue = Arc::new(Queue::open(device.position.device)?);
        let streams = Streams { queue, is_across_a_bus: device.class == Class::Discrete };
        Ok(Self { transfers: Transfers::default(), streams, compiler })
    }

    /// cudarc's context.
    pub fn raw_context(&self) -> &Arc<cudarc::driver::CudaContext> {
        self.queue().stream.context()
    }

    /// The stream that launches are queued on, as is all work on a buffer whose pointer has been asked for.
    pub fn raw_stream(&self) -> &Arc<cudarc::driver::CudaStream> {
        &self.queue().stream
    }

    /// Another library's bytes, and their offset in the result, which starts as early as an allocation's alignment needs.
    ///
    /// # Safety
    ///
    /// The bytes are on this card and outlive the result, of which nothing before the offset is used.
    pub unsafe fn borrow(&self, pointer: u64, bytes: usize) -> (CudaMemory, usize) {
        let offset = (pointer % ALLOCATION_ALIGNMENT as u64) as usize;
        (CudaMemory::borrowed(self.queue(), pointer - offset as u64, offset + bytes), offset)
    }

    fn queue(&self) -> &Arc<Queue> {
        &self.streams.queue
    }

    fn address(&self, range: Binding<'_, CudaMemory>) -> Result<u64> {
        range.memory.range(self.queue(), range.offset, range.bytes)
    }

    #[inline]
    fn in_order<T>(&self, command: CudaCommand, enqueue: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transfers.on_main(&self.streams, command.ranges().map(|range| &*range.memory.usage), enqueue)
    }
}

impl Context for CudaContext {
    type Memory = CudaMemory;
    type Program = CudaProgram;

    fn allocate(&self, bytes: usize) -> Result<CudaMemory> {
        CudaMemory::new(self.queue(), bytes)
    }

    unsafe fn clear(&self, range: Binding<'_, CudaMemory>) -> Result<()> {
        let (start, queue) = (self.address(range)?, self.queue());
        // SAFETY: the range is checked.
        let clear = || unsafe { call!(queue.driver, cuMemsetD8Async(start, 0, range.bytes, queue.enter()?)) };
        self.in_order(Command::Clear(range), clear)
    }

    unsafe fn write(&self, memory: &CudaMemory, offset: usize, data: &[u8]) -> Result<()> {
        let queue = self.queue();
        memory.range(queue, offset, data.len())?;
        self.transfers.write(&self.streams, (memory, offset), data, |offset, data| {
            let (to, from) = (memory.pointer + offset as u64, data.as_ptr().cast());
            // SAFETY: the range is checked, and the copy is waited for while the slice is still borrowed.
            unsafe { call!(queue.driver, cuMemcpyHtoDAsync_v2(to, from, data.len(), queue.enter()?)) }?;
            queue.finish()
        })
    }

    unsafe fn read(&self, memory: &CudaMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        let queue = self.queue();
        let from = memory.range(queue, offset, into.len())?;
        self.transfers.read(&self.streams, (memory, offset), into, |into| {
            let to = into.as_mut_ptr().cast();
            // SAFETY: as in `write`.
            unsafe { call!(queue.driver, cuMemcpyDtoHAsync_v2(to, from, into.len(), queue.enter()?)) }?;
            queue.finish()
        })
    }

    unsafe fn copy(&self, from: Binding<'_, CudaMemory>, to: Binding<'_, CudaMemory>) -> Result<()> {
        let (source, target, queue) = (self.address(from)?, self.address(to)?, self.queue());
        // SAFETY: both ranges are checked, and neither is freed before the stream is idle.
        let copy = || unsafe { call!(queue.driver, cuMemcpyDtoDAsync_v2(target, source, to.bytes, queue.enter()?)) };
        self.in_order(Command::Copy(from, to), copy)
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<CudaProgram> {
        CudaProgram::build(self.queue(), self.compiler, kernel)
    }

    #[inline]
    unsafe fn launch(&self, program: &CudaProgram, launch: Launch<'_, CudaMemory>) -> Result<()> {
        // SAFETY: the caller vouches for the launch.
        self.in_order(Command::Launch(program, launch), || unsafe { program.enqueue(&launch) })
    }

    fn finish(&self) -> Result<()> {
        self.transfers.finish(|| self.queue().finish())
    }

    fn range_limits(&self, program: &CudaProgram) -> RangeLimits {
        RangeLimits::new(program.alignment(), 1, 0)
    }

    unsafe fn time(&self, command: CudaCommand) -> Result<Option<Box<dyn Fence>>> {
        // Neither compiling nor waiting for a copy is part of the time.
        if let Command::Launch(program, launch) = command {
            program.module_for(&launch)?;
        }
        // SAFETY: the caller vouches for the command.
        let timed = || Stopwatch::around(self.queue(), || unsafe { command.run(self) });
        Ok(Some(Box::new(self.in_order(command, timed)?)))
    }

    fn fence(&self) -> Result<Box<dyn Fence>> {
        self.transfers.fence(&self.streams)
    }

    unsafe fn download(&self, range: Binding<'_, CudaMemory>) -> Result<Box<dyn Download>> {
        self.address(range).and_then(|_| self.transfers.download(&self.streams, range))
    }

    fn allocate_host(&self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        self.transfers.allocate_host(&self.streams, bytes)
    }

    unsafe fn download_into(
        &self,
        memory: &CudaMemory,
        offset: usize,
        into: NonNull<[u8]>,
    ) -> Result<Option<Box<dyn Fence>>> {
        memory.range(self.queue(), offset, into.len())?;
        // SAFETY: the caller's promise is the same.
        unsafe { self.transfers.download_into(&self.streams, (memory, offset), into) }
    }

    unsafe fn record(&self, commands: &[CudaCommand], previous: Option<Recording>) -> Result<Option<Recording>> {
        if !Graph::can_hold(commands)? {
            return Ok(None);
        }
        match previous {
            // SAFETY: the caller vouches for the commands, and that only their uniforms have changed.
            Some(mut recording) => unsafe { recording.get::<Graph>()?.update(commands) }.map(|()| Some(recording)),
            // SAFETY: the caller vouches for the commands.
            None => unsafe { Graph::new(self.queue(), commands) }.map(|graph| Some(Recording::new(graph))),
        }
    }

    unsafe fn replay(&self, recording: &mut Recording) -> Result<()> {
        let graph: &Graph = recording.get()?;
        // SAFETY: the caller vouches for the memory and the programs.
        self.transfers.on_main(&self.streams, graph.used.iter().map(|usage| &**usage), || unsafe { graph.launch() })
    }
}
