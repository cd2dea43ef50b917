//! Building a kernel, and binding its arguments.

use crate::api::{Failure, Outcome, call, query};
use crate::compiler::{Built, Compiler};
use crate::discovery::DeviceIds;
use crate::handle::Handle;
use crate::{OpenClMemory, decode, memory};
use devpick_core::backend::{Argument, Launch, lock};
use devpick_core::{Error, ErrorKind, Result, kernel::KernelSpec};
use devpick_wgsl::c::{CArgument, Dialect, Form, Translation, for_kernel};
use opencl3::error_codes::{CL_INVALID_ARG_VALUE, CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};
use opencl3::kernel::CL_KERNEL_WORK_GROUP_SIZE;
use opencl3::types::{cl_command_queue, cl_event};
use std::ptr::null;
use std::sync::{Arc, Mutex, OnceLock};

/// A kernel built for one OpenCL device.
pub struct OpenClProgram {
    usual: Function,
    /// Built when a launch first needs it.
    checked: OnceLock<Result<Function>>,
    translation: Translation,
    spec: Arc<KernelSpec>,
}

/// One [`Form`] of a kernel.
pub(crate) struct Function {
    /// A kernel's arguments are shared state until it is enqueued, so this lock is held over both steps.
    slots: Mutex<Vec<Slot>>,
    built: Built,
    spec: Arc<KernelSpec>,
}

/// One parameter of the C function.
struct Slot {
    source: CArgument,
    /// What the driver holds now: a value's bytes or a buffer's id. Empty if unknown.
    held: Vec<u8>,
    /// The device's copy of a [`CArgument::Block`].
    block: Option<Handle>,
}

impl OpenClProgram {
    pub(crate) fn build(context: &Handle, compiler: &Compiler, spec: &Arc<KernelSpec>) -> Result<Self> {
        let translation = for_kernel(spec, Dialect::OpenCl)?;
        let usual = Function::build(context, compiler, spec, &translation, Form::Usual)?;
        Ok(Self { usual, checked: OnceLock::new(), translation, spec: spec.clone() })
    }

    #[inline]
    pub(crate) fn function_for(
        &self,
        context: &Handle,
        compiler: &Compiler,
        launch: &Launch<'_, OpenClMemory>,
    ) -> Result<&Function> {
        match self.translation.form_for(&self.spec.signature, launch.arguments, |memory| memory.bytes) {
            Form::Usual => Ok(&self.usual),
            Form::Checked => {
                let build = || Function::build(context, compiler, &self.spec, &self.translation, Form::Checked);
                self.checked.get_or_init(build).as_ref().map_err(Clone::clone)
            }
        }
    }
}

impl Function {
    fn build(
        context: &Handle,
        compiler: &Compiler,
        spec: &Arc<KernelSpec>,
        translation: &Translation,
        form: Form,
    ) -> Result<Self> {
        let built = compiler.build(context, spec, translation, form)?;
        let slots = translation.arguments.iter().map(|&source| Slot { source, held: Vec::new(), block: None });
        Ok(Self { slots: Mutex::new(slots.collect()), built, spec: spec.clone() })
    }

    /// Sets the arguments that changed since the last launch, and enqueues.
    ///
    /// # Safety
    ///
    /// As for `Context::launch`, and this is the function for that launch. The queue is of its context, and `event` is null or writable.
    #[inline]
    pub(crate) unsafe fn enqueue(
        &self,
        context: &Handle,
        launch: &Launch<'_, OpenClMemory>,
        queue: cl_command_queue,
        event: *mut cl_event,
    ) -> Outcome {
        let local = self.spec.signature.workgroup_size.map(|size| size as usize);
        let global = [0, 1, 2].map(|axis| local[axis].saturating_mul(launch.groups[axis] as usize));
        let axes = global.iter().rposition(|&size| size > 1).map_or(1, |last| last as u32 + 1);
        let mut slots = lock(&self.slots);
        for (index, slot) in (0..).zip(slots.iter_mut()) {
            self.bind(context, index, slot, launch.arguments)?;
        }
        let (kernel, global, local) = (self.built.kernel.raw(), global.as_ptr(), local.as_ptr());
        // SAFETY: every argument is set and has been checked, and both sizes have three dimensions.
        unsafe { call!(clEnqueueNDRangeKernel(queue, kernel, axes, null(), global, local, 0, null(), event)) }
    }

    #[inline]
    fn bind(&self, context: &Handle, index: u32, slot: &mut Slot, arguments: &[Argument<OpenClMemory>]) -> Outcome {
        let (CArgument::Buffer { parameter }
        | CArgument::Length { parameter }
        | CArgument::Field { parameter, .. }
        | CArgument::Block { parameter }) = slot.source;
        match (&slot.source, &arguments[parameter]) {
            (CArgument::Buffer { .. }, Argument::Memory(memory)) => {
                if_changed(&mut slot.held, &memory.id.to_ne_bytes(), || self.set(index, &memory.raw()))
            }
            (CArgument::Length { .. }, Argument::Memory(memory)) => {
                if_changed(&mut slot.held, &memory.bytes.to_ne_bytes(), || {
                    let length = self.spec.signature.parameters[parameter].layout.runtime_length(memory.bytes as u64);
                    self.set(index, &u32::try_from(length).unwrap_or(u32::MAX))
                })
            }
            (&CArgument::Field { offset, size, .. }, Argument::Value(value)) => {
                let field = &value[offset..offset + size];
                if_changed(&mut slot.held, field, || self.set(index, field))
            }
            // Writing to the old copy would have to wait for the launches that still read it.
            (CArgument::Block { .. }, Argument::Value(value)) => if_changed(&mut slot.held, value, || {
                let block = memory::constant(context, value)?;
                self.set(index, &block.raw())?;
                slot.block = Some(block);
                Ok(())
            }),
            _ => Err(Failure { call: "clSetKernelArg", code: CL_INVALID_ARG_VALUE }),
        }
    }

    #[inline]
    fn set<T: ?Sized>(&self, index: u32, value: &T) -> Outcome {
        // SAFETY: `bind` runs under the lock, and gives each parameter a value of the type that the translation declares.
        unsafe { call!(clSetKernelArg(self.built.kernel.raw(), index, size_of_val(value), (&raw const *value).cast())) }
    }

    /// Explains a refused launch by the compiled kernel's own limit, if that is below its workgroup size.
    ///
    /// This is no use beforehand: NVIDIA reports 256 for kernels that run well with 1024.
    #[cold]
    pub(crate) fn explain(&self, ids: DeviceIds, error: Error) -> Error {
        let refused = matches!(error.driver_code(), Some(CL_INVALID_WORK_GROUP_SIZE | CL_OUT_OF_RESOURCES));
        if !refused || error.kind() != ErrorKind::Limit {
            return error;
        }
        // SAFETY: the kernel was built for this device, and `query` passes room for `capacity` bytes.
        let answer = query(|capacity, into, size| unsafe {
            call!(clGetKernelWorkGroupInfo(
                self.built.kernel.raw(),
                ids.device,
                CL_KERNEL_WORK_GROUP_SIZE,
                capacity,
                into,
                size
            ))
        });
        let wanted: u64 = self.spec.signature.workgroup_size.map(u64::from).iter().product();
        match answer.and_then(|answer| decode::number(&answer)) {
            Some(limit) if limit < wanted => error.about(format_args!(
                "kernel `{}` has {wanted} invocations per workgroup, and as compiled for this device can have {limit}",
                self.spec.name
            )),
            _ => error,
        }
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
