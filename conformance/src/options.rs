//! The variables that steer a run.

use devpick::{Backend, Descriptor, Result, Selector};
use std::{env, path::PathBuf};

#[derive(Default)]
pub struct Options {
    pub selector: Option<Selector>,
    pub required: Vec<Backend>,
    pub folder: Option<PathBuf>,
}

impl Options {
    pub fn from_environment() -> Result<Self> {
        Ok(Self {
            selector: list("DEVPICK_TEST_DEVICE", &[], str::parse)?.pop(),
            required: list("DEVPICK_TEST_REQUIRE", &[','], Backend::from_name)?,
            folder: devpick_host::environment::path_variable("DEVPICK_TEST_REPORT"),
        })
    }

    pub fn selects(&self, device: &Descriptor) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(device))
    }
}

fn list<T>(name: &str, separators: &[char], parse: fn(&str) -> Result<T>) -> Result<Vec<T>> {
    let value = env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    let items = value.split(separators).map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| parse(item).map_err(|error| error.about(name))).collect()
}
