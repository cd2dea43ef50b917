//! WGSL on wgpu with its default settings: one bind group, and every dispatch in one pass.

use super::{PingPong, Raw};
use crate::workload::{FOLD, Workload};
use crate::{Result, replay::STEPS};
use bytemuck::{cast_slice, cast_slice_mut};
use devpick::{Descriptor, Position};
use pollster::block_on;
use wgpu::{Buffer, BufferUsages};

pub struct RawWgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

pub struct Job {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    /// The uniform and the inputs.
    others: Vec<Buffer>,
    output: Buffer,
    /// Kept between downloads.
    staging: Option<Buffer>,
    groups: [u32; 2],
}

impl RawWgpu {
    pub fn open(position: Position) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapters = block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
        let adapter = adapters.get(position.device as usize).ok_or("wgpu has no such adapter")?;
        // The default limits stop at 128 MiB for a binding.
        let request = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = block_on(adapter.request_device(&request))?;
        Ok(Self { device, queue })
    }

    /// Fails if wgpu has put another adapter at the device's position.
    pub fn beside(device: &Descriptor) -> Result<Self> {
        let raw = Self::open(device.position)?;
        let is_same = raw.device.adapter_info().name.split_whitespace().eq(device.name.split_whitespace());
        if is_same { Ok(raw) } else { Err("wgpu lists another adapter at this position".into()) }
    }

    fn allocate(&self, usage: BufferUsages, size: u64) -> Buffer {
        let usage = usage | BufferUsages::COPY_DST;
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    fn buffer(&self, usage: BufferUsages, data: &[u8]) -> Buffer {
        let buffer = self.allocate(usage, data.len() as u64);
        self.queue.write_buffer(&buffer, 0, data);
        buffer
    }

    fn bind<'a>(
        &self,
        pipeline: &wgpu::ComputePipeline,
        buffers: impl IntoIterator<Item = &'a Buffer>,
    ) -> wgpu::BindGroup {
        let entry = |(binding, buffer): (u32, &'a Buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        };
        let (layout, entries) =
            (&pipeline.get_bind_group_layout(0), &(0..).zip(buffers).map(entry).collect::<Vec<_>>());
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    fn wait(&self) -> Result {
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }
}

impl Raw for RawWgpu {
    type Job = Job;

    fn load(&self, workload: &Workload) -> Result<Job> {
        let (source, groups) = match &workload.folded_wgsl {
            Some(folded) => (folded, [FOLD, workload.groups[0].div_ceil(FOLD)]),
            None => (&workload.wgsl, workload.groups),
        };
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some(workload.name),
            compilation_options: Default::default(),
            cache: None,
        });
        let output = self.buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC, cast_slice(&workload.output));
        let mut buffers = vec![self.buffer(BufferUsages::UNIFORM, cast_slice(&workload.uniform))];
        buffers.extend(workload.inputs.iter().map(|data| self.buffer(BufferUsages::STORAGE, cast_slice(data))));
        let bindings = self.bind(&pipeline, buffers.iter().chain([&output]));
        Ok(Job { pipeline, bindings, others: buffers, output, staging: None, groups: groups.map(|count| count as u32) })
    }

    /// In one submission, and in several sizes of them, so that the device works while the next is encoded.
    fn ping_pong(&self, workload: &Workload) -> Result<Vec<PingPong<'_>>> {
        let way = |per_submission: usize| -> Result<PingPong> {
            let mut job = self.load(&Workload { output: workload.inputs[0].clone(), ..workload.clone() })?;
            let groups =
                [self.bind(&job.pipeline, [&job.others[0], &job.output, &job.others[1]]), job.bindings.clone()];
            Ok(Box::new(move |into| {
                for first in (0..STEPS).step_by(per_submission) {
                    let mut encoder = self.device.create_command_encoder(&Default::default());
                    let mut pass = encoder.begin_compute_pass(&Default::default());
                    pass.set_pipeline(&job.pipeline);
                    for step in first..STEPS.min(first + per_submission) {
                        pass.set_bind_group(0, &groups[step % 2], &[]);
                        pass.dispatch_workgroups(job.groups[0], job.groups[1], 1);
                    }
                    drop(pass);
                    self.queue.submit([encoder.finish()]);
                }
                into.map_or_else(|| self.wait(), |into| self.download(&mut job, into))
            }))
        };
        [STEPS, STEPS / 4, STEPS / 8, STEPS / 20].into_iter().map(way).collect()
    }

    fn run(&self, job: &mut Job, launches: usize) -> Result {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&job.pipeline);
        pass.set_bind_group(0, &job.bindings, &[]);
        for _ in 0..launches {
            pass.dispatch_workgroups(job.groups[0], job.groups[1], 1);
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.wait()
    }

    fn make_and_drop(&self, elements: usize, count: usize) -> Result {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        for _ in 0..count {
            encoder.clear_buffer(&self.allocate(BufferUsages::STORAGE, (elements * size_of::<f32>()) as u64), 0, None);
        }
        self.queue.submit([encoder.finish()]);
        self.wait()
    }

    fn upload(&self, job: &mut Job, data: &[f32]) -> Result {
        self.queue.write_buffer(&job.output, 0, cast_slice(data));
        self.queue.submit([]);
        self.wait()
    }

    fn download(&self, job: &mut Job, into: &mut [f32]) -> Result {
        let bytes = job.output.size();
        let staging = job.staging.get_or_insert_with(|| self.allocate(BufferUsages::MAP_READ, bytes));
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&job.output, 0, staging, 0, bytes);
        self.queue.submit([encoder.finish()]);
        let (sender, mapped) = std::sync::mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
        self.wait()?;
        mapped.recv()??;
        cast_slice_mut::<_, u8>(into).copy_from_slice(&staging.get_mapped_range(..)?);
        staging.unmap();
        Ok(())
    }
}
