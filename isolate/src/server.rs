//! The worker's side of the protocol: it turns requests into calls of a backend.

use crate::call::{Activity, Call};
use crate::completions::{Reporter, Started};
use crate::message::{self, CHUNK, Head, Opening, Request, reply};
use crate::opened::{Decoded, Opened};
use crate::ring::{Broken, Link};
use crate::{serve::Parent, shared::Shared};
use devpick_core::backend::{Command, Context, Device, Fence, Platform, Signaled};
use devpick_core::{Descriptor, Error, ErrorKind, Result, kernel::KernelSpec};
use devpick_host::time_on_host;
use serde::Serialize;
use std::sync::{Arc, atomic::Ordering::Release};

pub(crate) struct Server {
    shared: Arc<Shared>,
    link: Link<Parent>,
    activity: Activity,
    /// The first failure of a request that has no reply.
    deferred: Result<()>,
}

impl Server {
    pub fn new(shared: Arc<Shared>, link: Link<Parent>) -> Self {
        let activity = Activity { call: Call::Start, has_queued_work: false, serial: 0 };
        Self { shared, link, activity, deferred: Ok(()) }
    }

    /// Serves one listing, or one device until it is closed.
    pub fn run<P: Platform>(&mut self, make: impl FnOnce() -> P) -> Result<(), Broken> {
        let mut body = Vec::new();
        match self.next(&mut body)? {
            (Request::List {}, _) => {
                self.enter(Call::List);
                let platform = make();
                let inventory = platform.inventory();
                // Before the reply, so that a parent which has it never sees an earlier call.
                self.enter(Call::Exit);
                self.reply(Ok(inventory))
            }
            (Request::Open {}, opening) => {
                let Opening::<Descriptor> { device, launch_limit } = message::from_json(opening)?;
                self.enter(Call::Open);
                let platform = make();
                let outcome = match platform.device(&device).and_then(|device| Ok((device.open()?, device))) {
                    Ok((context, _device)) => self.serve_device(context, launch_limit.is_some())?,
                    Err(error) => Err(error),
                };
                drop(platform);
                if outcome.is_ok() {
                    self.enter(Call::Exit);
                    return self.reply(outcome);
                }
                self.reply(outcome)?;
                // The parent ends us now.
                self.next(&mut body).and(Err(Broken))
            }
            _ => Err(Broken),
        }
    }

    /// Returns the outcome of closing, once everything is released.
    fn serve_device<C: Context>(&mut self, context: C, awaits_launches: bool) -> Result<Result<()>, Broken> {
        let mut opened = Opened::new(context, awaits_launches);
        let mut body = Vec::new();
        self.reply(Ok(()))?;
        loop {
            match self.next(&mut body)? {
                (Request::Close {}, _) => {
                    self.enter(Call::Close);
                    return Ok(self.settle(opened.context.finish()));
                }
                (request, rest) => self.carry_out(&mut opened, request, rest)?,
            }
        }
    }

    fn carry_out<C: Context>(&mut self, opened: &mut Opened<C>, request: Request, rest: &[u8]) -> Result<(), Broken> {
        let Opened { reporter, recordings, objects, context, awaits_launches, chunk } = opened;
        match request {
            Request::Allocate { bytes } => {
                self.enter(Call::Allocate);
                self.reply(context.allocate(bytes).map(|memory| objects.memories.insert(memory)))?;
            }
            Request::Compile {} => {
                self.enter(Call::Compile);
                let parts = serde_json::from_slice(rest).map_err(|error| Error::new(ErrorKind::Kernel, error));
                // SAFETY: the parent sends only the parts of a sealed kernel.
                let kernel = parts.map(|parts| unsafe { KernelSpec::new_unchecked(parts) });
                let program = kernel.and_then(|kernel| context.compile(&kernel));
                self.reply(program.map(|program| (context.range_limits(&program), objects.programs.insert(program))))?;
            }
            Request::FreeMemory { memory } => {
                self.enter(Call::Release);
                objects.memories.remove(memory)?;
            }
            Request::FreeProgram { program } => {
                self.enter(Call::Release);
                objects.programs.remove(program)?;
            }
            Request::FreeRecording { recording } => {
                self.enter(Call::Release);
                recordings.remove(&recording);
            }
            Request::Launch { .. } | Request::Copy { .. } | Request::Clear { .. } => {
                self.queue(context, &objects.decode(request, rest)?, *awaits_launches);
            }
            Request::Write { memory, offset } => {
                self.enter(Call::Write);
                // SAFETY: this thread alone changes memory.
                self.defer(unsafe { context.write(objects.memories.get(memory)?, offset, rest) });
            }
            Request::Read { memory, offset, bytes } => {
                for done in (0..bytes).step_by(CHUNK) {
                    self.enter(Call::Read);
                    chunk.resize(CHUNK.min(bytes - done), 0);
                    // SAFETY: this thread alone changes memory.
                    let read = unsafe { context.read(objects.memories.get(memory)?, offset + done, chunk) };
                    if let Err(error) = self.settle(read) {
                        return self.reply::<()>(Err(error));
                    }
                    // Waiting for the parent to make room is not the driver's time.
                    self.enter(Call::Idle);
                    self.link.send(&[&message::head(reply::DATA, chunk.len()), chunk])?;
                }
                self.reply(Ok(()))?;
            }
            Request::Time {} => {
                let (request, rest) = Request::decode_frame(&mut { rest })?;
                let timed = self.time(context, &objects.decode(request, rest)?);
                self.report(reporter, *awaits_launches, timed.map(Started::Fence))?;
            }
            Request::Fence {} => {
                self.enter(Call::Finish);
                self.report(reporter, *awaits_launches, context.fence().map(Started::Fence))?;
            }
            Request::Download { memory, offset, bytes } => {
                self.enter(Call::Read);
                // SAFETY: this thread alone changes memory.
                let download = unsafe { context.download(objects.range(memory, offset, bytes)?) };
                self.report(reporter, *awaits_launches, download.map(|download| Started::Download(download, bytes)))?;
            }
            Request::Record { recording } => {
                self.enter(Call::Compile);
                let (previous, decoded) =
                    (recordings.remove(&recording).and_then(|it| it.1), objects.decode_frames(rest)?);
                let commands: Vec<_> = decoded.iter().map(Decoded::command).collect();
                // SAFETY: the parent's caller made this promise for the same commands.
                let made = (!*awaits_launches).then(|| unsafe { context.record(&commands, previous) });
                // A step that cannot be recorded will say why when it is queued by itself.
                recordings.insert(recording, (rest.into(), made.and_then(|made| made.ok().flatten())));
            }
            Request::Replay { recording } => match recordings.get_mut(&recording).ok_or(Broken)? {
                (_, Some(recording)) => {
                    self.activity.has_queued_work = true;
                    self.enter(Call::Launch);
                    // SAFETY: the parent's caller made this promise for the same recording.
                    self.defer(unsafe { context.replay(recording) });
                }
                (frames, None) => {
                    objects.decode_frames(frames)?.iter().for_each(|step| self.queue(context, step, *awaits_launches));
                }
            },
            Request::Finish {} => {
                self.enter(Call::Finish);
                let outcome = self.settle(context.finish());
                self.reply(outcome)?;
            }
            Request::List {} | Request::Open {} | Request::Close {} => return Err(Broken),
        }
        Ok(())
    }

    fn queue<C: Context>(&mut self, context: &C, step: &Decoded<C>, awaits_launches: bool) {
        let call = self.enter_command(step.command());
        // SAFETY: the parent's caller made this promise for the same program, memory and values.
        self.defer(unsafe { step.command().run(context) });
        match call {
            Call::Launch if awaits_launches => self.defer(context.finish()),
            Call::Launch => self.activity.has_queued_work = true,
            _ => {}
        }
    }

    fn time<C: Context>(&mut self, context: &C, step: &Decoded<C>) -> Result<Box<dyn Fence>> {
        let (command, mut signaled) = (step.command(), Signaled::default());
        let is_launch = self.enter_command(command) == Call::Launch;
        // SAFETY: as in `queue`.
        unsafe {
            match context.time(command)? {
                Some(fence) => {
                    self.activity.has_queued_work = true;
                    return Ok(fence);
                }
                None if is_launch => signaled.time = Some(time_on_host(context, command)?),
                None => command.run(context)?,
            }
        }
        Ok(Box::new(signaled))
    }

    /// Hands on what was started, or the failure of earlier work in its place.
    fn report(
        &mut self,
        reporter: &mut Option<Reporter>,
        is_limited: bool,
        started: Result<Started>,
    ) -> Result<(), Broken> {
        // The parent holds only this thread to a time limit.
        let started =
            started.and_then(|started| if is_limited { started.wait().map(|()| started) } else { Ok(started) });
        self.activity.has_queued_work &= !is_limited;
        let reporter = match reporter {
            Some(reporter) => reporter,
            vacant => vacant.insert(Reporter::start(self.shared.clone())?),
        };
        reporter.add(std::mem::replace(&mut self.deferred, Ok(())).and(started))
    }

    fn enter_command<M, P>(&mut self, command: Command<M, P>) -> Call {
        self.enter(match command {
            Command::Launch(..) => Call::Launch,
            Command::Copy(..) => Call::Copy,
            Command::Clear(_) => Call::Clear,
        });
        self.activity.call
    }

    fn enter(&mut self, call: Call) {
        self.activity = Activity { call, serial: self.activity.serial.wrapping_add(1), ..self.activity };
        self.shared.activity().store(self.activity.encode(), Release);
    }

    fn next<'a>(&mut self, body: &'a mut Vec<u8>) -> Result<(Request, &'a [u8]), Broken> {
        self.enter(Call::Idle);
        let mut head = Head::default();
        self.link.receive(&mut head)?;
        let (tag, length) = message::decode_head(head)?;
        body.resize(length, 0);
        self.link.receive(body)?;
        Request::decode(tag, body)
    }

    fn defer(&mut self, outcome: Result<()>) {
        if self.deferred.is_ok() {
            self.deferred = outcome;
        }
    }

    /// The outcome of a call that waited for all earlier work, whose failure comes first.
    fn settle<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.activity.has_queued_work = false;
        std::mem::replace(&mut self.deferred, Ok(())).and(outcome)
    }

    fn reply<T: Serialize>(&mut self, outcome: Result<T>) -> Result<(), Broken> {
        let (tag, body) = message::encode_reply(outcome)?;
        self.link.send(&[&message::head(tag, body.len()), &body])
    }
}
