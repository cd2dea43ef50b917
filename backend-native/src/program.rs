//! A compiled kernel, and how a launch's arguments reach it.

use crate::NativeMemory;
use crate::codegen::{Code, InstructionSet, RawArgument, Tuning, Variant};
use crate::schedule::{GroupTime, Job};
use devpick_core::backend::{Argument, Binding, Launch, Variants};
use devpick_core::{Result, kernel::KernelSpec};
use devpick_host::Pool;
use devpick_wgsl::{Lowered, claims::FormChooser, regroup, with_deep_stack};
use smallvec::SmallVec;
use std::fmt;

/// Fewer would leave threads waiting for the last.
const GROUPS_PER_THREAD: u64 = 4;

/// A kernel's machine code, which is freed with it.
pub struct NativeProgram {
    spec: KernelSpec,
    widest: InstructionSet,
    forms: FormChooser,
    /// The size of its workgroups, if it can be [regrouped](regroup).
    regrouped_size: Option<[u32; 3]>,
    /// By variant, and by whether it is regrouped.
    codes: Variants<(Variant, bool), (Code, GroupTime)>,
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
        with_deep_stack(|| {
            let regrouped = regroup::for_cpu(program);
            let usual =
                Code::compile(regrouped.as_ref().unwrap_or(program), widest, Tuning::of_host(), Variant::USUAL)?;
            Ok(Self {
                spec: spec.clone(),
                widest,
                forms: FormChooser::new(program.claims.clone()),
                codes: Variants::new((Variant::USUAL, regrouped.is_some()), (usual, GroupTime::default())),
                regrouped_size: regrouped.map(|program| program.workgroup_size),
            })
        })
    }

    /// The grid of regrouped workgroups, unless they would be mostly empty, or too few to share among the threads.
    fn regrouped_grid(&self, groups: [u32; 3], threads: usize) -> Option<[u32; 3]> {
        let (old, new) = (self.spec.signature().workgroup_size, self.regrouped_size?);
        let extent = |axis: usize| u64::from(groups[axis]) * u64::from(old[axis]);
        let grid = [0, 1, 2].map(|axis| extent(axis).div_ceil(new[axis].into()));
        let fewest = u64::from(groups.iter().product::<u32>()).min(GROUPS_PER_THREAD * threads as u64);
        let is_worthwhile = (fewest..=i32::MAX as u64).contains(&grid.iter().product());
        (is_worthwhile && extent(0) >= regroup::WIDTH.into()).then(|| grid.map(|count| count as u32))
    }

    fn code_for(&self, launch: &Launch<'_, NativeMemory>, is_regrouped: bool) -> Result<&(Code, GroupTime)> {
        let mut buffers = launch.arguments.iter().filter_map(|argument| argument.binding());
        let has_huge_buffer = buffers.any(|range| range.bytes as u64 > Variant::GATHERED_BYTES);
        let variant = Variant { form: self.forms.form_for(self.spec.signature(), launch), has_huge_buffer };
        let compile = || {
            let Lowered { program, .. } = &*Lowered::of(&self.spec)?;
            let regrouped = is_regrouped.then(|| regroup::for_cpu(program)).flatten();
            let code = Code::compile(regrouped.as_ref().unwrap_or(program), self.widest, Tuning::of_host(), variant)?;
            Ok((code, GroupTime::default()))
        };
        self.codes.get_or_compile((variant, is_regrouped), |_| with_deep_stack(compile))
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
        let regrouped = self.regrouped_grid(launch.groups, pool.threads());
        let ((code, group_time), grid) =
            (self.code_for(&launch, regrouped.is_some())?, regrouped.unwrap_or(launch.groups));
        // SAFETY: the caller checked the arguments against the signature, the code was chosen for them, and the job
        // gives each thread scratch of its own and workgroups inside the grid.
        let run = |scratch, range| unsafe { code.run(arguments.as_slice(), scratch, [grid, launch.groups], range) };
        // The signature's checks keep the product within `i32`.
        let groups = grid.iter().product();
        Job { groups, scratch_bytes: code.scratch_bytes(), group_time, run }.finish(pool)
    }
}

impl fmt::Debug for NativeProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeProgram").field("kernel", &self.spec.name()).finish_non_exhaustive()
    }
}
