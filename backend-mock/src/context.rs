//! The backend traits, carried out on the host.

use crate::{Call, MockLaunch, MockMemory, script::Script};
use devpick_core::backend::{Context, Device, Launch, StickyError};
use devpick_core::{Descriptor, Result, fail, kernel::KernelSpec};
use devpick_host::lock;
use std::sync::{Arc, Mutex, atomic::AtomicU64};
use std::time::{Duration, Instant};

/// A device of a [`Mock`](crate::Mock), not yet opened.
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
        Ok(MockContext { handle: self.clone(), lost: StickyError::default() })
    }
}

/// An opened mock device. Its work is done by the time each call returns.
pub struct MockContext {
    handle: MockHandle,
    lost: StickyError,
}

impl MockContext {
    fn call(&self, call: Call) -> Result<()> {
        let MockHandle { device, script, .. } = &self.handle;
        let mut script = lock(script);
        if let Err(loss) = self.lost.check() {
            script.calls.push((device.clone(), call));
            return Err(loss);
        }
        self.lost.guard(|| script.call(device, call))
    }

    fn run(&self, kernel: &KernelSpec, launch: &Launch<'_, MockMemory>) -> Result<()> {
        let name = kernel.name();
        self.call(Call::Launch { kernel: name.into(), groups: launch.groups })?;
        // The lock is let go before the closure runs, so that launches can overlap and the closure can use the mock.
        let behaviour = lock(&self.handle.script).kernels.get(name).cloned();
        let Some(behaviour) = behaviour else {
            fail!(Kernel, "the mock does not run WGSL: say what `{name}` does with `.kernel({name:?}, |launch| ...)`");
        };
        self.lost.guard(|| behaviour(&MockLaunch::new(&self.handle.device, kernel.signature(), launch)))
    }
}

impl Context for MockContext {
    type Memory = MockMemory;
    type Program = KernelSpec;

    fn allocate(&self, bytes: usize) -> Result<MockMemory> {
        self.call(Call::Allocate { bytes })?;
        MockMemory::new(&self.handle.device, &self.handle.allocated, bytes)
    }

    fn clear(&self, memory: &mut MockMemory, _: usize) -> Result<()> {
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

    fn compile(&self, kernel: &KernelSpec) -> Result<Self::Program> {
        self.call(Call::Compile { kernel: kernel.name().into() })?;
        Ok(kernel.clone())
    }

    unsafe fn launch(&self, program: &Self::Program, launch: Launch<'_, MockMemory>) -> Result<()> {
        self.run(program, &launch)
    }

    unsafe fn time(&self, program: &Self::Program, launch: Launch<'_, MockMemory>) -> Result<Option<Duration>> {
        let start = Instant::now();
        self.run(program, &launch).map(|()| Some(start.elapsed()))
    }

    fn finish(&self) -> Result<()> {
        self.call(Call::Finish)
    }
}
