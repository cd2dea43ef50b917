//! One piece of work that has passed its checks, and that owns what it refers to.

use super::argument::{Argument, Passed};
use super::context::{Compiled, Memory};
use super::observer::Call;
use super::{Context, loaded::Loaded, span::Span};
use crate::{Access, Platform, Result};
use devpick_core::backend::{self, Command, Launch};
use devpick_core::kernel::Element;
use smallvec::SmallVec;
use std::sync::Arc;

/// No span of it is empty, and those that it writes overlap no other.
pub(super) enum Step<P: Platform> {
    Launch(RecordedLaunch<P>),
    /// From the first to the second.
    Copy(Span<P>, Span<P>),
    Clear(Span<P>),
}

pub(super) struct RecordedLaunch<P: Platform> {
    pub program: Arc<Loaded<P>>,
    pub groups: [u32; 3],
    pub arguments: Vec<Held<P>>,
}

pub(super) enum Held<P: Platform> {
    Buffer(Span<P>),
    Value(Vec<u8>),
}

impl<P: Platform> Held<P> {
    pub fn of(Argument(passed): &Argument<'_, P>) -> Self {
        match *passed {
            Passed::Buffer(span, _) => Self::Buffer(span.share()),
            Passed::Value(bytes, _) => Self::Value(bytes.into()),
        }
    }

    /// For a launch whose types have been checked already.
    pub fn argument(&self) -> Argument<'_, P> {
        Argument(match self {
            Self::Buffer(span) => Passed::Buffer(span, Access::ReadWrite),
            Self::Value(bytes) => Passed::Value(bytes, Element::Bytes),
        })
    }
}

impl<P: Platform> RecordedLaunch<P> {
    fn arguments(&self) -> SmallVec<[Argument<'_, P>; 16]> {
        self.arguments.iter().map(Held::argument).collect()
    }
}

impl<P: Platform> Step<P> {
    /// Queues it, or adds it to the sequence that this thread is recording.
    pub fn submit(self, context: &Context<P>) -> Result<()> {
        let Some(step) = context.sequences().capture(self) else { return Ok(()) };
        let _turn = context.sequences().turn(step.spans().any(Span::is_recorded));
        // SAFETY: its maker has the right to what it writes, and no sequence is running on that.
        unsafe { step.queue(context) }
    }

    /// # Safety
    ///
    /// Nothing else uses what it writes, or writes what it reads, during this call.
    pub unsafe fn queue(&self, context: &Context<P>) -> Result<()> {
        let name = match self {
            // SAFETY: the caller's promise is the same.
            Self::Launch(launch) => return unsafe { launch.program.queue(launch.groups, &launch.arguments()) },
            Self::Copy(..) => "copy",
            Self::Clear(_) => "clear",
        };
        let Some(command) = self.command(&[])? else { return Ok(()) };
        // SAFETY: as above.
        context.observed(context.observer(), Call::Write, || unsafe { context.run_command(name, command) })
    }

    /// The arguments of a launch in the backend's terms. Any other step has none.
    pub fn bound(&self) -> Result<Vec<backend::Argument<'_, Memory<P>>>> {
        let Self::Launch(launch) = self else { return Ok(Vec::new()) };
        Ok(launch.program.bind(&launch.arguments(), |memory| Some(memory))?.into_vec())
    }

    /// `bound` is what [`Step::bound`] gave.
    pub fn command<'a>(
        &'a self,
        bound: &'a [backend::Argument<'a, Memory<P>>],
    ) -> Result<Option<Command<'a, Memory<P>, Compiled<P>>>> {
        Ok(match self {
            Self::Launch(launch) => {
                Some(Command::Launch(launch.program.compiled()?, Launch::new(launch.groups, bound)))
            }
            Self::Copy(from, to) => from.binding().zip(to.binding()).map(|(from, to)| Command::Copy(from, to)),
            Self::Clear(span) => span.binding().map(Command::Clear),
        })
    }

    pub fn spans(&self) -> impl Iterator<Item = &Span<P>> {
        let (arguments, others) = match self {
            Self::Launch(launch) => (&launch.arguments[..], [None, None]),
            Self::Copy(from, to) => (&[][..], [Some(from), Some(to)]),
            Self::Clear(span) => (&[][..], [Some(span), None]),
        };
        let buffers = arguments.iter().filter_map(|held| if let Held::Buffer(span) = held { Some(span) } else { None });
        buffers.chain(others.into_iter().flatten())
    }

    /// The same work, for another sequence.
    pub fn share(&self) -> Self {
        match self {
            Self::Launch(launch) => Self::Launch(RecordedLaunch {
                program: Arc::clone(&launch.program),
                groups: launch.groups,
                arguments: launch.arguments().iter().map(Held::of).collect(),
            }),
            Self::Copy(from, to) => Self::Copy(from.share(), to.share()),
            Self::Clear(span) => Self::Clear(span.share()),
        }
    }
}
