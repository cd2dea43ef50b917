//! The device keys of neon's `linear_solver` object.

use crate::text::keywords;
use crate::{Backend, Class, Error, Position, Result, Selector, fail};
use serde::{Deserialize, Serialize};
use serde_json::Number;

/// The `device` and `backend` keys of neon's solver settings, to embed in an input file. Other keys are ignored.
///
/// Unlike neon, this obeys the indices, and the device there must be of the kind that `device` names.
///
/// ```
/// # use devpick_core::compat::NeonDevice;
/// #[derive(serde::Deserialize)]
/// struct Solver {
///     tolerance: f64,
///     #[serde(flatten)]
///     device: NeonDevice,
/// }
/// let json = r#"{"tolerance": 1e-6, "device": "gpu", "backend": {"type": "opencl", "platform": 1, "device": 0}}"#;
/// let solver: Solver = serde_json::from_str(json)?;
/// assert_eq!(solver.device.selector().to_string(), "opencl:1.0,gpu");
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Keys", into = "Keys")]
pub struct NeonDevice {
    keys: Keys,
    selector: Selector,
}

impl NeonDevice {
    /// The device that the keys name.
    pub fn selector(&self) -> Selector {
        self.selector.clone()
    }
}

/// The native CPU, as when there are no keys.
impl Default for NeonDevice {
    fn default() -> Self {
        Self { keys: Keys::default(), selector: Backend::Native.into() }
    }
}

keywords! {
    enum Kind ("a kind of device") {
        Cpu = "cpu",
        Gpu = "gpu",
    }
}

keywords! {
    enum Api ("a backend type") {
        OpenCl = "opencl",
        Cuda = "cuda",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with `device` and `backend`")]
struct Keys {
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    backend: Option<BackendKeys>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "a `backend` object with `type` and `device`")]
struct BackendKeys {
    #[serde(rename = "type")]
    api: Option<Api>,
    #[serde(skip_serializing_if = "Option::is_none")]
    platform: Option<Number>,
    device: Option<Number>,
}

impl BackendKeys {
    fn position(&self) -> Result<Position> {
        let (backend, platform) = match self.api {
            Some(Api::OpenCl) => (Backend::OpenCl, index("platform", self.platform.as_ref())?),
            Some(Api::Cuda) => (Backend::Cuda, 0),
            None => fail!(Input, "`backend.type` is missing: expected `opencl` or `cuda`"),
        };
        Ok(Position::new(backend, platform, index("device", self.device.as_ref())?))
    }
}

fn index(key: &str, number: Option<&Number>) -> Result<u32> {
    let Some(number) = number else { fail!(Input, "`backend.{key}` is missing: expected an index, counted from 0") };
    match number.as_f64() {
        Some(value) if f64::from(value as u32) == value => Ok(value as u32),
        _ => fail!(Input, "`backend.{key}` is {number}: expected an index, counted from 0"),
    }
}

#[doc(hidden)]
impl TryFrom<Keys> for NeonDevice {
    type Error = Error;

    fn try_from(keys: Keys) -> Result<Self> {
        let selector = match (keys.device, &keys.backend) {
            (None, _) | (Some(Kind::Cpu), None) => Backend::Native.into(),
            (Some(Kind::Gpu), None) => fail!(Input, "`backend` is missing, and the device `gpu` needs one"),
            (Some(kind), Some(backend)) => {
                let class = if kind == Kind::Gpu { Class::Gpu } else { Class::Cpu };
                format!("{},{class}", backend.position()?).parse()?
            }
        };
        Ok(Self { keys, selector })
    }
}

impl From<NeonDevice> for Keys {
    fn from(device: NeonDevice) -> Self {
        device.keys
    }
}
