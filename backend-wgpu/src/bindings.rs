//! A bounded cache of bind groups.

use crate::{gpu::Gpu, id::Id, memory::WgpuMemory, program::Pipeline};
use devpick_core::backend::Argument;
use devpick_core::{ErrorKind, Result};
use std::collections::HashMap;

const CAPACITY: usize = 1024;

/// What a launch binds beside its arguments.
#[derive(Clone, Copy)]
pub struct OwnBuffers<'a> {
    pub ring: &'a wgpu::Buffer,
    pub receipt: Option<&'a wgpu::Buffer>,
}

/// A pipeline, or a buffer with an offset and a size.
type Resource = (Id, usize, usize);

/// Bind groups, by their pipeline and the ranges of their buffers.
#[derive(Default)]
pub struct BindGroups {
    cached: HashMap<Vec<Resource>, wgpu::BindGroup>,
    selected_key: Vec<Resource>,
    selected: Option<wgpu::BindGroup>,
}

impl BindGroups {
    /// The bind group for a launch, and whether it differs from that of the last call.
    pub fn select(
        &mut self,
        gpu: &Gpu,
        own: OwnBuffers,
        pipeline: &Pipeline,
        arguments: &[Argument<WgpuMemory>],
    ) -> Result<(&wgpu::BindGroup, bool)> {
        let buffers = arguments.iter().filter_map(|it| it.binding()).map(|it| (it.memory.id, it.offset, it.bytes));
        let key = std::iter::once((pipeline.id, 0, 0)).chain(buffers);
        let (group, changed) = match self.selected.take() {
            Some(group) if key.clone().eq(self.selected_key.iter().copied()) => (group, false),
            _ => {
                self.selected_key.clear();
                self.selected_key.extend(key);
                match self.cached.get(&self.selected_key) {
                    Some(group) => (group.clone(), true),
                    None => (self.remember(create(gpu, own, pipeline, arguments)?), true),
                }
            }
        };
        Ok((self.selected.insert(group), changed))
    }

    fn remember(&mut self, group: wgpu::BindGroup) -> wgpu::BindGroup {
        if self.cached.len() == CAPACITY {
            self.cached.clear();
        }
        self.cached.insert(self.selected_key.clone(), group.clone());
        group
    }

    /// Drops the groups that would keep an allocation alive.
    pub fn forget(&mut self, id: Id) {
        let holds_it = |key: &[Resource]| key.iter().any(|resource| resource.0 == id);
        self.cached.retain(|key, _| !holds_it(key));
        if holds_it(&self.selected_key) {
            self.selected = None;
        }
    }
}

fn create(
    gpu: &Gpu,
    OwnBuffers { ring, receipt }: OwnBuffers,
    pipeline: &Pipeline,
    arguments: &[Argument<WgpuMemory>],
) -> Result<wgpu::BindGroup> {
    let uniform = |bytes: usize| {
        let size = wgpu::BufferSize::new(bytes.next_multiple_of(16) as u64);
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: ring, offset: 0, size })
    };
    let resources = arguments.iter().enumerate().map(|(index, argument)| match *argument {
        Argument::Buffer(range) => wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &range.memory.buffer,
            offset: range.offset as u64,
            size: wgpu::BufferSize::new(pipeline.bound_bytes(index, range)),
        }),
        Argument::Value(bytes) => uniform(bytes.len()),
    });
    let resources = resources.chain(pipeline.tables.iter().map(wgpu::Buffer::as_entire_binding));
    let resources = resources.chain(pipeline.takes_grid.then(|| uniform(size_of::<crate::shader::GridUniform>())));
    let resources = resources.chain(receipt.filter(|_| pipeline.checks_loops).map(wgpu::Buffer::as_entire_binding));
    let entries: Vec<_> =
        resources.zip(0..).map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource }).collect();
    let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &pipeline.layout, entries: &entries };
    gpu.create(ErrorKind::Driver, |device| device.create_bind_group(&descriptor))
}
