use super::argument::{Argument, Arguments, Passed};
use super::context::{Connection, Memory};
use super::observer::{Call, Observer, observed};
use super::{Context, Grid, checker::Checker};
use crate::platforms::Either;
use crate::{Access, Auto, Error, ErrorKind, Kernel, Parameter, Platform, Result};
use devpick_core::backend::{self, Binding, Context as _, Launch};
use devpick_core::text::Bytes;
use devpick_host::{fork::ProcessBound, time_launch};
use smallvec::SmallVec;
use std::{fmt, time::Duration};

type Compiled<P> = ProcessBound<<Connection<P> as backend::Context>::Program>;

/// A kernel compiled for one device.
///
/// ```
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// let program = context.compile(&kernel)?;
/// let mut values = context.upload(&[1.0f32, 2.0])?;
/// program.launch(values.len(), (2.0f32, &mut values))?;
/// program.launch(devpick::Grid::groups(1), (5.0f32, &mut values))?;
/// assert_eq!(values.to_vec()?, [10.0, 20.0]);
///
/// let error = program.launch(2, (2u32, &mut values)).unwrap_err();
/// assert_eq!(error.to_string(), "argument `factor: f32` was given u32");
/// # Ok::<(), devpick::Error>(())
/// ```
pub struct Program<P: Platform = Auto> {
    /// Declared first, to be dropped before its context.
    compiled: Compiled<P>,
    context: Context<P>,
    kernel: Kernel,
    observer: Option<Box<dyn Observer>>,
    awaits_launches: bool,
    checker: Option<Checker>,
}

impl<P: Platform> Program<P> {
    pub(super) fn new(
        context: &Context<P>,
        kernel: &Kernel,
        compiled: Compiled<P>,
        observer: Option<Box<dyn Observer>>,
        checker: Option<Checker>,
    ) -> Self {
        let awaits_launches = observer.as_ref().is_some_and(|observer| observer.awaits_launches());
        Self { compiled, context: context.clone(), kernel: kernel.clone(), observer, awaits_launches, checker }
    }

    /// Checks the arguments against the kernel's signature, and queues a launch.
    ///
    /// A failure on the device itself is reported by the next call that waits: a read, or [`Context::finish`]. So
    /// are the bugs that a mock finds. Those that `DEVPICK_CHECK` finds fail this call, and nothing is launched.
    pub fn launch(&self, grid: impl Into<Grid>, arguments: impl Arguments<P>) -> Result<()> {
        let grid = grid.into();
        let compiled = (self.context.backend()?, self.compiled.get()?);
        // The enum could do this itself, at the cost of copying the arguments once more.
        arguments.pass(self.kernel.signature(), |arguments| match compiled {
            (Either::First(context), Either::First(program)) => {
                // SAFETY: `checked` passes on only what has met every condition of `launch`.
                self.checked(grid, arguments, Either::first, |launch| unsafe { context.launch(program, launch) })
            }
            (Either::Second(worker), Either::Second(program)) => {
                // SAFETY: as above.
                self.checked(grid, arguments, Either::second, |launch| unsafe { worker.launch(program, launch) })
            }
            _ => unreachable!("a program is where its context is"),
        })
    }

    /// Launches, waits, and returns the time that this launch alone took on the device.
    ///
    /// The device's clock is held to the host's, whose time is given instead if the two cannot be reconciled. To find
    /// that out, the first call on a context may run a small kernel of its own for some milliseconds.
    pub fn time(&self, grid: impl Into<Grid>, arguments: impl Arguments<P>) -> Result<Duration> {
        let (grid, backend, program) = (grid.into(), self.context.backend()?, self.compiled.get()?);
        let clock = self.context.clock();
        if clock.is_some() {
            self.context.finish()?;
        }
        // SAFETY: as in `launch`.
        let start = |launch: Launch<_>| unsafe { time_launch(backend, program, launch) }.map(Some);
        let checked = |arguments: &[Argument<P>]| self.checked(grid, arguments, |memory| Some(memory), start);
        let timing = arguments.pass(self.kernel.signature(), checked)?;
        Ok(match (observed(self.context.observer(), Call::Wait, || Ok(timing))?, clock) {
            (Some(timing), Some(clock)) => clock.settle(timing, &self.context),
            (timing, _) => timing.map_or(Duration::ZERO, |timing| timing.reported()),
        })
    }

    /// The kernel that it was compiled from.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Writable memory is unique and unshared because only a `&mut Buffer` passes `check_type` for it.
    fn checked<M, R: Default>(
        &self,
        grid: Grid,
        arguments: &[Argument<P>],
        inner: impl Fn(&Memory<P>) -> Option<&M> + Copy,
        start: impl FnOnce(Launch<M>) -> Result<R>,
    ) -> Result<R> {
        let signature = self.kernel.signature();
        signature.check_count(arguments.len())?;
        let pairs = || signature.parameters.iter().zip(arguments);
        pairs().try_for_each(|(parameter, argument)| self.check_type(parameter, argument))?;
        let groups = grid.in_groups_of(signature.workgroup_size);
        if groups.contains(&0) {
            return Ok(R::default());
        }
        let groups = signature.check_groups(groups)?;
        let mut bound = SmallVec::<[_; 16]>::new();
        for (parameter, argument) in pairs() {
            bound.push(self.bind(parameter, argument, inner)?);
        }
        if let Some(checker) = &self.checker {
            checker.check(groups, arguments)?;
        }
        observed(self.observer.as_deref(), Call::Launch, || {
            let started = start(Launch::new(groups, &bound))?;
            if self.awaits_launches { self.context.backend()?.finish().map(|()| started) } else { Ok(started) }
        })
    }

    fn check_type(&self, parameter: &Parameter, argument: &Argument<P>) -> Result<()> {
        match argument.0 {
            Passed::Buffer(storage, _) if !storage.context.is(&self.context) => {
                Err(parameter.error("was given a buffer of another context"))
            }
            Passed::Buffer(storage, access) => parameter.check_type(access, storage.element),
            Passed::Value(_, element) => parameter.check_type(Access::Uniform, element),
        }
    }

    #[inline(always)]
    fn bind<'a, M>(
        &self,
        parameter: &Parameter,
        argument: &Argument<'a, P>,
        inner: impl Fn(&Memory<P>) -> Option<&M>,
    ) -> Result<backend::Argument<'a, M>> {
        match argument.0 {
            Passed::Value(bytes, _) => {
                parameter.check_size(bytes.len() as u64)?;
                Ok(backend::Argument::Value(&bytes[..parameter.layout.fixed_size as usize]))
            }
            Passed::Buffer(storage, _) => {
                let (bytes, device) = (storage.bytes as u64, self.context.device());
                parameter.check_size(bytes)?;
                if let Some(limit) = device.limits.binding_bytes.filter(|&limit| bytes > limit) {
                    let complaint = format!("has {}, and {device} binds at most {}", Bytes(bytes), Bytes(limit));
                    return Err(Error::new(ErrorKind::Limit, parameter.error(complaint)));
                }
                let memory = storage.memory.as_ref().and_then(inner).ok_or_else(|| parameter.error("is empty"))?;
                Ok(backend::Argument::Buffer(Binding::new(memory, storage.bytes)))
            }
        }
    }
}

impl<P: Platform> fmt::Debug for Program<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} on {})", self.kernel.name(), self.context.device())
    }
}
