//! Has the device say what became of its work, where the API would not.
//!
//! wgpu ignores the status of a Metal command buffer, so one that the watchdog has killed looks like a success. Each
//! compute pass is such a buffer, and so ends with a dispatch that counts it. A wait then compares the count with ours.
//! Vulkan and Direct3D report a lost device, and a card there is spared the cost.

use crate::{gpu::Gpu, staging::Chunk};
use devpick_core::{Error, ErrorKind, Result, backend::Fence};
use devpick_host::staging::Lease;
use devpick_wgsl::c::LOOP_CHECK;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{borrow::Cow, sync::Arc};
use wgpu::BufferUsages;

const COUNT: &str = "
    struct Words { loop_check: vec2u, passes: u32 }
    @group(0) @binding(0) var<storage, read_write> words: Words;
    @compute @workgroup_size(1) fn count_pass() { words.passes++; }";

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Words {
    loop_check: [u32; 2],
    passes: u32,
    padding: u32,
}

pub struct Receipt {
    /// Holds [`Words`].
    pub buffer: wgpu::Buffer,
    counter: (wgpu::ComputePipeline, wgpu::BindGroup),
    passes: AtomicU32,
}

impl Receipt {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let buffer = gpu.buffer(size_of::<Words>(), usage)?;
        let module = naga::front::wgsl::parse_str(COUNT).map_err(|error| Error::new(ErrorKind::Build, error))?;
        let counter = gpu.create(ErrorKind::Driver, |device| {
            let (label, source) = (None, wgpu::ShaderSource::Naga(Cow::Owned(module)));
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: None,
                module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
            let entries = &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
            let layout = &pipeline.get_bind_group_layout(0);
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout, entries });
            (pipeline, group)
        })?;
        let receipt = Self { buffer, counter, passes: AtomicU32::new(0) };
        receipt.arm_loop_check(gpu);
        Ok(receipt)
    }

    /// It takes effect before the next submission.
    pub fn arm_loop_check(&self, gpu: &Gpu) {
        gpu.queue.write_buffer(&self.buffer, 0, bytemuck::bytes_of(&LOOP_CHECK));
    }

    /// The last thing in a pass. [`Receipt::expect`] must be told if that is submitted.
    pub fn sign(&self, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.counter.0);
        pass.set_bind_group(0, &self.counter.1, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    pub fn expect(&self, passes: u32) {
        self.passes.fetch_add(passes, Relaxed);
    }

    /// How many passes are expected to have counted themselves.
    pub fn passes(&self) -> u32 {
        self.passes.load(Relaxed)
    }
}

/// A copy of the receipt, on its way to the host.
pub struct Confirmation {
    pub chunk: Lease<Chunk>,
    /// How many passes were signed before it.
    pub passes: u32,
    pub gpu: Arc<Gpu>,
}

impl Confirmation {
    pub const BYTES: usize = size_of::<Words>();

    /// Waits for it. Fails if a pass did not end, and says whether a loop was cut short.
    pub fn verify(&self) -> Result<bool> {
        self.chunk.wait()?;
        let words: Words = bytemuck::pod_read_unaligned(&self.chunk.view()?[..Self::BYTES]);
        if words.passes != self.passes {
            return Err(self.gpu.lose("queued work did not run to its end, as when a watchdog stops a long kernel"));
        }
        Ok(words.loop_check != LOOP_CHECK)
    }
}
