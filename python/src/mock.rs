//! Imaginary machines, from the records of `devpick.mock`.

use crate::error::Result;
use devpick::mock::{Call, Fault, MockDevice, gallery};
use devpick_core::fail;
use pyo3::prelude::*;
use std::path::PathBuf;

#[pyclass(frozen, module = "devpick._native")]
pub struct Mock(pub devpick::Mock);

#[derive(FromPyObject)]
struct DeviceRecord {
    name: String,
    kind: String,
    backend: String,
    vendor: String,
    f64: bool,
    memory: u64,
    subgroup_size: Option<u32>,
}

impl DeviceRecord {
    fn device(&self) -> devpick::Result<MockDevice> {
        let device = MockDevice::new(&self.name, self.kind.parse()?).backend(self.backend.parse()?);
        let device = device.vendor(&self.vendor).f64(self.f64).memory(self.memory);
        Ok(self.subgroup_size.into_iter().fold(device, MockDevice::subgroup_size))
    }
}

#[derive(FromPyObject)]
struct FaultRecord {
    kind: String,
    on: Option<String>,
    at_call: usize,
    once: bool,
    log: String,
}

impl FaultRecord {
    fn fault(&self) -> devpick::Result<Fault> {
        let kinds = [
            ("open_failure", Fault::open_failure()),
            ("build_failure", Fault::build_failure(&self.log)),
            ("out_of_memory", Fault::out_of_memory()),
            ("device_lost", Fault::device_lost()),
            ("crash", Fault::crash()),
            ("timeout", Fault::timeout()),
        ];
        let fault = named("fault", &self.kind, kinds)?.on(self.on.as_deref()).at_call(self.at_call);
        Ok(if self.once { fault.once() } else { fault })
    }
}

fn named<T>(what: &str, wanted: &str, all: impl IntoIterator<Item = (&'static str, T)>) -> devpick::Result<T> {
    let (names, mut items): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    let Some(place) = names.iter().position(|name| *name == wanted) else {
        fail!(Input, "there is no {what} `{wanted}`; there are {}", names.join(", "));
    };
    Ok(items.swap_remove(place))
}

#[pymethods]
impl Mock {
    #[new]
    fn new(devices: Option<Vec<DeviceRecord>>) -> Result<Self> {
        let Some(devices) = devices else { return Ok(Self(devpick::Mock::new())) };
        let devices = devices.iter().map(DeviceRecord::device).collect::<devpick::Result<Vec<_>>>()?;
        Ok(Self(devpick::Mock::with_devices(devices)))
    }

    #[staticmethod]
    fn replay(py: Python, path: PathBuf, with_cpu: bool) -> Result<Self> {
        let mock = devpick::Mock::replay(crate::wait::interruptibly(py, || devpick::files::load_inventory(path))??);
        Ok(Self(if with_cpu { mock.with_cpu() } else { mock }))
    }

    #[staticmethod]
    fn gallery(name: &str) -> Result<Self> {
        Ok(Self(named("machine", name, gallery::all().into_iter().map(|machine| (machine.name, machine)))?.mock()))
    }

    #[staticmethod]
    fn gallery_names() -> Vec<&'static str> {
        gallery::all().iter().map(|machine| machine.name).collect()
    }

    fn configured(
        &self,
        seed: Option<u64>,
        steps: Option<u64>,
        check: Vec<String>,
        allow: Vec<String>,
    ) -> Result<Self> {
        let mut mock = seed.into_iter().fold(self.0.clone(), devpick::Mock::seed);
        mock = steps.into_iter().fold(mock, devpick::Mock::step_budget);
        mock = check.iter().try_fold(mock, |mock, check| check.parse().map(|check| mock.check(check)))?;
        Ok(Self(allow.iter().try_fold(mock, |mock, check| check.parse().map(|check| mock.allow(check)))?))
    }

    fn inject(&self, fault: FaultRecord) -> Result<()> {
        self.0.inject(fault.fault()?);
        Ok(())
    }

    #[getter]
    fn launches(&self) -> Vec<(String, (u32, u32, u32))> {
        let launch =
            |call| if let Call::Launch { kernel, groups } = call { Some((kernel, groups.into())) } else { None };
        self.0.calls().into_iter().filter_map(launch).collect()
    }

    #[getter]
    fn printed(&self) -> Vec<String> {
        self.0.printed()
    }

    #[getter]
    fn unused_faults(&self) -> Vec<String> {
        self.0.unused_faults().iter().map(Fault::to_string).collect()
    }
}
