//! The opened processor. There is no queue: each call has done its work when it returns.

use crate::{NativeMemory, NativeProgram, block::Block, codegen::InstructionSet};
use devpick_core::backend::{Binding, Context, HostMemory, Launch, RangeLimits};
use devpick_core::{Result, kernel::KernelSpec};
use devpick_host::Pool;
use std::ptr::NonNull;

/// The host's processor, with threads that start when work first needs them.
#[derive(Debug)]
pub struct NativeContext {
    pool: Pool,
    widest: InstructionSet,
}

impl NativeContext {
    pub(crate) fn new(threads: usize, widest: InstructionSet) -> Self {
        Self { pool: Pool::for_kernels(threads), widest }
    }
}

impl Context for NativeContext {
    type Memory = NativeMemory;
    type Program = NativeProgram;

    fn allocate(&self, bytes: usize) -> Result<NativeMemory> {
        NativeMemory::new(bytes, &self.pool)
    }

    unsafe fn clear(&self, range: Binding<'_, NativeMemory>) -> Result<()> {
        // SAFETY: the range is the caller's alone.
        self.pool.for_parts(unsafe { range.memory.slice_mut(range.offset, range.bytes) }?, |_, part| part.fill(0));
        Ok(())
    }

    unsafe fn write(&self, memory: &NativeMemory, offset: usize, data: &[u8]) -> Result<()> {
        // SAFETY: the range is the caller's alone.
        self.pool.copy(data, unsafe { memory.slice_mut(offset, data.len()) }?);
        Ok(())
    }

    unsafe fn read(&self, memory: &NativeMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.pool.copy(memory.slice(offset, into.len())?, into);
        Ok(())
    }

    unsafe fn copy(&self, from: Binding<'_, NativeMemory>, to: Binding<'_, NativeMemory>) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.write(to.memory, to.offset, from.memory.slice(from.offset, from.bytes)?) }
    }

    fn range_limits(&self, _: &NativeProgram) -> RangeLimits {
        RangeLimits::NONE
    }

    /// It has huge pages, as buffers do.
    fn allocate_host(&self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(Some(Box::new(Block::new(bytes)?)))
    }

    unsafe fn borrow_host(&self, bytes: NonNull<[u8]>) -> Option<NativeMemory> {
        // SAFETY: the caller's promise is the same.
        Some(NativeMemory(unsafe { Block::borrowed(bytes) }))
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<NativeProgram> {
        NativeProgram::compile(kernel, self.widest)
    }

    unsafe fn launch(&self, program: &NativeProgram, launch: Launch<'_, NativeMemory>) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { program.run(&self.pool, launch) }
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }
}
