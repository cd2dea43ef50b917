//! Building a kernel, and launching it.

use crate::{Compiler, CudaMemory, api::call, module::Module, queue::Queue};
use devpick_core::backend::{Argument, Launch, lock};
use devpick_core::{Result, fail, kernel::KernelSpec};
use devpick_host::binaries::{Entry, adopt_or_build};
use devpick_wgsl::c::{self, CArgument, Dialect, Form, Translation};
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock};

/// CUDA's limit on a grid along y and z.
const MAX_GRID_HEIGHT: u32 = 65_535;

/// A kernel built for one CUDA device.
pub struct CudaProgram {
    /// For each of [`Variant::ALL`]; built when a launch first needs it.
    modules: [OnceLock<Result<Module>>; Variant::ALL.len()],
    queue: Arc<Queue>,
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

/// What a launch needs of its module.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Variant {
    form: Form,
    /// For grids past [`MAX_GRID_HEIGHT`].
    is_folded: bool,
}

impl Variant {
    const USUAL: Self = Self { form: Form::Usual, is_folded: false };
    pub(crate) const ALL: [Self; 4] = [
        Self::USUAL,
        Self { form: Form::Usual, is_folded: true },
        Self { form: Form::Checked, is_folded: false },
        Self { form: Form::Checked, is_folded: true },
    ];

    #[inline]
    fn index(self) -> usize {
        2 * usize::from(self.form == Form::Checked) + usize::from(self.is_folded)
    }

    pub(crate) fn code(self, translation: &Translation) -> String {
        format!("{}{}", if self.is_folded { include_str!("folded.cu") } else { "" }, translation.text(self.form))
    }
}

impl CudaProgram {
    pub(crate) fn build(queue: &Arc<Queue>, compiler: Compiler, spec: &Arc<KernelSpec>) -> Result<Self> {
        let translation = translate(spec)?;
        let slots: Vec<_> = translation.arguments.iter().map(|_| Slot::default()).collect();
        let bindings = Mutex::new(Bindings { pointers: vec![null_mut(); slots.len()], slots });
        let (modules, queue) = (Default::default(), queue.clone());
        let program = Self { modules, queue, bindings, translation, compiler, spec: spec.clone() };
        program.module(Variant::USUAL)?;
        Ok(program)
    }

    #[inline]
    pub(crate) fn module_for(&self, launch: &Launch<'_, CudaMemory>) -> Result<&Module> {
        let form = self.translation.form_for(&self.spec.signature, launch.arguments, |memory| memory.bytes);
        self.module(Variant { form, is_folded: launch.groups[1].max(launch.groups[2]) > MAX_GRID_HEIGHT })
    }

    #[inline]
    fn module(&self, variant: Variant) -> Result<&Module> {
        self.modules[variant.index()].get_or_init(|| self.compile(variant)).as_ref().map_err(Clone::clone)
    }

    fn compile(&self, variant: Variant) -> Result<Module> {
        let Translation { entry, options, .. } = &self.translation;
        let Ok(entry) = CString::new(&**entry) else { fail!(Kernel, "the entry point's name holds a NUL") };
        let code = variant.code(&self.translation);
        let cached = Entry::of(&self.spec, (self.compiler.identity(), self.queue.driver.version()?, options, &code));
        let load = |image: &[u8]| Module::load(&self.queue, image, &entry, variant.is_folded);
        adopt_or_build(cached.as_ref(), load, || {
            let image = self.compiler.compile(&code, options)?;
            load(&image).inspect(|_| cached.iter().for_each(|cached| cached.store(&image)))
        })
    }

    /// # Safety
    ///
    /// As for `Context::launch`.
    #[inline]
    pub(crate) unsafe fn enqueue(&self, launch: &Launch<'_, CudaMemory>) -> Result<()> {
        let module = self.module_for(launch)?;
        let (driver, stream) = (self.queue.driver, self.queue.enter()?);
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
            (CArgument::Block { .. }, Argument::Value(value)) => slot.hold(&self.queue, value)?,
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
