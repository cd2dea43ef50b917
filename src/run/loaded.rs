//! A compiled kernel, and the two halves of a launch: checking it, and queueing it.

use super::argument::{Argument, Passed};
use super::context::{Compiled, Memory};
use super::observer::{Call, Observer};
use super::{Context, Grid, checker::Checker, span::Span, step::Held};
use crate::platforms::Either;
use crate::{Access, Error, ErrorKind, Kernel, Parameter, Platform, Result};
use devpick_core::backend::{self, Command, Context as _, Launch, RangeLimits};
use devpick_core::{fail, text::Bytes};
use devpick_host::fork::ProcessBound;
use smallvec::SmallVec;
use std::{ops::Deref, sync::Arc};

/// What a program shares with the sequences that launch it.
pub(super) struct Loaded<P: Platform> {
    /// Declared first, to be dropped before its context.
    pub code: Arc<Code<P>>,
    pub context: Context<P>,
}

/// All of that but the context, which can therefore keep it.
pub(super) struct Code<P: Platform> {
    compiled: ProcessBound<Compiled<P>>,
    pub kernel: Kernel,
    ranges: RangeLimits,
    /// Whether the size or the memory of its workgroups is left open, as that of C can be.
    is_sized_at_launch: bool,
    observer: Option<Box<dyn Observer>>,
    awaits_launches: bool,
    checker: Option<Checker>,
}

impl<P: Platform> Code<P> {
    pub fn compile(context: &Context<P>, kernel: &Kernel, may_be_checked: bool) -> Result<Self> {
        let (backend, device, signature) = (context.backend()?, context.device(), kernel.signature());
        let checker = if may_be_checked { Checker::if_wanted(kernel, device)? } else { None };
        let observer = context.observer().and_then(|observer| observer.of_kernel(kernel));
        let compiled = context.observed(observer.as_deref(), Call::Compile, || backend.compile(&kernel.0));
        let compiled = compiled.map_err(|error| error.about(format_args!("kernel `{}` on {device}", kernel.name())))?;
        Ok(Self {
            ranges: backend.range_limits(&compiled),
            is_sized_at_launch: signature.has_free_workgroup_size
                || signature.parameters.iter().any(|it| it.local_stride.is_some()),
            compiled: context.bound_to_process(compiled),
            kernel: kernel.clone(),
            awaits_launches: observer.as_ref().is_some_and(|observer| observer.awaits_launches()),
            observer,
            checker,
        })
    }

    #[inline]
    pub fn compiled(&self) -> Result<&Compiled<P>> {
        self.compiled.get()
    }

    pub fn observer(&self) -> Option<&dyn Observer> {
        self.observer.as_deref()
    }

    /// Whether each of its launches is checked or waited for.
    pub fn is_watched(&self) -> bool {
        self.awaits_launches || self.checker.is_some()
    }
}

impl<P: Platform> Deref for Loaded<P> {
    type Target = Code<P>;

    #[inline]
    fn deref(&self) -> &Code<P> {
        &self.code
    }
}

impl<P: Platform> Loaded<P> {
    /// Calls `start` with a launch that is fit for the backend, unless the grid is empty. Writable memory is unshared
    /// there because only a mutable borrow passes `check_type` for it.
    #[inline]
    pub fn checked<R: Default>(
        &self,
        grid: Grid,
        arguments: &[Argument<P>],
        start: impl FnOnce([u32; 3], &[Argument<P>]) -> Result<R>,
    ) -> Result<R> {
        let signature = self.kernel.signature();
        self.context.backend()?;
        signature.check_count(arguments.len())?;
        let pairs = || signature.parameters.iter().zip(arguments);
        pairs().try_for_each(|(parameter, argument)| self.check_type(parameter, argument))?;
        let groups = grid.in_groups_of(signature.workgroup_size);
        if groups.contains(&0) {
            return Ok(R::default());
        }
        let (groups, mut needs_copies, mut is_recorded) = (signature.check_groups(groups)?, false, false);
        for (parameter, argument) in pairs() {
            self.check_size(parameter, argument)?;
            if let Passed::Buffer(span, _) = argument.0 {
                needs_copies |= !self.binds(parameter, span);
                is_recorded |= span.is_recorded();
            }
        }
        if self.is_sized_at_launch {
            self.check_workgroups(grid, arguments)?;
        }
        let _turn = self.context.sequences().turn(is_recorded);
        if needs_copies { self.on_copies(arguments, |copies| start(groups, copies)) } else { start(groups, arguments) }
    }

    #[inline]
    fn check_type(&self, parameter: &Parameter, argument: &Argument<P>) -> Result<()> {
        match argument.0 {
            Passed::Buffer(span, _) if !span.context().is(&self.context) => {
                Err(parameter.error("was given a buffer of another context"))
            }
            Passed::Buffer(span, access) => parameter.check_type(access, span.element),
            Passed::Value(_, element) => parameter.check_type(Access::Uniform, element),
        }
    }

    #[inline(always)]
    fn check_size(&self, parameter: &Parameter, argument: &Argument<P>) -> Result<()> {
        let (bytes, device) = match argument.0 {
            Passed::Value(bytes, _) => return parameter.check_size(bytes.len() as u64),
            Passed::Buffer(span, _) => (span.bytes as u64, self.context.device()),
        };
        parameter.check_size(bytes)?;
        if let Some(limit) = device.limits.binding_bytes.filter(|&limit| bytes > limit) {
            let complaint = format!("has {}, and {device} binds at most {}", Bytes(bytes), Bytes(limit));
            return Err(Error::new(ErrorKind::Limit, parameter.error(complaint)));
        }
        Ok(())
    }

    fn check_workgroups(&self, grid: Grid, arguments: &[Argument<P>]) -> Result<()> {
        let (name, signature, device) = (self.kernel.name(), self.kernel.signature(), self.context.device());
        if signature.has_free_workgroup_size && grid.counts_groups() {
            fail!(Argument, "kernel `{name}` has no workgroup size, so its grid must count elements");
        }
        let sizes = signature.parameters.iter().zip(arguments).filter_map(|(parameter, argument)| match argument.0 {
            Passed::Value(count, _) => parameter.local_bytes(count),
            Passed::Buffer(..) => None,
        });
        let bytes = sizes.fold(0, u64::saturating_add);
        if let Some(limit) = device.limits.workgroup_memory_bytes.filter(|&limit| bytes > limit) {
            fail!(
                Limit,
                "kernel `{name}` was given {} of local memory, and {device} has {}",
                Bytes(bytes),
                Bytes(limit)
            );
        }
        Ok(())
    }

    /// Whether the backend takes a span as it lies.
    #[inline(always)]
    fn binds(&self, Parameter { layout, .. }: &Parameter, span: &Span<P>) -> bool {
        let is_fit_part = || {
            (span.offset as u64).is_multiple_of(layout.alignment())
                && self.ranges.allow(span.offset, span.bytes, span.allocation.bytes)
        };
        span.bytes as u64 >= layout.least_size().max(1) && (span.bytes == span.allocation.bytes || is_fit_part())
    }

    /// Replaces each span that cannot be bound with a copy, and copies back those that the kernel may have written.
    #[cold]
    fn on_copies<R>(&self, arguments: &[Argument<P>], start: impl FnOnce(&[Argument<P>]) -> Result<R>) -> Result<R> {
        /// Covers the padding that a struct has after its first element.
        const PADDING: u64 = 16;
        let (mut held, mut written) = (Vec::new(), Vec::new());
        for (parameter, argument) in self.kernel.signature().parameters.iter().zip(arguments) {
            held.push(match argument.0 {
                Passed::Buffer(span, _) if !self.binds(parameter, span) => {
                    let least = parameter.layout.least_size().max(1);
                    let is_short = (span.bytes as u64) < least;
                    let copy =
                        span.duplicate(if is_short { least.next_multiple_of(PADDING) as usize } else { span.bytes })?;
                    written.extend((parameter.access == Access::ReadWrite).then(|| (span.share(), copy.share())));
                    Held::Buffer(copy)
                }
                _ => Held::of(argument),
            });
        }
        let outcome = start(&held.iter().map(Held::argument).collect::<Vec<_>>())?;
        written.iter_mut().try_for_each(|(span, copy)| span.copy_from(copy)).map(|()| outcome)
    }

    /// # Safety
    ///
    /// The launch is one that [`Loaded::checked`] passed on. Nothing else uses what it writes during this call.
    #[inline]
    pub unsafe fn queue(&self, groups: [u32; 3], arguments: &[Argument<P>]) -> Result<()> {
        let (context, program) = (&self.context, self.compiled()?);
        // SAFETY: the caller's promise is the same.
        let launch = || unsafe {
            match (context.backend()?, program) {
                _ if context.profile().is_on() => {
                    let bound = self.bind(arguments, |memory| Some(memory))?;
                    context.run_command(self.kernel.name(), Command::Launch(program, Launch::new(groups, &bound)))
                }
                // The enum could do this itself, at the cost of copying the arguments once more.
                (Either::First(backend), Either::First(program)) => {
                    backend.launch(program, Launch::new(groups, &self.bind(arguments, Either::first)?))
                }
                (Either::Second(worker), Either::Second(program)) => {
                    worker.launch(program, Launch::new(groups, &self.bind(arguments, Either::second)?))
                }
                _ => unreachable!("a program is where its context is"),
            }
        };
        self.watching(groups, arguments, launch)
    }

    #[inline(always)]
    pub fn watching<R>(
        &self,
        groups: [u32; 3],
        arguments: &[Argument<P>],
        launch: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        if let Some(checker) = &self.checker {
            checker.check(groups, arguments)?;
        }
        self.context.observed(self.observer(), Call::Launch, || {
            self.context.note_launch();
            let started = launch()?;
            if self.awaits_launches { self.context.backend()?.finish().map(|()| started) } else { Ok(started) }
        })
    }

    /// Checked arguments in the backend's terms.
    #[inline(always)]
    pub fn bind<'a, M>(
        &self,
        arguments: &[Argument<'a, P>],
        inner: impl Fn(&Memory<P>) -> Option<&M>,
    ) -> Result<SmallVec<[backend::Argument<'a, M>; 16]>> {
        let mut bound = SmallVec::new();
        for (parameter, argument) in self.kernel.signature().parameters.iter().zip(arguments) {
            bound.push(match argument.0 {
                Passed::Value(bytes, _) => backend::Argument::Value(&bytes[..parameter.layout.fixed_size as usize]),
                Passed::Buffer(span, _) => {
                    let range = span.binding().and_then(|range| Some(range.with_memory(inner(range.memory)?)));
                    backend::Argument::Buffer(range.ok_or_else(|| parameter.error("has no memory"))?)
                }
            });
        }
        Ok(bound)
    }
}
