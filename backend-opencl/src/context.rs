//! An opened device.

use crate::api::{Outcome, call, create};
use crate::discovery::{DRIVER_START, DeviceIds, discover};
use crate::handle::{Handle, Object};
use crate::{OpenClMemory, OpenClProgram, compiler::Compiler, pinned::Pinned, program::Function, queue::Queue};
use cl3::context::CL_CONTEXT_PLATFORM;
use devpick_core::backend::{Context, Launch, StickyError, clear_by_writing};
use devpick_core::{Class, Descriptor, Error, ErrorKind, Result, fail, kernel::KernelSpec, opencl::Info};
use devpick_host::lock;
use devpick_host::staging::{self, LazyPinned};
use opencl3::command_queue::{
    CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES,
};
use opencl3::error_codes::CL_OUT_OF_RESOURCES;
use opencl3::types::{CL_BLOCKING, cl_command_queue, cl_context, cl_context_properties, cl_device_id};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::time::Duration;

/// An OpenCL context on one device, with its queue.
#[derive(Debug)]
pub struct OpenClContext {
    pinned: LazyPinned<Pinned>,
    queue: Queue,
    /// Made on first use: profiling slows every launch on the queue that has it.
    timing_queue: Mutex<Option<Queue>>,
    context: Handle,
    ids: DeviceIds,
    compiler: Compiler,
    can_fill: bool,
    is_cpu: bool,
    lost: StickyError,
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
        let can_fill = [info.platform_version, info.version].into_iter().all(|text| version(text) >= Some((1, 2)));
        let (pinned, compiler) =
            (LazyPinned::new(info.host_unified_memory == Some(false)), Compiler::new(ids, descriptor));
        Self {
            pinned,
            queue,
            timing_queue: Mutex::default(),
            context,
            ids,
            compiler,
            can_fill,
            is_cpu: descriptor.class == Class::Cpu,
            lost: StickyError::default(),
        }
    }

    /// The `cl_context`, valid while this lives.
    pub fn raw_context(&self) -> cl_context {
        self.context.raw()
    }

    /// The `cl_device_id`.
    pub fn raw_device(&self) -> cl_device_id {
        self.ids.device
    }

    /// The in-order `cl_command_queue`, valid while this lives.
    pub fn raw_queue(&self) -> cl_command_queue {
        self.queue.raw()
    }

    /// Runs `work` unless the device is lost, and notes if it is lost now.
    #[inline]
    fn guarded<T, E: Into<Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T> {
        self.lost.guard(|| work().map_err(|error| self.diagnose(error.into())))
    }

    #[cold]
    fn diagnose(&self, error: Error) -> Error {
        let loss = match error.kind() {
            ErrorKind::DeviceLost => error,
            // This code covers both a shortage and a dead device. Only a dead device also fails to finish.
            _ if error.driver_code() == Some(CL_OUT_OF_RESOURCES) && self.queue.finish().is_err() => {
                Error::new(ErrorKind::DeviceLost, error).with_driver_code(CL_OUT_OF_RESOURCES)
            }
            _ => return error,
        };
        loss.about("the device is lost")
    }

    #[inline]
    fn run<T>(&self, program: &OpenClProgram, function: &Function, launch: impl FnOnce() -> Outcome<T>) -> Result<T> {
        let checked = || match &function.loop_check {
            Some(check) => check.around(&self.queue, launch),
            None => Ok(launch()?),
        };
        self.guarded(checked).map_err(|error| program.explain(function, self.ids, error))
    }

    /// Makes a copy through pinned memory, unless the driver's own path is the better one for it.
    fn staged(&self, bytes: usize, copy: impl FnOnce(&mut Pinned) -> Result<()>) -> Option<Result<()>> {
        let pin = || self.guarded(|| Pinned::new(&self.context, &self.queue));
        self.pinned.stage(bytes, pin, |pinned| self.guarded(|| copy(pinned)))
    }
}

impl Context for OpenClContext {
    type Memory = OpenClMemory;
    type Program = OpenClProgram;

    fn allocate(&self, bytes: usize) -> Result<OpenClMemory> {
        let allocate = if self.is_cpu { OpenClMemory::on_host } else { OpenClMemory::new };
        self.guarded(|| allocate(&self.context, bytes))
    }

    fn clear(&self, memory: &mut OpenClMemory, bytes: usize) -> Result<()> {
        memory.check(&self.context, 0, bytes)?;
        if !self.can_fill {
            return clear_by_writing(self, memory, bytes);
        }
        let (buffer, zeros) = (memory.raw(), 0u32);
        let width = if bytes.is_multiple_of(4) { 4 } else { 1 };
        // SAFETY: the driver has this call, and copies `width` bytes of the pattern before it returns.
        let fill = |queue, event| unsafe {
            call!(clEnqueueFillBuffer(queue, buffer, (&raw const zeros).cast(), width, 0, bytes, 0, null(), event))
        };
        self.guarded(|| self.queue.submit(fill))
    }

    fn write(&self, memory: &mut OpenClMemory, offset: usize, data: &[u8]) -> Result<()> {
        memory.check(&self.context, offset, data.len())?;
        if let Some(done) = self.staged(data.len(), |it| staging::upload(&mut it.staged_copy(memory), offset, data)) {
            return done;
        }
        let (queue, buffer, bytes, data) = (self.queue.raw(), memory.raw(), data.len(), data.as_ptr().cast());
        // SAFETY: the call blocks until it has read the slice, and the range is checked.
        self.guarded(|| unsafe {
            call!(clEnqueueWriteBuffer(queue, buffer, CL_BLOCKING, offset, bytes, data, 0, null(), null_mut()))
        })
    }

    fn read(&self, memory: &OpenClMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        memory.check(&self.context, offset, into.len())?;
        if let Some(done) = self.staged(into.len(), |it| staging::download(&mut it.staged_copy(memory), offset, into)) {
            return done;
        }
        let (queue, buffer, bytes, into) = (self.queue.raw(), memory.raw(), into.len(), into.as_mut_ptr().cast());
        // SAFETY: the call blocks until it has filled the slice, and the range is checked.
        self.guarded(|| unsafe {
            call!(clEnqueueReadBuffer(queue, buffer, CL_BLOCKING, offset, bytes, into, 0, null(), null_mut()))
        })
    }

    fn copy(&self, from: (&OpenClMemory, usize), to: (&mut OpenClMemory, usize), bytes: usize) -> Result<()> {
        from.0.check(&self.context, from.1, bytes).and(to.0.check(&self.context, to.1, bytes))?;
        // SAFETY: both buffers are live, and their ranges are checked.
        let copy = |queue, event| unsafe {
            call!(clEnqueueCopyBuffer(queue, from.0.raw(), to.0.raw(), from.1, to.1, bytes, 0, null(), event))
        };
        self.guarded(|| self.queue.submit(copy))
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<OpenClProgram> {
        self.guarded(|| OpenClProgram::build(&self.context, &self.compiler, kernel))
    }

    #[inline]
    unsafe fn launch(&self, program: &OpenClProgram, launch: Launch<'_, OpenClMemory>) -> Result<()> {
        let function = self.guarded(|| program.function_for(&self.context, &self.compiler, &launch))?;
        // SAFETY: the caller vouches for the launch, and the queue for the rest.
        let enqueue = |queue, event| unsafe { program.enqueue(function, &self.context, &launch, queue, event) };
        self.run(program, function, || self.queue.submit(enqueue))
    }

    unsafe fn time(&self, program: &OpenClProgram, launch: Launch<'_, OpenClMemory>) -> Result<Option<Duration>> {
        let function = self.guarded(|| program.function_for(&self.context, &self.compiler, &launch))?;
        // SAFETY: as in `launch`.
        let enqueue = |queue, event| unsafe { program.enqueue(function, &self.context, &launch, queue, event) };
        let timed = || -> Outcome<Duration> {
            let mut timing_queue = lock(&self.timing_queue);
            let queue = match &mut *timing_queue {
                Some(queue) => queue,
                // SAFETY: it is the context's device.
                vacant => vacant.insert(unsafe { Queue::new(&self.context, self.ids.device, true) }?),
            };
            // Nothing else orders the two queues.
            self.queue.finish()?;
            queue.time(enqueue)
        };
        self.run(program, function, timed).map(Some)
    }

    fn finish(&self) -> Result<()> {
        self.guarded(|| self.queue.finish())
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
mod tests {
    use super::*;
    use crate::OpenCl;
    use devpick_core::backend::{Device, Platform};

    /// Only a card would stage its copies unasked.
    #[test]
    #[ignore = "needs an OpenCL device"]
    fn staged_copies_keep_their_place_in_the_queue() {
        let inventory = OpenCl.inventory();
        let mut context = OpenCl.device(inventory.devices().next().expect("a device")).unwrap().open().unwrap();
        context.pinned = LazyPinned::new(true);
        let data = (1..=251).collect::<Vec<u8>>().repeat(300_000);
        let [mut first, mut second] = [(); 2].map(|()| context.allocate(data.len() + 3).unwrap());
        context.write(&mut first, 3, &data).unwrap();
        context.copy((&first, 3), (&mut second, 1), data.len()).unwrap();
        context.write(&mut first, 0, &data).unwrap();
        let mut back = vec![0; data.len()];
        context.read(&second, 1, &mut back).unwrap();
        assert!(back == data && context.staged(data.len(), |_| Ok(())).is_some());
    }

    #[test]
    #[ignore = "needs an OpenCL device"]
    fn foreign_memory_and_stray_ranges_never_reach_the_driver() {
        let device = OpenCl.device(OpenCl.inventory().devices().next().expect("a device")).unwrap();
        let [context, other] = [(); 2].map(|()| device.open().unwrap());
        let [mut own, mut foreign] = [&context, &other].map(|context| context.allocate(8).unwrap());
        for outcome in [
            context.write(&mut foreign, 0, &[1]),
            context.read(&foreign, 0, &mut [0]),
            context.clear(&mut foreign, 8),
            context.copy((&foreign, 0), (&mut own, 0), 1),
            context.copy((&own, 0), (&mut foreign, 0), 1),
            context.write(&mut own, usize::MAX, &[1, 2]),
            context.read(&own, 8, &mut [0]),
        ] {
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Argument);
        }
    }

    #[test]
    fn versions_are_read_or_unknown() {
        assert_eq!(version(Some("OpenCL 1.1 Mesa 22.3.6")), Some((1, 1)));
        assert_eq!(version(Some("OpenCL 3.0")), Some((3, 0)));
        assert_eq!(version(Some("3")), None);
    }
}
