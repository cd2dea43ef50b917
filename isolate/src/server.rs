//! The worker's side of the protocol: it turns requests into calls of a backend.

use crate::call::{Activity, Call};
use crate::message::{self, CHUNK, Handle, Head, Opening, Request, SentArgument, reply};
use crate::ring::{Broken, Link};
use crate::{serve::Parent, shared::Shared};
use devpick_core::backend::{Argument, Binding, Context, Device, Launch, Platform};
use devpick_core::{Descriptor, Error, ErrorKind, Result, kernel::KernelSpec};
use devpick_host::{Timing, time_launch};
use serde::Serialize;
use smallvec::SmallVec;
use std::sync::{Arc, atomic::Ordering::Release};

pub(crate) struct Server {
    shared: Arc<Shared>,
    link: Link<Parent>,
    activity: Activity,
    /// The first failure of a request that has no reply.
    deferred: Result<()>,
}

/// An opened device. The fields drop in the order that backends require.
struct Opened<C: Context> {
    memories: HandleTable<C::Memory>,
    programs: HandleTable<C::Program>,
    context: C,
    /// A time limit is for each launch, so none may hide behind another in the driver's queue.
    awaits_launches: bool,
    chunk: Vec<u8>,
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
        let mut opened = Opened {
            memories: HandleTable::new(),
            programs: HandleTable::new(),
            context,
            awaits_launches,
            chunk: Vec::new(),
        };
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
        let Opened { memories, programs, context, awaits_launches, chunk } = opened;
        match request {
            Request::Allocate { bytes } => {
                self.enter(Call::Allocate);
                self.reply(context.allocate(bytes).map(|memory| memories.insert(memory)))?;
            }
            Request::Compile {} => {
                self.enter(Call::Compile);
                let parts = serde_json::from_slice(rest).map_err(|error| Error::new(ErrorKind::Kernel, error));
                // SAFETY: the parent sends only the parts of a sealed kernel.
                let kernel = parts.map(|parts| unsafe { KernelSpec::new_unchecked(parts) });
                self.reply(kernel.and_then(|kernel| context.compile(&kernel)).map(|program| programs.insert(program)))?;
            }
            Request::FreeMemory { memory } => {
                self.enter(Call::Release);
                memories.remove(memory)?;
            }
            Request::FreeProgram { program } => {
                self.enter(Call::Release);
                programs.remove(program)?;
            }
            Request::Clear { memory, bytes } => {
                self.enter(Call::Clear);
                self.defer(context.clear(memories.get_mut(memory)?, bytes));
            }
            Request::Write { memory, offset } => {
                self.enter(Call::Write);
                self.defer(context.write(memories.get_mut(memory)?, offset, rest));
            }
            Request::Copy { from, from_offset, to, to_offset, bytes } => {
                self.enter(Call::Copy);
                let (from, to) = memories.pair(from, to)?;
                self.defer(context.copy((from, from_offset), (to, to_offset), bytes));
            }
            Request::Read { memory, offset, bytes } => {
                for done in (0..bytes).step_by(CHUNK) {
                    self.enter(Call::Read);
                    chunk.resize(CHUNK.min(bytes - done), 0);
                    if let Err(error) = self.settle(context.read(memories.get(memory)?, offset + done, chunk)) {
                        return self.reply::<()>(Err(error));
                    }
                    // Waiting for the parent to make room is not the driver's time.
                    self.enter(Call::Idle);
                    self.link.send(&[&message::head(reply::DATA, chunk.len()), chunk])?;
                }
                self.reply(Ok(()))?;
            }
            Request::Launch { program, x, y, z } | Request::Time { program, x, y, z } => {
                let (program, arguments) = (programs.get(program)?, arguments(memories, rest)?);
                let launch = Launch::new([x, y, z].map(|count| count as u32), &arguments);
                self.enter(Call::Launch);
                if matches!(request, Request::Time { .. }) {
                    // SAFETY: the parent's caller made this promise for the same program, memory and values.
                    let outcome = self.settle(unsafe { time_launch(context, program, launch) }.map(Timing::reported));
                    return self.reply(outcome);
                }
                // SAFETY: as above.
                self.defer(unsafe { context.launch(program, launch) });
                if *awaits_launches {
                    self.defer(context.finish());
                } else {
                    self.activity.has_queued_work = true;
                }
            }
            Request::Finish {} => {
                self.enter(Call::Finish);
                let outcome = self.settle(context.finish());
                self.reply(outcome)?;
            }
            Request::List {} | Request::Open {} | Request::Close {} => return Err(Broken),
        }
        Ok(())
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
        let (tag, body) = match outcome {
            Ok(value) => (reply::DONE, serde_json::to_vec(&value)),
            Err(error) => (reply::FAILED, serde_json::to_vec(&error)),
        };
        let body = body.map_err(|_| Broken)?;
        self.link.send(&[&message::head(tag, body.len()), &body])
    }
}

fn arguments<'a, M>(
    memories: &'a HandleTable<M>,
    mut bytes: &'a [u8],
) -> Result<SmallVec<[Argument<'a, M>; 16]>, Broken> {
    let mut arguments = SmallVec::new();
    while !bytes.is_empty() {
        arguments.push(match SentArgument::decode(&mut bytes)? {
            SentArgument::Buffer { memory, bytes } => Argument::Buffer(Binding::new(memories.get(memory)?, bytes)),
            SentArgument::Value(value) => Argument::Value(value),
        });
    }
    Ok(arguments)
}

/// What the parent refers to by number.
struct HandleTable<T> {
    items: Vec<Option<T>>,
    free: Vec<Handle>,
}

impl<T> HandleTable<T> {
    fn new() -> Self {
        Self { items: Vec::new(), free: Vec::new() }
    }

    fn insert(&mut self, item: T) -> Handle {
        let handle = self.free.pop().unwrap_or_else(|| {
            self.items.push(None);
            self.items.len() - 1
        });
        self.items[handle] = Some(item);
        handle
    }

    fn remove(&mut self, handle: Handle) -> Result<(), Broken> {
        self.items.get_mut(handle).and_then(Option::take).map(|_| self.free.push(handle)).ok_or(Broken)
    }

    fn get(&self, handle: Handle) -> Result<&T, Broken> {
        self.items.get(handle).and_then(Option::as_ref).ok_or(Broken)
    }

    fn get_mut(&mut self, handle: Handle) -> Result<&mut T, Broken> {
        self.items.get_mut(handle).and_then(Option::as_mut).ok_or(Broken)
    }

    fn pair(&mut self, first: Handle, second: Handle) -> Result<(&T, &mut T), Broken> {
        match self.items.get_disjoint_mut([first, second]) {
            Ok([Some(first), Some(second)]) => Ok((first, second)),
            _ => Err(Broken),
        }
    }
}
