//! A compiled kernel, and how a launch's arguments reach it.

use crate::NativeMemory;
use crate::codegen::{self, Code, RawArgument};
use crate::schedule::{GroupTime, Job};
use devpick_core::backend::{Argument, Binding, Launch};
use devpick_core::{Result, kernel::KernelSpec};
use devpick_host::Pool;
use smallvec::SmallVec;
use std::fmt;

/// A kernel's machine code, which is freed with it.
pub struct NativeProgram {
    spec: KernelSpec,
    code: Code,
    group_time: GroupTime,
}

struct RawArguments(SmallVec<[RawArgument; 16]>);

// SAFETY: the arguments are only read, and what they point to is borrowed until every thread has left the launch.
unsafe impl Sync for RawArguments {}

impl RawArguments {
    fn as_slice(&self) -> &[RawArgument] {
        &self.0
    }
}

impl NativeProgram {
    pub(crate) fn compile(spec: &KernelSpec) -> Result<Self> {
        let code = devpick_wgsl::with_deep_stack(|| codegen::compile(&devpick_wgsl::Lowered::of(spec)?.program))?;
        Ok(Self { spec: spec.clone(), code, group_time: GroupTime::default() })
    }

    /// # Safety
    ///
    /// As for [`Context::launch`](devpick_core::backend::Context::launch).
    pub(crate) unsafe fn run(&self, pool: &Pool, launch: Launch<'_, NativeMemory>) -> Result<()> {
        let mut arguments = RawArguments(SmallVec::new());
        for (argument, parameter) in launch.arguments.iter().zip(&self.spec.signature().parameters) {
            arguments.0.push(match *argument {
                Argument::Value(bytes) => RawArgument { pointer: bytes.as_ptr(), length: 0 },
                Argument::Buffer(Binding { memory, offset, bytes, .. }) => RawArgument {
                    pointer: memory.0.start().wrapping_add(offset),
                    length: parameter.layout.runtime_length(bytes as u64),
                },
            });
        }
        let grid = launch.groups;
        // SAFETY: the caller checked the arguments against the signature, and the job gives each thread scratch of
        // its own and workgroups inside the grid.
        let run = |scratch, range| unsafe { self.code.run(arguments.as_slice(), scratch, grid, range) };
        // The signature's checks keep the product within `i32`.
        let groups = grid.iter().product();
        Job { groups, scratch_bytes: self.code.scratch_bytes(), group_time: &self.group_time, run }.finish(pool)
    }
}

impl fmt::Debug for NativeProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeProgram").field("kernel", &self.spec.name()).finish_non_exhaustive()
    }
}
