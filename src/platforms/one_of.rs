//! Enums that forward every call to the backend inside, in place of a `dyn` twin of the traits.
//!
//! One generic enum serves for platforms, devices, contexts, memory and programs alike. There are several sizes of it,
//! not one nested, because each level copies the arguments of a launch.

use devpick_core::backend::{Argument, BackendInfo, Binding, Command, Context, Device, Download, Fence, HostMemory};
use devpick_core::backend::{Launch, Platform, RangeLimits, Recording};
use devpick_core::{Backend, Descriptor, Error, ErrorKind, Inventory, Result, kernel::KernelSpec};
use smallvec::SmallVec;
use std::ptr::NonNull;

#[cold]
fn foreign() -> Error {
    Error::new(ErrorKind::Argument, "the buffer or program belongs to another backend")
}

/// The same range in one backend's own terms.
#[inline]
fn range<'a, M, N>(range: Binding<'a, M>, narrow: impl Fn(&'a M) -> Option<&'a N>) -> Result<Binding<'a, N>> {
    Ok(range.with_memory(narrow(range.memory).ok_or_else(foreign)?))
}

#[inline]
fn arguments<'a, M, N: 'a>(
    launch: Launch<'a, M>,
    narrow: impl Fn(&'a M) -> Option<&'a N>,
    into: &mut SmallVec<[Argument<'a, N>; 16]>,
) -> Result<()> {
    for &argument in launch.arguments {
        into.push(match argument {
            Argument::Buffer(it) => Argument::Buffer(range(it, &narrow)?),
            Argument::Value(bytes) => Argument::Value(bytes),
        });
    }
    Ok(())
}

/// Calls `then` with the same commands in one backend's own terms.
fn commands<'a, M, P, N: 'a, Q: 'a, R>(
    commands: &[Command<'a, M, P>],
    memory: impl Fn(&'a M) -> Option<&'a N>,
    program: impl Fn(&'a P) -> Option<&'a Q>,
    then: impl FnOnce(&[Command<'_, N, Q>]) -> Result<R>,
) -> Result<R> {
    let mut all = SmallVec::new();
    for command in commands {
        if let Command::Launch(_, launch) = *command {
            arguments(launch, &memory, &mut all)?;
        }
    }
    let mut rest = &all[..];
    let narrow = |command: &Command<'a, M, P>| {
        Ok(match *command {
            Command::Launch(its_program, launch) => {
                let arguments = rest.split_off(..launch.arguments.len()).unwrap_or_default();
                Command::Launch(program(its_program).ok_or_else(foreign)?, Launch::new(launch.groups, arguments))
            }
            Command::Copy(from, to) => Command::Copy(range(from, &memory)?, range(to, &memory)?),
            Command::Clear(whole) => Command::Clear(range(whole, &memory)?),
        })
    };
    then(&commands.iter().map(narrow).collect::<Result<Vec<_>>>()?)
}

/// A function from a reference to an enum to what this variant of it holds.
macro_rules! inside {
    ($variant:path) => {
        |outer| if let $variant(inner) = outer { Some(inner) } else { None }
    };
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

        #[allow(unused_variables, unused_unsafe, clippy::match_single_binding, reason = "there may be no variant")]
        #[allow(clippy::undocumented_unsafe_blocks, reason = "each passes on its caller's call, unchanged")]
        impl<$($type: Context),*> Context for $name<$($type),*> {
            type Memory = $name<$($type::Memory),*>;
            type Program = $name<$($type::Program),*>;

            fn allocate(&self, bytes: usize) -> Result<Self::Memory> {
                match *self { $(Self::$variant(ref context) => context.allocate(bytes).map($name::$variant),)* }
            }

            unsafe fn write(&self, memory: &Self::Memory, offset: usize, data: &[u8]) -> Result<()> {
                match (self, memory) {
                    $((Self::$variant(context), $name::$variant(memory)) => unsafe { context.write(memory, offset, data) },)*
                    _ => Err(foreign()),
                }
            }

            unsafe fn read(&self, memory: &Self::Memory, offset: usize, into: &mut [u8]) -> Result<()> {
                match (self, memory) {
                    $((Self::$variant(context), $name::$variant(memory)) => unsafe { context.read(memory, offset, into) },)*
                    _ => Err(foreign()),
                }
            }

            fn compile(&self, kernel: &KernelSpec) -> Result<Self::Program> {
                match *self { $(Self::$variant(ref context) => context.compile(kernel).map($name::$variant),)* }
            }

            #[inline]
            unsafe fn launch(&self, program: &Self::Program, launch: Launch<'_, Self::Memory>) -> Result<()> {
                match (self, program) {
                    $((Self::$variant(context), $name::$variant(program)) => {
                        let mut narrowed = SmallVec::new();
                        arguments(launch, inside!($name::$variant), &mut narrowed)?;
                        unsafe { context.launch(program, Launch::new(launch.groups, &narrowed)) }
                    })*
                    _ => Err(foreign()),
                }
            }

            fn finish(&self) -> Result<()> {
                match *self { $(Self::$variant(ref context) => context.finish(),)* }
            }

            unsafe fn clear(&self, whole: Binding<'_, Self::Memory>) -> Result<()> {
                match *self {
                    $(Self::$variant(ref context) => unsafe { context.clear(range(whole, inside!($name::$variant))?) },)*
                }
            }

            unsafe fn copy(&self, from: Binding<'_, Self::Memory>, to: Binding<'_, Self::Memory>) -> Result<()> {
                match *self {
                    $(Self::$variant(ref context) => {
                        let (from, to) = (range(from, inside!($name::$variant))?, range(to, inside!($name::$variant))?);
                        unsafe { context.copy(from, to) }
                    })*
                }
            }

            fn range_limits(&self, program: &Self::Program) -> RangeLimits {
                match (self, program) {
                    $((Self::$variant(context), $name::$variant(program)) => context.range_limits(program),)*
                    _ => RangeLimits::PREFIXES,
                }
            }

            unsafe fn time(&self, command: Command<'_, Self::Memory, Self::Program>) -> Result<Option<Box<dyn Fence>>> {
                match *self {
                    $(Self::$variant(ref context) => {
                        commands(&[command], inside!($name::$variant), inside!($name::$variant), |narrowed| unsafe {
                            context.time(narrowed[0])
                        })
                    })*
                }
            }

            fn fence(&self) -> Result<Box<dyn Fence>> {
                match *self { $(Self::$variant(ref context) => context.fence(),)* }
            }

            unsafe fn download(&self, from: Binding<'_, Self::Memory>) -> Result<Box<dyn Download>> {
                match *self {
                    $(Self::$variant(ref context) => unsafe { context.download(range(from, inside!($name::$variant))?) },)*
                }
            }

            fn allocate_host(&self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
                match *self { $(Self::$variant(ref context) => context.allocate_host(bytes),)* }
            }

            unsafe fn download_into(
                &self,
                memory: &Self::Memory,
                offset: usize,
                into: NonNull<[u8]>,
            ) -> Result<Option<Box<dyn Fence>>> {
                match (self, memory) {
                    $((Self::$variant(context), $name::$variant(memory)) => unsafe {
                        context.download_into(memory, offset, into)
                    },)*
                    _ => Err(foreign()),
                }
            }

            unsafe fn borrow_host(&self, bytes: NonNull<[u8]>) -> Option<Self::Memory> {
                match *self { $(Self::$variant(ref context) => unsafe { context.borrow_host(bytes) }.map($name::$variant),)* }
            }

            unsafe fn record(
                &self,
                all: &[Command<'_, Self::Memory, Self::Program>],
                previous: Option<Recording>,
            ) -> Result<Option<Recording>> {
                match *self {
                    $(Self::$variant(ref context) => {
                        commands(all, inside!($name::$variant), inside!($name::$variant), |narrowed| unsafe {
                            context.record(narrowed, previous)
                        })
                    })*
                }
            }

            unsafe fn replay(&self, recording: &mut Recording) -> Result<()> {
                match *self { $(Self::$variant(ref context) => unsafe { context.replay(recording) },)* }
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
