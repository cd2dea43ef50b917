//! From the arguments of a launch to those of the C function.

use super::Translation;
use devpick_core::backend::{Argument, Binding};
use devpick_core::{Result, fail, kernel::Signature};

/// One parameter of the C function. `parameter` is an index into the kernel's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum CArgument {
    /// A pointer to a storage buffer.
    Buffer { parameter: usize },
    /// The bytes that the function is to skip there, as a `u64`. Only a [`Driver`](super::Driver) that asks gets it.
    Offset { parameter: usize },
    /// The length of that buffer's runtime array, as a `u32`.
    Length { parameter: usize },
    /// These bytes of a uniform, by value.
    Field { parameter: usize, offset: usize, size: usize },
    /// A pointer to a copy of a whole uniform in device memory.
    Block { parameter: usize },
    /// OpenCL's `__local` pointer, to as many elements as a uniform says.
    Local { parameter: usize },
}

/// What one launch passes for a [`CArgument`], on memory of type `M`.
#[derive(Debug)]
pub enum CValue<'a, M> {
    /// The address of this range; or, if an offset follows, that of its allocation.
    Buffer(Binding<'a, M>),
    /// This number.
    Offset(u64),
    /// This number.
    Length(u32),
    /// These bytes, by value.
    Field(&'a [u8]),
    /// The address of a copy of these bytes on the device, which must stay as it is until the launch has ended.
    Block(&'a [u8]),
    /// So many bytes of local memory.
    Local(u64),
}

impl Translation {
    /// What to pass for each parameter of the C function. Arguments that passed the signature's checks give no error.
    #[inline]
    pub fn values<'a, M>(
        &self,
        signature: &Signature,
        arguments: &[Argument<'a, M>],
    ) -> impl Iterator<Item = Result<CValue<'a, M>>> {
        self.arguments.iter().map(move |&source| {
            let (CArgument::Buffer { parameter }
            | CArgument::Offset { parameter }
            | CArgument::Length { parameter }
            | CArgument::Field { parameter, .. }
            | CArgument::Block { parameter }
            | CArgument::Local { parameter }) = source;
            Ok(match (source, arguments[parameter]) {
                (CArgument::Buffer { .. }, Argument::Buffer(binding)) => CValue::Buffer(binding),
                (CArgument::Offset { .. }, Argument::Buffer(binding)) => CValue::Offset(binding.offset as u64),
                (CArgument::Length { .. }, Argument::Buffer(binding)) => {
                    let length = signature.parameters[parameter].layout.runtime_length(binding.bytes as u64);
                    CValue::Length(u32::try_from(length).unwrap_or(u32::MAX))
                }
                (CArgument::Field { offset, size, .. }, Argument::Value(bytes)) => {
                    CValue::Field(&bytes[offset..][..size])
                }
                (CArgument::Block { .. }, Argument::Value(bytes)) => CValue::Block(bytes),
                (CArgument::Local { .. }, Argument::Value(count)) => {
                    CValue::Local(signature.parameters[parameter].local_bytes(count).unwrap_or_default())
                }
                _ => fail!(Argument, "argument {parameter} is of the wrong kind"),
            })
        })
    }
}
