//! The description of a data-parallel job.

use crate::run::element::element_of;
use crate::{Access, Kernel, Pod, Result};
use devpick_core::kernel::Element;
use devpick_core::{fail, plan::Shape};
use std::{fmt, sync::atomic::AtomicBool};

pub(super) type Progress<'a> = Box<dyn FnMut(usize) + Send + 'a>;

/// A kernel over independent items, with its arguments on the host, in the order of its bindings.
///
/// A split slice holds the same number of elements for each item. The kernel sees one piece of it at a time, indexed
/// from zero, and `arrayLength` gives the piece's length.
///
/// ```
/// # use devpick::{Auto, Job, Picker};
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// # let mut values = vec![1.0f32; 10_000];
/// let group = Picker::new(Auto::new()).kernel(&kernel).open_group()?;
/// let job = Job::new(&kernel, values.len()).uniform(2.0f32).in_place(&mut values);
/// for share in group.run(job)? {
///     println!("{} did {} items", share.device, share.items);
/// }
/// assert!(values.iter().all(|&value| value == 2.0));
/// # Ok::<(), devpick::Error>(())
/// ```
#[must_use]
pub struct Job<'a> {
    pub(super) inputs: JobInputs<'a>,
    /// The slices of the [`Source::Output`]s, in order.
    pub(super) outputs: Vec<&'a mut [u8]>,
    pub(super) progress: Option<Progress<'a>>,
}

/// The part of a job that every device reads.
pub(super) struct JobInputs<'a> {
    pub kernel: &'a Kernel,
    pub items: usize,
    pub invocations_per_item: usize,
    pub sources: Vec<(Source<'a>, Element)>,
    pub cancel: Option<&'a AtomicBool>,
    pub budget: Option<u64>,
}

pub(super) enum Source<'a> {
    Uniform(Vec<u8>),
    Piece,
    Shared(&'a [u8]),
    Input(&'a [u8]),
    Output { bytes: usize, is_in_place: bool },
}

impl Source<'_> {
    /// The size of an argument that is split.
    pub fn split_bytes(&self) -> Option<usize> {
        match *self {
            Self::Input(data) => Some(data.len()),
            Self::Output { bytes, .. } => Some(bytes),
            _ => None,
        }
    }
}

impl<'a> Job<'a> {
    /// A job of so many items, with no arguments yet.
    pub fn new(kernel: &'a Kernel, items: usize) -> Self {
        let inputs =
            JobInputs { kernel, items, invocations_per_item: 1, sources: Vec::new(), cancel: None, budget: None };
        Self { inputs, outputs: Vec::new(), progress: None }
    }

    /// Adds a uniform's value.
    pub fn uniform<T: Pod>(self, value: T) -> Self {
        self.with::<T>(Source::Uniform(bytemuck::bytes_of(&value).into()))
    }

    /// Adds a `vec2u` uniform that holds the piece's first item and its number of items.
    pub fn piece(self) -> Self {
        self.with::<[u32; 2]>(Source::Piece)
    }

    /// Adds an input that every piece reads whole. It is uploaded once to each device.
    pub fn shared<T: Pod>(self, data: &'a [T]) -> Self {
        self.with::<T>(Source::Shared(bytemuck::cast_slice(data)))
    }

    /// Adds an input that is split.
    pub fn input<T: Pod>(self, data: &'a [T]) -> Self {
        self.with::<T>(Source::Input(bytemuck::cast_slice(data)))
    }

    /// Adds an output that is split. The kernel finds it zeroed.
    pub fn output<T: Pod>(self, data: &'a mut [T]) -> Self {
        self.written(data, false)
    }

    /// Adds a slice that is split, read and overwritten. A device that fails leaves its pieces as they were, if
    /// there is another to redo them.
    pub fn in_place<T: Pod>(self, data: &'a mut [T]) -> Self {
        self.written(data, true)
    }

    /// Launches this many invocations along x for each item, in place of one.
    pub fn invocations_per_item(mut self, count: usize) -> Self {
        self.inputs.invocations_per_item = count;
        self
    }

    /// Keeps the job's buffers on each device within so many bytes.
    pub fn budget(mut self, bytes: u64) -> Self {
        self.inputs.budget = Some(bytes);
        self
    }

    /// Calls `report` after each piece with the number of items done so far. No piece starts while it runs.
    pub fn on_progress(mut self, report: impl FnMut(usize) + Send + 'a) -> Self {
        self.progress = Some(Box::new(report));
        self
    }

    /// Starts no more pieces once `flag` is set, and fails with [`Cancelled`](crate::ErrorKind::Cancelled).
    pub fn cancel_on(mut self, flag: &'a AtomicBool) -> Self {
        self.inputs.cancel = Some(flag);
        self
    }

    fn written<T: Pod>(mut self, data: &'a mut [T], is_in_place: bool) -> Self {
        let bytes = size_of_val(data);
        self.outputs.push(bytemuck::cast_slice_mut(data));
        self.with::<T>(Source::Output { bytes, is_in_place })
    }

    fn with<T: Pod>(mut self, source: Source<'a>) -> Self {
        const { assert!(size_of::<T>() > 0, "an argument's elements must have a size") };
        self.inputs.sources.push((source, element_of::<T>()));
        self
    }
}

impl fmt::Debug for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Job({} on {} items)", self.inputs.kernel.name(), self.inputs.items)
    }
}

impl JobInputs<'_> {
    /// Checks the arguments before any device is given work.
    pub fn shape(&self) -> Result<Shape> {
        let (signature, items) = (self.kernel.signature(), self.items);
        signature.check_count(self.sources.len())?;
        if self.invocations_per_item == 0 {
            fail!(Argument, "an item needs at least one invocation");
        }
        // Whole workgroups, so that only the job's last piece has invocations to spare.
        let width = signature.workgroup_size[0].max(1) as usize;
        let is_whole = |count: &usize| (count * (self.invocations_per_item % width)).is_multiple_of(width);
        // A job of fewer items than that is one piece, which is all that has to fit.
        let alignment = (1..width).find(is_whole).unwrap_or(width).min(items.max(1));
        let mut shape = Shape { alignment, budget: self.budget, ..Shape::default() };
        for (parameter, (source, element)) in signature.parameters.iter().zip(&self.sources) {
            let access = match *source {
                Source::Piece if u32::try_from(items).is_err() => {
                    return Err(parameter.error(format_args!("cannot count {items} items in a u32")));
                }
                Source::Uniform(_) | Source::Piece => Access::Uniform,
                Source::Shared(data) => {
                    shape.shared_bytes.push(data.len() as u64);
                    Access::Read
                }
                Source::Input(_) => Access::Read,
                Source::Output { .. } => Access::ReadWrite,
            };
            parameter.check_type(access, *element)?;
            let Some(bytes) = source.split_bytes() else { continue };
            if parameter.layout.runtime_stride.is_none() || parameter.layout.fixed_size > 0 {
                return Err(parameter.error("cannot be split, as it is not an array of any length"));
            }
            let elements = bytes / element.size();
            if !elements.is_multiple_of(items) || elements < items {
                return Err(
                    parameter.error(format_args!("has {elements} elements, which {items} items cannot share equally"))
                );
            }
            shape.split_bytes.push((bytes / items.max(1)) as u64);
        }
        Ok(shape)
    }
}
