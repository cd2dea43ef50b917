//! From one of Python's arguments to bytes or a buffer.
//!
//! The rules are in `devpick._program`, since they need NumPy. Calling Python would take half of a launch, so that is
//! skipped for a number that plainly fits, and for a buffer that those rules have lately accepted.

use crate::memory::{Memory, Storage};
use crate::{error::Result, held::Held, session::Session};
use devpick::{Access, DataType, Parameter, Scalar};
use pyo3::types::{PyBytes, PyFloat, PyInt};
use pyo3::{intern, prelude::*};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub enum Given {
    Value(SmallVec<[u8; 16]>),
    Buffer(Arc<Held<Storage>>),
}

/// For one parameter.
pub struct Converter {
    /// Returns a `Memory` or `bytes`, or raises.
    general: Py<PyAny>,
    /// Its type, if it is one number.
    scalar: Option<Scalar>,
    /// The serials of the last buffers. Two often take turns.
    accepted: [AtomicU64; 2],
}

impl Converter {
    pub fn new(parameter: &Parameter, general: Py<PyAny>) -> Self {
        let is_number = parameter.access == Access::Uniform && matches!(parameter.ty, Some(DataType::Scalar(_)));
        Self { general, scalar: parameter.layout.scalar.filter(|_| is_number), accepted: Default::default() }
    }

    pub fn convert(&self, parameter: &Parameter, session: &Arc<Session>, value: &Bound<PyAny>) -> Result<Given> {
        if let Some(bytes) = self.plain_number(value) {
            return Ok(Given::Value(bytes));
        }
        let is_accepted =
            |memory: &Bound<Memory>| self.accepted.iter().any(|it| it.load(Relaxed) == memory.get().serial);
        let known = (parameter.access != Access::Uniform).then(|| value.getattr(intern!(value.py(), "_memory")).ok());
        let memory = match known.flatten().and_then(|memory| memory.cast_into().ok()).filter(is_accepted) {
            Some(memory) => memory,
            None => {
                let converted = self.general.bind(value.py()).call1((value,))?;
                if let Ok(bytes) = converted.cast::<PyBytes>() {
                    return Ok(Given::Value(bytes.as_bytes().into()));
                }
                let memory = converted.cast_into::<Memory>().map_err(PyErr::from)?;
                self.accepted[1].store(self.accepted[0].swap(memory.get().serial, Relaxed), Relaxed);
                memory
            }
        };
        match Arc::ptr_eq(&memory.get().session, session) {
            true => Ok(Given::Buffer(memory.get().storage.clone())),
            false => Err(parameter.error("was given a buffer of another context").into()),
        }
    }

    fn plain_number(&self, value: &Bound<PyAny>) -> Option<SmallVec<[u8; 16]>> {
        let (float, integer) = (|| value.cast_exact::<PyFloat>().ok(), || value.cast_exact::<PyInt>().ok());
        Some(match self.scalar? {
            Scalar::F32 => Some(float()?.value() as f32).filter(|x| x.is_finite())?.to_ne_bytes()[..].into(),
            Scalar::F64 => float()?.value().to_ne_bytes()[..].into(),
            Scalar::I32 => integer()?.extract::<i32>().ok()?.to_ne_bytes()[..].into(),
            Scalar::U32 => integer()?.extract::<u32>().ok()?.to_ne_bytes()[..].into(),
            _ => return None,
        })
    }
}
