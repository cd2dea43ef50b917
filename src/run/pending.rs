use super::{Context, failures::Place, observer::Call};
use crate::{Auto, ErrorKind, Platform, Result};
use devpick_core::backend::{Context as _, Fence};
use devpick_core::fail;
use devpick_host::fork::ProcessBound;
use std::task::{self, Poll};
use std::{fmt, pin::Pin, sync::Arc};

/// A fence, and what makes the result once it has been waited for.
pub(super) type Started<T> = (Arc<dyn Fence>, Box<dyn FnOnce() -> Result<T> + Send + Sync>);

/// A result that the device is still working on: that of [`Slice::download`](crate::Slice::download), or of
/// [`Context::fence`].
///
/// The work is under way whether or not anybody asks. `.await` it on any executor, look at [`Pending::is_ready`] once
/// a frame, or block with [`Pending::wait`]. It borrows nothing, and waits for nothing that was queued after it. It may
/// be dropped at any time, since a later wait also reports a failure that nobody has heard of.
///
/// ```
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// let mut values = context.upload(&[1u32, 2])?;
/// let before = values.download();
/// values.fill(7)?;
/// assert_eq!(pollster::block_on(before)?, [1, 2]);
/// # Ok::<(), devpick::Error>(())
/// ```
#[must_use = "it does not block: `.await` it, or call `wait`"]
pub struct Pending<T, P: Platform = Auto> {
    /// `None` once the result has been taken. Declared first, to be dropped before its context.
    started: Option<Result<ProcessBound<Started<T>>>>,
    place: Place,
    /// Tells whether a kernel has been launched since it was made.
    ticket: u64,
    context: Context<P>,
}

impl<P: Platform> Context<P> {
    /// The end of the work that has been queued so far. It is [`Context::finish`] without the blocking.
    pub fn fence(&self) -> Pending<(), P> {
        Pending::start(self, "a fence", || {
            let fence = self.observed(self.observer(), Call::Write, || self.backend()?.fence())?;
            Ok((fence.into(), Box::new(|| Ok(()))))
        })
    }
}

impl<T, P: Platform> Pending<T, P> {
    pub(super) fn start(context: &Context<P>, what: &str, start: impl FnOnce() -> Result<Started<T>>) -> Self {
        let ticket = context.ticket();
        let started = context.sequences().refuse_while_recording(what).and_then(|()| start());
        let place = context.failures().map(|failures| match &started {
            Ok((fence, _)) => failures.open(fence),
            // One that was merely refused stood for no work.
            Err(error) if matches!(error.kind(), ErrorKind::Argument | ErrorKind::OutOfMemory) => failures.keep(Ok(())),
            Err(error) => failures.keep(Err(error.clone())),
        });
        let started = Some(started.map(|started| context.bound_to_process(started)));
        Self { started, place: place.unwrap_or_default(), ticket, context: context.clone() }
    }

    /// Whether [`Pending::wait`] would return at once, with the result or with a failure.
    pub fn is_ready(&self) -> bool {
        self.fence().is_none_or(|fence| fence.is_signaled())
    }

    /// Blocks until the result is there.
    pub fn wait(mut self) -> Result<T> {
        self.take()
    }

    fn fence(&self) -> Option<&Arc<dyn Fence>> {
        Some(&self.started.as_ref()?.as_ref().ok()?.get().ok()?.0)
    }

    fn take(&mut self) -> Result<T> {
        let Some(started) = self.started.take() else { fail!(Argument, "the result has been taken already") };
        let (context, started) = (&self.context, started.and_then(ProcessBound::into_inner));
        let waited = started.and_then(|(fence, conclude)| {
            context.watcher()?.forget(&fence);
            context.observed(context.observer(), Call::Write, || fence.wait())?;
            // With nothing launched since, the kernels are done, and not to be blamed for a later crash.
            let call = if context.has_launched_since(self.ticket) { Call::Write } else { Call::Wait };
            context.observed(context.observer(), call, || Ok(conclude))
        });
        context.collect_times(0);
        context.noting_loss(context.failures()?.close(self.place)).and(waited).and_then(|conclude| conclude())
    }
}

impl<T, P: Platform> Future for Pending<T, P> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<T>> {
        match (self.fence(), self.context.watcher()) {
            (Some(fence), Ok(watcher)) if !fence.is_signaled() => {
                watcher.wake_when_signaled(fence, task.waker());
                Poll::Pending
            }
            _ => Poll::Ready(self.take()),
        }
    }
}

impl<T, P: Platform> Drop for Pending<T, P> {
    fn drop(&mut self) {
        if let (Some(fence), Ok(watcher)) = (self.fence(), self.context.watcher()) {
            watcher.forget(fence);
        }
    }
}

impl<T, P: Platform> fmt::Debug for Pending<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pending({} on {})", if self.is_ready() { "ready" } else { "not ready" }, self.context.device())
    }
}
