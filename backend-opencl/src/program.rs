//! Building a kernel, and binding its arguments.

use crate::api::{Failure, Outcome, call, query};
use crate::compiler::{Built, Compiler};
use crate::discovery::DeviceIds;
use crate::handle::Handle;
use crate::{OpenClMemory, decode, loop_check::LoopCheck, memory};
use devpick_core::backend::{Launch, Variants};
use devpick_core::{Error, ErrorKind, Result, kernel::KernelSpec};
use devpick_host::lock;
use devpick_wgsl::c::{CValue, Form, Translation, for_driver};
use devpick_wgsl::with_deep_stack;
use opencl3::error_codes::{CL_INVALID_ARG_VALUE, CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};
use opencl3::kernel::CL_KERNEL_WORK_GROUP_SIZE;
use opencl3::types::{cl_command_queue, cl_event};
use std::{ptr::null, sync::Mutex};

/// A kernel built for one OpenCL device.
pub struct OpenClProgram {
    functions: Variants<Form, Function>,
    translation: Translation,
    spec: KernelSpec,
}

/// One [`Form`] of a kernel.
pub(crate) struct Function {
    /// A kernel's arguments are shared state until it is enqueued, so this lock is held over both steps.
    arguments: Mutex<Vec<HeldArgument>>,
    built: Built,
    pub loop_check: Option<LoopCheck>,
}

/// What the driver has for one parameter of the C function.
#[derive(Default)]
struct HeldArgument {
    /// A value's bytes or a buffer's id. Empty if unknown.
    bytes: Vec<u8>,
    /// The device's copy of a [`CValue::Block`].
    block: Option<Handle>,
}

impl OpenClProgram {
    pub(crate) fn build(context: &Handle, compiler: &Compiler, spec: &KernelSpec) -> Result<Self> {
        let translation = with_deep_stack(|| for_driver(spec, compiler.driver))?;
        let usual = Function::build(context, compiler, spec, &translation, Form::Usual)?;
        Ok(Self { functions: Variants::new(Form::Usual, usual), translation, spec: spec.clone() })
    }

    #[inline]
    pub(crate) fn function_for(
        &self,
        context: &Handle,
        compiler: &Compiler,
        launch: &Launch<'_, OpenClMemory>,
    ) -> Result<&Function> {
        let form = self.translation.form_for(self.spec.signature(), launch.arguments);
        let build = |&form: &Form| Function::build(context, compiler, &self.spec, &self.translation, form);
        self.functions.get_or_compile(form, build)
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
        let local = self.translation.local_size.map(|size| size as usize);
        let global = [0, 1, 2].map(|axis| local[axis].saturating_mul(launch.groups[axis] as usize));
        let axes = global.iter().rposition(|&size| size > 1).map_or(1, |last| last as u32 + 1);
        let mut arguments = lock(&function.arguments);
        let values = self.translation.values(self.spec.signature(), launch.arguments);
        for ((index, held), value) in (0..).zip(arguments.iter_mut()).zip(values) {
            let value = value.map_err(|_| Failure { call: "clSetKernelArg", code: CL_INVALID_ARG_VALUE })?;
            function.bind(context, index, held, value)?;
        }
        let (kernel, global, local) = (function.built.kernel.raw(), global.as_ptr(), local.as_ptr());
        // SAFETY: every argument is set and has been checked, and both sizes have three dimensions.
        unsafe { call!(clEnqueueNDRangeKernel(queue, kernel, axes, null(), global, local, 0, null(), event)) }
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
        let wanted: u64 = self.translation.local_size.map(u64::from).iter().product();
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
        translation: &Translation,
        form: Form,
    ) -> Result<Self> {
        // The driver's compiler recurses as deeply as ours.
        let built = with_deep_stack(|| compiler.build(context, spec, translation, form))?;
        let arguments = translation.arguments.iter().map(|_| HeldArgument::default());
        let loop_check = translation.checks_loops.then(|| LoopCheck::new(context, spec.name())).transpose()?;
        let function = Self { arguments: Mutex::new(arguments.collect()), built, loop_check };
        if let Some(check) = &function.loop_check {
            function.set(translation.arguments.len() as u32, &check.raw())?;
        }
        Ok(function)
    }

    #[inline]
    fn bind(&self, context: &Handle, index: u32, held: &mut HeldArgument, value: CValue<OpenClMemory>) -> Outcome {
        let HeldArgument { bytes: held, block } = held;
        match value {
            CValue::Buffer(memory) => if_changed(held, &memory.id.to_ne_bytes(), || self.set(index, &memory.raw())),
            CValue::Length(length) => if_changed(held, &length.to_ne_bytes(), || self.set(index, &length)),
            CValue::Field(bytes) => if_changed(held, bytes, || self.set(index, bytes)),
            // Writing to the old copy would have to wait for the launches that still read it.
            CValue::Block(bytes) => if_changed(held, bytes, || {
                let copy = memory::constant(context, bytes)?;
                self.set(index, &copy.raw()).map(|()| *block = Some(copy))
            }),
        }
    }

    #[inline]
    fn set<T: ?Sized>(&self, index: u32, value: &T) -> Outcome {
        // SAFETY: callers have the kernel to themselves, and give each parameter a value of its declared type.
        unsafe { call!(clSetKernelArg(self.built.kernel.raw(), index, size_of_val(value), (&raw const *value).cast())) }
    }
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
