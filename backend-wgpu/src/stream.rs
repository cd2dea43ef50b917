//! Records commands in order, submits them in batches, and bounds how many are in flight.

use crate::bindings::{BindGroups, OwnBuffers};
use crate::memory::{WORD, WgpuMemory};
use crate::receipt::{Confirmation, Receipt};
use crate::{describe::MAX_UNIFORMS, fetch::Fetch, gpu::Gpu, id::Id, program::Dispatch, ring::Ring, staging::Chunks};
use devpick_core::{Result, backend::Argument};
use devpick_host::{loop_cap, staging::Patience};
use smallvec::SmallVec;
use std::{collections::VecDeque, sync::Arc};

/// Enough commands to hide the cost of a submission, and few enough that the device works while more are recorded.
const BATCH_COMMANDS: usize = 256;
/// So many invocations take longer than a submission does, so they are not kept waiting for a full batch.
const BATCH_INVOCATIONS: u64 = 1 << 24;
/// A card stands idle for some 12 µs between submissions. So once it has a backlog, they are this many times as large.
const BACKLOG_FACTOR: u64 = 16;
/// Past so many commands in flight, the next launch waits. A batch that was full counts as [`BATCH_COMMANDS`].
const COMMANDS_IN_FLIGHT: usize = 4 * BATCH_COMMANDS;
/// Copies wait only past so many submissions, so that an upload does not wait for a kernel.
const MOST_SUBMISSIONS: usize = 1024;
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

    fn end_pass(&mut self, receipt: Option<&Receipt>) {
        if let (Some(mut pass), Some(receipt)) = (self.pass.take(), receipt) {
            receipt.sign(&mut pass.raw);
            receipt.expect(1);
        }
    }

    fn is_full(&self, has_backlog: bool) -> bool {
        let most_invocations = BATCH_INVOCATIONS * if has_backlog { BACKLOG_FACTOR } else { 1 };
        self.commands >= BATCH_COMMANDS || self.invocations >= most_invocations
    }
}

/// A submission that is not known to be done.
struct InFlight {
    submission: wgpu::SubmissionIndex,
    /// How many were made before it.
    number: u64,
    commands: usize,
    has_launches: bool,
}

pub struct Stream {
    batch: Option<Batch>,
    ring: Ring,
    bind_groups: BindGroups,
    in_flight: VecDeque<InFlight>,
    commands_in_flight: usize,
    submitted: u64,
    retired_bytes: u64,
    receipt: Option<Receipt>,
    /// The passes that [`Stream::finish`] has had confirmed.
    confirmed: u32,
    downloads: Chunks,
    gpu: Arc<Gpu>,
}

impl Stream {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let wgpu::AdapterInfo { backend, device_type, .. } = gpu.device.adapter_info();
        // A software device is not chosen for its speed, and is where this can be tested.
        let needs_receipt =
            backend == wgpu::Backend::Metal || device_type == wgpu::DeviceType::Cpu || gpu.driver.caps_loops;
        Ok(Self {
            batch: None,
            ring: Ring::new(gpu)?,
            bind_groups: BindGroups::default(),
            in_flight: VecDeque::new(),
            commands_in_flight: 0,
            submitted: 0,
            retired_bytes: 0,
            receipt: needs_receipt.then(|| Receipt::new(gpu)).transpose()?,
            confirmed: 0,
            downloads: Chunks::new(wgpu::MapMode::Read),
            gpu: Arc::clone(gpu),
        })
    }

    /// Records a launch. With `timestamps` it starts a pass of its own.
    pub fn dispatch(
        &mut self,
        dispatch: &Dispatch,
        arguments: &[Argument<WgpuMemory>],
        timestamps: Option<wgpu::ComputePassTimestampWrites>,
    ) -> Result<()> {
        let (pipeline, values) = (dispatch.pipeline, dispatch.uniforms(arguments));
        if !self.ring.has_room(values.clone().map(<[u8]>::len)) {
            self.flush()?;
        }
        if let Some(batch) = self.batch.as_mut().filter(|_| timestamps.is_some()) {
            batch.end_pass(self.receipt.as_ref());
        }
        let gpu = &self.gpu;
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
            return self.flush_if_full().and_then(|()| self.throttle());
        }
        // The wait tells the caller whose launch it was, before anybody reads what it left.
        if self.finish_and_confirm()? { Err(loop_cap::reached(dispatch.kernel)) } else { Ok(()) }
    }

    /// Records a command that belongs outside a pass.
    pub fn encode(&mut self, command: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        let batch = self.batch.get_or_insert_with(|| Batch::new(&self.gpu));
        batch.end_pass(self.receipt.as_ref());
        command(&mut batch.encoder);
        batch.commands += 1;
        self.flush_if_full()
            .and_then(|()| if self.in_flight.len() > MOST_SUBMISSIONS { self.throttle() } else { Ok(()) })
    }

    /// Records a small write of whole words. `Queue::write_buffer` would overtake the commands of this batch.
    pub fn write_inline(&mut self, to: &wgpu::Buffer, offset: usize, data: &[u8]) -> Result<()> {
        if !self.ring.has_room([data.len()].into_iter()) {
            self.flush()?;
        }
        let (from, ring) = (self.ring.push(data), self.ring.buffer.clone());
        self.copy((&ring, from as usize), (to, offset), data.len())
    }

    /// Records a copy of whole words.
    pub fn copy(&mut self, from: (&wgpu::Buffer, usize), to: (&wgpu::Buffer, usize), bytes: usize) -> Result<()> {
        self.encode(|encoder| encoder.copy_buffer_to_buffer(from.0, from.1 as u64, to.0, to.1 as u64, bytes as u64))
    }

    /// Submits a copy to the host, and all before it.
    pub fn fetch(&mut self, buffer: &wgpu::Buffer, offset: usize, bytes: usize) -> Result<Fetch> {
        let (skipped, padded) = (offset % WORD, (offset % WORD + bytes).next_multiple_of(WORD));
        let mut chunk = self.downloads.take(&self.gpu, padded, Patience::None)?;
        self.copy((buffer, offset - skipped), (&chunk.buffer, 0), padded)?;
        let confirmation = self.confirm()?;
        self.flush()?.into_iter().for_each(|submission| chunk.reclaim(submission));
        Ok(Fetch { chunk, skipped, confirmation, view: Default::default() })
    }

    /// The end of all that has been recorded.
    pub fn fence(&mut self) -> Result<Fetch> {
        self.fetch(&self.ring.buffer.clone(), 0, WORD)
    }

    /// Submits a copy of the receipt, if there is one, and all before it.
    fn confirm(&mut self) -> Result<Option<Confirmation>> {
        let Some(buffer) = self.receipt.as_ref().map(|receipt| receipt.buffer.clone()) else { return Ok(None) };
        let mut chunk = self.downloads.take(&self.gpu, Confirmation::BYTES, Patience::None)?;
        self.copy((&buffer, 0), (&chunk.buffer, 0), Confirmation::BYTES)?;
        self.flush()?.into_iter().for_each(|submission| chunk.reclaim(submission));
        Ok(self.receipt.as_ref().map(|it| Confirmation { chunk, passes: it.passes(), gpu: Arc::clone(&self.gpu) }))
    }

    fn flush_if_full(&mut self) -> Result<()> {
        let has_backlog = self.commands_in_flight >= COMMANDS_IN_FLIGHT;
        if self.batch.as_ref().is_some_and(|batch| batch.is_full(has_backlog)) {
            self.flush().map(drop)
        } else {
            Ok(())
        }
    }

    /// Submits what has been recorded, and returns the last submission that may still be running.
    pub fn flush(&mut self) -> Result<Option<wgpu::SubmissionIndex>> {
        if let Some(mut batch) = self.batch.take() {
            batch.end_pass(self.receipt.as_ref());
            self.ring.upload(&self.gpu);
            let commands = if batch.is_full(false) { BATCH_COMMANDS } else { batch.commands };
            self.note_submitted(self.gpu.submit(batch.encoder.finish())?, commands, batch.invocations > 0);
        }
        Ok(self.in_flight.back().map(|last| last.submission.clone()))
    }

    /// Lets `submit` make submissions of its own, whose passes it signs. It returns the last.
    pub fn submit_others(
        &mut self,
        submit: impl FnOnce(Option<&Receipt>) -> Result<Option<wgpu::SubmissionIndex>>,
    ) -> Result<()> {
        self.flush()?;
        submit(self.receipt.as_ref())?.into_iter().for_each(|last| self.note_submitted(last, BATCH_COMMANDS, true));
        self.throttle()
    }

    fn note_submitted(&mut self, submission: wgpu::SubmissionIndex, commands: usize, has_launches: bool) {
        self.in_flight.push_back(InFlight { submission, number: self.submitted, commands, has_launches });
        (self.submitted, self.commands_in_flight) = (self.submitted + 1, self.commands_in_flight + commands);
    }

    #[inline]
    fn throttle(&mut self) -> Result<()> {
        while self.commands_in_flight > COMMANDS_IN_FLIGHT
            && let Some(oldest) = self.in_flight.pop_front()
        {
            self.commands_in_flight -= oldest.commands;
            self.gpu.wait(Some(&oldest.submission))?;
        }
        Ok(())
    }

    /// Whether a launch is not known to be done.
    pub fn may_be_computing(&self) -> bool {
        self.batch.iter().any(|batch| batch.invocations > 0) || self.in_flight.iter().any(|it| it.has_launches)
    }

    /// How many batches there have been, with the one that the next command goes to.
    pub fn batches(&self) -> u64 {
        self.submitted + 1
    }

    /// So many [batches](Stream::batches) have been waited for.
    pub fn note_finished(&mut self, batches: u64) {
        while let Some(done) = self.in_flight.pop_front_if(|it| it.number < batches) {
            self.commands_in_flight -= done.commands;
        }
        if !self.may_be_computing() {
            self.retired_bytes = 0;
            self.downloads.trim();
        }
    }

    pub fn finish(&mut self) -> Result<()> {
        self.finish_and_confirm().map(drop)
    }

    /// Says whether a loop was cut short.
    fn finish_and_confirm(&mut self) -> Result<bool> {
        let has_pass = self.batch.as_ref().is_some_and(|batch| batch.pass.is_some());
        let is_due = self.receipt.as_ref().is_some_and(|receipt| has_pass || receipt.passes() != self.confirmed);
        let confirmation = if is_due { self.confirm()? } else { None };
        self.flush().and_then(|_| self.gpu.wait(None))?;
        self.note_finished(self.submitted);
        let (Some(confirmation), Some(receipt)) = (confirmation, &self.receipt) else { return Ok(false) };
        self.confirmed = confirmation.passes;
        confirmation.verify().inspect(|&was_cut| _ = was_cut.then(|| receipt.arm_loop_check(&self.gpu)))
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
    pub fn abandon_pass(&mut self) {
        let mut batch = self.batch.take().expect("there is a pass");
        batch.end_pass(Some(self.receipt.get_or_insert_with(|| Receipt::new(&self.gpu).unwrap())));
    }
}
