use super::argument::{Argument, Arguments, Passed};
use super::{Context, Grid};
use crate::health::watch::Suspect;
use crate::{Access, Auto, Error, ErrorKind, Kernel, Parameter, Platform, Result};
use devpick_core::backend::{self, Context as _, Launch, MemoryOf, ProgramOf};
use devpick_core::text::Bytes;
use smallvec::SmallVec;
use std::{fmt, time::Duration};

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
    compiled: ProgramOf<P>,
    context: Context<P>,
    kernel: Kernel,
    suspect: Option<&'static Suspect>,
}

impl<P: Platform> Program<P> {
    pub(super) fn new(
        context: &Context<P>,
        kernel: &Kernel,
        compiled: ProgramOf<P>,
        suspect: Option<&'static Suspect>,
    ) -> Self {
        Self { compiled, context: context.clone(), kernel: kernel.clone(), suspect }
    }

    /// Checks the arguments against the kernel's signature, and queues a launch.
    ///
    /// A failure on the device itself is reported by the next call that waits: a read, or [`Context::finish`].
    pub fn launch(&self, grid: impl Into<Grid>, arguments: impl Arguments<P>) -> Result<()> {
        let grid = grid.into();
        // SAFETY: `checked` passes on only what has met every condition of `launch`.
        let start = |launch: Launch<_>| unsafe { self.context.backend().launch(&self.compiled, launch) };
        arguments.with(|arguments| self.checked(grid, arguments, start))
    }

    /// Launches, waits, and returns the time that this launch alone took on the device.
    pub fn time(&self, grid: impl Into<Grid>, arguments: impl Arguments<P>) -> Result<Duration> {
        let grid = grid.into();
        // SAFETY: as in `launch`.
        let start = |launch: Launch<_>| unsafe { self.context.backend().time(&self.compiled, launch) };
        let time = arguments.with(|arguments| self.checked(grid, arguments, start))?;
        self.context.watch().finishing(|| Ok(time))
    }

    /// The kernel that it was compiled from.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Writable memory is unique and unshared because only a `&mut Buffer` passes `check_type` for it.
    fn checked<R: Default>(
        &self,
        grid: Grid,
        arguments: &[Argument<P>],
        start: impl FnOnce(Launch<MemoryOf<P>>) -> Result<R>,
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
            bound.push(self.bind(parameter, argument)?);
        }
        self.context.watch().starting(self.suspect, || start(Launch { groups, arguments: &bound }))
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

    fn bind<'a>(
        &self,
        parameter: &Parameter,
        argument: &Argument<'a, P>,
    ) -> Result<backend::Argument<'a, MemoryOf<P>>> {
        match argument.0 {
            Passed::Value(bytes, _) => {
                parameter.check_size(bytes.len() as u64).map(|()| backend::Argument::Value(bytes))
            }
            Passed::Buffer(storage, _) => {
                let (bytes, device) = (storage.bytes as u64, self.context.device());
                parameter.check_size(bytes)?;
                if let Some(limit) = device.limits.binding_bytes.filter(|&limit| bytes > limit) {
                    let complaint = format!("has {}, and {device} binds at most {}", Bytes(bytes), Bytes(limit));
                    return Err(Error::new(ErrorKind::Limit, parameter.error(complaint)));
                }
                storage.memory.as_ref().map(backend::Argument::Memory).ok_or_else(|| parameter.error("is empty"))
            }
        }
    }
}

impl<P: Platform> fmt::Debug for Program<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} on {})", self.kernel.name(), self.context.device())
    }
}
