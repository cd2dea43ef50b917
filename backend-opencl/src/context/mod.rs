//! An opened device.

use crate::api::{Outcome, call, create};
use crate::command::{OpenClCommand, Sequence, Step};
use crate::discovery::{DRIVER_START, DeviceIds, discover};
use crate::handle::{Handle, Object};
use crate::{OpenClMemory, OpenClProgram, compiler::Compiler, lanes::Lanes, program::Function, queue::Queue};
use cl3::context::CL_CONTEXT_PLATFORM;
use devpick_core::backend::{
    Binding, Command, Context, Download, Fence, HostMemory, Launch, RangeLimits, Recording, clear_by_writing,
};
use devpick_core::{Class, Descriptor, Error, ErrorKind, Result, fail, kernel::KernelSpec, opencl::Info};
use devpick_host::lock;
use devpick_host::overlap::{SIDE_LANE_BYTES, Transfers};
use opencl3::command_queue::{
    CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES,
};
use opencl3::error_codes::CL_OUT_OF_RESOURCES;
use opencl3::types::{CL_BLOCKING, cl_command_queue, cl_context, cl_context_properties, cl_device_id};
use std::ptr::{NonNull, null, null_mut};

/// An OpenCL context on one device, with its queues.
#[derive(Debug)]
pub struct OpenClContext {
    transfers: Transfers,
    lanes: Lanes,
    compiler: Compiler,
    is_cpu: bool,
}

impl OpenClContext {
    pub(crate) fn open(ids: DeviceIds, descriptor: &Descriptor) -> Result<Self> {
        let _alone = lock(&DRIVER_START);
        let properties = [CL_CONTEXT_PLATFORM, ids.platform as cl_context_properties, 0];
        // SAFETY: the properties end in zero, the list holds one device of that platform, and the new context is ours.
        let context = unsafe {
            let raw = create!(clCreateContext(properties.as_ptr(), 1, &raw const ids.device, None, null_mut()))?;
            Handle::new(Object::Context, raw)
        };
        // SAFETY: it is the context's device.
        let queue = unsafe { Queue::new(&context, ids.device, false) }?;
        Ok(Self::new(context, queue, ids, descriptor))
    }

    /// Shares the application's in-order queue and its context, and describes their device.
    ///
    /// # Safety
    ///
    /// `queue` is a live command queue.
    pub unsafe fn wrap(queue: cl_command_queue) -> Result<(Descriptor, Self)> {
        let (mut context, mut device, mut properties): (cl_context, cl_device_id, u64) = (null_mut(), null_mut(), 0);
        // SAFETY: the queue is live, and each answer goes to a place of its type.
        unsafe {
            let ask = |name, size, into| call!(clGetCommandQueueInfo(queue, name, size, into, null_mut()));
            ask(CL_QUEUE_CONTEXT, size_of::<cl_context>(), (&raw mut context).cast())?;
            ask(CL_QUEUE_DEVICE, size_of::<cl_device_id>(), (&raw mut device).cast())?;
            ask(CL_QUEUE_PROPERTIES, size_of::<u64>(), (&raw mut properties).cast())?;
        }
        if properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            fail!(Argument, "the queue is out-of-order, and work must take effect in order: pass an in-order queue");
        }
        let (inventory, ids) = discover();
        let Some((descriptor, ids)) = inventory.devices().zip(ids).find(|(_, ids)| ids.device == device) else {
            fail!(Argument, "no platform lists the queue's device; a sub-device cannot be wrapped");
        };
        // SAFETY: the live queue keeps its context alive, and each handle owns the reference just taken.
        let (context, queue) = unsafe {
            let context = call!(clRetainContext(context)).map(|()| Handle::new(Object::Context, context))?;
            (context, call!(clRetainCommandQueue(queue)).map(|()| Handle::new(Object::Queue, queue))?)
        };
        Ok((descriptor.clone(), Self::new(context, Queue::owning(queue), ids, descriptor)))
    }

    fn new(context: Handle, mut queue: Queue, ids: DeviceIds, descriptor: &Descriptor) -> Self {
        // On NVIDIA's Linux driver a flush only adds a fifth to the time of a launch. Its others are untested.
        queue.starts_unasked = cfg!(target_os = "linux") && descriptor.platform == "NVIDIA CUDA";
        let info = Info::new(&descriptor.properties);
        let mut lanes = Lanes::new(context, queue, ids);
        lanes.is_1_2 = [info.platform_version, info.version].into_iter().all(|text| version(text) >= Some((1, 2)));
        lanes.has_own_memory = info.host_unified_memory == Some(false);
        let (compiler, is_cpu) = (Compiler::new(ids, descriptor), descriptor.class == Class::Cpu);
        Self { transfers: Transfers::default(), lanes, compiler, is_cpu }
    }

    /// The `cl_context`, valid while this lives.
    pub fn raw_context(&self) -> cl_context {
        self.lanes.context.raw()
    }

    /// The `cl_device_id`.
    pub fn raw_device(&self) -> cl_device_id {
        self.lanes.ids.device
    }

    /// The in-order `cl_command_queue`, valid while this lives. It has the launches, and all work on a buffer whose
    /// `cl_mem` has been asked for.
    pub fn raw_queue(&self) -> cl_command_queue {
        self.lanes.main.raw()
    }

    /// Runs `work` unless the device is lost, and notes if it is lost now.
    #[inline]
    fn guarded<T, E: Into<Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T> {
        self.lanes.lost.guard(|| work().map_err(|error| self.diagnose(error.into())))
    }

    #[cold]
    fn diagnose(&self, error: Error) -> Error {
        let loss = match error.kind() {
            ErrorKind::DeviceLost => error,
            // This code covers both a shortage and a dead device. Only a dead device also fails to finish.
            _ if error.driver_code() == Some(CL_OUT_OF_RESOURCES) && self.lanes.main.finish().is_err() => {
                Error::new(ErrorKind::DeviceLost, error).with_driver_code(CL_OUT_OF_RESOURCES)
            }
            _ => return error,
        };
        loss.about("the device is lost")
    }

    #[inline]
    fn run<T>(&self, program: &OpenClProgram, function: &Function, launch: impl FnOnce() -> Outcome<T>) -> Result<T> {
        let checked = || match &function.loop_check {
            Some(check) => check.around(&self.lanes.main, launch),
            None => Ok(launch()?),
        };
        self.guarded(checked).map_err(|error| program.explain(function, self.lanes.ids, error))
    }

    #[inline]
    fn in_order<T>(&self, command: OpenClCommand, enqueue: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transfers.on_main(&self.lanes, command.ranges().map(|range| &*range.memory.usage), enqueue)
    }

    fn check(&self, range: Binding<'_, OpenClMemory>) -> Result<()> {
        range.memory.check(&self.lanes.context, range.offset, range.bytes)
    }

    /// Queues a copy or a clear.
    fn submit(&self, command: OpenClCommand, step: Step) -> Result<()> {
        command.ranges().try_for_each(|range| self.check(range))?;
        // SAFETY: the buffers are live, their ranges are checked, and the queue vouches for the rest.
        let submit = || Ok(self.lanes.main.submit(|queue, event| unsafe { step.enqueue(queue, event) })?);
        self.guarded(|| self.in_order(command, submit))
    }
}

impl Context for OpenClContext {
    type Memory = OpenClMemory;
    type Program = OpenClProgram;

    fn allocate(&self, bytes: usize) -> Result<OpenClMemory> {
        let allocate = if self.is_cpu { OpenClMemory::on_host } else { OpenClMemory::new };
        self.guarded(|| allocate(&self.lanes.context, bytes))
    }

    unsafe fn clear(&self, range: Binding<'_, OpenClMemory>) -> Result<()> {
        match self.lanes.is_1_2 {
            true => self.submit(Command::Clear(range), Step::clear(range)),
            // SAFETY: the caller's promise is the same.
            false => unsafe { clear_by_writing(self, range) },
        }
    }

    unsafe fn write(&self, memory: &OpenClMemory, offset: usize, data: &[u8]) -> Result<()> {
        self.check(Binding::of_range(memory, offset, data.len()))?;
        let (queue, buffer) = (self.lanes.main.raw(), memory.handle.raw());
        let by_driver = |offset, data: &[u8]| {
            let (bytes, data) = (data.len(), data.as_ptr().cast());
            // SAFETY: the call blocks until it has read the slice, and the range is checked.
            unsafe {
                call!(clEnqueueWriteBuffer(queue, buffer, CL_BLOCKING, offset, bytes, data, 0, null(), null_mut()))
            }?;
            // The bytes need not have arrived yet, and another queue may use them next.
            Ok(if self.lanes.has_own_memory && memory.bytes >= SIDE_LANE_BYTES {
                self.lanes.main.finish()
            } else {
                Ok(())
            }?)
        };
        self.guarded(|| self.transfers.write(&self.lanes, (memory, offset), data, by_driver))
    }

    unsafe fn read(&self, memory: &OpenClMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.check(Binding::of_range(memory, offset, into.len()))?;
        let (queue, buffer) = (self.lanes.main.raw(), memory.handle.raw());
        let by_driver = |into: &mut [u8]| {
            let (bytes, into) = (into.len(), into.as_mut_ptr().cast());
            // SAFETY: the call blocks until it has filled the slice, and the range is checked.
            Ok(unsafe {
                call!(clEnqueueReadBuffer(queue, buffer, CL_BLOCKING, offset, bytes, into, 0, null(), null_mut()))
            }?)
        };
        self.guarded(|| self.transfers.read(&self.lanes, (memory, offset), into, by_driver))
    }

    unsafe fn copy(&self, from: Binding<'_, OpenClMemory>, to: Binding<'_, OpenClMemory>) -> Result<()> {
        self.submit(Command::Copy(from, to), Step::copy(from, to))
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<OpenClProgram> {
        self.guarded(|| OpenClProgram::build(&self.lanes.context, &self.compiler, kernel))
    }

    #[inline]
    unsafe fn launch(&self, program: &OpenClProgram, launch: Launch<'_, OpenClMemory>) -> Result<()> {
        let context = &self.lanes.context;
        let function = self.guarded(|| program.function_for(context, &self.compiler, &launch))?;
        // SAFETY: the caller vouches for the launch, and the queue for the rest.
        let enqueue = |queue, event| unsafe { program.enqueue(function, context, &launch, queue, event) };
        self.in_order(Command::Launch(program, launch), || {
            self.run(program, function, || self.lanes.main.submit(enqueue))
        })
    }

    fn finish(&self) -> Result<()> {
        self.guarded(|| self.transfers.finish(|| Ok(self.lanes.main.finish()?)))
    }

    fn range_limits(&self, program: &OpenClProgram) -> RangeLimits {
        RangeLimits::new(program.takes_offsets().into(), 1, 0)
    }

    unsafe fn time(&self, command: OpenClCommand) -> Result<Option<Box<dyn Fence>>> {
        let context = &self.lanes.context;
        // SAFETY: the caller vouches for the command, and the queue for the rest.
        let time = |step: Step| self.guarded(|| self.lanes.time(|queue, event| unsafe { step.enqueue(queue, event) }));
        let event = match command {
            Command::Launch(program, launch) => {
                let function = self.guarded(|| program.function_for(context, &self.compiler, &launch))?;
                // SAFETY: as above.
                let enqueue = |queue, event| unsafe { program.enqueue(function, context, &launch, queue, event) };
                self.in_order(command, || self.run(program, function, || self.lanes.time(enqueue)))?
            }
            Command::Copy(from, to) => self.in_order(command, || time(Step::copy(from, to)))?,
            Command::Clear(range) if self.lanes.is_1_2 => self.in_order(command, || time(Step::clear(range)))?,
            Command::Clear(_) => return Ok(None),
        };
        Ok(Some(Box::new(event)))
    }

    fn fence(&self) -> Result<Box<dyn Fence>> {
        self.guarded(|| self.transfers.fence(&self.lanes))
    }

    unsafe fn download(&self, range: Binding<'_, OpenClMemory>) -> Result<Box<dyn Download>> {
        self.check(range)?;
        self.guarded(|| self.transfers.download(&self.lanes, range))
    }

    fn allocate_host(&self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        self.guarded(|| self.transfers.allocate_host(&self.lanes, bytes))
    }

    unsafe fn download_into(
        &self,
        memory: &OpenClMemory,
        offset: usize,
        into: NonNull<[u8]>,
    ) -> Result<Option<Box<dyn Fence>>> {
        self.check(Binding::of_range(memory, offset, into.len()))?;
        // SAFETY: the caller's promise is the same.
        self.guarded(|| unsafe { self.transfers.download_into(&self.lanes, (memory, offset), into) })
    }

    unsafe fn record(&self, commands: &[OpenClCommand], _: Option<Recording>) -> Result<Option<Recording>> {
        Ok(self.guarded(|| Sequence::new(&self.lanes, &self.compiler, commands))?.map(Recording::new))
    }

    unsafe fn replay(&self, recording: &mut Recording) -> Result<()> {
        let sequence: &Sequence = recording.get()?;
        // SAFETY: the caller's promise is the same.
        let replay = || Ok(unsafe { sequence.replay(&self.lanes) }?);
        self.guarded(|| self.transfers.on_main(&self.lanes, sequence.used.iter().map(|usage| &**usage), replay))
    }
}

impl Drop for OpenClContext {
    // A driver's threads crash if they are still at work when the process exits.
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            log::debug!("closing an OpenCL device: {error}");
        }
    }
}

/// The numbers in `OpenCL 1.2 CUDA`.
fn version(text: Option<&str>) -> Option<(u32, u32)> {
    let (major, minor) = text?.strip_prefix("OpenCL ")?.split(' ').next()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

#[cfg(test)]
mod tests;
