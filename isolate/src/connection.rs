//! The parent's side of the protocol. It copies each reply out of shared memory, and then checks it.

use crate::completions::{Completions, Ticket};
use crate::message::{self, Head, MAX_BODY, Request, reply};
use crate::process::{Cause, Process};
use crate::ring::{Broken, Link};
use crate::{Worker, marker::Marker, shared::Direction};
use devpick_core::{Error, ErrorKind, Result, fail};
use devpick_host::{fork::Generation, lock};
use serde::de::DeserializeOwned;
use std::sync::{Arc, Mutex};

pub(crate) struct Connection {
    pub process: Arc<Process>,
    channel: Mutex<Channel>,
    completions: Arc<Completions>,
    /// A forked child shares the channel, and must leave it and the worker alone.
    owner: Generation,
}

pub(crate) struct Channel {
    link: Link<Arc<Process>>,
    /// Reused, so that a launch allocates nothing.
    scratch: Vec<u8>,
}

impl Connection {
    pub fn start(worker: &Worker, driver: String) -> Result<Self> {
        // A helper that serves other names has fallen through to its `main`, and could start itself without end.
        if let Some(marker) = Marker::find() {
            fail!(Input, "this program was started as a worker for {}, which it does not serve", marker.name);
        }
        let process = Process::start(worker, driver).map_err(|error| {
            let message = format!("cannot start the worker {}: {error}", worker.0.program.display());
            Error::new(ErrorKind::Driver, message).external()
        })?;
        let link = Link::new(process.shared.clone(), process.clone(), Direction::Requests, Direction::Replies);
        let (channel, completions) = (Mutex::new(Channel { link, scratch: Vec::new() }), Completions::new(&process));
        Ok(Self { process, channel, completions, owner: Generation::current() })
    }

    /// Has the channel to itself for one exchange. If that breaks, so does every later one.
    pub fn exchange<T>(&self, exchange: impl FnOnce(&mut Channel) -> Result<Result<T>, Broken>) -> Result<T> {
        self.owner.check()?;
        let mut channel = lock(&self.channel);
        self.process.failure().map_or(Ok(()), Err)?;
        exchange(&mut channel).unwrap_or_else(|Broken| Err(self.process.stop(Cause::Garbled)))
    }

    /// Sends a request that has no reply.
    pub fn post(&self, request: Request, payload: &[u8]) -> Result<()> {
        self.exchange(|channel| channel.send(request, |_| (), payload).map(Ok))
    }

    /// Sends a request that is answered by a completion of so many bytes.
    pub fn start_work(&self, request: Request, extend: impl FnOnce(&mut Vec<u8>), bytes: usize) -> Result<Ticket> {
        self.exchange(|channel| match self.completions.expect(bytes) {
            Ok(ticket) => channel.send(request, extend, &[]).map(|()| Ok(ticket)),
            no_room => Ok(no_room),
        })
    }

    /// Sends a request and waits for its outcome.
    pub fn call<T: DeserializeOwned>(&self, request: Request, payload: &[u8]) -> Result<T> {
        if payload.len() > MAX_BODY {
            fail!(Limit, "a worker takes requests of up to {MAX_BODY} bytes, and this has {}", payload.len());
        }
        self.exchange(|channel| channel.send(request, |_| (), payload).and_then(|()| channel.receive(&mut [])))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !self.owner.is_ancestor() {
            self.process.stop(Cause::Dismissed);
        }
    }
}

impl Channel {
    /// Sends one frame: the request, what `extend` appends, and the payload.
    pub fn send(&mut self, request: Request, extend: impl FnOnce(&mut Vec<u8>), payload: &[u8]) -> Result<(), Broken> {
        self.scratch.clear();
        let tag = request.encode(&mut self.scratch);
        extend(&mut self.scratch);
        self.link.send(&[&message::head(tag, self.scratch.len() + payload.len()), &self.scratch, payload])
    }

    /// Receives an outcome. A success must come after exactly the data that fills `into`.
    pub fn receive<T: DeserializeOwned>(&mut self, mut into: &mut [u8]) -> Result<Result<T>, Broken> {
        loop {
            let mut head = Head::default();
            self.link.receive(&mut head)?;
            match message::decode_head(head)? {
                (reply::DATA, length @ 1..) => self.link.receive(into.split_off_mut(..length).ok_or(Broken)?)?,
                (tag, length) if tag == reply::FAILED || (tag == reply::DONE && into.is_empty()) => {
                    self.scratch.resize(length, 0);
                    self.link.receive(&mut self.scratch)?;
                    return message::decode_reply(tag, &self.scratch);
                }
                _ => return Err(Broken),
            }
        }
    }
}
