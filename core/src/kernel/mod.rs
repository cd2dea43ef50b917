//! A kernel as plain data: its source, its parameters and what it needs of a device.

mod needs;
mod signature;

pub use needs::Needs;
pub use signature::{Access, Element, Layout, Parameter, Scalar, Signature};

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A checked kernel, ready for any backend to compile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelSpec {
    /// The name that settings and messages use.
    pub name: String,
    /// The code.
    pub source: Source,
    /// Its parameters and workgroup size.
    pub signature: Signature,
    /// What a device must offer to run it.
    pub needs: Needs,
}

impl KernelSpec {
    /// A kernel named after its entry point.
    pub fn new(source: Source, signature: Signature, needs: Needs) -> Self {
        Self { name: source.entry.clone().unwrap_or_default(), source, signature, needs }
    }
}

/// WGSL text, with the choices that make one kernel of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// The module's text.
    pub text: String,
    /// The file that error messages name.
    pub path: Option<String>,
    /// The entry point; may be left out if the module has only one.
    pub entry: Option<String>,
    /// Values of `override` constants, by name or `@id`.
    pub overrides: BTreeMap<String, f64>,
}

impl Source {
    /// This text, with no choices made.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}
