//! Building a kernel, and binding its arguments.

use crate::api::{Failure, Outcome, call, query};
use crate::compiler::{Built, Compiler};
use crate::discovery::DeviceIds;
use crate::handle::Handle;
use crate::{OpenClMemory, decode, loop_check::LoopCheck, memory};
use devpick_core::backend::{Binding, Launch, Variants};
use devpick_core::{Error, ErrorKind, Result, kernel::KernelSpec};
use devpick_host::lock;
use devpick_wgsl::c::{CValue, Translation, for_driver};
use devpick_wgsl::claims::Form;
use devpick_wgsl::with_deep_stack;
use opencl3::error_codes::{CL_INVALID_ARG_VALUE, CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};
use opencl3::kernel::CL_KERNEL_WORK_GROUP_SIZE;
use opencl3::types::{cl_command_queue, cl_event, cl_kernel};
use smallvec::SmallVec;
use std::ptr::null;
use std::sync::{Arc, Mutex};

/// A kernel built for one OpenCL device.
pub struct OpenClProgram {
    /// By whether each buffer comes with an offset, which only launches on slices pay for.
    texts: Variants<bool, Text>,
    spec: KernelSpec,
}

struct Text {
    translation: Arc<Translation>,
    functions: Variants<Form, Function>,
}

/// One [`Form`] of one text.
pub(crate) struct Function {
    /// A kernel's arguments are shared state until it is enqueued, so this lock is held over both steps.
    arguments: Mutex<Vec<HeldArgument>>,
    built: Built,
    translation: Arc<Translation>,
    pub loop_check: Option<LoopCheck>,
}

/// A kernel object that keeps the arguments of one launch.
pub(crate) struct Kernel {
    handle: Handle,
    _arguments: Vec<HeldArgument>,
}

impl Kernel {
    pub fn raw(&self) -> cl_kernel {
        self.handle.raw()
    }
}

/// What the driver has for one parameter of the C function.
#[derive(Default)]
struct HeldArgument {
    /// A value's bytes or a buffer's id. Empty if unknown.
    bytes: Vec<u8>,
    /// The device's copy of a [`CValue::Block`].
    block: Option<Handle>,
}

/// The bytes of a C struct of numbers.
#[derive(Default)]
struct Packed {
    bytes: SmallVec<[u8; 128]>,
    alignment: usize,
}

impl Packed {
    #[inline]
    fn push(&mut self, number: &[u8]) {
        self.bytes.resize(self.bytes.len().next_multiple_of(number.len()), 0);
        self.bytes.extend_from_slice(number);
        self.alignment = self.alignment.max(number.len());
    }

    #[inline]
    fn finish(&mut self) -> &[u8] {
        self.bytes.resize(self.bytes.len().next_multiple_of(self.alignment), 0);
        &self.bytes
    }
}

/// The work-items of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    axes: u32,
    global: [usize; 3],
    /// `None` leaves it to the driver.
    local: Option<[usize; 3]>,
}

impl Extent {
    /// # Safety
    ///
    /// Every argument of the kernel is set and has been checked. The queue is of its context, and `event` is null or
    /// writable.
    #[inline]
    pub unsafe fn enqueue(&self, kernel: cl_kernel, queue: cl_command_queue, event: *mut cl_event) -> Outcome {
        let (global, local) = (self.global.as_ptr(), self.local.as_ref().map_or(null(), |size| size.as_ptr()));
        // SAFETY: the caller vouches for the handles, and both sizes have three dimensions.
        unsafe { call!(clEnqueueNDRangeKernel(queue, kernel, self.axes, null(), global, local, 0, null(), event)) }
    }
}

impl Text {
    fn build(context: &Handle, compiler: &Compiler, spec: &KernelSpec, takes_offsets: bool) -> Result<Self> {
        let mut driver = compiler.driver;
        driver.takes_offsets = takes_offsets;
        let translation = Arc::new(with_deep_stack(|| for_driver(spec, driver))?);
        let usual = Function::build(context, compiler, spec, &translation, Form::USUAL)?;
        Ok(Self { functions: Variants::new(Form::USUAL, usual), translation })
    }
}

impl OpenClProgram {
    pub(crate) fn build(context: &Handle, compiler: &Compiler, spec: &KernelSpec) -> Result<Self> {
        Ok(Self { texts: Variants::new(false, Text::build(context, compiler, spec, false)?), spec: spec.clone() })
    }

    /// Only generated code can be given offsets.
    pub(crate) fn takes_offsets(&self) -> bool {
        !self.texts.usual().translation.is_hand_written
    }

    #[inline]
    pub(crate) fn function_for(
        &self,
        context: &Handle,
        compiler: &Compiler,
        launch: &Launch<'_, OpenClMemory>,
    ) -> Result<&Function> {
        let has_offsets = launch.arguments.iter().filter_map(|it| it.binding()).any(|range| range.offset > 0);
        let text = self.texts.get_or_compile(has_offsets, |_| Text::build(context, compiler, &self.spec, true))?;
        let form = text.translation.form_for(self.spec.signature(), launch);
        text.functions
            .get_or_compile(form, |&form| Function::build(context, compiler, &self.spec, &text.translation, form))
    }

    #[inline]
    pub(crate) fn extent(&self, launch: &Launch<'_, OpenClMemory>) -> Extent {
        let local = self.texts.usual().translation.local_size.map(|size| size as usize);
        let global = [0, 1, 2].map(|axis| local[axis].saturating_mul(launch.groups[axis] as usize));
        let local = (!self.spec.signature().has_free_workgroup_size).then_some(local);
        Extent { axes: global.iter().rposition(|&size| size > 1).map_or(1, |last| last as u32 + 1), global, local }
    }

    /// Sets the arguments that changed since the last launch, and enqueues.
    ///
    /// # Safety
    ///
    /// As for `Context::launch`, and `function` is the one for that launch. The queue is of its context, and `event`
    /// is null or writable.
    #[inline]
    pub(crate) unsafe fn enqueue(
        &self,
        function: &Function,
        context: &Handle,
        launch: &Launch<'_, OpenClMemory>,
        queue: cl_command_queue,
        event: *mut cl_event,
    ) -> Outcome {
        let (kernel, mut arguments) = (&function.built.kernel, lock(&function.arguments));
        self.bind_all(function, (kernel, &mut arguments), context, launch)?;
        // SAFETY: every argument is set, and the caller vouches for the rest.
        unsafe { self.extent(launch).enqueue(kernel.raw(), queue, event) }
    }

    /// `None` if its loops are checked, which takes more than a launch.
    pub(crate) fn bound_kernel(
        &self,
        context: &Handle,
        compiler: &Compiler,
        launch: &Launch<'_, OpenClMemory>,
    ) -> Result<Option<Kernel>> {
        let function = self.function_for(context, compiler, launch)?;
        if function.loop_check.is_some() {
            return Ok(None);
        }
        let (handle, mut arguments) =
            (function.built.another_kernel(&function.translation.entry)?, unknown_arguments(&function.translation));
        self.bind_all(function, (&handle, &mut arguments), context, launch)?;
        Ok(Some(Kernel { handle, _arguments: arguments }))
    }

    #[inline]
    fn bind_all(
        &self,
        function: &Function,
        (kernel, arguments): (&Handle, &mut [HeldArgument]),
        context: &Handle,
        launch: &Launch<'_, OpenClMemory>,
    ) -> Outcome {
        let (mut places, mut packed) = ((0..).zip(arguments), Packed::default());
        let mut bind_next =
            |value| places.next().map_or(Ok(()), |(index, held)| bind(kernel, context, index, held, value));
        for value in function.translation.values(self.spec.signature(), launch.arguments) {
            match value.map_err(|_| Failure { call: "clSetKernelArg", code: CL_INVALID_ARG_VALUE })? {
                value if !function.translation.packs_values => bind_next(value)?,
                CValue::Offset(offset) => packed.push(&offset.to_ne_bytes()),
                CValue::Length(length) => packed.push(&length.to_ne_bytes()),
                CValue::Field(bytes) => packed.push(bytes),
                pointer => bind_next(pointer)?,
            }
        }
        if packed.bytes.is_empty() { Ok(()) } else { bind_next(CValue::Field(packed.finish())) }
    }

    /// Explains a refused launch by the compiled kernel's own limit, if that is below its workgroup size.
    ///
    /// This is no use beforehand: NVIDIA reports 256 for kernels that run well with 1024.
    #[cold]
    pub(crate) fn explain(&self, function: &Function, ids: DeviceIds, error: Error) -> Error {
        let refused = matches!(error.driver_code(), Some(CL_INVALID_WORK_GROUP_SIZE | CL_OUT_OF_RESOURCES));
        if !refused || error.kind() != ErrorKind::Limit {
            return error;
        }
        // SAFETY: the kernel was built for this device, and `query` passes room for `capacity` bytes.
        let answer = query(|capacity, into, size| unsafe {
            call!(clGetKernelWorkGroupInfo(
                function.built.kernel.raw(),
                ids.device,
                CL_KERNEL_WORK_GROUP_SIZE,
                capacity,
                into,
                size
            ))
        });
        let wanted: u64 = function.translation.local_size.map(u64::from).iter().product();
        match answer.and_then(|answer| decode::number(&answer)) {
            Some(limit) if limit < wanted => error.about(format_args!(
                "kernel `{}` has {wanted} invocations per workgroup, and as compiled for this device can have {limit}",
                self.spec.name()
            )),
            _ => error,
        }
    }
}

impl Function {
    fn build(
        context: &Handle,
        compiler: &Compiler,
        spec: &KernelSpec,
        translation: &Arc<Translation>,
        form: Form,
    ) -> Result<Self> {
        // The driver's compiler recurses as deeply as ours.
        let built = with_deep_stack(|| compiler.build(context, spec, translation, form))?;
        let loop_check = translation.checks_loops.then(|| LoopCheck::new(context, spec.name())).transpose()?;
        if let Some(check) = &loop_check {
            set(&built.kernel, translation.arguments.len() as u32, &check.raw())?;
        }
        Ok(Self {
            arguments: unknown_arguments(translation).into(),
            built,
            translation: translation.clone(),
            loop_check,
        })
    }
}

fn unknown_arguments(translation: &Translation) -> Vec<HeldArgument> {
    translation.arguments.iter().map(|_| HeldArgument::default()).collect()
}

#[inline]
fn bind(
    kernel: &Handle,
    context: &Handle,
    index: u32,
    held: &mut HeldArgument,
    value: CValue<OpenClMemory>,
) -> Outcome {
    let HeldArgument { bytes: held, block } = held;
    match value {
        CValue::Buffer(Binding { memory, .. }) => {
            if_changed(held, &memory.id.to_ne_bytes(), || set(kernel, index, &memory.handle.raw()))
        }
        CValue::Offset(offset) => if_changed(held, &offset.to_ne_bytes(), || set(kernel, index, &offset)),
        CValue::Length(length) => if_changed(held, &length.to_ne_bytes(), || set(kernel, index, &length)),
        CValue::Field(bytes) => if_changed(held, bytes, || set(kernel, index, bytes)),
        CValue::Local(bytes) => if_changed(held, &bytes.to_ne_bytes(), || {
            // SAFETY: as in `set`. Local memory has a size and no value.
            unsafe { call!(clSetKernelArg(kernel.raw(), index, bytes as usize, null())) }
        }),
        // Writing to the old copy would have to wait for the launches that still read it.
        CValue::Block(bytes) => if_changed(held, bytes, || {
            let copy = memory::constant(context, bytes)?;
            set(kernel, index, &copy.raw()).map(|()| *block = Some(copy))
        }),
    }
}

#[inline]
fn set<T: ?Sized>(kernel: &Handle, index: u32, value: &T) -> Outcome {
    // SAFETY: callers have the kernel to themselves, and give each parameter a value of its declared type.
    unsafe { call!(clSetKernelArg(kernel.raw(), index, size_of_val(value), (&raw const *value).cast())) }
}

#[inline]
fn if_changed(held: &mut Vec<u8>, wanted: &[u8], set: impl FnOnce() -> Outcome) -> Outcome {
    if held != wanted {
        held.clear();
        set()?;
        held.extend_from_slice(wanted);
    }
    Ok(())
}
