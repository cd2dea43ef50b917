//! `devpick._native`: the library as Python's objects can hold it.
//!
//! It knows bytes, and the modules in `../devpick` know NumPy. What is particular to Python is here: Rust's borrows
//! become locks, waits can be interrupted, and memory is shared through DLPack. Records cross over as JSON.

mod algorithms;
mod convert;
mod cuda;
mod device;
mod dlpack;
mod error;
mod held;
mod kernel;
mod launch;
mod memory;
mod mock;
mod picker;
mod session;
mod wait;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use crate::error::Result;
    use devpick::settings::{Scope, save_choice};
    use pyo3::prelude::*;
    use std::{ffi::OsString, path::PathBuf};

    #[pymodule_export]
    use crate::{
        dlpack::Tensor, kernel::Kernel, launch::Program, memory::Memory, mock::Mock, picker::Picker, session::Context,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| devpick_cli::main(&arguments))
    }

    #[pyfunction]
    fn set_helper(program: PathBuf, arguments: Vec<OsString>) {
        devpick::isolate::set_helper(program, arguments);
    }

    #[pyfunction]
    fn prepare_for_exit(py: Python) -> PyResult<()> {
        crate::held::prepare_for_exit(py)
    }

    #[pyfunction]
    fn save(py: Python, selector: &str, application: Option<&str>, kernel: Option<&str>) -> Result<PathBuf> {
        let (scope, selector) = (Scope::new(application, kernel), selector.parse()?);
        Ok(crate::wait::interruptibly(py, move || save_choice(&scope, &selector))??)
    }
}
