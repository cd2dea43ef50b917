//! The backend traits, carried out on the host.

use crate::{Call, MockLaunch, MockMemory, script::Script};
use devpick_core::backend::{Context, Device, Launch, StickyError};
use devpick_core::{Descriptor, Error, ErrorKind, Result, kernel::KernelSpec};
use devpick_host::lock;
use devpick_interpreter::{Interpreter, Options, Report};
use std::sync::{Arc, Mutex, OnceLock, atomic::AtomicU64};
use std::time::{Duration, Instant};

/// A device of a [`Mock`](crate::Mock), not yet opened.
#[derive(Clone)]
pub struct MockHandle {
    pub(crate) device: Arc<Descriptor>,
    pub(crate) allocated: Arc<AtomicU64>,
    pub(crate) script: Arc<Mutex<Script>>,
    pub(crate) options: Options,
}

impl Device for MockHandle {
    type Context = MockContext;

    fn descriptor(&self) -> &Descriptor {
        &self.device
    }

    fn open(&self) -> Result<MockContext> {
        lock(&self.script).call(&self.device, Call::Open)?;
        Ok(MockContext { handle: self.clone(), lost: StickyError::default(), pending: Mutex::default() })
    }
}

/// An opened mock device. Its work is done by the time each call returns, but is heard of only at the next wait.
pub struct MockContext {
    handle: MockHandle,
    lost: StickyError,
    pending: Mutex<Pending>,
}

/// What became of the launches since the last wait.
#[derive(Default)]
struct Pending {
    report: Report,
    /// What ended the device. The launches after it do nothing.
    failure: Option<Error>,
}

/// A kernel on a mock device.
pub struct MockProgram {
    kernel: KernelSpec,
    /// Made by the first launch that has no closure.
    interpreter: OnceLock<Result<Interpreter>>,
}

impl MockContext {
    /// Records a call. It fails if the device is lost, and otherwise gives the fault that strikes, if one does.
    fn record(&self, call: Call) -> Result<Option<Error>> {
        let MockHandle { device, script, .. } = &self.handle;
        let mut script = lock(script);
        if let Err(loss) = self.lost.check() {
            script.calls.push((device.clone(), call));
            return Err(loss);
        }
        Ok(script.call(device, call).err())
    }

    fn call(&self, call: Call) -> Result<()> {
        self.record(call)?.map_or(Ok(()), |fault| self.lost.guard(|| Err(fault)))
    }

    fn wait(&self, call: Call) -> Result<()> {
        let outcome = self.call(call);
        self.settle().and(outcome)
    }

    fn settle(&self) -> Result<()> {
        let Pending { report, failure } = std::mem::take(&mut *lock(&self.pending));
        report.conclude(failure.map_or(Ok(()), |failure| Err(self.lost.set(failure))))
    }

    fn run(&self, program: &MockProgram, launch: &Launch<'_, MockMemory>) -> Result<()> {
        let (MockHandle { device, script, options, .. }, kernel) = (&self.handle, &program.kernel);
        let fault = self.record(Call::Launch { kernel: kernel.name().into(), groups: launch.groups })?;
        let behaviour = lock(script).kernels.get(kernel.name()).cloned();
        let bind = || MockLaunch::new(device, kernel.signature(), launch);
        let mut pending = lock(&self.pending);
        match (fault, behaviour) {
            // A closure fails at its launch, and so does the loss that strikes in its place.
            (Some(loss), Some(_)) if loss.kind() == ErrorKind::DeviceLost => return Err(self.lost.set(loss)),
            _ if pending.failure.is_some() => {}
            (Some(fault), _) => pending.failure = Some(fault),
            (None, Some(behaviour)) => {
                // So that launches can overlap, and the closure can use the mock.
                drop(pending);
                return self.lost.guard(|| behaviour(&bind()));
            }
            (None, None) => {
                let advice = || format!("the mock runs no C, and needs `.kernel({:?}, |launch| ...)`", kernel.name());
                kernel.wgsl().map_err(|error| error.about(advice()))?;
                let interpreter = program.interpreter.get_or_init(|| Interpreter::checking(kernel, device, options));
                let interpreter = interpreter.as_ref().map_err(Error::clone)?;
                pending.failure = interpreter.run(launch.groups, bind().memory(), &mut pending.report).err();
                // By the macro, since a test's harness captures nothing else.
                pending.report.printed.iter().for_each(|line| eprintln!("{line}"));
                lock(script).printed.append(&mut pending.report.printed);
            }
        }
        Ok(())
    }
}

impl Context for MockContext {
    type Memory = MockMemory;
    type Program = MockProgram;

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
        self.wait(Call::Read { offset, bytes: into.len() })?;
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
        Ok(MockProgram { kernel: kernel.clone(), interpreter: OnceLock::new() })
    }

    unsafe fn launch(&self, program: &Self::Program, launch: Launch<'_, MockMemory>) -> Result<()> {
        self.run(program, &launch)
    }

    unsafe fn time(&self, program: &Self::Program, launch: Launch<'_, MockMemory>) -> Result<Option<Duration>> {
        let start = Instant::now();
        self.run(program, &launch)?;
        self.settle().map(|()| Some(start.elapsed()))
    }

    fn finish(&self) -> Result<()> {
        self.wait(Call::Finish)
    }
}
