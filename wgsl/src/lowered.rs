//! A kernel's program, which is lowered once for checking and compiling both.

use crate::{Shader, ir::Program, limits, lower::Target, reflect};
use devpick_core::{Result, kernel::KernelSpec};
use std::borrow::Cow;

/// A kernel in [`ir`](crate::ir), with subgroups emulated.
#[derive(Clone)]
pub struct Lowered {
    /// The code.
    pub program: Program,
    pub(crate) uses_subgroups: bool,
}

impl Lowered {
    /// What [`check`](crate::check) kept. A worker is not sent that, and lowers the source itself.
    pub fn of(kernel: &KernelSpec) -> Result<Cow<'_, Self>> {
        match kernel.lowered() {
            Some(kept) => Ok(Cow::Borrowed(kept)),
            None => limits::with_deep_stack(|| Self::new(&Shader::parse_here(kernel.wgsl()?)?)).map(Cow::Owned),
        }
    }

    pub(crate) fn new(shader: &Shader) -> Result<Self> {
        let program = shader.lower_here(Target::Portable)?;
        Ok(Self { program, uses_subgroups: reflect::uses_subgroups(&shader.module) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::c::{Dialect, for_kernel, translate};
    use devpick_core::kernel::Source;

    #[test]
    #[expect(unsafe_code, reason = "it does as a worker does")]
    fn what_was_kept_translates_as_the_source_does() {
        for value in ["f32(i) * SCALE", "subgroupAdd(data[i])"] {
            let mut source = Source::new(format!(
                "override SCALE = 1.0;
                @group(0) @binding(0) var<storage, read_write> data: array<f32>;
                @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{ data[i] = {value}; }}"
            ));
            source.overrides.insert("SCALE".into(), 3.0);
            let kept = crate::check(source.clone()).unwrap();
            // SAFETY: the parts are those of a checked kernel, unchanged.
            let sent = unsafe { KernelSpec::new_unchecked(kept.parts().clone()) };
            assert!(matches!(Lowered::of(&kept), Ok(Cow::Borrowed(_))));
            for dialect in [Dialect::OpenCl, Dialect::Cuda] {
                let expected = translate(&source, dialect).unwrap().code;
                assert_eq!(for_kernel(&kept, dialect).unwrap().code, expected);
                assert_eq!(for_kernel(&sent, dialect).unwrap().code, expected);
            }
        }
    }
}
