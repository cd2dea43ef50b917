//! What one device of a group has compiled.

use crate::{Context, Kernel, Platform, Program, Result};
use devpick_host::lock;
use std::sync::Mutex;

/// More than a program alternates between, and few enough that one which makes kernels for ever does not fill up.
const MOST_PROGRAMS: usize = 32;

/// The most recently used last.
pub(super) struct Programs<P: Platform>(Mutex<Vec<Program<P>>>);

impl<P: Platform> Programs<P> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get_or_compile(&self, context: &Context<P>, kernel: &Kernel) -> Result<Program<P>> {
        let mut known = lock(&self.0);
        let place = known.iter().position(|program| program.kernel().0.parts() == kernel.0.parts());
        let program = place.map_or_else(|| context.compile(kernel), |place| Ok(known.remove(place)))?;
        if known.len() == MOST_PROGRAMS {
            known.remove(0);
        }
        known.push(program.share());
        Ok(program)
    }
}
