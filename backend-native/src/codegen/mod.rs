//! From the IR to machine code.
//!
//! [`vectorize`] compiles a batch of neighbouring invocations as one, each in a SIMD lane, and gives [`lir`]: a list
//! of operations on scalars, vectors and masks. All that a kernel means is settled by then. [`x86`] turns the list
//! into AVX2 or AVX-512, and [`cranelift`] into the 128-bit vectors of any other processor.

/// Declares a function or a function type in the one calling convention that generated code uses, even on Windows.
macro_rules! in_kernel_abi {
    ([$($before:tt)*] $($after:tt)*) => {
        #[cfg(target_arch = "x86_64")]
        $($before)* extern "sysv64" $($after)*
        #[cfg(not(target_arch = "x86_64"))]
        $($before)* extern "C" $($after)*
    };
}

mod cranelift;
mod lir;
mod target;
#[cfg(test)]
mod tests;
mod vectorize;
mod x86;

pub(crate) use target::{InstructionSet, Tuning, unsupported_host};

use devpick_core::Result;
use devpick_wgsl::claims::Form;
use devpick_wgsl::ir::Program;
use std::ops::Range;

/// One argument: a buffer and the length of its runtime array, or a uniform's bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct RawArgument {
    pub pointer: *const u8,
    pub length: u64,
}

/// The workgroups that one call runs.
#[repr(C)]
struct Share {
    first: [u32; 3],
    grid: [u32; 3],
    count: u32,
    /// The launch's own grid.
    counts: [u32; 3],
}

in_kernel_abi!([type Entry = unsafe] fn(arguments: *const RawArgument, scratch: *mut u8, share: *const Share););

/// What a launch needs of its code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Variant {
    pub form: Form,
    /// Whether a buffer is larger than [`Variant::GATHERED_BYTES`].
    pub has_huge_buffer: bool,
}

impl Variant {
    pub const USUAL: Self = Self { form: Form::USUAL, has_huge_buffer: false };
    /// As far as a gather reaches, whose indices are signed and count words.
    pub const GATHERED_BYTES: u64 = 4 << 31;
}

/// What a target makes of a function.
struct Compiled {
    address: *const u8,
    /// What it keeps just below the scratch memory that it is given; a multiple of 64.
    frame_bytes: usize,
    /// Frees the code when dropped.
    pages: Box<dyn Send + Sync>,
}

/// A kernel's machine code.
pub(crate) struct Code {
    entry: Entry,
    frame_bytes: usize,
    scratch_bytes: usize,
    _pages: Box<dyn Send + Sync>,
    /// The constant arrays, whose addresses are in the code.
    _tables: Vec<Vec<u8>>,
}

impl Code {
    /// `widest` must be a set that this processor has.
    pub fn compile(program: &Program, widest: InstructionSet, tuning: Tuning, variant: Variant) -> Result<Self> {
        let (function, _tables) = vectorize::kernel(program, widest, tuning, variant);
        let Compiled { address, frame_bytes, pages } = match function.target {
            InstructionSet::Baseline => cranelift::compile(&function)?,
            _ => x86::compile(&function)?,
        };
        // SAFETY: both targets build a function with this signature and calling convention.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(address) };
        Ok(Self { entry, frame_bytes, scratch_bytes: frame_bytes + function.scratch_bytes, _pages: pages, _tables })
    }

    /// The memory that each thread needs for workgroup and private arrays, and for values that fit no register.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    /// Runs the workgroups with these linear indices in `grid`. It differs from `counts` for a regrouped kernel.
    ///
    /// # Safety
    ///
    /// `arguments` are valid for the kernel's parameters, and with `counts` they suit the code's variant. `range` lies
    /// within the grid. `scratch` is this thread's own, is aligned to 64 bytes, and holds `scratch_bytes`.
    pub unsafe fn run(
        &self,
        arguments: &[RawArgument],
        scratch: *mut u8,
        [grid, counts]: [[u32; 3]; 2],
        range: Range<u32>,
    ) {
        if range.is_empty() {
            return;
        }
        let rows = range.start / grid[0];
        let share = Share {
            first: [range.start % grid[0], rows % grid[1], rows / grid[1]],
            grid,
            count: range.end - range.start,
            counts,
        };
        // SAFETY: the code checks every index that the variant does not vouch for, so it stays within that memory.
        unsafe { (self.entry)(arguments.as_ptr(), scratch.add(self.frame_bytes), &share) }
    }
}
