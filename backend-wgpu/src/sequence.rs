//! A recorded sequence.
//!
//! wgpu submits a command buffer only once, so each replay encodes the steps again, and that takes longer than the
//! device takes over a small launch. So all else is done beforehand, and the steps are encoded in parts on several
//! threads, each part submitted as soon as those before it have been. The first part of the next replay is encoded
//! with them, so that the device can start on that at once.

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

/// Enough to hide the cost of a submission, and to keep the device busy while the next part is encoded.
const STEPS_PER_PART: usize = 256;
/// More threads than this outrun the device.
const MOST_ENCODERS: usize = 4;

static ENCODERS: LazyLock<Pool> = LazyLock::new(|| Pool::of_at_most(MOST_ENCODERS));

pub struct Sequence {
    steps: Vec<Step>,
    first_part: Mutex<Option<Part>>,
}

/// Some steps, and the passes that they make.
type Part = (wgpu::CommandBuffer, u32);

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
        Ok((!steps.is_empty()).then(|| Self { steps, first_part: Mutex::default() }))
    }

    pub fn replay(&self, gpu: &Gpu, stream: &mut Stream) -> Result<()> {
        stream.submit_others(|receipt| {
            let parts: Vec<_> = self.steps.chunks(STEPS_PER_PART).collect();
            let mut turn = Turn { gpu, receipt, next: 0, encoded: BTreeMap::new(), last: Ok(None) };
            lock(&self.first_part).take().into_iter().for_each(|part| turn.submit(0, Ok(part)));
            let (unencoded, turn) = (turn.next..parts.len() + 1, Mutex::new(turn));
            ENCODERS.for_each(unencoded, |index| {
                let part = gpu.guard(|| Ok(encode(gpu, parts[index % parts.len()], receipt)));
                if index < parts.len() { lock(&turn).submit(index, part) } else { *lock(&self.first_part) = part.ok() }
            });
            lock(&turn).last.clone()
        })
    }
}

/// Submits parts in their order, whichever is encoded first.
struct Turn<'a> {
    gpu: &'a Gpu,
    receipt: Option<&'a Receipt>,
    next: usize,
    encoded: BTreeMap<usize, Result<Part>>,
    last: Result<Option<wgpu::SubmissionIndex>>,
}

impl Turn<'_> {
    fn submit(&mut self, index: usize, part: Result<Part>) {
        self.encoded.insert(index, part);
        while self.last.is_ok()
            && let Some(part) = self.encoded.remove(&self.next)
        {
            let submit = |(commands, passes)| {
                self.receipt.inspect(|receipt| receipt.expect(passes));
                self.gpu.submit(commands)
            };
            (self.last, self.next) = (part.and_then(submit).map(Some), self.next + 1);
        }
    }
}

fn encode(gpu: &Gpu, steps: &[Step], receipt: Option<&Receipt>) -> Part {
    let mut passes = 0;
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
                passes += 1;
            }
        }
    }
    (encoder.finish(), passes)
}
