//! Takes bounds checks out of code that the kernel's own guard already covers.
//!
//! After `if i < count`, `x[i]` is safe whenever `count` is at most the length of `x`, as it is in any correct launch.
//! The host can see that before it launches. So such a kernel is written twice: without those checks for that case,
//! and with them for the other, which is compiled only if it comes.

use super::{Emitter, Translation};
use crate::ir::{Index, Op, RegionId};
use devpick_core::{backend::Argument, kernel::Signature};
use std::collections::BTreeSet;

/// The same function with fewer checks.
#[derive(Clone, Debug)]
pub(super) struct Shortcut {
    pub code: String,
    pub conditions: Vec<Condition>,
}

/// That `count` is at most the length of a parameter's runtime array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Condition {
    count: Count,
    array: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Count {
    Field { parameter: usize, offset: usize },
    Length { parameter: usize },
}

/// What the code written so far takes for granted, if it may.
pub(super) type Assumed = Option<BTreeSet<Condition>>;

impl Emitter<'_> {
    /// Whether a subscript needs no check, given a condition on the arguments that this notes.
    pub(super) fn assume_safe(&mut self, index: &Index) -> bool {
        let count = match index.below {
            Some(Op::Field(RegionId(parameter), offset, _)) => Count::Field { parameter, offset: offset as usize },
            Some(Op::Length(RegionId(parameter))) => Count::Length { parameter },
            _ => return false,
        };
        let (Op::Length(RegionId(array)), Some(assumed)) = (self.program[index.bound].op, &mut self.assumed) else {
            return false;
        };
        assumed.insert(Condition { count, array });
        true
    }
}

/// One of the two texts of a [`Translation`]. Both have the same entry and arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Safe for the launches that [`Translation::form_for`] gives it.
    Usual,
    /// Safe for any launch.
    Checked,
}

impl Translation {
    /// The source text of one form.
    pub fn text(&self, form: Form) -> &str {
        self.shortcut.as_ref().filter(|_| form == Form::Usual).map_or(&self.code, |shortcut| &shortcut.code)
    }

    /// The form to run with these arguments.
    #[inline]
    pub fn form_for<M>(&self, signature: &Signature, arguments: &[Argument<M>]) -> Form {
        let length = |parameter: usize| match arguments[parameter] {
            Argument::Buffer(binding) => {
                Some(signature.parameters[parameter].layout.runtime_length(binding.bytes as u64))
            }
            Argument::Value(_) => None,
        };
        let value = |count| match count {
            Count::Length { parameter } => length(parameter),
            Count::Field { parameter, offset } => match arguments[parameter] {
                Argument::Value(bytes) => Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?).into()),
                Argument::Buffer(_) => None,
            },
        };
        let holds =
            |it: &Condition| value(it.count).zip(length(it.array)).is_some_and(|(count, length)| count <= length);
        if self.shortcut.iter().flat_map(|shortcut| &shortcut.conditions).all(holds) {
            Form::Usual
        } else {
            Form::Checked
        }
    }
}
