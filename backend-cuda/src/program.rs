//! Building a kernel, and launching it.

use crate::memory::ALLOCATION_ALIGNMENT;
use crate::{Compiler, CudaMemory, api::call, module::Module, queue::Queue, uniform::UniformBlock};
use cudarc::driver::sys::CUDA_KERNEL_NODE_PARAMS_st as KernelCall;
use devpick_core::backend::{Argument, Launch, Variants};
use devpick_core::{Result, fail, kernel::KernelSpec};
use devpick_host::binaries::{Entry, load_or_build};
use devpick_host::lock;
use devpick_wgsl::c::{self, CValue, Dialect, Translation};
use devpick_wgsl::claims::Form;
use devpick_wgsl::with_deep_stack;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

/// CUDA's limit on a grid along y and z.
const MAX_GRID_HEIGHT: u32 = 65_535;

/// A kernel built for one CUDA device.
pub struct CudaProgram {
    modules: Variants<Variant, Module>,
    /// Held until the launch is queued, so that another thread's uniforms cannot come between.
    bindings: Mutex<Bindings>,
    source: Source,
}

/// What each module is compiled from, and for.
struct Source {
    queue: Arc<Queue>,
    translation: Translation,
    compiler: Compiler,
    spec: KernelSpec,
}

/// A place for a value, and a pointer to the value, for each parameter of the C function.
pub(crate) struct Bindings {
    values: Vec<ParameterValue>,
    pointers: Vec<*mut c_void>,
}

// SAFETY: the pointers are set afresh for each launch, and mean nothing after it.
unsafe impl Send for Bindings {}

#[derive(Default)]
struct ParameterValue {
    address: u64,
    length: u32,
    block: Option<UniformBlock>,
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
    const USUAL: Self = Self { form: Form::USUAL, is_folded: false };
    pub(crate) const EXTREMES: [Self; 4] = [
        Self::USUAL,
        Self { form: Form::USUAL, is_folded: true },
        Self { form: Form::CHECKED, is_folded: false },
        Self { form: Form::CHECKED, is_folded: true },
    ];

    pub(crate) fn code(self, translation: &Translation) -> Result<String> {
        Ok(format!("{}{}", if self.is_folded { include_str!("folded.cu") } else { "" }, translation.text(self.form)?))
    }
}

impl CudaProgram {
    pub(crate) fn build(queue: &Arc<Queue>, compiler: Compiler, spec: &KernelSpec) -> Result<Self> {
        let source = Source {
            queue: queue.clone(),
            translation: with_deep_stack(|| translate(spec))?,
            compiler,
            spec: spec.clone(),
        };
        let bindings = Mutex::new(source.new_bindings());
        Ok(Self { modules: Variants::new(Variant::USUAL, source.compile(Variant::USUAL)?), bindings, source })
    }

    #[inline]
    pub(crate) fn module_for(&self, launch: &Launch<'_, CudaMemory>) -> Result<&Module> {
        let form = self.source.translation.form_for(self.source.spec.signature(), launch);
        let variant = Variant { form, is_folded: launch.groups[1].max(launch.groups[2]) > MAX_GRID_HEIGHT };
        self.modules.get_or_compile(variant, |&variant| self.source.compile(variant))
    }

    /// What the offset of a buffer must be a multiple of, beyond the needs of its type.
    pub(crate) fn alignment(&self) -> usize {
        if self.source.translation.is_hand_written { ALLOCATION_ALIGNMENT } else { 1 }
    }

    pub(crate) fn new_bindings(&self) -> Bindings {
        self.source.new_bindings()
    }

    #[inline]
    fn shared_bytes(&self, launch: &Launch<'_, CudaMemory>) -> u32 {
        if !self.source.translation.is_hand_written {
            return 0;
        }
        let pairs = self.source.spec.signature().parameters.iter().zip(launch.arguments);
        let sizes = pairs.filter_map(|(parameter, argument)| match argument {
            Argument::Value(count) => parameter.local_bytes(count),
            Argument::Buffer(_) => None,
        });
        sizes.fold(0, u64::saturating_add).try_into().unwrap_or(u32::MAX)
    }

    /// The launch in the driver's terms. It points into `bindings` and into the launch's values.
    #[inline]
    pub(crate) fn bind(
        &self,
        Bindings { values, pointers }: &mut Bindings,
        module: &Module,
        launch: &Launch<'_, CudaMemory>,
    ) -> Result<KernelCall> {
        let Source { queue, translation, spec, .. } = &self.source;
        let news = translation.values(spec.signature(), launch.arguments);
        for ((new, place), pointer) in news.zip(values).zip(&mut *pointers) {
            *pointer = place.set(queue, new?)?;
        }
        let (grid, block) = (launch.groups, spec.signature().workgroup_size);
        Ok(KernelCall {
            func: module.function,
            gridDimX: grid[0],
            gridDimY: grid[1],
            gridDimZ: grid[2],
            blockDimX: block[0],
            blockDimY: block[1],
            blockDimZ: block[2],
            sharedMemBytes: self.shared_bytes(launch),
            kernelParams: pointers.as_mut_ptr(),
            extra: null_mut(),
        })
    }

    /// # Safety
    ///
    /// As for `Context::launch`.
    #[inline]
    pub(crate) unsafe fn enqueue(&self, launch: &Launch<'_, CudaMemory>) -> Result<()> {
        let module = self.module_for(launch)?;
        let (driver, stream) = (self.source.queue.driver, self.source.queue.enter()?);
        let mut bindings = lock(&self.bindings);
        let KernelCall { kernelParams: values, sharedMemBytes: shared, .. } =
            self.bind(&mut bindings, module, launch)?;
        let mut groups = launch.groups;
        if let Some(grid) = module.grid {
            let Some(total) = groups.into_iter().try_fold(1, u32::checked_mul) else {
                fail!(Limit, "the grid {groups:?} has more workgroups than CUDA allows")
            };
            // A copy might read its source after the call has returned, and this has none.
            for (word, count) in (grid..).step_by(size_of::<u32>()).zip(groups) {
                // SAFETY: the variable holds three `u32`s.
                unsafe { call!(driver, cuMemsetD32Async(word, count, 1, stream)) }?;
            }
            groups = [total, 1, 1];
        }
        let ([x, y, z], [width, height, depth]) = (groups, self.source.spec.signature().workgroup_size);
        let function = module.function;
        // SAFETY: each pointer is to a value of its parameter's type, which the driver copies before it returns.
        unsafe {
            call!(driver, cuLaunchKernel(function, x, y, z, width, height, depth, shared, stream, values, null_mut()))
        }
    }
}

impl Source {
    fn new_bindings(&self) -> Bindings {
        let values: Vec<_> = self.translation.arguments.iter().map(|_| ParameterValue::default()).collect();
        Bindings { pointers: vec![null_mut(); values.len()], values }
    }

    fn compile(&self, variant: Variant) -> Result<Module> {
        let Translation { entry, options, .. } = &self.translation;
        let code = variant.code(&self.translation)?;
        let cached =
            Entry::of(&self.spec, (self.compiler.identity(), self.queue.driver.version()?, options, entry, &code));
        let compiler = self.compiler;
        let load = |binary: &[u8]| {
            let Ok(symbol) = CStr::from_bytes_until_nul(binary) else { fail!(Build, "the binary names no function") };
            // The copy is aligned.
            let image = binary[symbol.count_bytes() + 1..].to_vec();
            Module::load(&self.queue, &image, symbol, variant.is_folded)
        };
        load_or_build(cached.as_ref(), load, || {
            let (symbol, image) = with_deep_stack(|| compiler.compile_function(&code, &self.translation))?;
            let binary = [symbol.as_bytes_with_nul(), &image].concat();
            load(&binary).inspect(|_| cached.iter().for_each(|cached| cached.store(&binary)))
        })
    }
}

impl ParameterValue {
    /// Returns where the driver is to read the value.
    #[inline]
    fn set(&mut self, queue: &Arc<Queue>, value: CValue<CudaMemory>) -> Result<*mut c_void> {
        self.address = match value {
            CValue::Buffer(range) => CudaMemory::start(range),
            CValue::Offset(offset) => offset,
            CValue::Block(bytes) => match &mut self.block {
                Some(block) => block.hold(queue, bytes)?,
                vacant => vacant.insert(UniformBlock::new(queue, bytes.len())?).hold(queue, bytes)?,
            },
            CValue::Length(length) => {
                self.length = length;
                return Ok((&raw mut self.length).cast());
            }
            CValue::Local(_) => fail!(Argument, "CUDA has no parameter for local memory"),
            CValue::Field(bytes) => return Ok(bytes.as_ptr().cast_mut().cast()),
        };
        Ok((&raw mut self.address).cast())
    }
}
