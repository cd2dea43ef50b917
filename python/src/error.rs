//! The library's errors as the exceptions of `devpick._errors`, and back.

use devpick::Error;
use pyo3::prelude::*;
use serde_json::{Value, json};

pub type Result<T> = std::result::Result<T, Failure>;

/// Becomes an exception only once the GIL is held.
pub enum Failure {
    Library(Error),
    Python(PyErr),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let error = match failure {
            Failure::Library(error) => error,
            Failure::Python(error) => return error,
        };
        Python::attach(|py| {
            let make =
                || py.import("devpick._errors")?.call_method1("make", (error.to_string(), json!(error).to_string()));
            make().map_or_else(|failure| failure, Self::from_value)
        })
    }
}

/// The error that an exception stands for, if it is one of ours.
pub fn cause_of(py: Python, exception: &PyErr) -> Option<Error> {
    let kind = py.import("devpick._errors").and_then(|errors| errors.call_method1("kind_of", (exception.value(py),)));
    let kind = serde_json::from_value(Value::String(kind.ok()?.extract().ok()?)).ok()?;
    Some(Error::new(kind, exception.value(py)))
}
