//! A recorded sequence.
//!
//! wgpu submits a command buffer only once, so each replay encodes the steps again, and that takes longer than the
//! device takes over a small launch. So all else is done beforehand, and the steps are encoded in parts on several
//! threads, each part submitted as soon as those before it have been.

use crate::bindings::{BindGroups, OwnBuffers};
use crate::memory::{WORD, WgpuMemory};
use crate::{describe::MAX_UNIFORMS, gpu::Gpu, program::WgpuProgram, receipt::Receipt, stream::Stream};
use devpick_core::backend::{Binding, Command};
use devpick_core::{ErrorKind, Result};
use devpick_host::{Pool, lock};
use smallvec::SmallVec;
use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, Mutex};
use wgpu::util::{BufferInitDescriptor, DeviceExt};

/// Enough to hide the cost of a submission, and few enough that the device starts soon.
const STEPS_PER_PART: usize = 128;
/// More threads than this outrun the device.
const MOST_ENCODERS: usize = 4;

static ENCODERS: LazyLock<Pool> =
    LazyLock::new(|| Pool::new(std::thread::available_parallelism().map_or(1, usize::from).min(MOST_ENCODERS)));

pub struct Sequence(Vec<Step>);

enum Step {
    Launch(Dispatch),
    Copy { from: (wgpu::Buffer, u64), to: (wgpu::Buffer, u64), bytes: u64 },
    Clear { from: (wgpu::Buffer, u64), bytes: u64 },
}

struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    offsets: SmallVec<[u32; MAX_UNIFORMS]>,
    groups: [u32; 3],
}

impl Sequence {
    /// `None` if a step needs the host: to check its loops, or to move a part of a word.
    pub fn new(gpu: &Gpu, commands: &[Command<WgpuMemory, WgpuProgram>]) -> Result<Option<Self>> {
        let alignment = (gpu.limits.min_uniform_buffer_offset_alignment as usize).max(16);
        let (mut contents, mut places, mut planned) = (Vec::new(), HashMap::new(), Vec::new());
        for command in commands {
            let Command::Launch(program, launch) = command else { continue };
            let dispatch = program.plan(gpu, launch)?;
            let mut place = |value: &[u8]| {
                *places.entry(value.to_vec()).or_insert_with(|| {
                    let offset = contents.len();
                    contents.extend(value);
                    contents.resize(contents.len().next_multiple_of(alignment), 0);
                    offset as u32
                })
            };
            let offsets = dispatch.uniforms(launch.arguments).map(&mut place).collect();
            planned.push((dispatch, offsets));
        }
        if planned.iter().any(|(it, _)| it.pipeline.checks_loops)
            || contents.len() as u64 > gpu.limits.max_buffer_size.min(u32::MAX.into())
        {
            return Ok(None);
        }
        let descriptor = BufferInitDescriptor { label: None, contents: &contents, usage: wgpu::BufferUsages::UNIFORM };
        let uniforms = gpu.create(ErrorKind::Driver, |device| device.create_buffer_init(&descriptor))?;
        let (own, mut bind_groups) = (OwnBuffers { ring: &uniforms, receipt: None }, BindGroups::default());
        let start = |range: Binding<WgpuMemory>| (range.memory.buffer.clone(), range.offset as u64);
        let words = |range: Binding<WgpuMemory>| {
            let bytes = range.memory.with_padding(range);
            (range.offset | bytes).is_multiple_of(WORD).then_some(bytes as u64)
        };
        let (mut steps, mut planned) = (Vec::new(), planned.into_iter());
        for &command in commands {
            let step = match command {
                Command::Launch(_, launch) => {
                    let Some((dispatch, offsets)) = planned.next() else { break };
                    let group = bind_groups.select(gpu, own, dispatch.pipeline, launch.arguments)?.0.clone();
                    let (pipeline, groups) = (dispatch.pipeline.raw.clone(), dispatch.groups);
                    Some(Step::Launch(Dispatch { pipeline, group, offsets, groups }))
                }
                Command::Copy(from, to) => words(to)
                    .filter(|_| from.offset.is_multiple_of(WORD) && from.memory.id != to.memory.id)
                    .map(|bytes| Step::Copy { from: start(from), to: start(to), bytes }),
                Command::Clear(range) => words(range).map(|bytes| Step::Clear { from: start(range), bytes }),
            };
            let Some(step) = step else { return Ok(None) };
            steps.push(step);
        }
        Ok(Some(Self(steps)))
    }

    pub fn replay(&self, gpu: &Gpu, stream: &mut Stream) -> Result<()> {
        stream.submit_others(|receipt| {
            let turn = Mutex::new(Turn { next: 0, encoded: BTreeMap::new(), last: Ok(None) });
            ENCODERS.for_each(self.0.chunks(STEPS_PER_PART).enumerate(), |(index, steps)| {
                let encoded = gpu.guard(|| Ok(encode(gpu, steps, receipt)));
                lock(&turn).submit(gpu, index, encoded);
            });
            lock(&turn).last.clone()
        })
    }
}

/// Submits parts in their order, whichever is encoded first.
struct Turn {
    next: usize,
    encoded: BTreeMap<usize, Result<wgpu::CommandBuffer>>,
    last: Result<Option<wgpu::SubmissionIndex>>,
}

impl Turn {
    fn submit(&mut self, gpu: &Gpu, index: usize, part: Result<wgpu::CommandBuffer>) {
        self.encoded.insert(index, part);
        while self.last.is_ok()
            && let Some(part) = self.encoded.remove(&self.next)
        {
            (self.last, self.next) = (part.and_then(|part| gpu.submit(part)).map(Some), self.next + 1);
        }
    }
}

fn encode(gpu: &Gpu, steps: &[Step], receipt: Option<&Receipt>) -> wgpu::CommandBuffer {
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    for run in steps.chunk_by(|a, b| matches!((a, b), (Step::Launch(_), Step::Launch(_)))) {
        match &run[0] {
            Step::Copy { from, to, bytes } => encoder.copy_buffer_to_buffer(&from.0, from.1, &to.0, to.1, *bytes),
            Step::Clear { from, bytes } => encoder.clear_buffer(&from.0, from.1, Some(*bytes)),
            Step::Launch(_) => {
                let (mut pass, mut pipeline) = (encoder.begin_compute_pass(&Default::default()), None);
                for step in run {
                    let Step::Launch(Dispatch { pipeline: wanted, group, offsets, groups: [x, y, z] }) = step else {
                        continue;
                    };
                    if pipeline.replace(wanted) != Some(wanted) {
                        pass.set_pipeline(wanted);
                    }
                    pass.set_bind_group(0, group, offsets);
                    pass.dispatch_workgroups(*x, *y, *z);
                }
                receipt.inspect(|receipt| receipt.sign(&mut pass));
            }
        }
    }
    encoder.finish()
}
