//! The programs that a context keeps for [`Context::compile_cached`](super::Context::compile_cached).

use super::loaded::Code;
use crate::{Kernel, Platform, Result};
use devpick_host::lock;
use std::sync::{Arc, Mutex};

const CAPACITY: usize = 256;

/// In the order of their last use.
pub(super) struct ProgramCache<P: Platform>(Mutex<Vec<Arc<Code<P>>>>);

impl<P: Platform> Default for ProgramCache<P> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<P: Platform> ProgramCache<P> {
    /// Compiling and freeing are slow, so neither holds the lock. Two threads may then both compile one kernel.
    pub fn get_or(&self, kernel: &Kernel, compile: impl FnOnce() -> Result<Arc<Code<P>>>) -> Result<Arc<Code<P>>> {
        let mut kept = lock(&self.0);
        // Each holds a clone of its kernel, so no other kernel can come to have that address.
        if let Some(place) = kept.iter().rposition(|code| std::ptr::eq(code.kernel.0.parts(), kernel.0.parts())) {
            kept[place..].rotate_left(1);
            return Ok(Arc::clone(&kept[kept.len() - 1]));
        }
        drop(kept);
        let code = compile()?;
        let mut kept = lock(&self.0);
        kept.push(Arc::clone(&code));
        let _evicted = (kept.len() > CAPACITY).then(|| kept.remove(0));
        drop(kept);
        Ok(code)
    }
}
