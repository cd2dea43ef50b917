//! OpenCL C on a plain in-order queue.

use super::{PingPong, Raw};
use crate::{Result, replay::STEPS, workload::Workload};
use devpick::Position;
use opencl3::memory::{Buffer, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, ClMem};
use opencl3::{command_queue::CommandQueue, context::Context, kernel::Kernel, program::Program};
use opencl3::{
    device::CL_DEVICE_TYPE_ALL, device::Device, device::SubDevice, error_codes::ClError, types::CL_BLOCKING,
};
use std::ptr::{null, null_mut};

pub struct RawOpenCl {
    queue: CommandQueue,
    context: Context,
    /// Keeps a part of a device alive for as long as its context.
    _part: Option<SubDevice>,
}

pub struct Job {
    kernel: Kernel,
    uniform: Vec<u32>,
    inputs: Vec<Buffer<f32>>,
    output: Buffer<f32>,
    global: [usize; 2],
    local: [usize; 2],
}

impl RawOpenCl {
    pub fn open(position: Position) -> Result<Self> {
        let platforms = opencl3::platform::get_platforms()?;
        let platform = platforms.get(position.platform as usize).ok_or("OpenCL has no such platform")?;
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL)?;
        let device = devices.get(position.device as usize).ok_or("OpenCL has no such device")?;
        Self::on(Device::new(*device), None)
    }

    /// One compute unit of the same device.
    pub fn one_unit(&self) -> Result<Self> {
        let one_of_one = [cl3::device::CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0];
        let parts = Device::new(self.context.default_device()).create_sub_devices(&one_of_one)?;
        let part = parts.into_iter().next().ok_or("OpenCL made no sub-device")?;
        Self::on(Device::new(part.id()), Some(part))
    }

    fn on(device: Device, part: Option<SubDevice>) -> Result<Self> {
        let context = Context::from_device(&device)?;
        #[allow(deprecated, reason = "its replacement needs OpenCL 2.0")]
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Self { queue, context, _part: part })
    }

    fn buffer(&self, flags: u64, data: &[f32]) -> Result<Buffer<f32>> {
        // SAFETY: no host pointer is given.
        let mut buffer = unsafe { Buffer::create(&self.context, flags, data.len(), null_mut()) }?;
        self.write(&mut buffer, data)?;
        Ok(buffer)
    }

    fn write(&self, buffer: &mut Buffer<f32>, data: &[f32]) -> Result {
        // SAFETY: the call blocks, so `data` outlives it; the driver checks the range.
        unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, data, &[]) }?;
        Ok(self.queue.finish()?)
    }

    fn read(&self, buffer: &Buffer<f32>, into: &mut [f32]) -> Result {
        // SAFETY: the call blocks, so `into` outlives it; the driver checks the range.
        Ok(unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, into, &[]) }.map(drop)?)
    }

    /// opencl3 makes an event for every launch, which would slow the baseline. The C call need not.
    #[inline]
    fn enqueue(&self, job: &Job) -> Result {
        let api = cl3::load_library().as_ref().map_err(ToString::to_string)?;
        let (queue, kernel, global, local) =
            (self.queue.get(), job.kernel.get(), job.global.as_ptr(), job.local.as_ptr());
        let axes = if job.global[1] == 1 { 1 } else { 2 };
        match api.clEnqueueNDRangeKernel(queue, kernel, axes, null(), global, local, 0, null(), null_mut()) {
            Some(0) => Ok(()),
            Some(code) => Err(ClError(code).into()),
            None => Err("the OpenCL loader lacks clEnqueueNDRangeKernel".into()),
        }
    }
}

impl Job {
    #[inline]
    fn bind<'a>(&self, buffers: impl IntoIterator<Item = &'a Buffer<f32>>) -> Result {
        // SAFETY: every kernel here takes the uniform by value and then these buffers, and stays inside them.
        unsafe {
            cl3::kernel::set_kernel_arg(
                self.kernel.get(),
                0,
                size_of_val(&self.uniform[..]),
                self.uniform.as_ptr().cast(),
            )
            .map_err(ClError)?;
            Ok((1..).zip(buffers).try_for_each(|(index, buffer)| self.kernel.set_arg(index, &buffer.get()))?)
        }
    }
}

impl Raw for RawOpenCl {
    type Job = Job;

    fn load(&self, workload: &Workload) -> Result<Job> {
        let source = format!("{}{}", include_str!("../kernels/opencl.h"), workload.c);
        let program = Program::create_and_build_from_source(&self.context, &source, "")?;
        Ok(Job {
            kernel: Kernel::create(&program, workload.name)?,
            uniform: workload.uniform.clone(),
            inputs: workload.inputs.iter().map(|data| self.buffer(CL_MEM_READ_ONLY, data)).collect::<Result<_>>()?,
            output: self.buffer(CL_MEM_READ_WRITE, &workload.output)?,
            global: [0, 1].map(|axis| workload.groups[axis] * workload.workgroup[axis]),
            local: workload.workgroup,
        })
    }

    fn run(&self, job: &mut Job, launches: usize) -> Result {
        for _ in 0..launches {
            job.bind(job.inputs.iter().chain([&job.output]))?;
            self.enqueue(job)?;
        }
        Ok(self.queue.finish()?)
    }

    /// Two kernel objects whose arguments are set once, and one whose arguments are set for each launch.
    fn ping_pong(&self, workload: &Workload) -> Result<Vec<PingPong<'_>>> {
        let way = |rebinds: bool| -> Result<PingPong> {
            let (jobs, cells) =
                ([self.load(workload)?, self.load(workload)?], self.buffer(CL_MEM_READ_WRITE, &workload.inputs[0])?);
            jobs[0].bind([&cells, &jobs[0].output])?;
            jobs[1].bind([&jobs[0].output, &cells])?;
            Ok(Box::new(move |into| {
                let buffers = [&cells, &jobs[0].output];
                for step in 0..STEPS {
                    rebinds.then(|| jobs[0].bind([buffers[step % 2], buffers[1 - step % 2]])).transpose()?;
                    self.enqueue(&jobs[if rebinds { 0 } else { step % 2 }])?;
                }
                into.map_or_else(|| Ok(self.queue.finish()?), |into| self.read(&cells, into))
            }))
        };
        Ok(vec![way(false)?, way(true)?])
    }

    fn make_and_drop(&self, elements: usize, count: usize) -> Result {
        for _ in 0..count {
            // SAFETY: no host pointer is given, and the driver keeps the buffer until it is filled.
            unsafe {
                let mut buffer = Buffer::create(&self.context, CL_MEM_READ_WRITE, elements, null_mut())?;
                self.queue.enqueue_fill_buffer(&mut buffer, &[0f32], 0, elements * size_of::<f32>(), &[])?;
            }
        }
        Ok(self.queue.finish()?)
    }

    fn upload(&self, job: &mut Job, data: &[f32]) -> Result {
        self.write(&mut job.output, data)
    }

    fn download(&self, job: &mut Job, into: &mut [f32]) -> Result {
        self.read(&job.output, into)
    }
}
