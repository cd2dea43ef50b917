use super::observer::Call;
use super::step::{Held, Step};
use super::{Context, element::element_of, loaded::Code};
use crate::{Access, Auto, Platform, Pod, Result};
use devpick_core::backend::{Context as _, Recording};
use devpick_core::fail;
use devpick_host::{distinct, fork::ProcessBound};
use std::{fmt, sync::Arc};

/// Launches and copies that were checked once, to be run many times. [`Context::record`] makes one.
///
/// It keeps its buffers and programs alive, and does not borrow them: between runs, they can be read, written and
/// launched on as ever. A run is never interleaved with another thread's call on one of those buffers.
///
/// ```
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// # let scale = context.compile(&kernel)?;
/// let mut values = context.upload(&[1.0f32, 2.0])?;
/// let mut thrice = context.record(|| (0..3).try_for_each(|_| scale.launch(2, (2.0f32, &mut values))))?;
/// thrice.run()?;
/// assert_eq!(values.to_vec()?, [8.0, 16.0]);
/// thrice.set("factor", 0.5f32)?;
/// thrice.run()?;
/// assert_eq!(values.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), devpick::Error>(())
/// ```
pub struct Sequence<P: Platform = Auto> {
    /// What the backend made of the steps, if it does. Declared first, to be dropped before what it refers to.
    recording: Option<ProcessBound<Recording>>,
    /// Whether a uniform has changed since.
    is_stale: bool,
    steps: Vec<Step<P>>,
    /// Each that the steps launch.
    programs: Vec<Arc<Code<P>>>,
    context: Context<P>,
}

impl<P: Platform> Context<P> {
    /// Makes a [`Sequence`] of the launches, copies, fills and writes that `work` makes on this context and thread.
    ///
    /// Each is checked as usual, and none is run. A buffer that `work` makes holds zeros until the first run. Whatever
    /// would wait for the device, such as a read, is an error there.
    pub fn record(&self, work: impl FnOnce() -> Result<()>) -> Result<Sequence<P>> {
        let steps = self.sequences().record(work)?;
        let launches =
            steps.iter().filter_map(|step| if let Step::Launch(it) = step { Some(&it.program.code) } else { None });
        let programs = distinct(launches);
        let mut sequence = Sequence { recording: None, is_stale: true, steps, programs, context: self.clone() };
        sequence.prepare().map(|()| sequence)
    }
}

impl<P: Platform> Sequence<P> {
    /// Queues every step, as one CUDA graph or in the cheapest way that the backend has. It does not wait for them.
    ///
    /// While another sequence is being recorded, this adds the steps to that one.
    pub fn run(&mut self) -> Result<()> {
        if self.context.sequences().is_recording() {
            return self.steps.iter().try_for_each(|step| step.share().submit(&self.context));
        }
        self.prepare()?;
        let (is_watched, context) = (self.is_watched(), &self.context);
        let _turn = context.sequences().turn_to_replay();
        let Some(recording) = self.recording.as_mut().filter(|_| !is_watched) else {
            // SAFETY: every buffer of the steps is marked as recorded, so the turn keeps all other calls from it.
            return self.steps.iter().try_for_each(|step| unsafe { step.queue(context) });
        };
        let (backend, recording) = (context.backend()?, recording.get_mut()?);
        let observers = || self.programs.iter().filter_map(|program| program.observer());
        observers().for_each(|observer| observer.before(Call::Launch));
        context.note_launch();
        // SAFETY: as above, and the steps keep their memory and programs alive.
        let outcome = context.noting_loss(unsafe { backend.replay(recording) });
        observers().for_each(|observer| observer.after(Call::Launch, outcome.as_ref().err()));
        outcome
    }

    /// Gives a new value to the uniform of this name, in every launch that has one. Runs that are queued keep the old.
    pub fn set<T: Pod>(&mut self, name: &str, value: T) -> Result<()> {
        self.set_where(None, name, &value)
    }

    /// As [`Sequence::set`], in one launch only. Launches are counted from zero, without those of an empty grid.
    ///
    /// Those that a method such as [`Slice::sort`](crate::Slice::sort) makes count too, and differ between devices.
    pub fn set_in<T: Pod>(&mut self, launch: usize, name: &str, value: T) -> Result<()> {
        self.set_where(Some(launch), name, &value)
    }

    fn set_where<T: Pod>(&mut self, only: Option<usize>, name: &str, value: &T) -> Result<()> {
        let launches =
            self.steps.iter_mut().filter_map(|step| if let Step::Launch(it) = step { Some(it) } else { None });
        let mut places = Vec::new();
        for launch in launches.skip(only.unwrap_or(0)).take(only.map_or(usize::MAX, |_| 1)) {
            let pairs = launch.program.kernel.signature().parameters.iter().zip(&mut launch.arguments);
            for (parameter, held) in pairs.filter(|(parameter, _)| parameter.name == name) {
                let Held::Value(bytes) = held else { continue };
                parameter.check_type(Access::Uniform, element_of::<T>())?;
                parameter.check_size(size_of::<T>() as u64)?;
                places.push(bytes);
            }
        }
        match only {
            None if places.is_empty() => fail!(Argument, "no launch of the sequence has a uniform `{name}`"),
            Some(launch) if places.is_empty() => {
                fail!(Argument, "the sequence has no launch {launch} with a uniform `{name}`")
            }
            _ => {}
        }
        for place in places.into_iter().filter(|place| *place != bytemuck::bytes_of(value)) {
            bytemuck::bytes_of(value).clone_into(place);
            self.is_stale = true;
        }
        Ok(())
    }

    /// Whether something must see each step by itself.
    fn is_watched(&self) -> bool {
        self.context.profile().is_on() || self.programs.iter().any(|program| program.is_watched())
    }

    /// The backend chooses each launch's form again, since a new count may need the bounds checks that the old did not.
    fn prepare(&mut self) -> Result<()> {
        if !self.is_stale || self.is_watched() || self.steps.is_empty() {
            return Ok(());
        }
        let bound = self.steps.iter().map(Step::bound).collect::<Result<Vec<_>>>()?;
        let commands = self.steps.iter().zip(&bound).filter_map(|(step, bound)| step.command(bound).transpose());
        let (commands, backend) = (commands.collect::<Result<Vec<_>>>()?, self.context.backend()?);
        let previous = self.recording.take().map(ProcessBound::into_inner).transpose()?;
        // SAFETY: each step has passed its checks, and a new value only those of its uniform.
        let record = || unsafe { backend.record(&commands, previous) };
        let recording = self.context.observed(self.context.observer(), Call::Write, record)?;
        (self.recording, self.is_stale) = (recording.map(|recording| self.context.bound_to_process(recording)), false);
        Ok(())
    }
}

impl<P: Platform> fmt::Debug for Sequence<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sequence({} steps on {})", self.steps.len(), self.context.device())
    }
}
