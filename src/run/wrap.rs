//! Contexts on devices that the application opened itself.

use super::Context;
use crate::Result;

#[cfg(feature = "wgpu")]
impl Context<crate::Wgpu> {
    /// Works on the application's own device and its queue, within the limits and features that it was opened with.
    ///
    /// The device's error handler and loss callback stay the application's. Launches are batched, so call
    /// [`Context::finish`] before submitting work that depends on them.
    pub fn from_wgpu(device: &crate::wgpu::Device, queue: &crate::wgpu::Queue) -> Result<Self> {
        let (device, backend) = devpick_backend_wgpu::WgpuContext::wrap(device, queue)?;
        Ok(Self::from_backend(backend, device))
    }
}

#[cfg(feature = "opencl")]
impl Context<crate::OpenCl> {
    /// Works on the application's own in-order queue, and so in its context and on its device.
    ///
    /// It takes references of its own and releases only those, so either side may be dropped first.
    ///
    /// # Safety
    ///
    /// `queue` is a live command queue of the system's OpenCL library.
    pub unsafe fn from_opencl(queue: crate::opencl3::types::cl_command_queue) -> Result<Self> {
        // SAFETY: the caller vouches for the queue.
        let (device, backend) = unsafe { devpick_backend_opencl::OpenClContext::wrap(queue) }?;
        Ok(Self::from_backend(backend, device))
    }
}
