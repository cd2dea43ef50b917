//! Choosing a workgroup size.

use crate::{Context, ErrorKind, KernelBuilder, Platform, Program, Result};

/// Larger workgroups gain nothing on most devices, and leave each invocation fewer registers.
const PREFERRED_SIZE: u32 = 256;

impl<P: Platform> Context<P> {
    /// Compiles a kernel with its `override` called `name` set to the largest power of two, up to 256, that the device
    /// and its compiler accept. The signature of [`Program::kernel`] has the resulting workgroup size.
    pub fn compile_fitted(&self, builder: KernelBuilder, name: &str) -> Result<Program<P>> {
        let mut size = PREFERRED_SIZE;
        loop {
            // Checking can fail by size too, as when the override gives both sides of a tile.
            match builder.clone().set(name, size).build().and_then(|kernel| self.compile(&kernel)) {
                Err(error)
                    if size > 1 && matches!(error.kind(), ErrorKind::Limit | ErrorKind::Build | ErrorKind::Kernel) =>
                {
                    size /= 2;
                }
                outcome => return outcome,
            }
        }
    }
}
