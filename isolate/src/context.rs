//! The backend traits, carried out by a worker.

use crate::connection::{Channel, Connection};
use crate::message::{CHUNK, Handle, Opening, Request, SentArgument};
use crate::{Exit, Worker, ring::Broken};
use devpick_core::backend::{Argument, Context, Device, Launch};
use devpick_core::{Descriptor, Error, ErrorKind, Result, kernel::KernelSpec};
use std::sync::{Arc, Weak};
use std::{fmt, time::Duration};

/// A device that opens in a worker process of its own.
#[derive(Clone, Debug)]
pub struct IsolatedDevice {
    worker: Worker,
    descriptor: Descriptor,
}

impl IsolatedDevice {
    /// Opening it starts a worker, which finds the device by its id.
    pub fn new(worker: Worker, descriptor: Descriptor) -> Self {
        Self { worker, descriptor }
    }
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
        let opening = to_json(&Opening { device: &self.descriptor, launch_limit: self.worker.0.launch_limit })?;
        let connection = Connection::start(&self.worker, driver)?;
        connection.call::<()>(Request::Open {}, &opening)?;
        Ok(IsolatedContext(Arc::new(connection)))
    }
}

fn to_json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|error| Error::new(ErrorKind::Input, error))
}

/// A device opened in a worker. Dropping it kills the worker, whatever that is doing.
pub struct IsolatedContext(Arc<Connection>);

/// An allocation in a worker.
#[derive(Debug)]
pub struct IsolatedMemory(Remote);

/// A kernel compiled in a worker.
#[derive(Debug)]
pub struct IsolatedProgram(Remote);

#[derive(Debug)]
struct Remote {
    connection: Weak<Connection>,
    handle: Handle,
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
    /// Releases everything in the worker, and reports a crash or a hang in doing so.
    pub fn close(self) -> Result<Exit> {
        self.0.call::<()>(Request::Close {}, &[])?;
        Ok(self.0.process.wait_for_exit())
    }

    fn create(&self, request: Request, payload: &[u8], release: fn(Handle) -> Request) -> Result<Remote> {
        let handle = self.0.call::<u32>(request, payload)? as Handle;
        Ok(Remote { connection: Arc::downgrade(&self.0), handle, release: release(handle) })
    }

    fn handle(&self, memory: &IsolatedMemory) -> Handle {
        assert!(memory.0.connection.as_ptr() == Arc::as_ptr(&self.0), "the memory belongs to another context");
        memory.0.handle
    }
}

impl fmt::Debug for IsolatedContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IsolatedContext").field("failure", &self.0.process.failure()).finish()
    }
}

fn send_launch(channel: &mut Channel, request: Request, launch: &Launch<'_, IsolatedMemory>) -> Result<(), Broken> {
    let arguments = launch.arguments.iter().map(|argument| match argument {
        Argument::Buffer(binding) => SentArgument::Buffer { memory: binding.memory.0.handle, bytes: binding.bytes },
        Argument::Value(bytes) => SentArgument::Value(bytes),
    });
    channel.send(request, |out| arguments.for_each(|argument| argument.encode(out)), &[])
}

impl Context for IsolatedContext {
    type Memory = IsolatedMemory;
    type Program = IsolatedProgram;

    fn allocate(&self, bytes: usize) -> Result<IsolatedMemory> {
        self.create(Request::Allocate { bytes }, &[], |memory| Request::FreeMemory { memory }).map(IsolatedMemory)
    }

    fn clear(&self, memory: &mut IsolatedMemory, bytes: usize) -> Result<()> {
        self.0.post(Request::Clear { memory: self.handle(memory), bytes }, &[])
    }

    fn write(&self, memory: &mut IsolatedMemory, offset: usize, data: &[u8]) -> Result<()> {
        let memory = self.handle(memory);
        let mut chunks = data.chunks(CHUNK).zip((offset..).step_by(CHUNK));
        chunks.try_for_each(|(chunk, offset)| self.0.post(Request::Write { memory, offset }, chunk))
    }

    fn read(&self, memory: &IsolatedMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        let request = Request::Read { memory: self.handle(memory), offset, bytes: into.len() };
        self.0.exchange(|channel| channel.send(request, |_| (), &[]).and_then(|()| channel.receive(into)))
    }

    fn copy(&self, from: (&IsolatedMemory, usize), to: (&mut IsolatedMemory, usize), bytes: usize) -> Result<()> {
        let (from_offset, to_offset) = (from.1, to.1);
        self.0.post(
            Request::Copy { from: self.handle(from.0), from_offset, to: self.handle(to.0), to_offset, bytes },
            &[],
        )
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<IsolatedProgram> {
        self.create(Request::Compile {}, &to_json(kernel.parts())?, |program| Request::FreeProgram { program })
            .map(IsolatedProgram)
    }

    unsafe fn launch(&self, program: &IsolatedProgram, launch: Launch<'_, IsolatedMemory>) -> Result<()> {
        let [x, y, z] = launch.groups.map(|count| count as usize);
        let request = Request::Launch { program: program.0.handle, x, y, z };
        self.0.exchange(|channel| send_launch(channel, request, &launch).map(Ok))
    }

    unsafe fn time(&self, program: &IsolatedProgram, launch: Launch<'_, IsolatedMemory>) -> Result<Option<Duration>> {
        let [x, y, z] = launch.groups.map(|count| count as usize);
        let request = Request::Time { program: program.0.handle, x, y, z };
        self.0
            .exchange(|channel| send_launch(channel, request, &launch).and_then(|()| channel.receive(&mut [])))
            .map(Some)
    }

    fn finish(&self) -> Result<()> {
        self.0.call(Request::Finish {}, &[])
    }
}
