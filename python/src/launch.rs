//! A compiled kernel, and the way from Python's arguments to a launch.

use crate::convert::{Converter, Given};
use crate::device::{Erased, Passed};
use crate::error::Result;
use crate::held::Held;
use crate::memory::Storage;
use crate::session::{BRIEF_OPERATIONS, Blocks, Context, Session};
use devpick::{Access, Grid, Kernel, Parameter};
use devpick_host::lock;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyString, PyTuple};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex};

/// The base of `devpick.Program`, so that a launch runs no Python.
#[pyclass(frozen, subclass, module = "devpick._native")]
pub struct Program {
    /// It is replaced when its context moves to a worker.
    compiled: Mutex<Arc<Compiled>>,
    converters: Vec<Converter>,
    /// Makes counts of any grid but a plain number.
    read_grid: Py<PyAny>,
}

struct Compiled {
    program: Held<Erased>,
    kernel: Kernel,
    session: Arc<Session>,
}

/// A parameter by its place, or else a name that the library will refuse.
type Arguments = Vec<(std::result::Result<usize, String>, Given)>;

#[pymethods]
impl Program {
    #[new]
    fn new(
        py: Python,
        context: &Context,
        kernel: &crate::kernel::Kernel,
        converters: Vec<Py<PyAny>>,
        read_grid: Py<PyAny>,
    ) -> Result<Self> {
        let parameters = kernel.0.signature().parameters.iter();
        let converters = parameters.zip(converters).map(|(parameter, general)| Converter::new(parameter, general));
        let (converters, session, kernel) = (converters.collect(), context.0.clone(), kernel.0.clone());
        let (program, kernel) =
            session.perform(py, Blocks::Always, false, |device| Ok((device.compile(&kernel)?, kernel)))?;
        let compiled = Compiled { program: session.reaper.hold(program), kernel, session };
        Ok(Self { compiled: Arc::new(compiled).into(), converters, read_grid })
    }

    /// Queues the kernel. A failure on the device is raised by the next wait, such as `Buffer.numpy`.
    ///
    /// `grid` is the number of invocations: `n`, `(x, y)` or `(x, y, z)`. It is rounded up to whole workgroups.
    ///
    /// Arguments go by name or in order. A buffer is a `Buffer`. A value is a number, a sequence for a vector, or a
    /// dict for a struct; one of NumPy's must have exactly the parameter's dtype.
    #[pyo3(signature = (grid, /, *args, **kwargs))]
    fn launch(&self, grid: &Bound<PyAny>, args: &Bound<PyTuple>, kwargs: Option<&Bound<PyDict>>) -> Result<()> {
        let (py, compiled) = (grid.py(), lock(&self.compiled).clone());
        let (extent, counts_groups) = match grid.is_exact_instance_of::<PyInt>().then(|| grid.extract()) {
            Some(Ok(count)) => ([count, 1, 1], false),
            _ => self.read_grid.call1(py, (grid,))?.extract(py)?,
        };
        let (session, arguments) = (compiled.session.clone(), self.arguments(&compiled, args, kwargs)?);
        let is_shared = check_sharing(&compiled.kernel.signature().parameters, &arguments)?;
        // Shared memory may wait for another library's work.
        let waits_for_others = is_shared && !session.is_synchronous;
        let operations = if waits_for_others { f64::INFINITY } else { compiled.operations(extent, counts_groups) };
        let blocks =
            if session.is_synchronous && operations >= BRIEF_OPERATIONS { Blocks::Always } else { Blocks::Never };
        let grid = if counts_groups { Grid::groups(extent) } else { extent.into() };
        session.perform(py, blocks, is_shared, move |device| {
            let mut passed = SmallVec::new();
            lock_all(&compiled.kernel.signature().parameters, &arguments, &mut passed)?;
            device.launch(&compiled.program, grid, &mut passed)
        })?;
        session.note_queued(py, operations)
    }

    fn _take_over(&self, other: &Self) {
        let compiled = lock(&other.compiled).clone();
        let _old = std::mem::replace(&mut *lock(&self.compiled), compiled);
    }
}

impl Program {
    fn arguments(
        &self,
        compiled: &Compiled,
        args: &Bound<PyTuple>,
        kwargs: Option<&Bound<PyDict>>,
    ) -> Result<Arguments> {
        let (signature, count) = (compiled.kernel.signature(), args.len() + kwargs.map_or(0, |named| named.len()));
        if args.len() > signature.parameters.len() {
            signature.check_count(count)?;
        }
        let convert = |place: usize, value| -> Result<_> {
            Ok((Ok(place), self.converters[place].convert(&signature.parameters[place], &compiled.session, &value)?))
        };
        let mut arguments = Arguments::with_capacity(count);
        for (place, value) in args.iter().enumerate() {
            arguments.push(convert(place, value)?);
        }
        for (name, value) in kwargs.into_iter().flatten() {
            let name = name.cast::<PyString>().map_err(PyErr::from)?.to_str()?;
            arguments.push(match signature.parameters.iter().position(|parameter| parameter.name == name) {
                Some(place) => convert(place, value)?,
                None => (Err(name.into()), Given::Value(SmallVec::new())),
            });
        }
        Ok(arguments)
    }
}

impl Compiled {
    /// The most that a launch can take, which is infinite unless the kernel's code shows it.
    fn operations(&self, extent: [usize; 3], counts_groups: bool) -> f64 {
        let (kernel, cost) = (&self.kernel, self.kernel.cost());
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
    passed: &mut SmallVec<[(&'a str, Passed<'a>); 8]>,
) -> devpick::Result<()> {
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
    arguments.iter().try_for_each(|argument| lock(argument).map(|locked| passed.push(locked)))
}
