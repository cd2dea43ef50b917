//! The backend traits, carried out on the host.

use crate::{Call, MockLaunch, MockMemory, script::Script};
use devpick_core::backend::{Context, Device, Launch, lock};
use devpick_core::{Descriptor, Error, ErrorKind, Result, fail, kernel::KernelSpec};
use std::sync::{Arc, Mutex, OnceLock, atomic::AtomicU64};
use std::time::{Duration, Instant};

/// A device of a [`Mock`](crate::Mock), not yet opened.
#[doc(hidden)]
#[derive(Clone)]
pub struct MockHandle {
    pub(crate) device: Arc<Descriptor>,
    pub(crate) allocated: Arc<AtomicU64>,
    pub(crate) script: Arc<Mutex<Script>>,
}

impl Device for MockHandle {
    type Context = MockContext;

    fn descriptor(&self) -> &Descriptor {
        &self.device
    }

    fn open(&self) -> Result<MockContext> {
        lock(&self.script).call(&self.device, Call::Open)?;
        Ok(MockContext { handle: self.clone(), lost: OnceLock::new() })
    }
}

/// An opened mock device. Its work is done by the time each call returns.
#[doc(hidden)]
pub struct MockContext {
    handle: MockHandle,
    lost: OnceLock<Error>,
}

impl MockContext {
    fn call(&self, call: Call) -> Result<()> {
        let MockHandle { device, script, .. } = &self.handle;
        let mut script = lock(script);
        if let Some(loss) = self.lost.get() {
            script.calls.push((device.clone(), call));
            return Err(loss.clone());
        }
        script.call(device, call).inspect_err(|error| self.note(error))
    }

    fn note(&self, error: &Error) {
        if error.kind() == ErrorKind::DeviceLost {
            self.lost.get_or_init(|| error.clone());
        }
    }

    fn run(&self, kernel: &KernelSpec, launch: &Launch<'_, MockMemory>) -> Result<()> {
        let name = &kernel.name;
        self.call(Call::Launch { kernel: name.clone(), groups: launch.groups })?;
        // The lock is let go before the closure runs, so that launches can overlap and the closure can use the mock.
        let behaviour = lock(&self.handle.script).kernels.get(name).cloned();
        let Some(behaviour) = behaviour else {
            fail!(Kernel, "the mock does not run WGSL: say what `{name}` does with `.kernel({name:?}, |launch| ...)`");
        };
        behaviour(&MockLaunch::new(&self.handle.device, &kernel.signature, launch))
            .inspect_err(|error| self.note(error))
    }
}

impl Context for MockContext {
    type Memory = MockMemory;
    type Program = Arc<KernelSpec>;

    fn allocate(&self, bytes: usize) -> Result<MockMemory> {
        self.call(Call::Allocate { bytes })?;
        MockMemory::new(&self.handle.device, &self.handle.allocated, bytes)
    }

    fn clear(&self, memory: &mut MockMemory) -> Result<()> {
        self.call(Call::Clear { bytes: memory.len() })?;
        memory.write().bytes_mut().fill(0);
        Ok(())
    }

    fn write(&self, memory: &mut MockMemory, offset: usize, data: &[u8]) -> Result<()> {
        self.call(Call::Write { offset, bytes: data.len() })?;
        memory.write().bytes_mut()[offset..][..data.len()].copy_from_slice(data);
        Ok(())
    }

    fn read(&self, memory: &MockMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.call(Call::Read { offset, bytes: into.len() })?;
        into.copy_from_slice(&memory.read().bytes()[offset..][..into.len()]);
        Ok(())
    }

    fn copy(&self, from: (&MockMemory, usize), to: (&mut MockMemory, usize), bytes: usize) -> Result<()> {
        self.call(Call::Copy { bytes })?;
        to.0.write().bytes_mut()[to.1..][..bytes].copy_from_slice(&from.0.read().bytes()[from.1..][..bytes]);
        Ok(())
    }

    fn compile(&self, kernel: &Arc<KernelSpec>) -> Result<Self::Program> {
        self.call(Call::Compile { kernel: kernel.name.clone() })?;
        Ok(kernel.clone())
    }

    unsafe fn launch(&self, program: &Self::Program, launch: Launch<'_, MockMemory>) -> Result<()> {
        self.run(program, &launch)
    }

    unsafe fn time(&self, program: &Self::Program, launch: Launch<'_, MockMemory>) -> Result<Duration> {
        let start = Instant::now();
        self.run(program, &launch).map(|()| start.elapsed())
    }

    fn finish(&self) -> Result<()> {
        self.call(Call::Finish)
    }
}
