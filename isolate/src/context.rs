//! The backend traits, carried out by a worker.

use crate::connection::{Channel, Connection};
use crate::message::{Binding, CHUNK, Opening, Request, Slot};
use crate::{Worker, ring::Broken};
use devpick_core::backend::{Argument, Conduct, Context, Device, Launch};
use devpick_core::{Descriptor, Error, ErrorKind, Result, kernel::KernelSpec};
use std::sync::{Arc, Weak};
use std::{fmt, time::Duration};

/// A device that opens in a worker process of its own.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct IsolatedDevice {
    pub(crate) worker: Worker,
    pub(crate) descriptor: Descriptor,
}

impl Device for IsolatedDevice {
    type Context = IsolatedContext;

    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn open(&self) -> Result<IsolatedContext> {
        let Descriptor { backend, platform, .. } = &self.descriptor;
        let driver = format!(
            "the {backend} driver{}",
            if platform.is_empty() { String::new() } else { format!(" \"{platform}\"") }
        );
        let opening = to_json(&Opening { device: &self.descriptor, launch_limit: self.worker.limits.launch })?;
        let connection = Connection::start(&self.worker, driver)?;
        connection.call::<()>(Request::Open {}, &opening)?;
        Ok(IsolatedContext(Arc::new(connection)))
    }
}

fn to_json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|error| Error::new(ErrorKind::Input, error))
}

/// A device opened in a worker. Dropping it kills the worker, whatever that is doing.
#[doc(hidden)]
pub struct IsolatedContext(Arc<Connection>);

/// An allocation in a worker.
#[doc(hidden)]
#[derive(Debug)]
pub struct IsolatedMemory(Remote);

/// A kernel compiled in a worker.
#[doc(hidden)]
#[derive(Debug)]
pub struct IsolatedProgram(Remote);

#[derive(Debug)]
struct Remote {
    connection: Weak<Connection>,
    slot: Slot,
    release: Request,
}

impl Drop for Remote {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.upgrade() {
            // A failure sticks, so the next call reports it.
            let _ = connection.post(self.release, &[]);
        }
    }
}

impl IsolatedContext {
    fn create(&self, request: Request, payload: &[u8], release: fn(Slot) -> Request) -> Result<Remote> {
        let slot = self.0.call::<u32>(request, payload)? as Slot;
        Ok(Remote { connection: Arc::downgrade(&self.0), slot, release: release(slot) })
    }

    fn slot(&self, memory: &IsolatedMemory) -> Slot {
        assert!(memory.0.connection.as_ptr() == Arc::as_ptr(&self.0), "the memory belongs to another context");
        memory.0.slot
    }
}

impl fmt::Debug for IsolatedContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IsolatedContext").field("failure", &self.0.process.failure()).finish()
    }
}

fn send_launch(channel: &mut Channel, request: Request, launch: &Launch<'_, IsolatedMemory>) -> Result<(), Broken> {
    let bindings = launch.arguments.iter().map(|argument| match argument {
        Argument::Memory(memory) => Binding::Memory(memory.0.slot),
        Argument::Value(bytes) => Binding::Value(bytes),
    });
    channel.send(request, |out| bindings.for_each(|binding| binding.encode(out)), &[])
}

impl Context for IsolatedContext {
    type Memory = IsolatedMemory;
    type Program = IsolatedProgram;

    fn allocate(&self, bytes: usize) -> Result<IsolatedMemory> {
        self.create(Request::Allocate { bytes }, &[], |memory| Request::FreeMemory { memory }).map(IsolatedMemory)
    }

    fn clear(&self, memory: &mut IsolatedMemory) -> Result<()> {
        self.0.post(Request::Clear { memory: self.slot(memory) }, &[])
    }

    fn write(&self, memory: &mut IsolatedMemory, offset: usize, data: &[u8]) -> Result<()> {
        let memory = self.slot(memory);
        let mut chunks = data.chunks(CHUNK).zip((offset..).step_by(CHUNK));
        chunks.try_for_each(|(chunk, offset)| self.0.post(Request::Write { memory, offset }, chunk))
    }

    fn read(&self, memory: &IsolatedMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        let request = Request::Read { memory: self.slot(memory), offset, bytes: into.len() };
        self.0.exchange(|channel| channel.send(request, |_| (), &[]).and_then(|()| channel.receive(into)))
    }

    fn copy(&self, from: (&IsolatedMemory, usize), to: (&mut IsolatedMemory, usize), bytes: usize) -> Result<()> {
        let (from_offset, to_offset) = (from.1, to.1);
        self.0.post(Request::Copy { from: self.slot(from.0), from_offset, to: self.slot(to.0), to_offset, bytes }, &[])
    }

    fn compile(&self, kernel: &Arc<KernelSpec>) -> Result<IsolatedProgram> {
        self.create(Request::Compile {}, &to_json(kernel)?, |program| Request::FreeProgram { program })
            .map(IsolatedProgram)
    }

    unsafe fn launch(&self, program: &IsolatedProgram, launch: Launch<'_, IsolatedMemory>) -> Result<()> {
        let [x, y, z] = launch.groups.map(|count| count as usize);
        let request = Request::Launch { program: program.0.slot, x, y, z };
        self.0.exchange(|channel| send_launch(channel, request, &launch).map(Ok))
    }

    unsafe fn time(&self, program: &IsolatedProgram, launch: Launch<'_, IsolatedMemory>) -> Result<Duration> {
        let [x, y, z] = launch.groups.map(|count| count as usize);
        let request = Request::Time { program: program.0.slot, x, y, z };
        self.0.exchange(|channel| send_launch(channel, request, &launch).and_then(|()| channel.receive(&mut [])))
    }

    /// Releases everything in the worker, and reports a crash or a hang in doing so.
    fn close(self) -> Result<Conduct> {
        self.0.call::<()>(Request::Close {}, &[])?;
        Ok(if self.0.process.ends_well() { Conduct::Clean } else { Conduct::Unruly })
    }

    fn finish(&self) -> Result<()> {
        self.0.call(Request::Finish {}, &[])
    }
}
