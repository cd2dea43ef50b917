//! Bytes on their way from the device.

use crate::{receipt::Confirmation, staging::Chunk};
use devpick_core::Result;
use devpick_core::backend::{Download, Fence};
use devpick_host::staging::{self, Lease};

pub struct Fetch {
    pub chunk: Lease<Chunk>,
    /// The bytes before those that were asked for, since only whole words are copied.
    pub skipped: usize,
    pub confirmation: Option<Confirmation>,
    /// It keeps the bytes readable, whatever becomes of the device after the wait.
    pub view: std::sync::Mutex<Option<wgpu::BufferView>>,
}

impl Fence for Fetch {
    fn is_signaled(&self) -> bool {
        self.chunk.is_signaled() && self.confirmation.iter().all(|it| it.chunk.is_signaled())
    }

    fn wait(&self) -> Result<()> {
        self.chunk.wait()?;
        self.confirmation.iter().try_for_each(|it| it.verify().map(drop))?;
        let mut view = devpick_host::lock(&self.view);
        if view.is_none() {
            *view = Some(self.chunk.view()?);
        }
        Ok(())
    }
}

impl Download for Fetch {
    fn copy_to(&self, into: &mut [u8]) {
        if let Some(view) = &*devpick_host::lock(&self.view) {
            staging::copy(&view[self.skipped..][..into.len()], into);
        }
    }
}

impl Drop for Fetch {
    fn drop(&mut self) {
        // Before the chunk goes back, and can be unmapped.
        *devpick_host::lock(&self.view) = None;
    }
}
