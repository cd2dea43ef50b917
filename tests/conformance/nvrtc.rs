//! A column that needs no GPU: the tests run on the CPU, and NVRTC must also accept the CUDA of each kernel.

use crate::{Report, Stop, add_device, all_tests};
use devpick::{Backend, Descriptor, Inventory, Native, Platform, Result, cuda::Compiler};
use devpick_core::backend::{Context, Device, Launch, Nature};
use devpick_core::kernel::KernelSpec;
use std::{sync::Arc, time::Duration};

const COLUMN: &str = "nvrtc";

pub fn add_column(report: &mut Report) {
    match Compiler::find(13, 90) {
        Ok(compiler) => {
            for device in Native::new().inventory().devices() {
                add_device(report, COLUMN, Checked(Native::new(), compiler), device, all_tests());
            }
        }
        Err(error) if std::env::var_os("DEVPICK_TEST_REQUIRE_NVRTC").is_some() => {
            report.add_verdict(COLUMN, error.into())
        }
        Err(error) => report.add_verdict(COLUMN, Stop::Skip(error.to_string())),
    }
}

struct Checked<T>(T, Compiler);

impl<P: Platform> Platform for Checked<P> {
    type Device = Checked<P::Device>;

    fn backend(&self) -> Option<Backend> {
        self.0.backend()
    }

    fn nature(&self) -> Nature {
        Nature::Scripted
    }

    fn inventory(&self) -> Inventory {
        self.0.inventory()
    }

    fn inventory_without_drivers(&self) -> Inventory {
        self.0.inventory_without_drivers()
    }

    fn device(&self, descriptor: &Descriptor) -> Result<Self::Device> {
        Ok(Checked(self.0.device(descriptor)?, self.1))
    }
}

impl<D: Device> Device for Checked<D> {
    type Context = Checked<D::Context>;

    fn descriptor(&self) -> &Descriptor {
        self.0.descriptor()
    }

    fn open(&self) -> Result<Self::Context> {
        Ok(Checked(self.0.open()?, self.1))
    }
}

impl<C: Context> Context for Checked<C> {
    type Memory = C::Memory;
    type Program = C::Program;

    fn compile(&self, kernel: &Arc<KernelSpec>) -> Result<C::Program> {
        self.1.check(kernel).and_then(|()| self.0.compile(kernel))
    }

    fn allocate(&self, bytes: usize) -> Result<C::Memory> {
        self.0.allocate(bytes)
    }

    fn clear(&self, memory: &mut C::Memory) -> Result<()> {
        self.0.clear(memory)
    }

    fn write(&self, memory: &mut C::Memory, offset: usize, data: &[u8]) -> Result<()> {
        self.0.write(memory, offset, data)
    }

    fn read(&self, memory: &C::Memory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.0.read(memory, offset, into)
    }

    fn copy(&self, from: (&C::Memory, usize), to: (&mut C::Memory, usize), bytes: usize) -> Result<()> {
        self.0.copy(from, to, bytes)
    }

    unsafe fn launch(&self, program: &C::Program, launch: Launch<'_, C::Memory>) -> Result<()> {
        // SAFETY: it is the caller's launch, unchanged.
        unsafe { self.0.launch(program, launch) }
    }

    unsafe fn time(&self, program: &C::Program, launch: Launch<'_, C::Memory>) -> Result<Duration> {
        // SAFETY: as in `launch`.
        unsafe { self.0.time(program, launch) }
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}
