//! Records commands in order, submits them in batches, and bounds how many are in flight.

use crate::bindings::{BindGroups, OwnBuffers};
use crate::{describe::MAX_UNIFORMS, ring::Ring};
use crate::{gpu::Gpu, id::Id, memory::WgpuMemory, program::Dispatch, receipt::Receipt};
use devpick_core::{Result, backend::Argument};
use devpick_host::loop_cap;
use smallvec::SmallVec;
use std::collections::VecDeque;

/// Enough commands to hide the cost of a submission, and few enough that the device works while more are recorded.
const BATCH_COMMANDS: usize = 256;
/// So many invocations take longer than a submission does, so they are not kept waiting for a full batch.
const BATCH_INVOCATIONS: u64 = 1 << 24;
const BATCHES_IN_FLIGHT: usize = 4;
/// How much dropped memory unfinished work may keep alive before an allocation waits for that work.
const RETIRED_BYTES: u64 = 64 << 20;

/// Commands that are not yet submitted.
struct Batch {
    /// Declared first, as it must end before its encoder does.
    pass: Option<Pass>,
    encoder: wgpu::CommandEncoder,
    commands: usize,
    invocations: u64,
}

/// An open compute pass, and what is set on it.
struct Pass {
    raw: wgpu::ComputePass<'static>,
    pipeline: Option<Id>,
    offsets: SmallVec<[u32; MAX_UNIFORMS]>,
}

impl Batch {
    fn new(gpu: &Gpu) -> Self {
        let encoder = gpu.device.create_command_encoder(&Default::default());
        Self { pass: None, encoder, commands: 0, invocations: 0 }
    }

    fn end_pass(&mut self, receipt: &mut Option<Receipt>) {
        if let (Some(pass), Some(receipt)) = (self.pass.take(), receipt) {
            receipt.sign(pass.raw, &mut self.encoder);
        }
    }
}

pub struct Stream {
    batch: Option<Batch>,
    ring: Ring,
    bind_groups: BindGroups,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    retired_bytes: u64,
    receipt: Option<Receipt>,
    /// Whether the receipt has told of a loop that was cut short.
    has_cut_loop: bool,
}

impl Stream {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let (ring, bind_groups) = (Ring::new(gpu)?, BindGroups::default());
        let wgpu::AdapterInfo { backend, device_type, .. } = gpu.device.adapter_info();
        // A software device is not chosen for its speed, and is where this can be tested.
        let needs_receipt =
            backend == wgpu::Backend::Metal || device_type == wgpu::DeviceType::Cpu || gpu.driver.caps_loops;
        let receipt = needs_receipt.then(|| Receipt::new(gpu)).transpose()?;
        Ok(Self {
            batch: None,
            ring,
            bind_groups,
            in_flight: VecDeque::new(),
            retired_bytes: 0,
            receipt,
            has_cut_loop: false,
        })
    }

    /// Records a launch. `timestamps` apply only if it is the first of its pass, as it is after a flush.
    pub fn dispatch(
        &mut self,
        gpu: &Gpu,
        dispatch: &Dispatch,
        arguments: &[Argument<WgpuMemory>],
        timestamps: Option<wgpu::ComputePassTimestampWrites>,
    ) -> Result<()> {
        let pipeline = dispatch.pipeline;
        let values = arguments.iter().filter_map(|argument| match argument {
            Argument::Value(bytes) => Some(*bytes),
            Argument::Buffer(_) => None,
        });
        let values = values.chain(pipeline.folded.then(|| bytemuck::bytes_of(&dispatch.grid)));
        if !self.ring.has_room(values.clone().map(<[u8]>::len)) {
            self.flush(gpu)?;
        }
        let own = OwnBuffers { ring: &self.ring.buffer, receipt: self.receipt.as_ref().map(|receipt| &receipt.buffer) };
        let (group, mut rebind) = self.bind_groups.select(gpu, own, pipeline, arguments)?;
        let batch = self.batch.get_or_insert_with(|| Batch::new(gpu));
        let pass = batch.pass.get_or_insert_with(|| {
            let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes: timestamps };
            let raw = batch.encoder.begin_compute_pass(&descriptor).forget_lifetime();
            Pass { raw, pipeline: None, offsets: SmallVec::new() }
        });
        if pass.pipeline.replace(pipeline.id) != Some(pipeline.id) {
            pass.raw.set_pipeline(&pipeline.raw);
            pass.offsets.clear();
            rebind = true;
        }
        for (index, bytes) in values.enumerate() {
            match pass.offsets.get_mut(index) {
                Some(offset) if self.ring.holds(*offset, bytes) => continue,
                Some(offset) => *offset = self.ring.push(bytes),
                None => pass.offsets.push(self.ring.push(bytes)),
            }
            rebind = true;
        }
        if rebind {
            pass.raw.set_bind_group(0, group, &pass.offsets);
        }
        let [x, y, z] = dispatch.groups;
        pass.raw.dispatch_workgroups(x, y, z);
        batch.commands += 1;
        batch.invocations += dispatch.invocations;
        if !pipeline.checks_loops {
            return self.flush_if_full(gpu);
        }
        // The wait tells the caller whose launch it was, before anybody reads what it left.
        self.finish(gpu)?;
        if std::mem::take(&mut self.has_cut_loop) { Err(loop_cap::reached(dispatch.kernel)) } else { Ok(()) }
    }

    /// Records a command that belongs outside a pass.
    pub fn encode(&mut self, gpu: &Gpu, command: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        let batch = self.batch.get_or_insert_with(|| Batch::new(gpu));
        batch.end_pass(&mut self.receipt);
        command(&mut batch.encoder);
        batch.commands += 1;
        self.flush_if_full(gpu)
    }

    /// Records a small write of whole words. `Queue::write_buffer` would overtake the commands of this batch.
    pub fn write_inline(&mut self, gpu: &Gpu, to: &wgpu::Buffer, offset: usize, data: &[u8]) -> Result<()> {
        if !self.ring.has_room([data.len()].into_iter()) {
            self.flush(gpu)?;
        }
        let (from, ring) = (self.ring.push(data), self.ring.buffer.clone());
        self.copy(gpu, (&ring, from as usize), (to, offset), data.len())
    }

    /// Records a copy of whole words.
    pub fn copy(
        &mut self,
        gpu: &Gpu,
        (from, from_offset): (&wgpu::Buffer, usize),
        (to, to_offset): (&wgpu::Buffer, usize),
        bytes: usize,
    ) -> Result<()> {
        self.encode(gpu, |encoder| {
            encoder.copy_buffer_to_buffer(from, from_offset as u64, to, to_offset as u64, bytes as u64);
        })
    }

    fn flush_if_full(&mut self, gpu: &Gpu) -> Result<()> {
        let full = |batch: &Batch| batch.commands >= BATCH_COMMANDS || batch.invocations >= BATCH_INVOCATIONS;
        if self.batch.as_ref().is_some_and(full) { self.flush(gpu) } else { Ok(()) }
    }

    /// Submits what has been recorded.
    pub fn flush(&mut self, gpu: &Gpu) -> Result<()> {
        let Some(mut batch) = self.batch.take() else { return Ok(()) };
        batch.end_pass(&mut self.receipt);
        self.ring.upload(gpu);
        self.in_flight.push_back(gpu.submit(batch.encoder.finish())?);
        if self.in_flight.len() > BATCHES_IN_FLIGHT {
            gpu.wait(self.in_flight.pop_front().as_ref())?;
        }
        Ok(())
    }

    pub fn last_submission(&self) -> Option<wgpu::SubmissionIndex> {
        self.in_flight.back().cloned()
    }

    pub fn finish(&mut self, gpu: &Gpu) -> Result<()> {
        self.flush(gpu)?;
        gpu.wait(None).and_then(|()| self.note_finished(gpu))
    }

    /// The last submission has been waited for.
    pub fn note_finished(&mut self, gpu: &Gpu) -> Result<()> {
        self.in_flight.clear();
        self.retired_bytes = 0;
        self.has_cut_loop |= self.receipt.as_mut().map_or(Ok(false), |receipt| receipt.verify(gpu))?;
        Ok(())
    }

    /// Lets go of an allocation, which wgpu frees once the work that uses it is done.
    pub fn retire(&mut self, memory: &WgpuMemory) {
        self.bind_groups.forget(memory.id);
        if self.batch.is_some() || !self.in_flight.is_empty() {
            self.retired_bytes += memory.buffer.size();
        }
    }

    /// Whether waiting for queued work could free much memory.
    pub fn holds_much_dropped_memory(&self) -> bool {
        self.retired_bytes >= RETIRED_BYTES
    }

    /// Does to the open pass what a watchdog would.
    #[cfg(test)]
    pub fn abandon_pass(&mut self, gpu: &Gpu) {
        let mut batch = self.batch.take().expect("there is a pass");
        self.receipt.get_or_insert_with(|| Receipt::new(gpu).unwrap());
        batch.end_pass(&mut self.receipt);
    }
}
