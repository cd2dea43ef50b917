//! An opened device, which Python's threads take turns at.
//!
//! Python has no borrow checker, so each call has the whole context to itself. A call that may block for long goes to
//! [another thread](crate::wait), and takes its turn along. One that cannot stays on the caller's, with the GIL
//! released, so that a launch costs no change of thread.

use crate::device::{Device, Fence};
use crate::memory::{Memory, PyBytesOf, Storage};
use crate::{cuda, dlpack::Tensor, error::Result, wait};
use devpick::{Backend, RawContext};
use devpick_host::lock;
use pyo3::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{any::Any, ops::Deref, thread};

/// No more than twice this many launches are queued, which is too few for a driver to block on.
const LAUNCHES_PER_FENCE: u32 = 256;

pub struct Session {
    pub device: Held<Box<dyn Device>>,
    /// Whether a launch runs to its end before it returns, as on the CPU and the mock.
    pub is_synchronous: bool,
    /// The stream of another library that shared CUDA memory is ordered with.
    partner: Mutex<Option<usize>>,
    is_taken: AtomicBool,
    backlog: Held<Mutex<Backlog>>,
}

/// The launches that nobody has waited for.
#[derive(Default)]
struct Backlog {
    launches: u64,
    /// Of those, how many are known to have ended.
    finished: u64,
    fence: Option<Box<dyn Fence>>,
}

/// Something of a device. Freeing it may wait for a kernel, so after an interrupt that is left to a thread of its own.
pub struct Held<T: Send + 'static> {
    value: Option<T>,
    was_interrupted: Arc<AtomicBool>,
}

/// The right to use the session, which unlike a mutex's guard can go to another thread.
struct Turn(Arc<Session>);

#[derive(Clone, Copy, PartialEq)]
pub enum Blocks {
    Never,
    BehindLaunches,
    Always,
}

impl Session {
    pub fn hold<T: Send>(&self, value: T) -> Held<T> {
        Held { value: Some(value), was_interrupted: self.device.was_interrupted.clone() }
    }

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
        let may_block = blocks == Blocks::Always || blocks == Blocks::BehindLaunches && self.is_busy();
        let job = move || match (partner, turn.0.real()) {
            (Some(partner), Some(context)) => cuda::ordered(context, partner, || job(&**turn.0.device)),
            _ => job(&**turn.0.device),
        };
        match may_block || partner == Some(None) {
            true => Ok(self.noting_interrupt(wait::interruptibly(py, job))??),
            false => Ok(py.detach(job)?),
        }
    }

    /// Notes a launch, and now and then waits for earlier ones, since a wait inside the driver could not be interrupted.
    pub fn pace(self: &Arc<Self>, py: Python) -> Result<()> {
        let mut backlog = lock(&self.backlog);
        backlog.launches += u64::from(!self.is_synchronous);
        if self.is_synchronous || !(backlog.launches - backlog.finished).is_multiple_of(LAUNCHES_PER_FENCE.into()) {
            return Ok(());
        }
        drop(backlog);
        let next = self.fence(py)?;
        let earlier = lock(&self.backlog).fence.replace(next);
        earlier.map_or(Ok(()), |fence| self.wait_for(py, fence))
    }

    /// Waits for all queued work.
    pub fn finish(self: &Arc<Self>, py: Python) -> Result<()> {
        let launches = lock(&self.backlog).launches;
        self.wait_for(py, self.fence(py)?)?;
        let mut backlog = lock(&self.backlog);
        backlog.finished = backlog.finished.max(launches);
        self.device.was_interrupted.store(false, SeqCst);
        Ok(())
    }

    /// Makes sure that a read will wait for no kernel.
    pub fn settle(self: &Arc<Self>, py: Python) -> Result<()> {
        if self.is_busy() { self.finish(py) } else { Ok(()) }
    }

    fn is_busy(&self) -> bool {
        let backlog = lock(&self.backlog);
        backlog.finished < backlog.launches
    }

    fn fence(self: &Arc<Self>, py: Python) -> Result<Box<dyn Fence>> {
        self.perform(py, Blocks::Never, false, |device| Ok(device.fence()))
    }

    fn wait_for(&self, py: Python, fence: Box<dyn Fence>) -> Result<()> {
        let mut fence = self.hold(fence);
        self.noting_interrupt(wait::until(py, || fence.is_ready()))?;
        Ok(py.detach(|| fence.value.take().map_or(Ok(()), Fence::wait))?)
    }

    fn take_turn(self: &Arc<Self>, py: Python) -> PyResult<Turn> {
        let take = || !self.is_taken.swap(true, SeqCst);
        if !take() {
            wait::until(py, take)?;
        }
        Ok(Turn(self.clone()))
    }

    fn noting_interrupt<T>(&self, outcome: PyResult<T>) -> PyResult<T> {
        outcome.inspect_err(|_| self.device.was_interrupted.store(true, SeqCst))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.is_taken.store(false, SeqCst);
    }
}

impl<T: Send> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("it is taken only at the end")
    }
}

impl<T: Send> Drop for Held<T> {
    fn drop(&mut self) {
        if let Some(value) = self.value.take().filter(|_| self.was_interrupted.load(SeqCst)) {
            _ = thread::Builder::new().spawn(move || drop(value));
        }
    }
}

#[pyclass(frozen, module = "devpick._native")]
pub struct Context(pub Arc<Session>);

impl Context {
    pub fn new(device: Box<dyn Device>) -> Self {
        let is_mock = !(&*device as &dyn Any).is::<devpick::Context>();
        let was_interrupted = Arc::<AtomicBool>::default();
        Self(Arc::new(Session {
            is_synchronous: is_mock || device.descriptor().backend == Backend::Native && !device.is_in_worker(),
            backlog: Held { value: Some(Mutex::default()), was_interrupted: was_interrupted.clone() },
            device: Held { value: Some(device), was_interrupted },
            partner: Mutex::default(),
            is_taken: false.into(),
        }))
    }
}

#[pymethods]
impl Context {
    #[getter]
    fn decision(&self) -> String {
        crate::picker::describe(self.0.device.decision()).to_string()
    }

    /// Whether a kernel's crash spares this process.
    #[getter]
    fn is_isolated(&self) -> bool {
        self.0.device.is_in_worker() || self.0.real().is_none()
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

    fn zeros(&self, py: Python, bytes: usize) -> Result<Memory> {
        let buffer = self.0.perform(py, Blocks::BehindLaunches, false, move |device| device.zeros(bytes))?;
        Ok(Memory::new(&self.0, Storage::of(buffer)))
    }

    fn upload(&self, py: Python, data: PyBytesOf) -> Result<Memory> {
        let upload = move |device: &dyn Device| Ok((device.upload(data.bytes()), data));
        Ok(Memory::new(&self.0, Storage::of(self.0.perform(py, Blocks::BehindLaunches, false, upload)?.0?)))
    }

    fn borrow(&self, tensor: &Tensor) -> Option<Memory> {
        tensor.lend_to(&self.0).map(|storage| Memory::new(&self.0, storage))
    }

    fn finish(&self, py: Python) -> Result<()> {
        self.0.finish(py)
    }
}
