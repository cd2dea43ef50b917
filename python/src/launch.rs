//! A compiled kernel, and the way from Python's arguments to a launch.

use crate::device::{Erased, Passed};
use crate::error::Result;
use crate::held::Held;
use crate::memory::{Memory, Storage};
use crate::session::{BRIEF_OPERATIONS, Blocks, Context, Session};
use devpick::{Access, Grid, Kernel, Parameter};
use pyo3::types::{PyBytes, PyDict, PyTuple};
use pyo3::{prelude::*, pybacked::PyBackedStr};
use smallvec::SmallVec;
use std::sync::Arc;

#[pyclass(frozen, module = "devpick._native")]
pub struct Program {
    compiled: Arc<(Held<Erased>, Kernel)>,
    session: Arc<Session>,
    /// For each parameter, what makes a `Memory` or `bytes` of an argument, if its dtype is right.
    converters: Vec<Py<PyAny>>,
}

enum Given {
    Value(SmallVec<[u8; 16]>),
    Buffer(Arc<Held<Storage>>),
}

/// A parameter by its place, or else a name that the library will refuse.
type Arguments = SmallVec<[(std::result::Result<usize, String>, Given); 8]>;

#[pymethods]
impl Program {
    #[new]
    fn new(py: Python, context: &Context, kernel: &crate::kernel::Kernel, converters: Vec<Py<PyAny>>) -> Result<Self> {
        let (session, kernel) = (context.0.clone(), kernel.0.clone());
        let (program, kernel) =
            session.perform(py, Blocks::Always, false, |device| Ok((device.compile(&kernel)?, kernel)))?;
        Ok(Self { compiled: Arc::new((session.reaper.hold(program), kernel)), session, converters })
    }

    fn launch(
        &self,
        extent: (usize, usize, usize),
        counts_groups: bool,
        positional: &Bound<PyTuple>,
        named: &Bound<PyDict>,
    ) -> Result<()> {
        let (py, signature, extent) = (named.py(), self.compiled.1.signature(), <[usize; 3]>::from(extent));
        if positional.len() > signature.parameters.len() {
            signature.check_count(positional.len() + named.len())?;
        }
        let mut arguments = Arguments::new();
        for (place, value) in positional.iter().enumerate() {
            arguments.push((Ok(place), self.convert(place, value)?));
        }
        for (name, value) in named {
            let name: PyBackedStr = name.extract()?;
            arguments.push(match signature.parameters.iter().position(|parameter| parameter.name == *name) {
                Some(place) => (Ok(place), self.convert(place, value)?),
                None => (Err(name.to_string()), Given::Value(SmallVec::new())),
            });
        }
        let is_shared = check_sharing(&signature.parameters, &arguments)?;
        let grid = if counts_groups { Grid::groups(extent) } else { extent.into() };
        // Shared memory may wait for another library's work.
        let operations = if is_shared && !self.session.is_synchronous {
            f64::INFINITY
        } else {
            self.operations(extent, counts_groups)
        };
        let is_long = self.session.is_synchronous && operations >= BRIEF_OPERATIONS;
        let (compiled, blocks) = (self.compiled.clone(), if is_long { Blocks::Always } else { Blocks::Never });
        self.session.perform(py, blocks, is_shared, move |device| {
            let (program, kernel) = &*compiled;
            device.launch(program, grid, &mut lock_all(&kernel.signature().parameters, &arguments)?)
        })?;
        self.session.note_queued(py, operations)
    }
}

impl Program {
    fn convert(&self, place: usize, value: Bound<PyAny>) -> Result<Given> {
        let converted = self.converters[place].bind(value.py()).call1((value,))?;
        let Ok(memory) = converted.cast::<Memory>() else {
            return Ok(Given::Value(converted.cast::<PyBytes>().map_err(PyErr::from)?.as_bytes().into()));
        };
        match Arc::ptr_eq(&memory.get().session, &self.session) {
            true => Ok(Given::Buffer(memory.get().storage.clone())),
            false => {
                Err(self.compiled.1.signature().parameters[place].error("was given a buffer of another context").into())
            }
        }
    }

    /// The most that a launch can take, which is infinite unless the kernel's code shows it.
    fn operations(&self, extent: [usize; 3], counts_groups: bool) -> f64 {
        let (kernel, cost) = (&self.compiled.1, self.compiled.1.cost());
        let along = |(count, size): (usize, u32)| match counts_groups {
            true => count as f64 * f64::from(size),
            false => count as f64 + f64::from(size - 1),
        };
        let invocations: f64 = extent.into_iter().zip(kernel.signature().workgroup_size).map(along).product();
        let effort = cost.effort(0.0);
        let operations = 1.0 + effort.f32_operations + effort.f64_operations + effort.bytes;
        if cost.depends_on_data() || kernel.spec().parts().source.text.is_empty() {
            f64::INFINITY
        } else {
            invocations * operations
        }
    }
}

fn buffers<'a>(
    parameters: &'a [Parameter],
    arguments: &'a Arguments,
) -> impl Iterator<Item = (&'a Parameter, &'a Storage)> + Clone {
    arguments.iter().filter_map(|argument| match argument {
        (Ok(place), Given::Buffer(storage)) => Some((&parameters[*place], &***storage)),
        _ => None,
    })
}

/// What Rust's borrows would see to for memory that another library lent. Says whether there is any.
fn check_sharing(parameters: &[Parameter], arguments: &Arguments) -> devpick::Result<bool> {
    let shared =
        buffers(parameters, arguments).filter_map(|(it, storage)| Some((it, storage, storage.addresses.get()?)));
    for (written, storage, ours) in shared.clone().filter(|(it, ..)| it.access == Access::ReadWrite) {
        if storage.is_read_only {
            return Err(written.error("may be written, and was given a read-only array"));
        }
        let mut others = shared.clone().filter(|(other, ..)| !std::ptr::eq(*other, written));
        if let Some((other, ..)) = others.find(|(.., theirs)| ours.start < theirs.end && theirs.start < ours.end) {
            return Err(written.error(format_args!("may be written, and shares memory with `{}`", other.name)));
        }
    }
    Ok(shared.count() > 0)
}

fn lock_all<'a>(
    parameters: &'a [Parameter],
    arguments: &'a Arguments,
) -> devpick::Result<SmallVec<[(&'a str, Passed<'a>); 8]>> {
    let lock = |(place, given): &'a (std::result::Result<usize, String>, Given)| {
        let parameter = match place {
            Ok(place) => &parameters[*place],
            Err(name) => return Ok((name.as_str(), Passed::Value(&[]))),
        };
        let passed = match (given, parameter.access) {
            (Given::Value(bytes), _) => Some(Passed::Value(bytes)),
            (Given::Buffer(storage), Access::ReadWrite) => storage.buffer.try_write().ok().map(Passed::Written),
            (Given::Buffer(storage), _) => storage.buffer.try_read().ok().map(Passed::Read),
        };
        let aliased = || parameter.error("was given a buffer that is passed twice, and may be written");
        Ok((parameter.name.as_str(), passed.ok_or_else(aliased)?))
    };
    arguments.iter().map(lock).collect()
}
