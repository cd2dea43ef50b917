//! One device's side of a job: a pipeline of pieces, each with its upload, its launch and its download under way.
//!
//! A piece's results reach the caller's memory only once all of them have arrived, so that another device can redo it.
//! Where nobody could, or where the old values do not matter, the device writes straight to that memory if it can.

use super::job::{JobInputs, Source};
use crate::run::argument::{Argument, Passed};
use crate::run::{Pending, observer::Call, span::Span};
use crate::{Access, Context, Error, ErrorKind, Platform, Program, Result};
use devpick_core::backend::{Context as _, Download, Fence};
use devpick_core::kernel::Element;
use devpick_host::staging;
use std::sync::{Arc, atomic::Ordering::Relaxed};
use std::{collections::VecDeque, ops::Range, ptr::NonNull};

/// Some items, and their part of each output.
pub(super) struct Piece<'a> {
    pub items: Range<usize>,
    pub outputs: Vec<&'a mut [u8]>,
}

/// How a member reaches the caller's memory.
#[derive(Clone, Copy)]
pub(super) struct Route {
    /// It computes there, and has no buffers.
    pub borrows: bool,
    /// No other device could redo its pieces.
    pub is_alone: bool,
}

pub(super) struct Member<'m, 'a, P: Platform> {
    context: &'m Context<P>,
    inputs: &'m JobInputs<'a>,
    program: Program<P>,
    route: Route,
    /// The shared inputs, in order.
    shared: Vec<Span<P>>,
    /// The items that a slot has room for.
    pub slot_items: usize,
    /// Each has a buffer for every split argument, in order. They are made once, so the budget holds.
    free_slots: Vec<Vec<Span<P>>>,
    in_flight: VecDeque<InFlight<'a, P>>,
    /// It is copied out while the next piece is copied in.
    arrived: Option<Arrived<'a>>,
}

/// The results of a piece that can no longer fail. Dropping it puts them in place.
struct Arrived<'a>(Vec<(Arc<dyn Download>, &'a mut [u8])>);

impl Drop for Arrived<'_> {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|(download, output)| download.copy_to(output));
    }
}

struct InFlight<'a, P: Platform> {
    /// One for each output, or a lone fence. Declared first, to be waited for while the outputs are still borrowed.
    arrivals: Vec<Arrival<P>>,
    slot: Vec<Span<P>>,
    piece: Piece<'a>,
}

enum Arrival<P: Platform> {
    Staged(Pending<Arc<dyn Download>, P>),
    Direct(DirectCopy),
    Fence(Pending<(), P>),
}

/// A copy into the caller's memory, which must be over before that is let go.
struct DirectCopy(Box<dyn Fence>);

impl Drop for DirectCopy {
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}

/// Whether the device can compute on all of the job's slices where they lie.
pub(super) fn can_borrow<P: Platform>(context: &Context<P>, inputs: &JobInputs, outputs: &[&mut [u8]]) -> bool {
    let mut outputs = outputs.iter();
    inputs.kernel.signature().parameters.iter().zip(&inputs.sources).all(|(parameter, (source, _))| {
        let bytes = match source {
            Source::Uniform(_) | Source::Piece => return true,
            Source::Shared(data) | Source::Input(data) => data,
            Source::Output { .. } => outputs.next().map_or(&[][..], |data| data),
        };
        let widest_number = parameter.layout.scalar.map_or(size_of::<u64>(), |scalar| scalar.size());
        // SAFETY: the span is dropped at once.
        bytes.as_ptr().addr().is_multiple_of(widest_number.min(parameter.layout.alignment() as usize))
            && unsafe { Span::borrow(context, bytes.into()) }.is_some()
    })
}

impl<'m, 'a, P: Platform> Member<'m, 'a, P> {
    /// Uploads the shared inputs.
    pub fn new(
        context: &'m Context<P>,
        inputs: &'m JobInputs<'a>,
        program: Program<P>,
        route: Route,
        slot_items: usize,
    ) -> Result<Self> {
        let (shared, free_slots, in_flight) = Default::default();
        let mut member =
            Self { context, inputs, program, route, shared, slot_items, free_slots, in_flight, arrived: None };
        for (source, _) in &inputs.sources {
            let Source::Shared(data) = *source else { continue };
            let span = if route.borrows {
                // SAFETY: the job borrows the data for longer than the member lives, and the span is only read.
                unsafe { member.borrow(data.into()) }?
            } else {
                let mut span = member.allocate(data.len())?;
                // A failure that came later would be taken for a piece's, which is retried.
                span.write(data).and_then(|()| context.finish()).map(|()| span)?
            };
            member.shared.push(span);
        }
        Ok(member)
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// Whether the results of the last piece wait to be copied out beside the next.
    pub fn is_copying_out(&self) -> bool {
        self.arrived.is_some()
    }

    /// Whether [`Member::finish_oldest`] would not have to wait.
    pub fn has_result(&self) -> bool {
        let is_ready = |arrival: &Arrival<P>| match arrival {
            Arrival::Staged(download) => download.is_ready(),
            Arrival::Direct(copy) => copy.0.is_signaled(),
            Arrival::Fence(fence) => fence.is_ready(),
        };
        self.in_flight.front().is_some_and(|oldest| oldest.arrivals.iter().all(is_ready))
    }

    /// Queues all of a piece's work. After a failure the piece comes back, with what is in place unchanged.
    pub fn start(&mut self, mut piece: Piece<'a>) -> Result<(), (Error, Piece<'a>)> {
        let arrived = self.arrived.take().filter(|arrived| !arrived.0.is_empty());
        let started = match self.route.borrows {
            true => self.run_in_place(&mut piece).map(|()| Default::default()),
            false => {
                let mut start = || self.take_slot().and_then(|slot| Ok((self.queue(&slot, &mut piece)?, slot)));
                if arrived.is_some() { staging::alongside(|| drop(arrived), start) } else { start() }
            }
        };
        match started {
            Ok((arrivals, slot)) => self.in_flight.push_back(InFlight { arrivals, slot, piece }),
            Err(error) => return Err((error, piece)),
        }
        Ok(())
    }

    /// Waits for the oldest piece, and returns its number of items. After a failure it is still in flight.
    pub fn finish_oldest(&mut self) -> Result<usize> {
        self.arrived = None;
        let Some(oldest) = self.in_flight.front_mut() else { return Ok(0) };
        let downloads = wait_for(self.context, std::mem::take(&mut oldest.arrivals))?;
        let Some(InFlight { slot, piece, .. }) = self.in_flight.pop_front() else { return Ok(0) };
        let staged =
            downloads.into_iter().zip(piece.outputs).filter_map(|(download, output)| Some((download?, output)));
        self.arrived = Some(Arrived(staged.collect()));
        self.free_slots.extend((!slot.is_empty()).then_some(slot));
        Ok(piece.items.len())
    }

    /// A wait tells whoever watches the device that the kernel is done, and not to be blamed for a later crash.
    pub fn leave(self) -> Result<()> {
        self.context.finish()
    }

    /// Gives up the pieces in flight, and frees all slots.
    pub fn reset(&mut self) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        for InFlight { arrivals, slot, piece } in self.in_flight.drain(..) {
            _ = wait_for(self.context, arrivals);
            self.free_slots.push(slot);
            pieces.push(piece);
        }
        self.free_slots.drain(..).flatten().for_each(|span| span.allocation.is_single_use.store(true, Relaxed));
        pieces
    }

    fn allocate(&self, bytes: usize) -> Result<Span<P>> {
        let span = Span::allocate(self.context, bytes, Element::Bytes)?;
        // Kept for reuse, it would count against the budget of the next job.
        span.allocation.is_single_use.store(self.inputs.budget.is_some(), Relaxed);
        Ok(span)
    }

    /// # Safety
    ///
    /// As for [`Span::borrow`].
    unsafe fn borrow(&self, bytes: NonNull<[u8]>) -> Result<Span<P>> {
        // SAFETY: the caller's promise is the same.
        let span = unsafe { Span::borrow(self.context, bytes) };
        span.ok_or_else(|| Error::new(ErrorKind::Driver, "the device no longer works on the host's memory"))
    }

    fn take_slot(&mut self) -> Result<Vec<Span<P>>> {
        let (free, sizes) =
            (self.free_slots.pop(), self.inputs.sources.iter().filter_map(|(source, _)| source.split_bytes()));
        free.map_or_else(|| sizes.map(|bytes| self.allocate(bytes / self.inputs.items * self.slot_items)).collect(), Ok)
    }

    /// Each split argument of a piece, with its part on the host.
    fn parts<'p>(&self, piece: &'p mut Piece) -> Vec<Part<'p>>
    where
        'a: 'p,
    {
        let (items, mut outputs) = (&piece.items, piece.outputs.iter_mut());
        let part = |(source, _): &(Source<'a>, _)| match *source {
            Source::Input(data) => {
                let stride = data.len() / self.inputs.items;
                Some(Part::Input(&data[items.start * stride..items.end * stride]))
            }
            Source::Output { is_in_place, .. } => Some(Part::Output { bytes: outputs.next()?, is_in_place }),
            _ => None,
        };
        self.inputs.sources.iter().filter_map(part).collect()
    }

    fn run_in_place(&self, piece: &mut Piece) -> Result<()> {
        let (items, mut spans) = (piece.items.clone(), Vec::new());
        for part in self.parts(piece) {
            let is_zeroed = matches!(part, Part::Output { is_in_place: false, .. });
            let bytes = match part {
                Part::Input(bytes) => NonNull::from(bytes),
                Part::Output { bytes, .. } => NonNull::from(bytes),
            };
            // SAFETY: the piece is borrowed until the spans are dropped, and only those of outputs are written.
            let mut span = unsafe { self.borrow(bytes) }?;
            is_zeroed.then(|| span.clear()).transpose()?;
            spans.push(span);
        }
        self.launch(&items, &spans)
    }

    fn queue(&self, slot: &[Span<P>], piece: &mut Piece) -> Result<Vec<Arrival<P>>> {
        let (items, mut spans) = (piece.items.clone(), Vec::new());
        let parts = self.parts(piece);
        for (part, buffer) in parts.iter().zip(slot) {
            let mut span = buffer.part(0, part.bytes().len());
            match part {
                Part::Output { is_in_place: false, .. } => span.clear()?,
                _ => span.write(part.bytes())?,
            }
            spans.push(span);
        }
        self.launch(&items, &spans)?;
        let (mut arrivals, mut is_past_retrying) = (Vec::new(), false);
        for (part, span) in parts.into_iter().zip(&spans) {
            let Part::Output { bytes, is_in_place } = part else { continue };
            // SAFETY: the piece stays borrowed, and is left alone, for as long as its arrivals live.
            let direct = (self.route.is_alone || !is_in_place).then(|| unsafe { download_into(span, bytes.into()) });
            match direct.transpose().map(Option::flatten) {
                Ok(Some(copy)) => {
                    is_past_retrying |= is_in_place;
                    arrivals.push(Arrival::Direct(copy));
                }
                Ok(None) => arrivals.push(Arrival::Staged(span.download_as(Ok))),
                Err(error) => return Err(if is_past_retrying { past_retrying(error) } else { error }),
            }
        }
        arrivals.extend(arrivals.is_empty().then(|| Arrival::Fence(self.context.fence())));
        Ok(arrivals)
    }

    fn launch(&self, items: &Range<usize>, split: &[Span<P>]) -> Result<()> {
        let (bounds, mut shared, mut split) =
            ([items.start as u32, items.len() as u32], self.shared.iter(), split.iter());
        let arguments = self.inputs.sources.iter().filter_map(|(source, _)| {
            Some(match source {
                Source::Uniform(bytes) => Argument::bytes(bytes),
                Source::Piece => Argument::value(&bounds),
                Source::Shared(_) => Argument(Passed::Buffer(shared.next()?, Access::Read)),
                Source::Input(_) => Argument(Passed::Buffer(split.next()?, Access::Read)),
                Source::Output { .. } => Argument(Passed::Buffer(split.next()?, Access::ReadWrite)),
            })
        });
        self.program.launch(items.len().saturating_mul(self.inputs.invocations_per_item), arguments.collect::<Vec<_>>())
    }
}

enum Part<'p> {
    Input(&'p [u8]),
    Output { bytes: &'p mut [u8], is_in_place: bool },
}

impl Part<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Input(bytes) => bytes,
            Self::Output { bytes, .. } => bytes,
        }
    }
}

/// # Safety
///
/// Nothing else uses `into` while the result lives.
unsafe fn download_into<P: Platform>(span: &Span<P>, into: NonNull<[u8]>) -> Result<Option<DirectCopy>> {
    let Some(from) = span.binding() else { return Ok(None) };
    let (context, backend) = (span.context(), span.context().backend()?);
    // SAFETY: the caller's promise is the same, and dropping the result waits.
    let start = || unsafe { backend.download_into(from.memory, from.offset, into) };
    let copy = context.observed(context.observer(), Call::Write, start)?.map(DirectCopy);
    // Only one that the device took is for the trace.
    Ok(copy.inspect(|_| context.traced("download", "copy", Some(from.bytes), || ())))
}

/// Waits for every one, even after a failure, which would otherwise be left for the context's next wait.
fn wait_for<P: Platform>(context: &Context<P>, arrivals: Vec<Arrival<P>>) -> Result<Vec<Option<Arc<dyn Download>>>> {
    let wait = |arrival| match arrival {
        Arrival::Staged(download) => download.wait().map(Some),
        Arrival::Direct(copy) => context.observed(context.observer(), Call::Write, || copy.0.wait()).map(|()| None),
        Arrival::Fence(fence) => fence.wait().map(|()| None),
    };
    let has_direct = arrivals.iter().any(|arrival| matches!(arrival, Arrival::Direct(_)));
    let outcomes: Result<_> = arrivals.into_iter().map(wait).collect::<Vec<_>>().into_iter().collect();
    outcomes.map_err(|error| if has_direct { past_retrying(error) } else { error })
}

/// A shortage is retried with smaller pieces, which must not be done to one that may have changed in place.
fn past_retrying(error: Error) -> Error {
    if error.kind() == ErrorKind::OutOfMemory { Error::new(ErrorKind::Driver, error) } else { error }
}
