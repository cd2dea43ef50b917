//! The calls that stay on the device, as data, for timing and recording.

use super::{Binding, Context, Launch};
use crate::{Error, ErrorKind, Result};
use std::{any::Any, fmt};

/// One call of a [`Context`], on memory of type `M` and programs of type `P`.
#[derive(Debug)]
pub enum Command<'a, M, P> {
    /// [`Context::launch`].
    Launch(&'a P, Launch<'a, M>),
    /// [`Context::copy`], from the first range to the second.
    Copy(Binding<'a, M>, Binding<'a, M>),
    /// [`Context::clear`].
    Clear(Binding<'a, M>),
}

impl<'a, M, P> Command<'a, M, P> {
    /// Makes the call.
    ///
    /// # Safety
    ///
    /// As for that method.
    #[inline]
    pub unsafe fn run<C: Context<Memory = M, Program = P>>(self, context: &C) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match self {
                Self::Launch(program, launch) => context.launch(program, launch),
                Self::Copy(from, to) => context.copy(from, to),
                Self::Clear(range) => context.clear(range),
            }
        }
    }

    /// Every range that it reads or writes.
    #[inline]
    pub fn ranges(self) -> impl Iterator<Item = Binding<'a, M>> + Clone {
        let (arguments, others) = match self {
            Self::Launch(_, launch) => (launch.arguments, [None, None]),
            Self::Copy(from, to) => (&[][..], [Some(from), Some(to)]),
            Self::Clear(range) => (&[][..], [Some(range), None]),
        };
        arguments.iter().filter_map(|argument| argument.binding()).chain(others.into_iter().flatten())
    }
}

impl<M, P> Copy for Command<'_, M, P> {}

impl<M, P> Clone for Command<'_, M, P> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Whatever a backend keeps from [`Context::record`] for [`Context::replay`].
pub struct Recording(Box<dyn Any + Send + Sync>);

impl Recording {
    /// Holds the backend's own value.
    pub fn new<T: Any + Send + Sync>(value: T) -> Self {
        Self(Box::new(value))
    }

    /// That value. It fails for a recording of another backend.
    pub fn get<T: Any>(&mut self) -> Result<&mut T> {
        self.0.downcast_mut().ok_or_else(|| Error::new(ErrorKind::Argument, "the recording is another backend's"))
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Recording")
    }
}
