//! The opened processor. There is no queue: each call has done its work when it returns.

use crate::{NativeMemory, NativeProgram};
use devpick_core::backend::{Context, Launch};
use devpick_core::{Result, kernel::KernelSpec};
use devpick_host::Pool;

/// The host's processor, with threads that start when work first needs them.
#[derive(Debug)]
pub struct NativeContext {
    pool: Pool,
}

impl NativeContext {
    pub(crate) fn new(threads: usize) -> Self {
        Self { pool: Pool::for_kernels(threads) }
    }
}

impl Context for NativeContext {
    type Memory = NativeMemory;
    type Program = NativeProgram;

    fn allocate(&self, bytes: usize) -> Result<NativeMemory> {
        NativeMemory::new(bytes, &self.pool)
    }

    fn clear(&self, memory: &mut NativeMemory, _: usize) -> Result<()> {
        self.pool.for_parts(memory.as_mut_slice(), |_, part| part.fill(0));
        Ok(())
    }

    fn write(&self, memory: &mut NativeMemory, offset: usize, data: &[u8]) -> Result<()> {
        self.pool.copy(data, &mut memory.as_mut_slice()[offset..][..data.len()]);
        Ok(())
    }

    fn read(&self, memory: &NativeMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.pool.copy(&memory.as_slice()[offset..][..into.len()], into);
        Ok(())
    }

    fn copy(&self, from: (&NativeMemory, usize), to: (&mut NativeMemory, usize), bytes: usize) -> Result<()> {
        self.write(to.0, to.1, &from.0.as_slice()[from.1..][..bytes])
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<NativeProgram> {
        NativeProgram::compile(kernel)
    }

    unsafe fn launch(&self, program: &NativeProgram, launch: Launch<'_, NativeMemory>) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { program.run(&self.pool, launch) }
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }
}
