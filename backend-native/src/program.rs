//! A compiled kernel, and how a launch's arguments reach it.

use crate::NativeMemory;
use crate::codegen::{Code, InstructionSet, RawArgument, Variant};
use crate::schedule::{GroupTime, Job};
use devpick_core::backend::{Argument, Binding, Launch, Variants};
use devpick_core::{Result, kernel::KernelSpec};
use devpick_host::Pool;
use devpick_wgsl::{Lowered, claims::FormChooser, with_deep_stack};
use smallvec::SmallVec;
use std::fmt;

/// A kernel's machine code, which is freed with it.
pub struct NativeProgram {
    spec: KernelSpec,
    widest: InstructionSet,
    forms: FormChooser,
    codes: Variants<Variant, Code>,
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
    pub(crate) fn compile(spec: &KernelSpec, widest: InstructionSet) -> Result<Self> {
        let Lowered { program, .. } = &*Lowered::of(spec)?;
        let usual = with_deep_stack(|| Code::compile(program, widest, Variant::USUAL))?;
        let (forms, codes) = (FormChooser::new(program.claims.clone()), Variants::new(Variant::USUAL, usual));
        Ok(Self { spec: spec.clone(), widest, forms, codes, group_time: GroupTime::default() })
    }

    fn code_for(&self, launch: &Launch<'_, NativeMemory>) -> Result<&Code> {
        let mut buffers = launch.arguments.iter().filter_map(|argument| argument.binding());
        let has_huge_buffer = buffers.any(|range| range.bytes as u64 > Variant::GATHERED_BYTES);
        let variant = Variant { form: self.forms.form_for(self.spec.signature(), launch), has_huge_buffer };
        self.codes.get_or_compile(variant, |&variant| {
            with_deep_stack(|| Code::compile(&Lowered::of(&self.spec)?.program, self.widest, variant))
        })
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
        let (code, grid) = (self.code_for(&launch)?, launch.groups);
        // SAFETY: the caller checked the arguments against the signature, the code was chosen for them, and the job
        // gives each thread scratch of its own and workgroups inside the grid.
        let run = |scratch, range| unsafe { code.run(arguments.as_slice(), scratch, grid, range) };
        // The signature's checks keep the product within `i32`.
        let groups = grid.iter().product();
        Job { groups, scratch_bytes: code.scratch_bytes(), group_time: &self.group_time, run }.finish(pool)
    }
}

impl fmt::Debug for NativeProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeProgram").field("kernel", &self.spec.name()).finish_non_exhaustive()
    }
}
