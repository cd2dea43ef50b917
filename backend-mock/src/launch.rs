//! A launch as a kernel's stand-in sees it.

use crate::memory::{MockMemory, bytes, bytes_mut};
use bytemuck::Pod;
use devpick_core::backend::{Argument, Launch};
use devpick_core::kernel::{Access, Parameter, Signature};
use devpick_core::{Descriptor, Error, ErrorKind, Result};
use devpick_interpreter::Memory;
use std::cell::{RefCell, RefMut};
use std::marker::PhantomData;

/// One launch, with its arguments under the names of their WGSL variables.
pub struct MockLaunch<'a> {
    device: &'a Descriptor,
    signature: &'a Signature,
    groups: [u32; 3],
    arguments: Vec<Bound<'a>>,
    _stays_on_its_thread: PhantomData<*const ()>,
}

enum Bound<'a> {
    Uniform(&'a [u8]),
    Input(&'a [u8]),
    Output(RefCell<&'a mut [u8]>),
}

impl<'a> MockLaunch<'a> {
    /// # Safety
    ///
    /// As for `Context::launch`, until the result is dropped.
    pub(crate) unsafe fn new(
        device: &'a Descriptor,
        signature: &'a Signature,
        launch: &Launch<'a, MockMemory>,
    ) -> Self {
        let bind = |(parameter, argument): (&Parameter, &Argument<'a, MockMemory>)| match *argument {
            Argument::Value(bytes) => Bound::Uniform(bytes),
            Argument::Buffer(it) if parameter.access == Access::ReadWrite => {
                // SAFETY: a range that the kernel may write is the caller's alone.
                Bound::Output(unsafe { bytes_mut(it) }.into())
            }
            Argument::Buffer(it) => Bound::Input(bytes(it)),
        };
        let arguments = signature.parameters.iter().zip(launch.arguments).map(bind).collect();
        Self { device, signature, groups: launch.groups, arguments, _stays_on_its_thread: PhantomData }
    }

    /// The arguments, for the interpreter.
    pub(crate) fn memory(&mut self) -> Vec<Memory<'_>> {
        let mut memory = Vec::new();
        for bound in &mut self.arguments {
            memory.push(match bound {
                Bound::Uniform(bytes) | Bound::Input(bytes) => Memory::Shared(bytes),
                Bound::Output(bytes) => Memory::Exclusive(bytes.get_mut()),
            });
        }
        memory
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Descriptor {
        self.device
    }

    /// Workgroups along x, y and z.
    pub fn groups(&self) -> [u32; 3] {
        self.groups
    }

    /// Invocations along x, y and z.
    pub fn invocations(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| u64::from(self.groups[axis]) * u64::from(self.signature.workgroup_size[axis]))
    }

    /// The value of a `var<uniform>`.
    pub fn uniform<T: Pod>(&self, name: &str) -> Result<T> {
        let (parameter, bound) = self.find(name)?;
        let Bound::Uniform(bytes) = bound else { return Err(wrong_accessor(parameter)) };
        bytemuck::try_pod_read_unaligned(bytes).map_err(|_| wrong_type::<T>(parameter))
    }

    /// The elements of a `var<storage, read>`.
    pub fn input<T: Pod>(&self, name: &str) -> Result<&[T]> {
        let (parameter, bound) = self.find(name)?;
        let Bound::Input(contents) = bound else { return Err(wrong_accessor(parameter)) };
        bytemuck::try_cast_slice(contents).map_err(|_| wrong_type::<T>(parameter))
    }

    /// The elements of a `var<storage, read_write>`. Several different ones can be held at once.
    pub fn output<T: Pod>(&self, name: &str) -> Result<RefMut<'_, [T]>> {
        let (parameter, bound) = self.find(name)?;
        let Bound::Output(cell) = bound else { return Err(wrong_accessor(parameter)) };
        let contents = cell.try_borrow_mut().map_err(|_| parameter.error("is already held by the closure"))?;
        RefMut::filter_map(contents, |contents| bytemuck::try_cast_slice_mut(contents).ok())
            .map_err(|_| wrong_type::<T>(parameter))
    }

    fn find(&self, name: &str) -> Result<(&Parameter, &Bound<'a>)> {
        let parameters = &self.signature.parameters;
        parameters.iter().zip(&self.arguments).find(|(parameter, _)| parameter.name == name).ok_or_else(|| {
            let names = parameters.iter().map(|parameter| parameter.name.as_str()).collect::<Vec<_>>().join(", ");
            Error::new(ErrorKind::Argument, format_args!("the kernel has no argument `{name}`, only: {names}"))
        })
    }
}

impl std::fmt::Debug for MockLaunch<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "MockLaunch({:?} workgroups on {})", self.groups, self.device)
    }
}

fn wrong_accessor(parameter: &Parameter) -> Error {
    let accessor = match parameter.access {
        Access::Uniform => "uniform",
        Access::Read => "input",
        Access::ReadWrite => "output",
    };
    parameter.error(format_args!("is reached with `MockLaunch::{accessor}`"))
}

fn wrong_type<T>(parameter: &Parameter) -> Error {
    parameter.error(format_args!("cannot be viewed as {}", std::any::type_name::<T>()))
}
