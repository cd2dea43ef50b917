//! CUDA C through cudarc's launch builder, on one stream and with no event tracking.

use super::{PingPong, Raw};
use crate::{Result, replay::STEPS, workload::Workload};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, CudaFunction, CudaSlice, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg};
use devpick::Position;
use devpick_backend_cuda::{Compiler, cudarc};
use std::sync::Arc;

pub struct RawCuda {
    stream: Arc<CudaStream>,
    compiler: Compiler,
}

/// Room for any kernel's uniform. The driver copies only as much as the kernel declares.
#[repr(C)]
struct Uniform([u32; 16]);

// SAFETY: it is plain data.
unsafe impl DeviceRepr for Uniform {}

pub struct Job {
    function: CudaFunction,
    uniform: Uniform,
    inputs: Vec<CudaSlice<f32>>,
    output: CudaSlice<f32>,
    config: LaunchConfig,
}

impl RawCuda {
    pub fn open(position: Position) -> Result<Self> {
        let context = CudaContext::new(position.device as usize)?;
        let ((major, minor), mut version) = (context.compute_capability()?, 0);
        // SAFETY: the pointer is to a place for the answer.
        unsafe { cudarc::driver::sys::cuDriverGetVersion(&raw mut version) }.result()?;
        let compiler = Compiler::find(version as u32 / 1000, (10 * major + minor) as u32)?;
        // SAFETY: everything happens on one stream.
        unsafe { context.disable_event_tracking() };
        Ok(Self { stream: context.new_stream()?, compiler })
    }

    #[inline]
    fn launch(&self, job: &mut Job) -> Result {
        let mut launch = self.stream.launch_builder(&job.function);
        launch.arg(&job.uniform);
        for input in &job.inputs {
            launch.arg(input);
        }
        // SAFETY: every kernel here takes the uniform by value and then these buffers, and stays inside them.
        Ok(unsafe { launch.arg(&mut job.output).launch(job.config) }.map(drop)?)
    }
}

impl Raw for RawCuda {
    type Job = Job;

    fn load(&self, workload: &Workload) -> Result<Job> {
        let image = self.compiler.compile(&format!("{}{}", include_str!("../kernels/cuda.h"), workload.c), &[])?;
        let module = self.stream.context().load_module(cudarc::nvrtc::Ptx::from_binary(image))?;
        let mut uniform = Uniform([0; 16]);
        uniform
            .0
            .get_mut(..workload.uniform.len())
            .ok_or("the uniform is too large")?
            .copy_from_slice(&workload.uniform);
        let upload = |data: &[f32]| -> Result<_> { Ok(self.stream.clone_htod(data)?) };
        let extent = |[x, y]: [usize; 2]| (x as u32, y as u32, 1);
        let (grid_dim, block_dim) = (extent(workload.groups), extent(workload.workgroup));
        let job = Job {
            function: module.load_function(workload.name)?,
            uniform,
            inputs: workload.inputs.iter().map(|data| upload(data)).collect::<Result<_>>()?,
            output: upload(&workload.output)?,
            config: LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 },
        };
        self.stream.synchronize()?;
        Ok(job)
    }

    fn run(&self, job: &mut Job, launches: usize) -> Result {
        (0..launches).try_for_each(|_| self.launch(job))?;
        Ok(self.stream.synchronize()?)
    }

    /// A graph that is captured from the stream.
    fn ping_pong(&self, workload: &Workload) -> Result<Vec<PingPong<'_>>> {
        let mut job = self.load(workload)?;
        self.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        for _ in 0..STEPS {
            self.launch(&mut job)?;
            std::mem::swap(&mut job.inputs[0], &mut job.output);
        }
        // The enum has no value for no flags, and this one does nothing to a graph that allocates nothing.
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        let graph = self.stream.end_capture(flags)?.ok_or("nothing was captured")?;
        Ok(vec![Box::new(move |into| {
            let job = &job;
            graph.launch()?;
            into.into_iter().try_for_each(|into| self.stream.memcpy_dtoh(&job.inputs[0], into))?;
            Ok(self.stream.synchronize()?)
        })])
    }

    fn make_and_drop(&self, elements: usize, count: usize) -> Result {
        (0..count).try_for_each(|_| self.stream.alloc_zeros::<f32>(elements).map(drop))?;
        Ok(self.stream.synchronize()?)
    }

    fn upload(&self, job: &mut Job, data: &[f32]) -> Result {
        self.stream.memcpy_htod(data, &mut job.output)?;
        Ok(self.stream.synchronize()?)
    }

    fn download(&self, job: &mut Job, into: &mut [f32]) -> Result {
        self.stream.memcpy_dtoh(&job.output.slice(..into.len()), into)?;
        Ok(self.stream.synchronize()?)
    }
}
