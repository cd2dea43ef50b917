//! Building a kernel, and launching it.

use crate::{Compiler, CudaMemory, api::call, queue::Queue};
use cudarc::driver::sys::{CUfunction, CUmodule};
use devpick_core::backend::{Argument, Launch, lock};
use devpick_core::{Result, fail, kernel::KernelSpec};
use devpick_wgsl::c::{self, CArgument, Dialect, Translation};
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock};

/// CUDA's limit on a grid along y and z.
const MAX_GRID_HEIGHT: u32 = 65_535;

/// A kernel built for one CUDA device.
pub struct CudaProgram {
    plain: Module,
    /// For grids past [`MAX_GRID_HEIGHT`]; built when the first one comes.
    folded: OnceLock<Result<Module>>,
    /// Held until the launch is queued, so that another thread's uniforms cannot come between.
    bindings: Mutex<Bindings>,
    translation: Translation,
    compiler: Compiler,
    spec: Arc<KernelSpec>,
}

/// One slot, and one pointer to its value, for each parameter of the C function.
struct Bindings {
    slots: Vec<Slot>,
    pointers: Vec<*mut c_void>,
}

// SAFETY: the pointers are set afresh for each launch, and mean nothing after it.
unsafe impl Send for Bindings {}

#[derive(Default)]
struct Slot {
    address: u64,
    length: u32,
    /// The device's copy of a [`CArgument::Block`], and what that holds.
    block: Option<CudaMemory>,
    held: Vec<u8>,
}

pub(crate) fn translate(spec: &KernelSpec) -> Result<Translation> {
    c::for_kernel(spec, Dialect::Cuda)
}

pub(crate) fn image(compiler: &Compiler, translation: &Translation, folded: bool) -> Result<Vec<u8>> {
    let prelude = if folded { include_str!("folded.cu") } else { "" };
    compiler.compile(&format!("{prelude}{}", translation.code), &translation.options)
}

impl CudaProgram {
    pub(crate) fn build(queue: &Arc<Queue>, compiler: Compiler, spec: &Arc<KernelSpec>) -> Result<Self> {
        let translation = translate(spec)?;
        let plain = Module::build(queue, &compiler, &translation, false)?;
        let slots: Vec<_> = translation.arguments.iter().map(|_| Slot::default()).collect();
        let bindings = Mutex::new(Bindings { pointers: vec![null_mut(); slots.len()], slots });
        Ok(Self { plain, folded: OnceLock::new(), bindings, translation, compiler, spec: spec.clone() })
    }

    #[inline]
    pub(crate) fn module_for(&self, [_, y, z]: [u32; 3]) -> Result<&Module> {
        if y.max(z) <= MAX_GRID_HEIGHT {
            return Ok(&self.plain);
        }
        let build = || Module::build(&self.plain.queue, &self.compiler, &self.translation, true);
        self.folded.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    /// # Safety
    ///
    /// As for `Context::launch`.
    #[inline]
    pub(crate) unsafe fn enqueue(&self, launch: &Launch<'_, CudaMemory>) -> Result<()> {
        let module = self.module_for(launch.groups)?;
        let (driver, stream) = (module.queue.driver, module.queue.enter()?);
        let mut bindings = lock(&self.bindings);
        let Bindings { slots, pointers } = &mut *bindings;
        for ((&source, slot), pointer) in self.translation.arguments.iter().zip(slots).zip(pointers.iter_mut()) {
            *pointer = self.bind(source, slot, launch.arguments)?;
        }
        let mut groups = launch.groups;
        if let Some(grid) = module.grid {
            let Some(total) = groups.into_iter().try_fold(1, u32::checked_mul) else {
                fail!(Limit, "the grid {groups:?} has more workgroups than CUDA allows")
            };
            // SAFETY: the variable holds three `u32`s, and pageable memory is staged before the call returns.
            unsafe { call!(driver, cuMemcpyHtoDAsync_v2(grid, groups.as_ptr().cast(), size_of_val(&groups), stream)) }?;
            groups = [total, 1, 1];
        }
        let ([x, y, z], [width, height, depth]) = (groups, self.spec.signature.workgroup_size);
        let (function, values) = (module.function, pointers.as_mut_ptr());
        // SAFETY: each pointer is to a value of its parameter's type, which the driver copies before it returns.
        unsafe { call!(driver, cuLaunchKernel(function, x, y, z, width, height, depth, 0, stream, values, null_mut())) }
    }

    /// Where the driver is to read one parameter's value.
    #[inline]
    fn bind(&self, source: CArgument, slot: &mut Slot, arguments: &[Argument<CudaMemory>]) -> Result<*mut c_void> {
        let (CArgument::Buffer { parameter }
        | CArgument::Length { parameter }
        | CArgument::Field { parameter, .. }
        | CArgument::Block { parameter }) = source;
        slot.address = match (source, &arguments[parameter]) {
            (CArgument::Buffer { .. }, Argument::Memory(memory)) => memory.raw(),
            (CArgument::Block { .. }, Argument::Value(value)) => slot.hold(&self.plain.queue, value)?,
            (CArgument::Length { .. }, Argument::Memory(memory)) => {
                let length = self.spec.signature.parameters[parameter].layout.runtime_length(memory.bytes as u64);
                slot.length = u32::try_from(length).unwrap_or(u32::MAX);
                return Ok((&raw mut slot.length).cast());
            }
            (CArgument::Field { offset, size, .. }, Argument::Value(value)) => {
                return Ok(value[offset..offset + size].as_ptr().cast_mut().cast());
            }
            _ => fail!(Argument, "argument {parameter} of `{}` is of the wrong kind", self.spec.name),
        };
        Ok((&raw mut slot.address).cast())
    }
}

impl Slot {
    /// The address of a copy of `value`. The stream orders a change after the launches that read the old one.
    fn hold(&mut self, queue: &Arc<Queue>, value: &[u8]) -> Result<u64> {
        let block = match &mut self.block {
            Some(block) if block.bytes >= value.len() => block,
            other => other.insert(CudaMemory::new(queue, value.len())?),
        };
        if self.held != value {
            value.clone_into(&mut self.held);
            let (from, stream) = (self.held.as_ptr().cast(), queue.stream.cu_stream());
            // SAFETY: the block is large enough, and a `Vec` is pageable, so it is staged before the call returns.
            unsafe { call!(queue.driver, cuMemcpyHtoDAsync_v2(block.raw(), from, value.len(), stream)) }
                .inspect_err(|_| self.held.clear())?;
        }
        Ok(block.raw())
    }
}

pub(crate) struct Module {
    queue: Arc<Queue>,
    raw: CUmodule,
    function: CUfunction,
    /// Where a folded kernel reads its grid.
    grid: Option<u64>,
}

// SAFETY: the driver's handles may be used from any thread on which their context is current.
unsafe impl Send for Module {}
// SAFETY: as for `Send`.
unsafe impl Sync for Module {}

impl Module {
    fn build(queue: &Arc<Queue>, compiler: &Compiler, translation: &Translation, folded: bool) -> Result<Self> {
        let Ok(entry) = CString::new(&*translation.entry) else { fail!(Kernel, "the entry point's name holds a NUL") };
        let (image, driver, mut raw) = (image(compiler, translation, folded)?, queue.driver, null_mut());
        queue.enter()?;
        // SAFETY: the image is NVRTC's, and the pointer is to a place for the answer.
        unsafe { call!(driver, cuModuleLoadData(&raw mut raw, image.as_ptr().cast())) }?;
        let mut module = Self { queue: queue.clone(), raw, function: null_mut(), grid: folded.then_some(0) };
        // SAFETY: the module is live, the names end in a NUL, and the size of the variable need not be asked for.
        unsafe {
            call!(driver, cuModuleGetFunction(&raw mut module.function, raw, entry.as_ptr()))?;
            if let Some(grid) = &mut module.grid {
                call!(driver, cuModuleGetGlobal_v2(grid, null_mut(), raw, c"devpick_grid".as_ptr()))?;
            }
        }
        Ok(module)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and nothing runs it any more.
        self.queue.release(|driver| unsafe { call!(driver, cuModuleUnload(self.raw)) });
    }
}
