//! What a worker holds for its parent, and the parent's commands in the backend's terms.

use crate::completions::Reporter;
use crate::message::{Handle, Request, SentArgument};
use crate::ring::Broken;
use devpick_core::backend::{Argument, Binding, Command, Context, Launch, Recording};
use smallvec::SmallVec;
use std::collections::HashMap;

/// An opened device. The fields drop in the order that backends require.
pub(crate) struct Opened<C: Context> {
    pub reporter: Option<Reporter>,
    /// The frames of each one's commands, and what the backend made of them.
    pub recordings: HashMap<Handle, (Vec<u8>, Option<Recording>)>,
    pub objects: Objects<C>,
    pub context: C,
    /// A time limit is for each launch, so none may hide behind another in the driver's queue.
    pub awaits_launches: bool,
    pub chunk: Vec<u8>,
}

impl<C: Context> Opened<C> {
    pub fn new(context: C, awaits_launches: bool) -> Self {
        let objects = Objects { memories: HandleTable::new(), programs: HandleTable::new() };
        Self { reporter: None, recordings: HashMap::new(), objects, context, awaits_launches, chunk: Vec::new() }
    }
}

pub(crate) struct Objects<C: Context> {
    pub memories: HandleTable<C::Memory>,
    pub programs: HandleTable<C::Program>,
}

/// A command that owns its list of arguments.
#[expect(clippy::large_enum_variant, reason = "a launch allocates nothing")]
pub(crate) enum Decoded<'a, C: Context> {
    Launch(&'a C::Program, [u32; 3], SmallVec<[Argument<'a, C::Memory>; 16]>),
    Other(Command<'a, C::Memory, C::Program>),
}

impl<C: Context> Decoded<'_, C> {
    pub fn command(&self) -> Command<'_, C::Memory, C::Program> {
        match self {
            Self::Launch(program, groups, arguments) => Command::Launch(program, Launch::new(*groups, arguments)),
            Self::Other(command) => *command,
        }
    }
}

impl<C: Context> Objects<C> {
    pub fn range(&self, memory: Handle, offset: usize, bytes: usize) -> Result<Binding<'_, C::Memory>, Broken> {
        Ok(Binding::of_range(self.memories.get(memory)?, offset, bytes))
    }

    pub fn decode<'a>(&'a self, request: Request, mut rest: &'a [u8]) -> Result<Decoded<'a, C>, Broken> {
        Ok(match request {
            Request::Clear { memory, offset, bytes } => {
                Decoded::Other(Command::Clear(self.range(memory, offset, bytes)?))
            }
            Request::Copy { from, from_offset, to, to_offset, bytes } => {
                Decoded::Other(Command::Copy(self.range(from, from_offset, bytes)?, self.range(to, to_offset, bytes)?))
            }
            Request::Launch { program, x, y, z } => {
                let mut arguments = SmallVec::new();
                while !rest.is_empty() {
                    arguments.push(match SentArgument::decode(&mut rest)? {
                        SentArgument::Buffer { memory, offset, bytes } => {
                            Argument::Buffer(self.range(memory, offset, bytes)?)
                        }
                        SentArgument::Value(value) => Argument::Value(value),
                    });
                }
                Decoded::Launch(self.programs.get(program)?, [x, y, z].map(|count| count as u32), arguments)
            }
            _ => return Err(Broken),
        })
    }

    pub fn decode_frames<'a>(&'a self, mut frames: &'a [u8]) -> Result<Vec<Decoded<'a, C>>, Broken> {
        let next = || (!frames.is_empty()).then(|| Request::decode_frame(&mut frames));
        std::iter::from_fn(next).map(|frame| frame.and_then(|(request, rest)| self.decode(request, rest))).collect()
    }
}

/// What the parent refers to by number.
pub(crate) struct HandleTable<T> {
    items: Vec<Option<T>>,
    free: Vec<Handle>,
}

impl<T> HandleTable<T> {
    fn new() -> Self {
        Self { items: Vec::new(), free: Vec::new() }
    }

    pub fn insert(&mut self, item: T) -> Handle {
        let handle = self.free.pop().unwrap_or_else(|| {
            self.items.push(None);
            self.items.len() - 1
        });
        self.items[handle] = Some(item);
        handle
    }

    pub fn remove(&mut self, handle: Handle) -> Result<(), Broken> {
        self.items.get_mut(handle).and_then(Option::take).map(|_| self.free.push(handle)).ok_or(Broken)
    }

    pub fn get(&self, handle: Handle) -> Result<&T, Broken> {
        self.items.get(handle).and_then(Option::as_ref).ok_or(Broken)
    }
}
