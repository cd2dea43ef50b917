//! A whole backend. Its one device is devpick's interpreter, and its memory is the host's.

use devpick::backend::{Argument, BackendInfo, Context, Device, Drivers, KernelSpec, Launch, Platform, find_device};
use devpick::{Access, Backend, Class, Descriptor, Error, ErrorKind, Features, Inventory, Position, Result};
use devpick_interpreter::{Interpreter, Memory, Report};
use std::sync::Mutex;

pub const TOY: Backend = Backend::new("toy");

pub struct Toy;

impl Platform for Toy {
    type Device = ToyDevice;

    fn backends(&self) -> Vec<BackendInfo> {
        vec![BackendInfo::new(TOY, Drivers::None)]
    }

    fn list(&self, _: &[Backend]) -> Inventory {
        let mut device = Descriptor::new(Position::new(TOY, 0, 0), "Interpreter", Class::Software);
        (device.f64, device.features) = (Some(true), Features::ALL);
        device.limits.workgroup_invocations = Some(1024);
        Inventory::from_iter([device])
    }

    fn device(&self, wanted: &Descriptor) -> Result<ToyDevice> {
        find_device(&self.inventory(), [()], wanted).map(|(descriptor, ())| ToyDevice(descriptor))
    }
}

pub struct ToyDevice(Descriptor);

impl Device for ToyDevice {
    type Context = ToyContext;

    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn open(&self) -> Result<ToyContext> {
        Ok(ToyContext)
    }
}

/// It has no queue: each call has done its work when it returns.
pub struct ToyContext;

impl Context for ToyContext {
    type Memory = Mutex<Vec<u8>>;
    type Program = (KernelSpec, Interpreter);

    fn allocate(&self, bytes: usize) -> Result<Self::Memory> {
        let no_room = |()| Error::new(ErrorKind::OutOfMemory, format_args!("there is no room for {bytes} bytes"));
        devpick::bytemuck::allocation::try_zeroed_vec(bytes).map(Mutex::new).map_err(no_room)
    }

    unsafe fn write(&self, memory: &Self::Memory, offset: usize, data: &[u8]) -> Result<()> {
        memory.lock().unwrap()[offset..][..data.len()].copy_from_slice(data);
        Ok(())
    }

    unsafe fn read(&self, memory: &Self::Memory, offset: usize, into: &mut [u8]) -> Result<()> {
        into.copy_from_slice(&memory.lock().unwrap()[offset..][..into.len()]);
        Ok(())
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<Self::Program> {
        Ok((kernel.clone(), Interpreter::of_lowered(kernel)?))
    }

    unsafe fn launch(&self, (kernel, program): &Self::Program, launch: Launch<'_, Self::Memory>) -> Result<()> {
        let contents = |argument: &Argument<Self::Memory>| match argument {
            Argument::Buffer(binding) => binding.memory.lock().unwrap()[binding.range()].to_vec(),
            Argument::Value(bytes) => bytes.to_vec(),
        };
        let mut copies: Vec<_> = launch.arguments.iter().map(contents).collect();
        let memory = copies.iter_mut().map(|bytes| Memory::Exclusive(bytes)).collect();
        program.run(launch.groups, memory, &mut Report::default())?;
        for ((argument, copy), parameter) in launch.arguments.iter().zip(copies).zip(&kernel.signature().parameters) {
            if let (Argument::Buffer(binding), Access::ReadWrite) = (argument, parameter.access) {
                binding.memory.lock().unwrap()[binding.range()].copy_from_slice(&copy);
            }
        }
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }
}
