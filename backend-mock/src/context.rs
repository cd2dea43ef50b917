//! The backend traits, carried out on the host.

use crate::memory::{MockMemory, bytes, bytes_mut};
use crate::{Call, MockLaunch, script::Script};
use devpick_core::backend::{Binding, Command, Context, Device, Fence, Launch, RangeLimits, StickyError};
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
        Ok(MockContext { handle: self.clone(), queue: Arc::default() })
    }
}

/// An opened mock device. Its work is done by the time each call returns, but is heard of only at the next wait.
pub struct MockContext {
    handle: MockHandle,
    queue: Arc<Queue>,
}

#[derive(Default)]
struct Queue {
    lost: StickyError,
    pending: Mutex<Pending>,
}

impl Queue {
    fn settle(&self) -> Result<()> {
        // Held until the loss is set, so that another thread's wait sees one or the other.
        let mut pending = lock(&self.pending);
        let Pending { report, failure } = std::mem::take(&mut *pending);
        report.conclude(failure.map_or_else(|| self.lost.check(), |failure| Err(self.lost.set(failure))))
    }
}

/// The end of a timed command. Only a wait for it hears of failures, so that a trace does not change who does.
struct Timed(Arc<Queue>, Duration);

impl Fence for Timed {
    fn is_signaled(&self) -> bool {
        true
    }

    fn wait(&self) -> Result<()> {
        self.0.settle()
    }

    fn device_time(&self) -> Option<Duration> {
        Some(self.1)
    }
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
        if let Err(loss) = self.queue.lost.check() {
            script.calls.push((device.clone(), call));
            return Err(loss);
        }
        Ok(script.call(device, call).err())
    }

    fn call(&self, call: Call) -> Result<()> {
        self.record(call)?.map_or(Ok(()), |fault| self.queue.lost.guard(|| Err(fault)))
    }

    fn wait(&self, call: Call) -> Result<()> {
        let outcome = self.call(call);
        self.queue.settle().and(outcome)
    }

    /// # Safety
    ///
    /// As for [`Context::launch`].
    unsafe fn run(&self, program: &MockProgram, launch: &Launch<'_, MockMemory>) -> Result<()> {
        let (MockHandle { device, script, options, .. }, kernel) = (&self.handle, &program.kernel);
        let fault = self.record(Call::Launch { kernel: kernel.name().into(), groups: launch.groups })?;
        let behaviour = lock(script).kernels.get(kernel.name()).cloned();
        // SAFETY: the caller's promise is the same, and it is bound once.
        let bind = || unsafe { MockLaunch::new(device, kernel.signature(), launch) };
        let mut pending = lock(&self.queue.pending);
        match (fault, behaviour) {
            // A closure fails at its launch, and so does the loss that strikes in its place.
            (Some(loss), Some(_)) if loss.kind() == ErrorKind::DeviceLost => return Err(self.queue.lost.set(loss)),
            _ if pending.failure.is_some() => {}
            (Some(fault), _) => pending.failure = Some(fault),
            (None, Some(behaviour)) => {
                // So that launches can overlap, and the closure can use the mock.
                drop(pending);
                return self.queue.lost.guard(|| behaviour(&bind()));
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

    unsafe fn clear(&self, range: Binding<'_, MockMemory>) -> Result<()> {
        self.call(Call::Clear { bytes: range.bytes })?;
        // SAFETY: the range is the caller's alone.
        unsafe { bytes_mut(range) }.fill(0);
        Ok(())
    }

    unsafe fn write(&self, memory: &MockMemory, offset: usize, data: &[u8]) -> Result<()> {
        self.call(Call::Write { offset, bytes: data.len() })?;
        // SAFETY: the range is the caller's alone.
        unsafe { bytes_mut(Binding::of_range(memory, offset, data.len())) }.copy_from_slice(data);
        Ok(())
    }

    unsafe fn read(&self, memory: &MockMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        self.wait(Call::Read { offset, bytes: into.len() })?;
        into.copy_from_slice(bytes(Binding::of_range(memory, offset, into.len())));
        Ok(())
    }

    unsafe fn copy(&self, from: Binding<'_, MockMemory>, to: Binding<'_, MockMemory>) -> Result<()> {
        self.call(Call::Copy { bytes: to.bytes })?;
        // SAFETY: the target is the caller's alone, and apart from the source.
        unsafe { bytes_mut(to) }.copy_from_slice(bytes(from));
        Ok(())
    }

    fn range_limits(&self, _: &MockProgram) -> RangeLimits {
        RangeLimits::NONE
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<Self::Program> {
        self.call(Call::Compile { kernel: kernel.name().into() })?;
        Ok(MockProgram { kernel: kernel.clone(), interpreter: OnceLock::new() })
    }

    unsafe fn launch(&self, program: &Self::Program, launch: Launch<'_, MockMemory>) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.run(program, &launch) }
    }

    unsafe fn time(&self, command: Command<'_, MockMemory, MockProgram>) -> Result<Option<Box<dyn Fence>>> {
        let start = Instant::now();
        // SAFETY: the caller's promise is the same.
        unsafe { command.run(self) }?;
        Ok(Some(Box::new(Timed(Arc::clone(&self.queue), start.elapsed()))))
    }

    fn finish(&self) -> Result<()> {
        self.wait(Call::Finish)
    }
}
