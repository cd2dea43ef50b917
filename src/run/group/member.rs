//! One device's side of a job.

use super::job::{JobInputs, Source};
use crate::{Argument, Buffer, Context, Platform, Program, Result};
use std::ops::Range;

pub(super) struct Member<'a, P: Platform> {
    context: &'a Context<P>,
    inputs: &'a JobInputs<'a>,
    program: Program<P>,
    /// One place for each argument. Split buffers are exactly a piece long, since kernels ask for their length.
    buffers: Vec<Option<Buffer<u8, P>>>,
    /// The items that the split buffers are sized for.
    held_items: usize,
    /// For each output that is in place, its new values until the whole piece has succeeded.
    staged: Vec<Vec<u8>>,
}

impl<'a, P: Platform> Member<'a, P> {
    /// Compiles the kernel and uploads the shared inputs.
    pub fn new(context: &'a Context<P>, inputs: &'a JobInputs<'a>) -> Result<Self> {
        let program = context.compile(inputs.kernel)?;
        let upload = |(source, _): &(Source, _)| match source {
            Source::Shared(data) => context.upload(data).map(Some),
            _ => Ok(None),
        };
        let buffers = inputs.sources.iter().map(upload).collect::<Result<_>>()?;
        Ok(Self { context, inputs, program, buffers, held_items: 0, staged: Vec::new() })
    }

    /// `outputs` are this piece's part of each. After a failure, those that are in place are unchanged.
    pub fn run(&mut self, piece: &Range<usize>, outputs: &mut [&mut [u8]]) -> Result<()> {
        self.load(piece, outputs)?;
        self.launch(piece)?;
        self.collect(outputs)
    }

    fn load(&mut self, piece: &Range<usize>, outputs: &[&mut [u8]]) -> Result<()> {
        if std::mem::replace(&mut self.held_items, piece.len()) != piece.len() {
            // All are freed before any is made, to stay within the budget.
            let places = self.buffers.iter_mut().zip(&self.inputs.sources);
            places.filter(|(_, (source, _))| !matches!(source, Source::Shared(_))).for_each(|(place, _)| *place = None);
        }
        let mut outputs = outputs.iter();
        for (place, (source, _)) in self.buffers.iter_mut().zip(&self.inputs.sources) {
            let (data, is_read) = match *source {
                Source::Input(data) => {
                    let stride = data.len() / self.inputs.items;
                    (&data[piece.start * stride..piece.end * stride], true)
                }
                Source::Output { is_in_place, .. } => (outputs.next().map_or(&[][..], |data| data), is_in_place),
                _ => continue,
            };
            match place {
                Some(buffer) if is_read => buffer.write(0, data)?,
                Some(buffer) => buffer.clear()?,
                None if is_read => *place = Some(self.context.upload(data)?),
                None => *place = Some(self.context.zeros(data.len())?),
            }
        }
        Ok(())
    }

    fn launch(&mut self, piece: &Range<usize>) -> Result<()> {
        let bounds = [piece.start as u32, piece.len() as u32];
        let pairs = self.inputs.sources.iter().zip(&mut self.buffers);
        let arguments = pairs.map(|((source, _), buffer)| match (source, buffer) {
            (Source::Uniform(bytes), _) => Argument::bytes(bytes),
            (Source::Output { .. }, Some(buffer)) => buffer.into(),
            (_, Some(buffer)) => (&*buffer).into(),
            (_, None) => Argument::value(&bounds),
        });
        self.program.launch(piece.len().saturating_mul(self.inputs.invocations_per_item), arguments.collect::<Vec<_>>())
    }

    fn collect(&mut self, outputs: &mut [&mut [u8]]) -> Result<()> {
        if outputs.is_empty() {
            return self.context.finish();
        }
        self.staged.resize_with(outputs.len(), Vec::new);
        let written = self.inputs.sources.iter().zip(&self.buffers).filter_map(|((source, _), buffer)| match source {
            Source::Output { is_in_place, .. } => Some((buffer.as_ref()?, *is_in_place)),
            _ => None,
        });
        for (((buffer, is_in_place), output), staged) in written.zip(&mut *outputs).zip(&mut self.staged) {
            if is_in_place {
                staged.resize(output.len(), 0);
                buffer.read(0, staged)?;
            } else {
                buffer.read(0, output)?;
            }
        }
        let changed = outputs.iter_mut().zip(&self.staged).filter(|(_, staged)| !staged.is_empty());
        changed.for_each(|(output, staged)| output.copy_from_slice(staged));
        Ok(())
    }
}
