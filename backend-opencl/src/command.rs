//! Copies and clears as plain handles, and recorded sequences.
//!
//! Few drivers have command buffers. What can be saved everywhere is setting arguments, so each distinct launch of a
//! sequence gets a kernel object of its own, and a replay is one call for each step.

use crate::api::{Outcome, call};
use crate::program::{Extent, Kernel};
use crate::{OpenClMemory, OpenClProgram, compiler::Compiler, lanes::Lanes};
use devpick_core::Result;
use devpick_core::backend::{Argument, Binding, Command, Launch};
use devpick_host::{distinct, overlap::Usage};
use opencl3::types::{cl_command_queue, cl_event, cl_kernel, cl_mem};
use std::collections::hash_map::{Entry, HashMap};
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub type OpenClCommand<'a> = Command<'a, OpenClMemory, OpenClProgram>;

/// One call that queues something. It owns nothing.
#[derive(Clone, Copy)]
pub enum Step {
    Launch(cl_kernel, Extent),
    Copy { from: (cl_mem, usize), to: (cl_mem, usize), bytes: usize },
    Clear { buffer: cl_mem, offset: usize, bytes: usize },
}

impl Step {
    pub fn copy(from: Binding<OpenClMemory>, to: Binding<OpenClMemory>) -> Self {
        let start = |range: Binding<OpenClMemory>| (range.memory.handle.raw(), range.offset);
        Self::Copy { from: start(from), to: start(to), bytes: to.bytes }
    }

    pub fn clear(range: Binding<OpenClMemory>) -> Self {
        Self::Clear { buffer: range.memory.handle.raw(), offset: range.offset, bytes: range.bytes }
    }

    /// # Safety
    ///
    /// Its handles are live, its ranges in bounds and its kernel's arguments set. A clear needs OpenCL 1.2. The queue
    /// is of their context, and `event` is null or writable.
    #[inline]
    pub unsafe fn enqueue(&self, queue: cl_command_queue, event: *mut cl_event) -> Outcome {
        // SAFETY: the caller vouches for it all, and the driver copies the pattern of a fill before it returns.
        unsafe {
            match *self {
                Self::Launch(kernel, ref extent) => extent.enqueue(kernel, queue, event),
                Self::Copy { from, to, bytes } => {
                    call!(clEnqueueCopyBuffer(queue, from.0, to.0, from.1, to.1, bytes, 0, null(), event))
                }
                Self::Clear { buffer, offset, bytes } => {
                    let (zeros, width) = (0u32, if (offset | bytes).is_multiple_of(4) { 4 } else { 1 });
                    let zeros = (&raw const zeros).cast();
                    call!(clEnqueueFillBuffer(queue, buffer, zeros, width, offset, bytes, 0, null(), event))
                }
            }
        }
    }
}

pub struct Sequence {
    steps: Vec<Step>,
    /// What the launches refer to, by [`identity`].
    kernels: HashMap<Vec<u8>, Kernel>,
    pub used: Vec<Arc<Usage>>,
}

// SAFETY: every call is thread-safe but setting arguments, which is over once it is made.
unsafe impl Send for Sequence {}
// SAFETY: as for `Send`.
unsafe impl Sync for Sequence {}

impl Sequence {
    /// `None` if a step needs more than one call.
    pub fn new(lanes: &Lanes, compiler: &Compiler, commands: &[OpenClCommand]) -> Result<Option<Self>> {
        let used = distinct(commands.iter().flat_map(|it| it.ranges()).map(|range| &range.memory.usage));
        let mut sequence = Self { steps: Vec::new(), kernels: HashMap::new(), used };
        for &command in commands {
            sequence.steps.push(match command {
                Command::Launch(program, launch) => {
                    let kernel = match sequence.kernels.entry(identity(program, &launch)) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => match program.bound_kernel(&lanes.context, compiler, &launch)? {
                            Some(kernel) => new.insert(kernel),
                            None => return Ok(None),
                        },
                    };
                    Step::Launch(kernel.raw(), program.extent(&launch))
                }
                Command::Copy(from, to) => Step::copy(from, to),
                Command::Clear(range) if lanes.is_1_2 => Step::clear(range),
                Command::Clear(_) => return Ok(None),
            });
        }
        Ok(Some(sequence))
    }

    /// # Safety
    ///
    /// As for `Context::replay`.
    pub unsafe fn replay(&self, lanes: &Lanes) -> Outcome {
        let Some((last, others)) = self.steps.split_last() else { return Ok(()) };
        // SAFETY: the caller vouches for the memory, and the kernels are ours.
        unsafe {
            others.iter().try_for_each(|step| step.enqueue(lanes.main.raw(), null_mut()))?;
            lanes.main.submit_after(others.len(), |queue, event| last.enqueue(queue, event))
        }
    }
}

/// Equal for launches that can share a kernel object.
fn identity(program: &OpenClProgram, launch: &Launch<OpenClMemory>) -> Vec<u8> {
    let mut bytes = Vec::from(std::ptr::from_ref(program).addr().to_ne_bytes());
    for argument in launch.arguments {
        match argument {
            Argument::Buffer(it) => {
                bytes.extend([it.memory.id, it.offset as u64, it.bytes as u64].map(u64::to_ne_bytes).as_flattened())
            }
            Argument::Value(value) => bytes.extend(*value),
        }
    }
    bytes
}
