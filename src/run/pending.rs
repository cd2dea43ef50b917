use super::{Context, observer::Call};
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
/// be dropped at any time, and a failure that it would have reported then goes to the next wait.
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
    context: Context<P>,
}

impl<P: Platform> Context<P> {
    /// The end of the work that has been queued so far. It is [`Context::finish`] without the blocking.
    pub fn fence(&self) -> Pending<(), P> {
        let (context, ticket) = (self.clone(), self.ticket());
        let fence = || self.observed(self.observer(), Call::Write, || self.backend()?.fence());
        let conclude = move || {
            let call = if context.has_launched_since(ticket) { Call::Write } else { Call::Wait };
            context.observed(context.observer(), call, || Ok(()))
        };
        let fence = self.sequences().refuse_while_recording("a fence").and_then(|()| fence());
        Pending::new(self, fence.map(|fence| (fence.into(), Box::new(conclude) as _)))
    }
}

impl<T, P: Platform> Pending<T, P> {
    pub(super) fn new(context: &Context<P>, started: Result<Started<T>>) -> Self {
        Self { started: Some(started.map(|started| context.bound_to_process(started))), context: context.clone() }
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
        let (context, (fence, conclude)) = (&self.context, started?.into_inner()?);
        let watcher = context.watcher()?;
        watcher.forget(&fence);
        let outcome = context.observed(context.observer(), Call::Write, || fence.wait());
        context.collect_times(0);
        context.noting_loss(watcher.take_failure()).and(outcome).and_then(|()| conclude())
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
        let (Some(started), Ok(watcher)) = (self.started.take(), self.context.watcher()) else { return };
        match started.and_then(ProcessBound::into_inner) {
            Ok((fence, _)) => watcher.abandon(fence),
            // One that was merely refused stood for no work.
            Err(error) if matches!(error.kind(), ErrorKind::Argument | ErrorKind::OutOfMemory) => {}
            Err(error) => watcher.keep(Err(error)),
        }
    }
}

impl<T, P: Platform> fmt::Debug for Pending<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pending({} on {})", if self.is_ready() { "ready" } else { "not ready" }, self.context.device())
    }
}
