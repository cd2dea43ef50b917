//! One enum for each backend trait, which forwards every call to the backend inside.

use crate::{Backend, Descriptor, Error, ErrorKind, Inventory, Result};
use devpick_core::backend::{Argument, Conduct, Context, ContextOf, Device, Launch, MemoryOf, Platform, ProgramOf};
use devpick_core::kernel::KernelSpec;
use smallvec::SmallVec;
use std::{sync::Arc, time::Duration};

#[cold]
fn foreign() -> Error {
    Error::new(ErrorKind::Argument, "the buffer or program belongs to another backend")
}

/// Calls `start` with the same launch in one backend's own terms.
#[inline]
fn narrowed<'a, M: 'a, R>(
    launch: Launch<'a, AnyMemory>,
    narrow: impl Fn(&'a AnyMemory) -> Option<&'a M>,
    start: impl FnOnce(Launch<'_, M>) -> Result<R>,
) -> Result<R> {
    let mut arguments = SmallVec::<[_; 16]>::new();
    for argument in launch.arguments {
        arguments.push(match *argument {
            Argument::Memory(memory) => Argument::Memory(narrow(memory).ok_or_else(foreign)?),
            Argument::Value(bytes) => Argument::Value(bytes),
        });
    }
    start(Launch { groups: launch.groups, arguments: &arguments })
}

macro_rules! devices {
    ($(#[$when:meta] $name:ident($platform:ty),)*) => {
        #[allow(clippy::large_enum_variant, reason = "it lives only until it is opened")]
        pub enum AnyDevice { $(#[$when] $name(<$platform as Platform>::Device),)* }
        #[allow(clippy::large_enum_variant, reason = "there is one for each opened device")]
        pub enum AnyContext { $(#[$when] $name(ContextOf<$platform>),)* }
        pub enum AnyMemory { $(#[$when] $name(MemoryOf<$platform>),)* }
        #[allow(clippy::large_enum_variant, reason = "a box would cost every launch an indirection")]
        pub enum AnyProgram { $(#[$when] $name(ProgramOf<$platform>),)* }

        impl Device for AnyDevice {
            type Context = AnyContext;

            fn descriptor(&self) -> &Descriptor {
                match *self { $(#[$when] Self::$name(ref device) => device.descriptor(),)* }
            }

            fn open(&self) -> Result<AnyContext> {
                match *self { $(#[$when] Self::$name(ref device) => device.open().map(AnyContext::$name),)* }
            }
        }

        #[allow(unreachable_patterns, reason = "a build may have only one backend")]
        impl Context for AnyContext {
            type Memory = AnyMemory;
            type Program = AnyProgram;

            fn allocate(&self, bytes: usize) -> Result<AnyMemory> {
                match *self { $(#[$when] Self::$name(ref context) => context.allocate(bytes).map(AnyMemory::$name),)* }
            }

            fn clear(&self, memory: &mut AnyMemory) -> Result<()> {
                match (self, memory) {
                    $(#[$when] (Self::$name(context), AnyMemory::$name(memory)) => context.clear(memory),)*
                    _ => Err(foreign()),
                }
            }

            fn write(&self, memory: &mut AnyMemory, offset: usize, data: &[u8]) -> Result<()> {
                match (self, memory) {
                    $(#[$when] (Self::$name(context), AnyMemory::$name(memory)) => context.write(memory, offset, data),)*
                    _ => Err(foreign()),
                }
            }

            fn read(&self, memory: &AnyMemory, offset: usize, into: &mut [u8]) -> Result<()> {
                match (self, memory) {
                    $(#[$when] (Self::$name(context), AnyMemory::$name(memory)) => context.read(memory, offset, into),)*
                    _ => Err(foreign()),
                }
            }

            fn copy(&self, from: (&AnyMemory, usize), to: (&mut AnyMemory, usize), bytes: usize) -> Result<()> {
                match (self, from.0, to.0) {
                    $(#[$when] (Self::$name(context), AnyMemory::$name(source), AnyMemory::$name(target)) => {
                        context.copy((source, from.1), (target, to.1), bytes)
                    })*
                    _ => Err(foreign()),
                }
            }

            fn compile(&self, kernel: &Arc<KernelSpec>) -> Result<AnyProgram> {
                match *self { $(#[$when] Self::$name(ref context) => context.compile(kernel).map(AnyProgram::$name),)* }
            }

            devices!(@start launch -> (), $(#[$when] $name)*);
            devices!(@start time -> Duration, $(#[$when] $name)*);

            fn spare_threads(&self, count: usize) {
                match *self { $(#[$when] Self::$name(ref context) => context.spare_threads(count),)* }
            }

            fn finish(&self) -> Result<()> {
                match *self { $(#[$when] Self::$name(ref context) => context.finish(),)* }
            }

            fn close(self) -> Result<Conduct> {
                match self { $(#[$when] Self::$name(context) => context.close(),)* }
            }
        }
    };
    (@start $method:ident -> $output:ty, $(#[$when:meta] $name:ident)*) => {
        unsafe fn $method(&self, program: &AnyProgram, launch: Launch<'_, AnyMemory>) -> Result<$output> {
            match (self, program) {
                $(#[$when] (Self::$name(context), AnyProgram::$name(program)) => narrowed(
                    launch,
                    |memory| match memory {
                        AnyMemory::$name(memory) => Some(memory),
                        _ => None,
                    },
                    // SAFETY: it is the caller's launch, unchanged.
                    |launch| unsafe { context.$method(program, launch) },
                ),)*
                _ => Err(foreign()),
            }
        }
    };
}

macro_rules! backends {
    ($(#[$when:meta] $name:ident($platform:ty),)*) => {
        pub enum AnyPlatform { $(#[$when] $name($platform),)* }

        impl Platform for AnyPlatform {
            type Device = AnyDevice;

            fn backend(&self) -> Option<Backend> {
                match *self { $(#[$when] Self::$name(ref platform) => platform.backend(),)* }
            }

            fn inventory(&self) -> Inventory {
                match *self { $(#[$when] Self::$name(ref platform) => platform.inventory(),)* }
            }

            fn inventory_without_drivers(&self) -> Inventory {
                match *self { $(#[$when] Self::$name(ref platform) => platform.inventory_without_drivers(),)* }
            }

            #[allow(unused_variables, reason = "a build may have no backend")]
            fn device(&self, descriptor: &Descriptor) -> Result<AnyDevice> {
                match *self { $(#[$when] Self::$name(ref platform) => platform.device(descriptor).map(AnyDevice::$name),)* }
            }
        }

        devices! { $(#[$when] $name($platform),)* #[cfg(true)] Isolated(crate::isolate::Isolated<AnyPlatform>), }
    };
}

backends! {
    #[cfg(feature = "cuda")] Cuda(crate::Cuda),
    #[cfg(feature = "opencl")] OpenCl(crate::OpenCl),
    #[cfg(feature = "wgpu")] Wgpu(crate::Wgpu),
    #[cfg(feature = "native")] Native(crate::Native),
}

impl AnyPlatform {
    /// Each backend, or why its settings rule it out.
    pub fn all() -> Vec<Result<Self, crate::Problem>> {
        vec![
            #[cfg(feature = "cuda")]
            Ok(Self::Cuda(crate::Cuda::new())),
            #[cfg(feature = "opencl")]
            Ok(Self::OpenCl(crate::OpenCl::new())),
            #[cfg(feature = "wgpu")]
            Ok(Self::Wgpu(crate::Wgpu::new())),
            #[cfg(feature = "native")]
            super::threads::native().map(Self::Native),
        ]
    }
}
