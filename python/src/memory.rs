//! The bytes of a buffer.

use crate::algorithms::{Algorithm, Outcome, Reducer};
use crate::device::{Device, Erased};
use crate::dlpack::{self, Lender};
use crate::error::Result;
use crate::held::Held;
use crate::session::{Blocks, Session};
use devpick::{Error, ErrorKind};
use devpick_core::fail;
use pyo3::types::{PyBytes, PyCapsule};
use pyo3::{buffer::PyBuffer, exceptions::PyBufferError, prelude::*};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

pub struct Storage {
    /// Locked only within a turn of the session, so a lock that is taken means one buffer in two places of one call.
    pub buffer: RwLock<Erased>,
    /// Known once it has been lent or borrowed. A borrower's work may still be queued after its loan has ended.
    pub addresses: OnceLock<Range<u64>>,
    /// Each loan of it holds a clone.
    pub loans: Arc<()>,
    pub is_read_only: bool,
    /// Declared last, to outlive the buffer that lies in its memory.
    pub lender: Option<Arc<Lender>>,
}

impl Storage {
    pub fn of(buffer: Erased) -> Self {
        Self {
            buffer: buffer.into(),
            addresses: OnceLock::new(),
            loans: Arc::default(),
            is_read_only: false,
            lender: None,
        }
    }
}

/// A contiguous Python buffer. A job returns it, so that it is released where the GIL is at hand.
pub struct PyBytesOf(PyBuffer<u8>);

impl<'py> FromPyObject<'_, 'py> for PyBytesOf {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let buffer = PyBuffer::get(&object)?;
        buffer.is_c_contiguous().then_some(Self(buffer)).ok_or_else(|| PyBufferError::new_err("it is not contiguous"))
    }
}

impl PyBytesOf {
    pub fn bytes(&self) -> &[u8] {
        match self.0.len_bytes() {
            0 => &[],
            // SAFETY: the bytes stay until the buffer is released. A thread that changes them meanwhile changes only
            // what is copied, as it would for NumPy's own functions.
            bytes => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), bytes) },
        }
    }

    fn bytes_mut(&mut self) -> devpick::Result<&mut [u8]> {
        match self.0.len_bytes() {
            0 => Ok(&mut []),
            _ if self.0.readonly() => fail!(Argument, "the array is read-only"),
            // SAFETY: as in `bytes`, and they may be written.
            bytes => Ok(unsafe { std::slice::from_raw_parts_mut(self.0.buf_ptr().cast(), bytes) }),
        }
    }
}

#[pyclass(frozen, module = "devpick._native")]
pub struct Memory {
    pub storage: Arc<Held<Storage>>,
    pub session: Arc<Session>,
    /// No other has the same, and none has zero.
    pub serial: u64,
}

impl Memory {
    pub fn new(session: &Arc<Session>, storage: Storage) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        Self {
            storage: Arc::new(session.reaper.hold(storage)),
            session: session.clone(),
            serial: SERIALS.fetch_add(1, Relaxed),
        }
    }

    pub fn perform<T: Send + 'static>(
        &self,
        py: Python,
        blocks: Blocks,
        job: impl FnOnce(&dyn Device, &mut Erased) -> devpick::Result<T> + Send + 'static,
    ) -> Result<T> {
        let storage = self.storage.clone();
        self.session.perform(py, blocks, storage.addresses.get().is_some(), move |device| {
            job(device, &mut storage.buffer.write().unwrap_or_else(PoisonError::into_inner))
        })
    }

    fn apply(&self, py: Python, algorithm: Algorithm, scalar: &str) -> Result<Py<PyAny>> {
        let scalar = scalar.parse()?;
        let outcome =
            self.perform(py, Blocks::Always, move |device, buffer| device.apply(algorithm, scalar, buffer))?;
        if !matches!(outcome, Outcome::Number(_)) {
            self.session.note_queued(py, f64::INFINITY)?;
        }
        Ok(match outcome {
            Outcome::Number(bytes) => PyBytes::new(py, &bytes).into_any().unbind(),
            Outcome::Buffer(buffer) => Py::new(py, Self::new(&self.session, Storage::of(buffer)))?.into_any(),
            Outcome::InPlace => py.None(),
        })
    }

    fn check_writable(&self) -> devpick::Result<()> {
        if self.storage.is_read_only {
            fail!(Argument, "the buffer shares a read-only array");
        }
        Ok(())
    }
}

#[pymethods]
impl Memory {
    #[getter]
    fn is_shared(&self) -> bool {
        self.storage.lender.is_some() || Arc::strong_count(&self.storage.loans) > 1
    }

    fn read(&self, py: Python, mut into: PyBytesOf) -> Result<()> {
        self.session.settle(py)?;
        let read = move |device: &dyn Device, buffer: &mut _| Ok((device.read(buffer, into.bytes_mut()?), into));
        Ok(self.perform(py, Blocks::BehindQueuedWork, read)?.0?)
    }

    fn write(&self, py: Python, data: PyBytesOf) -> Result<()> {
        self.check_writable()?;
        Ok(self
            .perform(py, Blocks::BehindQueuedWork, move |device, buffer| {
                Ok((device.write(buffer, data.bytes()), data))
            })?
            .0?)
    }

    fn copy(&self, py: Python) -> Result<Self> {
        Ok(Self::new(
            &self.session,
            Storage::of(self.perform(py, Blocks::BehindQueuedWork, |device, buffer| device.duplicate(buffer))?),
        ))
    }

    fn reduce(&self, py: Python, reducer: &str, scalar: &str) -> Result<Py<PyAny>> {
        let reducer = match reducer {
            "sum" => Reducer::Sum,
            "min" => Reducer::Min,
            "max" => Reducer::Max,
            "argmin" => Reducer::ArgMin,
            "argmax" => Reducer::ArgMax,
            _ => return Err(Error::new(ErrorKind::Argument, format_args!("`{reducer}` is no reduction")).into()),
        };
        self.session.settle(py)?;
        self.apply(py, Algorithm::Reduce(reducer), scalar)
    }

    fn cumsum(&self, py: Python, scalar: &str) -> Result<Py<PyAny>> {
        self.apply(py, Algorithm::CumulativeSum, scalar)
    }

    fn sort(&self, py: Python, scalar: &str, row_length: usize) -> Result<()> {
        self.check_writable()?;
        self.apply(py, Algorithm::Sort { row_length }, scalar).map(drop)
    }

    fn export<'py>(
        &self,
        py: Python<'py>,
        shape: Vec<i64>,
        dtype: (u8, u8),
        is_versioned: bool,
        is_copy: bool,
    ) -> Result<Bound<'py, PyCapsule>> {
        dlpack::export(py, self, shape, dtype, is_versioned, is_copy)
    }
}
