//! Config files: their meaning, and which setting wins. Reading and writing the files is left to the caller.

mod edit;
mod parse;
mod resolve;

pub use edit::set_device;
pub use resolve::{Isolation, Layers, Settings};

use crate::{Result, Selector};
use std::{collections::BTreeMap, time::Duration};

/// One config file, or the defaults that an application ships.
///
/// ```
/// let text = r#"
///     device = "gpu; auto"
///     deny = ["platform=clover"]
///
///     [kernel.cylinder]
///     device = "native"
/// "#;
/// # use devpick_core::config::Config;
/// Config::parse(text, "defaults.toml")?;
/// # Ok::<(), devpick_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    path: String,
    sections: BTreeMap<Scope, Section>,
}

impl Config {
    /// Reads TOML. `path` is what errors and explanations call it.
    pub fn parse(text: &str, path: &str) -> Result<Self> {
        parse::config(text, path)
    }
}

/// What a section of a config file applies to. The default is everything. Names are compared without case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    application: Option<String>,
    kernel: Option<String>,
}

impl Scope {
    /// One application, one kernel, that kernel in that application, or everything.
    pub fn new(application: Option<&str>, kernel: Option<&str>) -> Self {
        let [application, kernel] = [application, kernel].map(|name| name.map(canonical_name));
        Self { application, kernel }
    }

    /// The keys that lead to its table, in pairs such as `app`, `sasview`.
    fn keys(&self) -> impl Iterator<Item = &str> {
        let pairs = [("app", &self.application), ("kernel", &self.kernel)];
        pairs.into_iter().filter_map(|(kind, name)| Some([kind, name.as_deref()?])).flatten()
    }
}

/// A time limit in seconds, if it is positive and at most a year.
#[doc(hidden)]
pub fn seconds(number: f64) -> Option<Duration> {
    (number > 0.0 && number <= 3.2e7).then(|| Duration::from_secs_f64(number))
}

fn canonical_name(name: &str) -> String {
    name.trim().replace('\u{a0}', " ").to_lowercase()
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Section {
    device: Option<Located<Selector>>,
    deny: Vec<Located<Selector>>,
    cautious: Option<Located<bool>>,
    known_good: Vec<Located<Selector>>,
    isolate: Option<bool>,
    launch_limit: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
struct Located<T> {
    value: T,
    line: usize,
}
