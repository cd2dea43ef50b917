//! A recorded sequence, as a CUDA graph that is one chain.
//!
//! The nodes are added one by one. Capturing the stream would take in other threads' work, and would not tell which
//! node to update when a uniform changes.

use crate::program::{Bindings, CudaProgram};
use crate::{CudaMemory, api::call, queue::Queue};
use cudarc::driver::sys::{self, CUgraph, CUgraphExec, CUgraphNode, CUmemorytype};
use devpick_core::Result;
use devpick_core::backend::{Argument, Binding, Command, Launch};
use devpick_host::{distinct, overlap::Usage};
use std::{ptr::null_mut, sync::Arc};

type CudaCommand<'a> = Command<'a, CudaMemory, CudaProgram>;

pub struct Graph {
    queue: Arc<Queue>,
    /// Kept because its nodes are how those of `executable` are named.
    template: CUgraph,
    executable: CUgraphExec,
    /// One for each launch.
    kernels: Vec<KernelNode>,
    /// Each allocation that it uses.
    pub used: Vec<Arc<Usage>>,
}

// SAFETY: the driver's handles may be used from any thread on which their context is current.
unsafe impl Send for Graph {}
// SAFETY: as for `Send`; a shared one is only launched, which the driver orders.
unsafe impl Sync for Graph {}

struct KernelNode {
    raw: CUgraphNode,
    /// It holds the device's copies of large uniforms.
    bindings: Bindings,
    uniforms: Vec<u8>,
}

fn uniforms<'a>(launch: &Launch<'a, CudaMemory>) -> impl Iterator<Item = u8> + 'a {
    let bytes = |argument: &Argument<'a, _>| if let Argument::Value(bytes) = *argument { bytes } else { &[] };
    launch.arguments.iter().flat_map(bytes).copied()
}

impl Graph {
    /// A folded grid goes through a variable of its module, which launches of several sizes would share.
    pub fn can_hold(commands: &[CudaCommand]) -> Result<bool> {
        commands.iter().try_fold(true, |so_far, command| match command {
            Command::Launch(program, launch) => Ok(so_far && program.module_for(launch)?.grid.is_none()),
            _ => Ok(so_far),
        })
    }

    /// # Safety
    ///
    /// As for `Context::record`, and [`Graph::can_hold`] the commands.
    pub unsafe fn new(queue: &Arc<Queue>, commands: &[CudaCommand]) -> Result<Self> {
        let (driver, mut template) = (queue.driver, null_mut());
        queue.enter()?;
        // SAFETY: the pointer is to a place for the answer.
        unsafe { call!(driver, cuGraphCreate(&raw mut template, 0)) }?;
        let used = distinct(commands.iter().flat_map(|it| it.ranges()).map(|range| &range.memory.usage));
        let mut graph = Self { queue: queue.clone(), template, executable: null_mut(), kernels: Vec::new(), used };
        let mut last = None;
        for &command in commands {
            // SAFETY: the caller vouches for the command.
            last = Some(unsafe { graph.add(command, last.as_slice()) }?);
        }
        // SAFETY: the graph is live, and the pointer is to a place for the answer.
        unsafe { call!(driver, cuGraphInstantiateWithFlags(&raw mut graph.executable, template, 0)) }.map(|()| graph)
    }

    unsafe fn add(&mut self, command: CudaCommand, after: &[CUgraphNode]) -> Result<CUgraphNode> {
        let (driver, context, mut raw) = (self.queue.driver, self.queue.stream.context().cu_ctx(), null_mut());
        let (node, graph, after, count) = (&raw mut raw, self.template, after.as_ptr(), after.len());
        match command {
            Command::Launch(program, launch) => {
                let mut bindings = program.new_bindings();
                let parameters = program.bind(&mut bindings, program.module_for(&launch)?, &launch)?;
                // SAFETY: the caller vouches for the launch, and the driver copies the values before it returns.
                unsafe { call!(driver, cuGraphAddKernelNode(node, graph, after, count, &parameters)) }?;
                self.kernels.push(KernelNode { raw, bindings, uniforms: uniforms(&launch).collect() });
            }
            // SAFETY: the caller vouches for the ranges.
            Command::Copy(from, to) => unsafe {
                call!(driver, cuGraphAddMemcpyNode(node, graph, after, count, &copy(from, to), context))?;
            },
            Command::Clear(range) => {
                let (dst, width) = (CudaMemory::start(range), range.bytes);
                let zeros =
                    sys::CUDA_MEMSET_NODE_PARAMS_st { dst, pitch: 0, value: 0, elementSize: 1, width, height: 1 };
                // SAFETY: the caller vouches for the range.
                unsafe { call!(driver, cuGraphAddMemsetNode(node, graph, after, count, &zeros, context)) }?;
            }
        }
        Ok(raw)
    }

    /// Changes the launches whose uniforms differ, and with them their form. Replays already queued keep the old.
    ///
    /// # Safety
    ///
    /// As for [`Graph::new`], and only uniforms differ from the commands that it was made of.
    pub unsafe fn update(&mut self, commands: &[CudaCommand]) -> Result<()> {
        self.queue.enter()?;
        let launches = commands.iter().filter_map(|command| match command {
            Command::Launch(program, launch) => Some((program, launch)),
            _ => None,
        });
        for (node, (program, launch)) in self.kernels.iter_mut().zip(launches) {
            if !uniforms(launch).eq(node.uniforms.iter().copied()) {
                let parameters = program.bind(&mut node.bindings, program.module_for(launch)?, launch)?;
                // SAFETY: as in `add`.
                unsafe {
                    call!(self.queue.driver, cuGraphExecKernelNodeSetParams(self.executable, node.raw, &parameters))
                }?;
                node.uniforms = uniforms(launch).collect();
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for `Context::replay`.
    pub unsafe fn launch(&self) -> Result<()> {
        // SAFETY: the graph is live, and the caller vouches for what it refers to.
        unsafe { call!(self.queue.driver, cuGraphLaunch(self.executable, self.queue.enter()?)) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let driver = self.queue.driver;
        _ = self.queue.enter();
        // SAFETY: both are ours, and the driver keeps one that is still running.
        unsafe {
            if !self.executable.is_null() {
                (driver.cuGraphExecDestroy)(self.executable);
            }
            (driver.cuGraphDestroy)(self.template);
        }
    }
}

/// A copy of one row.
fn copy(from: Binding<CudaMemory>, to: Binding<CudaMemory>) -> sys::CUDA_MEMCPY3D {
    sys::CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        srcHost: std::ptr::null(),
        srcDevice: CudaMemory::start(from),
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: 0,
        srcHeight: 0,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        dstHost: null_mut(),
        dstDevice: CudaMemory::start(to),
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: 0,
        dstHeight: 0,
        WidthInBytes: to.bytes,
        Height: 1,
        Depth: 1,
    }
}
