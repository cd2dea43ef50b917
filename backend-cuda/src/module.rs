//! Compiled code, loaded onto a card.

use crate::{api::call, queue::Queue};
use cudarc::driver::sys::{CUfunction, CUmodule};
use devpick_core::Result;
use std::{ffi::CStr, ptr::null_mut, sync::Arc};

pub struct Module {
    queue: Arc<Queue>,
    raw: CUmodule,
    pub function: CUfunction,
    /// Where a folded kernel reads its grid.
    pub grid: Option<u64>,
}

// SAFETY: the driver's handles may be used from any thread on which their context is current.
unsafe impl Send for Module {}
// SAFETY: as for `Send`.
unsafe impl Sync for Module {}

impl Module {
    /// `image` is NVRTC's output.
    pub fn load(queue: &Arc<Queue>, image: &[u8], entry: &CStr, folded: bool) -> Result<Self> {
        let (driver, mut raw) = (queue.driver, null_mut());
        queue.enter()?;
        // SAFETY: the image is NVRTC's, and the pointer is to a place for the answer.
        unsafe { call!(driver, cuModuleLoadData(&raw mut raw, image.as_ptr().cast())) }?;
        let mut module = Self { queue: queue.clone(), raw, function: null_mut(), grid: folded.then_some(0) };
        // SAFETY: the module is live, the names end in a NUL, and the size of the variable need not be asked for.
        unsafe {
            call!(driver, cuModuleGetFunction(&raw mut module.function, raw, entry.as_ptr()))?;
            if let Some(grid) = &mut module.grid {
                call!(driver, cuModuleGetGlobal_v2(grid, null_mut(), raw, c"devpick_grid".as_ptr()))?;
            }
        }
        Ok(module)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and nothing runs it any more.
        self.queue.release(|driver| unsafe { call!(driver, cuModuleUnload(self.raw)) });
    }
}
