//! An opened device.

use crate::{Compiler, CudaMemory, CudaProgram, api::call, pinned::Pinned, queue::Queue};
use devpick_core::backend::{Context, Launch};
use devpick_core::{Class, Descriptor, Result, kernel::KernelSpec};
use devpick_host::staging::{self, LazyPinned};
use std::{sync::Arc, time::Duration};

/// A card's primary context, with one stream.
#[derive(Debug)]
pub struct CudaContext {
    pinned: LazyPinned<Pinned>,
    queue: Arc<Queue>,
    compiler: Compiler,
}

impl CudaContext {
    pub(crate) fn open(device: &Descriptor, compiler: Compiler) -> Result<Self> {
        let pinned = LazyPinned::new(device.class == Class::Discrete);
        Ok(Self { pinned, queue: Arc::new(Queue::open(device.position.device)?), compiler })
    }

    /// cudarc's context.
    pub fn raw_context(&self) -> &Arc<cudarc::driver::CudaContext> {
        self.queue.stream.context()
    }

    /// The stream that all work is queued on.
    pub fn raw_stream(&self) -> &Arc<cudarc::driver::CudaStream> {
        &self.queue.stream
    }
}

impl Context for CudaContext {
    type Memory = CudaMemory;
    type Program = CudaProgram;

    fn allocate(&self, bytes: usize) -> Result<CudaMemory> {
        CudaMemory::new(&self.queue, bytes)
    }

    fn clear(&self, memory: &mut CudaMemory, bytes: usize) -> Result<()> {
        let start = memory.range(&self.queue, 0, bytes)?;
        // SAFETY: the range is checked.
        unsafe { call!(self.queue.driver, cuMemsetD8Async(start, 0, bytes, self.queue.enter()?)) }
    }

    fn write(&self, memory: &mut CudaMemory, offset: usize, data: &[u8]) -> Result<()> {
        let (to, stream) = (memory.range(&self.queue, offset, data.len())?, self.queue.enter()?);
        // SAFETY: the range is checked.
        let upload = |pinned: &mut Pinned| staging::upload(&mut unsafe { pinned.staged_copy(to) }, 0, data);
        if let Some(staged) = self.pinned.stage(data.len(), || Pinned::new(&self.queue), upload) {
            return staged;
        }
        // SAFETY: the range is checked, and the copy is waited for while the slice is still borrowed.
        unsafe { call!(self.queue.driver, cuMemcpyHtoDAsync_v2(to, data.as_ptr().cast(), data.len(), stream)) }?;
        self.finish()
    }

    fn read(&self, memory: &CudaMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        let (from, stream) = (memory.range(&self.queue, offset, into.len())?, self.queue.enter()?);
        let bytes = into.len();
        // SAFETY: the range is checked.
        let download = |pinned: &mut Pinned| staging::download(&mut unsafe { pinned.staged_copy(from) }, 0, into);
        if let Some(staged) = self.pinned.stage(bytes, || Pinned::new(&self.queue), download) {
            return staged;
        }
        // SAFETY: as in `write`.
        unsafe { call!(self.queue.driver, cuMemcpyDtoHAsync_v2(into.as_mut_ptr().cast(), from, bytes, stream)) }?;
        self.finish()
    }

    fn copy(&self, from: (&CudaMemory, usize), to: (&mut CudaMemory, usize), bytes: usize) -> Result<()> {
        let (from, to) = (from.0.range(&self.queue, from.1, bytes)?, to.0.range(&self.queue, to.1, bytes)?);
        // SAFETY: both ranges are checked, and neither is freed before the stream is idle.
        unsafe { call!(self.queue.driver, cuMemcpyDtoDAsync_v2(to, from, bytes, self.queue.enter()?)) }
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<CudaProgram> {
        CudaProgram::build(&self.queue, self.compiler, kernel)
    }

    #[inline]
    unsafe fn launch(&self, program: &CudaProgram, launch: Launch<'_, CudaMemory>) -> Result<()> {
        // SAFETY: the caller vouches for the launch.
        unsafe { program.enqueue(&launch) }
    }

    unsafe fn time(&self, program: &CudaProgram, launch: Launch<'_, CudaMemory>) -> Result<Option<Duration>> {
        // Compiling is no part of the time.
        program.module_for(&launch)?;
        // SAFETY: the caller vouches for the launch.
        self.queue.time(|| unsafe { program.enqueue(&launch) }).map(Some)
    }

    fn finish(&self) -> Result<()> {
        self.queue.finish()
    }
}
