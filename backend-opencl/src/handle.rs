//! Ownership of OpenCL objects.

use crate::api::{Outcome, call};
use std::ffi::c_void;

/// Which release function an object takes.
#[derive(Clone, Copy, Debug)]
pub enum Object {
    Context,
    Queue,
    Memory,
    Program,
    Kernel,
    Event,
}

/// One reference to an OpenCL object, released on drop.
#[derive(Debug)]
pub struct Handle(Object, *mut c_void);

// SAFETY: since OpenCL 1.1 every call is thread-safe but `clSetKernelArg`, and kernels are kept behind a mutex.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

impl Handle {
    /// # Safety
    ///
    /// `raw` is a live object of this type, and the caller gives up one reference to it.
    pub unsafe fn new(object: Object, raw: *mut c_void) -> Self {
        Self(object, raw)
    }

    #[inline]
    pub fn raw(&self) -> *mut c_void {
        self.1
    }

    /// Waits for an event's command, and reports its failure.
    pub fn wait(&self) -> Outcome {
        debug_assert!(matches!(self.0, Object::Event));
        // SAFETY: the list holds one live event.
        unsafe { call!(clWaitForEvents(1, &raw const self.1)) }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let Self(object, raw) = *self;
        // SAFETY: we own one reference. The driver keeps the object for as long as queued work uses it.
        let released = unsafe {
            match object {
                Object::Context => call!(clReleaseContext(raw)),
                Object::Queue => call!(clReleaseCommandQueue(raw)),
                Object::Memory => call!(clReleaseMemObject(raw)),
                Object::Program => call!(clReleaseProgram(raw)),
                Object::Kernel => call!(clReleaseKernel(raw)),
                Object::Event => call!(clReleaseEvent(raw)),
            }
        };
        if let Err(failure) = released {
            log::warn!("{failure}");
        }
    }
}
