//! Runs a kernel on the host with no driver or compiler, and finds its bugs. It is the meaning of a kernel: the mock,
//! `DEVPICK_CHECK` and `devpick run --check` are all this, and backends and passes are tested against it.
//!
//! Workgroups run one after another. The invocations of one take each operation together, as the lanes of one wide
//! processor would: a branch splits them, and they meet again at its end. So decoding is paid once for all of them, and
//! a barrier has nothing to wait for. That order hides races, so those are found from what orders the accesses, and not
//! from what they did: see `race`.
//!
//! It is shared between devpick's own crates, and may change in any release.
#![forbid(unsafe_code)]

mod access;
mod arithmetic;
mod code;
mod compile;
mod control;
mod findings;
mod options;
mod print;
mod race;
mod registers;
mod report;
mod run;
mod subgroup;
mod watch;

pub use options::Options;
pub use report::Report;

use code::Code;
use devpick_core::kernel::{Check, KernelSpec};
use devpick_core::{Descriptor, Result};
use devpick_wgsl::ir::SUBGROUP_SIZE;
use devpick_wgsl::{Lowered, Observed, with_deep_stack};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// One kernel, ready to run any number of times and from any number of threads.
pub struct Interpreter {
    kernel: KernelSpec,
    code: Code,
    /// `None` if it runs what a backend is given, which has no bugs to find but devpick's own.
    source: Option<Observed>,
    options: Options,
    subgroup_size: usize,
    /// Tells its findings from another kernel's.
    identity: u64,
}

/// The bytes of one argument.
pub enum Memory<'a> {
    /// For a uniform, or a buffer that the kernel only reads.
    Shared(&'a [u8]),
    /// For any buffer.
    Exclusive(&'a mut [u8]),
}

impl Interpreter {
    /// Runs the kernel as it was written, with subgroups of the device's size, and checks it.
    pub fn checking(kernel: &KernelSpec, device: &Descriptor, options: &Options) -> Result<Self> {
        let is_valid = |size: &u32| size.is_power_of_two() && *size <= 128;
        let subgroup_size = device.subgroup_size.filter(is_valid).unwrap_or(SUBGROUP_SIZE);
        let source = Observed::of(kernel, subgroup_size, options.checks.contains(&Check::Nan))?;
        let code = with_deep_stack(|| Ok(compile::compile(&source.program, options, subgroup_size as usize)))?;
        let identity = BuildHasherDefault::<DefaultHasher>::new().hash_one((kernel.name(), kernel.wgsl()?.contents()));
        let (kernel, options) = (kernel.clone(), options.clone());
        Ok(Self { kernel, code, source: Some(source), options, subgroup_size: subgroup_size as usize, identity })
    }

    /// Runs the program that backends compile, after every pass. Only the promises of the IR are checked, and workgroup
    /// memory starts as junk.
    pub fn of_lowered(kernel: &KernelSpec) -> Result<Self> {
        let (lowered, subgroup_size) = (Lowered::of(kernel)?, SUBGROUP_SIZE as usize);
        let options = Options { checks: Default::default(), ..Options::default() };
        let code = with_deep_stack(|| Ok(compile::compile(&lowered.program, &options, subgroup_size)))?;
        Ok(Self { kernel: kernel.clone(), code, source: None, options, subgroup_size, identity: 0 })
    }

    /// Runs a launch, and adds what it finds and prints to `report`. It fails only if it cannot get to the end.
    ///
    /// # Panics
    ///
    /// It may, unless the grid and the arguments have passed the checks of the kernel's signature.
    pub fn run(&self, groups: [u32; 3], arguments: Vec<Memory>, report: &mut Report) -> Result<()> {
        let outcome = run::launch(self, groups, arguments, report);
        outcome.map_err(|error| error.about(format_args!("kernel `{}`", self.kernel.name())))
    }
}

impl Memory<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Shared(bytes) => bytes,
            Self::Exclusive(bytes) => bytes,
        }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Shared(_) => panic!("a `read_write` buffer was passed as shared"),
            Self::Exclusive(bytes) => bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick_core::kernel::Source;
    use devpick_wgsl::ir::{Index, Statement, visit};

    /// Runs `data[i] = 1` on 8 lanes and 7 elements, as if a pass had taken the word of `data[i % 7]` for it.
    fn with_proof(forge: fn(&mut Index, Index)) -> Result<()> {
        let kernel = devpick_wgsl::check(Source::new(
            "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
            @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
                data[i] = 1;
                if i < 4 { data[i % 7] = 2; }
            }",
        ))?;
        let mut program = Lowered::of(&kernel)?.program.clone();
        let mut indices = Vec::new();
        visit(&program.body, &mut |statement| indices.extend(statement.address().map(|it| it.indices[0])));
        let [Statement::Store { address, .. }, ..] = &mut program.body[..] else { panic!("{program:?}") };
        forge(&mut address.indices[0], indices[1]);
        let sound = Interpreter::of_lowered(&kernel)?;
        let interpreter = Interpreter { code: compile::compile(&program, &sound.options, 32), ..sound };
        interpreter.run([1; 3], vec![Memory::Exclusive(&mut [0; 28])], &mut Report::default())
    }

    #[test]
    fn a_false_proof_about_an_index_is_a_bug_in_devpick() {
        assert_eq!(with_proof(|_, _| {}), Ok(()));
        for forge in [|it: &mut Index, _| it.proven = true, |it: &mut Index, sound: Index| it.claim = sound.claim] {
            assert!(with_proof(forge).unwrap_err().to_string().contains("a bug in devpick"));
        }
    }
}
