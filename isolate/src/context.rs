//! The backend traits, carried out by a worker.

use crate::message::{CHUNK, Handle, MAX_BODY, Opening, Request, SentArgument};
use crate::{Exit, Worker, connection::Connection};
use devpick_core::backend::{
    Argument, Binding, Command, Context, Device, Download, Fence, Launch, RangeLimits, Recording,
};
use devpick_core::{Descriptor, Error, ErrorKind, Result, kernel::KernelSpec};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

type IsolatedCommand<'a> = Command<'a, IsolatedMemory, IsolatedProgram>;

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
pub struct IsolatedProgram(Remote, RangeLimits);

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

    fn remote(&self, handle: Handle, release: Request) -> Remote {
        Remote { connection: Arc::downgrade(&self.0), handle, release }
    }

    /// The request for a command. [`arguments`] gives the rest of its body.
    #[inline]
    fn request(&self, command: IsolatedCommand) -> Request {
        match command {
            Command::Launch(program, launch) => {
                let [x, y, z] = launch.groups.map(|count| count as usize);
                Request::Launch { program: program.0.handle, x, y, z }
            }
            Command::Copy(source, target) => {
                let (from, to) = (self.handle(source.memory), self.handle(target.memory));
                Request::Copy { from, from_offset: source.offset, to, to_offset: target.offset, bytes: target.bytes }
            }
            Command::Clear(Binding { memory, offset, bytes, .. }) => {
                Request::Clear { memory: self.handle(memory), offset, bytes }
            }
        }
    }

    #[inline]
    fn queue(&self, command: IsolatedCommand) -> Result<()> {
        self.0.exchange(|channel| channel.send(self.request(command), |out| arguments(command, out), &[]).map(Ok))
    }

    fn encode_frame(&self, command: IsolatedCommand, out: &mut Vec<u8>) {
        self.request(command).encode_frame(out, |out| arguments(command, out));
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

fn arguments(command: IsolatedCommand, out: &mut Vec<u8>) {
    let Command::Launch(_, launch) = command else { return };
    for argument in launch.arguments {
        let sent = match *argument {
            Argument::Buffer(Binding { memory, offset, bytes, .. }) => {
                SentArgument::Buffer { memory: memory.0.handle, offset, bytes }
            }
            Argument::Value(bytes) => SentArgument::Value(bytes),
        };
        sent.encode(out);
    }
}

impl Context for IsolatedContext {
    type Memory = IsolatedMemory;
    type Program = IsolatedProgram;

    fn allocate(&self, bytes: usize) -> Result<IsolatedMemory> {
        let memory = self.0.call::<u32>(Request::Allocate { bytes }, &[])? as Handle;
        Ok(IsolatedMemory(self.remote(memory, Request::FreeMemory { memory })))
    }

    unsafe fn clear(&self, range: Binding<'_, IsolatedMemory>) -> Result<()> {
        self.queue(Command::Clear(range))
    }

    unsafe fn write(&self, memory: &IsolatedMemory, offset: usize, data: &[u8]) -> Result<()> {
        let memory = self.handle(memory);
        let mut chunks = data.chunks(CHUNK).zip((offset..).step_by(CHUNK));
        chunks.try_for_each(|(chunk, offset)| self.0.post(Request::Write { memory, offset }, chunk))
    }

    unsafe fn read(&self, memory: &IsolatedMemory, offset: usize, into: &mut [u8]) -> Result<()> {
        let request = Request::Read { memory: self.handle(memory), offset, bytes: into.len() };
        self.0.exchange(|channel| channel.send(request, |_| (), &[]).and_then(|()| channel.receive(into)))
    }

    unsafe fn copy(&self, from: Binding<'_, IsolatedMemory>, to: Binding<'_, IsolatedMemory>) -> Result<()> {
        self.queue(Command::Copy(from, to))
    }

    fn compile(&self, kernel: &KernelSpec) -> Result<IsolatedProgram> {
        let (limits, program) = self.0.call::<(_, u32)>(Request::Compile {}, &to_json(kernel.parts())?)?;
        let program = program as Handle;
        Ok(IsolatedProgram(self.remote(program, Request::FreeProgram { program }), limits))
    }

    unsafe fn launch(&self, program: &IsolatedProgram, launch: Launch<'_, IsolatedMemory>) -> Result<()> {
        self.queue(Command::Launch(program, launch))
    }

    fn finish(&self) -> Result<()> {
        self.0.call(Request::Finish {}, &[])
    }

    fn range_limits(&self, program: &IsolatedProgram) -> RangeLimits {
        program.1
    }

    unsafe fn time(&self, command: IsolatedCommand) -> Result<Option<Box<dyn Fence>>> {
        Ok(Some(Box::new(self.0.start_work(Request::Time {}, |out| self.encode_frame(command, out), 0)?)))
    }

    fn fence(&self) -> Result<Box<dyn Fence>> {
        Ok(Box::new(self.0.start_work(Request::Fence {}, |_| (), 0)?))
    }

    unsafe fn download(
        &self,
        Binding { memory, offset, bytes, .. }: Binding<'_, IsolatedMemory>,
    ) -> Result<Box<dyn Download>> {
        Ok(Box::new(self.0.start_work(
            Request::Download { memory: self.handle(memory), offset, bytes },
            |_| (),
            bytes,
        )?))
    }

    unsafe fn record(&self, commands: &[IsolatedCommand], previous: Option<Recording>) -> Result<Option<Recording>> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let mut frames = Vec::new();
        commands.iter().for_each(|&command| self.encode_frame(command, &mut frames));
        if frames.len() + size_of::<u64>() > MAX_BODY {
            return Ok(None);
        }
        let mut recorded = previous.unwrap_or_else(|| {
            let recording = NEXT.fetch_add(1, Relaxed);
            Recording::new(self.remote(recording, Request::FreeRecording { recording }))
        });
        self.0.post(Request::Record { recording: recorded.get::<Remote>()?.handle }, &frames).map(|()| Some(recorded))
    }

    unsafe fn replay(&self, recording: &mut Recording) -> Result<()> {
        self.0.post(Request::Replay { recording: recording.get::<Remote>()?.handle }, &[])
    }
}
