//! An opened device, which Python's threads take turns at.
//!
//! Python has no borrow checker, so each call has the whole context to itself. A call that may block for long goes to
//! [another thread](crate::wait), and takes its turn along. One that cannot stays on the caller's, with the GIL
//! released, so that a launch costs no change of thread.

use crate::device::{Device, Fence};
use crate::held::{Held, Reaper};
use crate::memory::{Memory, PyBytesOf, Storage};
use crate::{cuda, dlpack::Tensor, error::Result, wait};
use devpick::{Backend, Error, ErrorKind, RawContext};
use devpick_host::{fork::Generation, lock};
use pyo3::prelude::*;
use std::any::Any;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

/// No more than twice this many calls are queued, which is too few for a driver to block on.
const CALLS_PER_FENCE: u32 = 256;

/// What a processor gets through before Ctrl-C would seem ignored. The mock takes about a second.
pub const BRIEF_OPERATIONS: f64 = 1e8;

pub struct Session {
    backlog: Held<Mutex<Backlog>>,
    pub device: Held<Box<dyn Device>>,
    /// Whether a launch runs to its end before it returns, as on the CPU and the mock.
    pub is_synchronous: bool,
    /// The stream of another library that shared CUDA memory is ordered with.
    partner: Mutex<Option<usize>>,
    /// The process whose thread has the turn.
    taken_by: Mutex<Option<Generation>>,
    /// The one thread that may use it, once its contents are moving to a worker.
    mover: Mutex<Option<ThreadId>>,
    pub reaper: Arc<Reaper>,
}

#[derive(Default)]
struct Backlog {
    /// The most that has been queued since the last wait.
    operations: f64,
    /// The calls that have queued work since that stopped being brief.
    calls: u64,
    fence: Option<Box<dyn Fence>>,
}

/// The right to use the session, which unlike a mutex's guard can go to another thread.
struct Turn(Arc<Session>);

#[derive(Clone, Copy, PartialEq)]
pub enum Blocks {
    Never,
    BehindQueuedWork,
    Always,
}

impl Session {
    /// `None` for a mock.
    pub fn real(&self) -> Option<&devpick::Context> {
        (&**self.device as &dyn Any).downcast_ref()
    }

    /// Runs a job in its turn. If it uses memory that is shared, it is ordered with other libraries' work.
    pub fn perform<T: Send + 'static>(
        self: &Arc<Self>,
        py: Python,
        blocks: Blocks,
        is_shared: bool,
        job: impl FnOnce(&dyn Device) -> devpick::Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.take_turn(py)?;
        let partner = (is_shared && self.device.descriptor().backend == Backend::Cuda).then(|| *lock(&self.partner));
        let may_block = match blocks {
            Blocks::Never => partner == Some(None),
            Blocks::BehindQueuedWork => partner.is_some() || self.reaper.is_busy.load(SeqCst),
            Blocks::Always => true,
        };
        let job = move || match (partner, turn.0.real()) {
            (Some(partner), Some(context)) => cuda::ordered(context, partner, || job(&**turn.0.device)),
            _ => job(&**turn.0.device),
        };
        match may_block {
            true => Ok(wait::interruptibly(py, job).inspect_err(|_| self.reaper.is_busy.store(true, SeqCst))??),
            false => Ok(py.detach(job)?),
        }
    }

    /// Notes that at most so much work was queued. Once that is more than brief, it now and then waits for earlier work,
    /// since a wait inside the driver could not be interrupted.
    pub fn note_queued(self: &Arc<Self>, py: Python, operations: f64) -> Result<()> {
        let mut backlog = lock(&self.backlog);
        backlog.operations += operations;
        if self.is_synchronous || backlog.operations < BRIEF_OPERATIONS {
            return Ok(());
        }
        backlog.calls += 1;
        self.reaper.is_busy.store(true, SeqCst);
        if !backlog.calls.is_multiple_of(CALLS_PER_FENCE.into()) || lock(&self.mover).is_some() {
            return Ok(());
        }
        drop(backlog);
        let next = self.fence(py)?;
        let earlier = lock(&self.backlog).fence.replace(next);
        earlier.map_or(Ok(()), |fence| self.wait_for(py, fence))
    }

    /// Waits for all queued work.
    pub fn finish(self: &Arc<Self>, py: Python) -> Result<()> {
        let (calls, is_brief) = (lock(&self.backlog).calls, !self.reaper.is_busy.load(SeqCst));
        // The driver's own wait is quicker than a fence.
        match is_brief {
            true => self.perform(py, Blocks::BehindQueuedWork, false, |device| device.finish())?,
            false => self.wait_for(py, self.fence(py)?)?,
        }
        let mut backlog = lock(&self.backlog);
        if backlog.calls == calls {
            backlog.operations = 0.0;
            self.reaper.is_busy.store(false, SeqCst);
        }
        Ok(())
    }

    /// Makes sure that a read will not wait for long.
    pub fn settle(self: &Arc<Self>, py: Python) -> Result<()> {
        if self.reaper.is_busy.load(SeqCst) { self.finish(py) } else { Ok(()) }
    }

    fn fence(self: &Arc<Self>, py: Python) -> Result<Box<dyn Fence>> {
        self.perform(py, Blocks::Never, false, |device| Ok(device.fence()))
    }

    fn wait_for(&self, py: Python, fence: Box<dyn Fence>) -> Result<()> {
        let fence = self.reaper.hold(fence);
        wait::until(py, || fence.is_ready())?;
        Ok(py.detach(|| fence.into_inner().wait())?)
    }

    fn take_turn(self: &Arc<Self>, py: Python) -> Result<Turn> {
        let take = || {
            let mut holder = lock(&self.taken_by);
            holder.is_none().then(|| *holder = Some(Generation::current())).is_some()
        };
        if !take() {
            // In a forked child, the thread that had the turn is gone.
            lock(&self.taken_by).map_or(Ok(()), Generation::check)?;
            wait::until(py, take)?;
        }
        let turn = Turn(self.clone());
        if lock(&self.mover).is_some_and(|mover| mover != thread::current().id()) {
            let cause = "another thread is moving this context to a worker for a C kernel: open it with `isolate=True`";
            return Err(Error::new(ErrorKind::Cancelled, cause).into());
        }
        Ok(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *lock(&self.0.taken_by) = None;
    }
}

#[pyclass(frozen, module = "devpick._native")]
pub struct Context(pub Arc<Session>);

impl Context {
    pub fn new(device: Box<dyn Device>) -> Self {
        let (is_mock, reaper) = (!(&*device as &dyn Any).is::<devpick::Context>(), Arc::<Reaper>::default());
        Self(Arc::new(Session {
            is_synchronous: is_mock || device.descriptor().backend == Backend::Native && !device.is_in_worker(),
            backlog: reaper.hold(Mutex::default()),
            device: reaper.hold(device),
            partner: Mutex::default(),
            taken_by: Mutex::default(),
            mover: Mutex::default(),
            reaper,
        }))
    }
}

#[pymethods]
impl Context {
    #[getter]
    fn decision(&self) -> String {
        crate::picker::describe(self.0.device.decision()).to_string()
    }

    #[getter]
    fn is_in_worker(&self) -> bool {
        self.0.device.is_in_worker()
    }

    #[getter]
    fn is_mock(&self) -> bool {
        self.0.real().is_none()
    }

    /// Where its memory is in DLPack's terms, if that can be shared.
    #[getter]
    pub fn dlpack_device(&self) -> Option<(i32, i32)> {
        crate::dlpack::place_of(&self.0)
    }

    #[getter]
    fn cuda_stream(&self) -> Option<usize> {
        let RawContext::Cuda { stream, .. } = self.0.real()?.raw() else { return None };
        Some(stream.cu_stream().addr())
    }

    /// The caller has the handle from a stream, which it keeps alive.
    fn order_with(&self, stream: Option<usize>) {
        *lock(&self.0.partner) = stream;
    }

    /// Keeps other threads out, whose work would otherwise be lost.
    fn set_moving(&self, is_moving: bool) {
        *lock(&self.0.mover) = is_moving.then(|| thread::current().id());
    }

    fn zeros(&self, py: Python, bytes: usize) -> Result<Memory> {
        let buffer = self.0.perform(py, Blocks::BehindQueuedWork, false, move |device| device.zeros(bytes))?;
        Ok(Memory::new(&self.0, Storage::of(buffer)))
    }

    fn upload(&self, py: Python, data: PyBytesOf) -> Result<Memory> {
        let upload = move |device: &dyn Device| Ok((device.upload(data.bytes()), data));
        Ok(Memory::new(&self.0, Storage::of(self.0.perform(py, Blocks::BehindQueuedWork, false, upload)?.0?)))
    }

    fn borrow(&self, tensor: &Tensor) -> Option<Memory> {
        tensor.lend_to(&self.0).map(|storage| Memory::new(&self.0, storage))
    }

    fn finish(&self, py: Python) -> Result<()> {
        self.0.finish(py)
    }
}
