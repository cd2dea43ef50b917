//! Enums that forward every call to the backend inside, in place of a `dyn` twin of the traits.
//!
//! One generic enum serves for platforms, devices, contexts, memory and programs alike. There are several sizes of it,
//! not one nested, because each level copies the arguments of a launch.

use devpick_core::backend::{Argument, BackendInfo, Context, Device, Launch, Platform};
use devpick_core::{Backend, Descriptor, Error, ErrorKind, Inventory, Result, kernel::KernelSpec};
use smallvec::SmallVec;
use std::time::Duration;

#[cold]
fn foreign() -> Error {
    Error::new(ErrorKind::Argument, "the buffer or program belongs to another backend")
}

/// Calls `start` with the same launch in one backend's own terms.
#[inline]
fn narrowed<'a, M, N: 'a, R>(
    launch: Launch<'a, M>,
    narrow: impl Fn(&'a M) -> Option<&'a N>,
    start: impl FnOnce(Launch<'_, N>) -> Result<R>,
) -> Result<R> {
    let mut arguments = SmallVec::<[_; 16]>::new();
    for &argument in launch.arguments {
        arguments.push(match argument {
            Argument::Buffer(it) => Argument::Buffer(it.with_memory(narrow(it.memory).ok_or_else(foreign)?)),
            Argument::Value(bytes) => Argument::Value(bytes),
        });
    }
    start(Launch::new(launch.groups, &arguments))
}

macro_rules! one_of {
    ($(#[$doc:meta])* $name:ident { $($variant:ident($type:ident)),* }) => {
        $(#[$doc])*
        #[allow(dead_code, reason = "a build may lack any backend, or none")]
        pub enum $name<$($type),*> { $($variant($type)),* }

        #[allow(unused_variables, reason = "there may be no variant")]
        impl<$($type: Platform),*> Platform for $name<$($type),*> {
            type Device = $name<$($type::Device),*>;

            fn backends(&self) -> Vec<BackendInfo> {
                match *self { $(Self::$variant(ref platform) => platform.backends(),)* }
            }

            fn list(&self, backends: &[Backend]) -> Inventory {
                match *self { $(Self::$variant(ref platform) => platform.list(backends),)* }
            }

            fn device(&self, descriptor: &Descriptor) -> Result<Self::Device> {
                match *self { $(Self::$variant(ref platform) => platform.device(descriptor).map($name::$variant),)* }
            }
        }

        impl<$($type: Device),*> Device for $name<$($type),*> {
            type Context = $name<$($type::Context),*>;

            fn descriptor(&self) -> &Descriptor {
                match *self { $(Self::$variant(ref device) => device.descriptor(),)* }
            }

            fn open(&self) -> Result<Self::Context> {
                match *self { $(Self::$variant(ref device) => device.open().map($name::$variant),)* }
            }
        }

        #[allow(unused_variables, clippy::match_single_binding, reason = "there may be no variant")]
        impl<$($type: Context),*> Context for $name<$($type),*> {
            type Memory = $name<$($type::Memory),*>;
            type Program = $name<$($type::Program),*>;

            fn allocate(&self, bytes: usize) -> Result<Self::Memory> {
                match *self { $(Self::$variant(ref context) => context.allocate(bytes).map($name::$variant),)* }
            }

            fn clear(&self, memory: &mut Self::Memory, bytes: usize) -> Result<()> {
                match (self, memory) {
                    $((Self::$variant(context), $name::$variant(memory)) => context.clear(memory, bytes),)*
                    _ => Err(foreign()),
                }
            }

            fn write(&self, memory: &mut Self::Memory, offset: usize, data: &[u8]) -> Result<()> {
                match (self, memory) {
                    $((Self::$variant(context), $name::$variant(memory)) => context.write(memory, offset, data),)*
                    _ => Err(foreign()),
                }
            }

            fn read(&self, memory: &Self::Memory, offset: usize, into: &mut [u8]) -> Result<()> {
                match (self, memory) {
                    $((Self::$variant(context), $name::$variant(memory)) => context.read(memory, offset, into),)*
                    _ => Err(foreign()),
                }
            }

            fn copy(&self, from: (&Self::Memory, usize), to: (&mut Self::Memory, usize), bytes: usize) -> Result<()> {
                match (self, from.0, to.0) {
                    $((Self::$variant(context), $name::$variant(source), $name::$variant(target)) => {
                        context.copy((source, from.1), (target, to.1), bytes)
                    })*
                    _ => Err(foreign()),
                }
            }

            fn compile(&self, kernel: &KernelSpec) -> Result<Self::Program> {
                match *self { $(Self::$variant(ref context) => context.compile(kernel).map($name::$variant),)* }
            }

            one_of!(@start $name launch -> (), $($variant)*);
            one_of!(@start $name time -> Option<Duration>, $($variant)*);

            fn finish(&self) -> Result<()> {
                match *self { $(Self::$variant(ref context) => context.finish(),)* }
            }
        }
    };
    (@start $name:ident $method:ident -> $output:ty, $($variant:ident)*) => {
        #[inline]
        unsafe fn $method(&self, program: &Self::Program, launch: Launch<'_, Self::Memory>) -> Result<$output> {
            match (self, program) {
                $((Self::$variant(context), $name::$variant(program)) => narrowed(
                    launch,
                    |memory| if let $name::$variant(memory) = memory { Some(memory) } else { None },
                    // SAFETY: it is the caller's launch, unchanged.
                    |launch| unsafe { context.$method(program, launch) },
                ),)*
                _ => Err(foreign()),
            }
        }
    };
}

one_of! {
    /// A backend that this build lacks.
    Absent {}
}

one_of! {
    /// One of two backends.
    Either { First(A), Second(B) }
}

one_of! {
    /// One of four backends.
    OneOf4 { First(A), Second(B), Third(C), Fourth(D) }
}

impl<A, B> Either<A, B> {
    #[inline]
    pub(crate) fn first(&self) -> Option<&A> {
        if let Self::First(first) = self { Some(first) } else { None }
    }

    #[inline]
    pub(crate) fn second(&self) -> Option<&B> {
        if let Self::Second(second) = self { Some(second) } else { None }
    }
}
