//! A compiled kernel, and how a launch's arguments reach it.

use crate::NativeMemory;
use crate::codegen::{self, Code, Slot};
use crate::schedule::{Job, Pace};
use devpick_core::backend::{Argument, Launch};
use devpick_core::{Result, kernel::KernelSpec};
use devpick_host::Pool;
use smallvec::SmallVec;
use std::{fmt, sync::Arc};

/// A kernel's machine code, which is freed with it.
pub struct NativeProgram {
    spec: Arc<KernelSpec>,
    code: Code,
    pace: Pace,
}

struct Slots(SmallVec<[Slot; 16]>);

// SAFETY: the slots are only read, and what they point to is borrowed until every thread has left the launch.
unsafe impl Sync for Slots {}

impl Slots {
    fn as_slice(&self) -> &[Slot] {
        &self.0
    }
}

impl NativeProgram {
    pub(crate) fn compile(spec: &Arc<KernelSpec>) -> Result<Self> {
        let code = codegen::compile(&devpick_wgsl::Lowered::of(spec)?.program)?;
        Ok(Self { spec: Arc::clone(spec), code, pace: Pace::default() })
    }

    /// # Safety
    ///
    /// As for [`Context::launch`](devpick_core::backend::Context::launch).
    pub(crate) unsafe fn run(&self, pool: &Pool, launch: Launch<'_, NativeMemory>) -> Result<()> {
        let mut slots = Slots(SmallVec::new());
        for (argument, parameter) in launch.arguments.iter().zip(&self.spec.signature.parameters) {
            slots.0.push(match *argument {
                Argument::Value(bytes) => Slot { pointer: bytes.as_ptr(), length: 0 },
                Argument::Memory(memory) => {
                    let block = memory.block();
                    Slot { pointer: block.start(), length: parameter.layout.runtime_length(block.bytes() as u64) }
                }
            });
        }
        let grid = launch.groups;
        // SAFETY: the caller checked the arguments against the signature, and the job gives each thread scratch of
        // its own and workgroups inside the grid.
        let run = |scratch, range| unsafe { self.code.run(slots.as_slice(), scratch, grid, range) };
        // The signature's checks keep the product within `i32`.
        let groups = grid.iter().product();
        Job { groups, scratch_bytes: self.code.scratch_bytes(), pace: &self.pace, run }.finish(pool)
    }
}

impl fmt::Debug for NativeProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeProgram").field("kernel", &self.spec.name).finish_non_exhaustive()
    }
}
