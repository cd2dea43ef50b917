//! Choosing, on either platform.

use crate::error::{Failure, Result, cause_of};
use crate::{device::Device, kernel::Kernel, mock::Mock, session::Context, wait::interruptibly};
use devpick::{Auto, ChildEnvironment, Decision, Error, ErrorKind, Inventory, Platform, settings::Settings};
use pyo3::prelude::*;
use serde_json::{Value, json};
use std::{collections::BTreeMap, ffi::OsString, sync::Arc};

/// The keywords of `devpick.open`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    mock: Option<Py<Mock>>,
    device: Option<String>,
    default: Option<String>,
    application: Option<String>,
    kernels: Vec<Py<Kernel>>,
    kernel_names: Vec<String>,
    needs: Vec<String>,
    buffers: Vec<u64>,
    compat: Vec<String>,
    isolate: bool,
    launch_limit: Option<f64>,
    settings: bool,
}

impl Options {
    fn on<P: Platform>(&self, platform: P) -> devpick::Result<Arc<dyn AnyPicker>> {
        let mut picker = devpick::Picker::new(platform).device(self.device.as_deref());
        picker = picker.default_device(self.default.as_deref()).buffers(self.buffers.iter().copied());
        picker = picker.kernels(self.kernels.iter().map(|kernel| &kernel.get().0));
        picker = self.application.iter().fold(picker, |picker, name| picker.application(name));
        picker = self.kernel_names.iter().fold(picker, |picker, name| picker.kernel_name(name));
        picker = self.needs.iter().fold(picker, |picker, need| picker.need(need.as_str()));
        picker = self.compat.iter().try_fold(picker, |picker, tool| tool.parse().map(|tool| picker.compat(tool)))?;
        if let Some(seconds) = self.launch_limit {
            let refusal =
                || Error::new(ErrorKind::Input, format_args!("a launch cannot be limited to {seconds} seconds"));
            picker = picker.launch_limit(devpick_core::config::seconds(seconds).ok_or_else(refusal)?);
        }
        picker = if self.isolate { picker.isolate() } else { picker };
        Ok(Arc::new(if self.settings { picker } else { picker.settings(Settings::default()) }))
    }
}

/// An exception, with the error that it stands for.
struct JobFailure(Failure, Option<Error>);

impl From<Error> for JobFailure {
    fn from(error: Error) -> Self {
        Self(error.clone().into(), Some(error))
    }
}

type Job<'a> = &'a dyn Fn(Box<dyn Device>) -> std::result::Result<Py<PyAny>, JobFailure>;

trait AnyPicker: Send + Sync {
    fn survey(&self) -> devpick::Result<(Inventory, Decision)>;
    fn open(&self) -> devpick::Result<Box<dyn Device>>;
    fn run(&self, job: Job) -> Result<Py<PyAny>>;
    fn child_environment(&self) -> devpick::Result<ChildEnvironment>;
}

impl<P: Platform> AnyPicker for devpick::Picker<P> {
    fn survey(&self) -> devpick::Result<(Inventory, Decision)> {
        self.survey()
    }

    fn open(&self) -> devpick::Result<Box<dyn Device>> {
        Ok(Box::new(self.open()?))
    }

    fn run(&self, job: Job) -> Result<Py<PyAny>> {
        let outcome = self.try_run(|context| job(Box::new(context.clone())), |failure| failure.1.as_ref());
        outcome.map(|(value, _)| value).map_err(|failure| failure.0)
    }

    fn child_environment(&self) -> devpick::Result<ChildEnvironment> {
        self.child_environment()
    }
}

pub fn describe(decision: &Decision) -> Value {
    let mut described = json!(decision);
    described["problems"] = decision.problems.iter().map(ToString::to_string).collect();
    (described["summary"], described["text"]) = (decision.summary().into(), decision.to_string().into());
    described
}

#[pyclass(frozen, module = "devpick._native")]
pub struct Picker(Arc<dyn AnyPicker>);

#[pymethods]
impl Picker {
    #[new]
    fn new(options: Options) -> Result<Self> {
        let on_mock = options.mock.as_ref().map(|mock| options.on(mock.get().0.clone()));
        Ok(Self(on_mock.unwrap_or_else(|| options.on(Auto::new()))?))
    }

    /// The devices and the decision.
    fn survey(&self, py: Python) -> Result<(String, String)> {
        let picker = self.0.clone();
        let (inventory, decision) = interruptibly(py, move || picker.survey())??;
        Ok((json!(inventory.hardware().concat()).to_string(), describe(&decision).to_string()))
    }

    fn open(&self, py: Python) -> Result<Context> {
        let picker = self.0.clone();
        Ok(Context::new(interruptibly(py, move || picker.open())??))
    }

    fn run(&self, py: Python, job: Py<PyAny>) -> Result<Py<PyAny>> {
        let call = |py: Python, device| {
            job.call1(py, (Context::new(device),)).map_err(|exception| {
                let cause = cause_of(py, &exception);
                JobFailure(exception.into(), cause)
            })
        };
        py.detach(|| self.0.run(&|device| Python::attach(|py| call(py, device))))
    }

    /// The variables to set, and as JSON the rest.
    fn environment(&self, py: Python) -> Result<(BTreeMap<String, OsString>, String)> {
        let picker = self.0.clone();
        let ChildEnvironment { decision, set, remove, notes, .. } =
            interruptibly(py, move || picker.child_environment())??;
        Ok((set, json!({ "decision": describe(&decision), "remove": remove, "notes": notes }).to_string()))
    }
}
