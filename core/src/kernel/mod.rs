//! A kernel as plain data: its parameters, its cost and what it needs of a device.

mod cost;
mod memo;
mod needs;
mod signature;

pub use cost::{Cost, Effort};
#[doc(hidden)]
pub use memo::Memo;
pub use needs::Needs;
pub use signature::{Access, Element, Layout, Parameter, Scalar, Signature};

use crate::{Backend, Result, fail};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A checked kernel, ready for any backend to compile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(hidden)]
pub struct KernelSpec {
    /// The name that settings and messages use.
    pub name: String,
    /// The WGSL. Its text is empty if the kernel is written only in C: see [`KernelSpec::wgsl`].
    pub source: Source,
    /// C that a backend compiles in place of the WGSL, at most one for each backend.
    pub hand_written: Vec<HandWritten>,
    /// Its parameters and workgroup size.
    pub signature: Signature,
    /// What a device must offer to run it.
    pub needs: Needs,
    /// What one invocation costs.
    #[serde(default)]
    pub cost: Cost,
    /// Whether it is compiled afresh every time, as a test of the compiler has to be.
    #[serde(default)]
    pub bypasses_cache: bool,
    /// What checking made of `source`, so that compiling need not make it again.
    #[serde(skip)]
    pub lowered: Memo,
}

impl KernelSpec {
    /// A kernel named after its entry point.
    pub fn new(source: Source, signature: Signature, needs: Needs) -> Self {
        Self {
            name: source.entry.clone().unwrap_or_default(),
            source,
            hand_written: Vec::new(),
            signature,
            needs,
            cost: Cost::default(),
            bypasses_cache: false,
            lowered: Memo::default(),
        }
    }

    /// The WGSL, for a backend that has no hand-written text to use.
    pub fn wgsl(&self) -> Result<&Source> {
        if self.source.text.is_empty() && !self.hand_written.is_empty() {
            let backends: Vec<_> = self.hand_written.iter().map(|code| code.backend).collect();
            fail!(Kernel, "kernel `{}` has no WGSL, and {}", self.name, needs::written_for(&backends));
        }
        Ok(&self.source)
    }
}

/// OpenCL C or CUDA C. Its function takes the signature's parameters in order: buffers as pointers, uniforms by value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(hidden)]
pub struct HandWritten {
    /// The backend whose language it is in.
    pub backend: Backend,
    /// The source text.
    pub text: String,
    /// The name of the kernel function.
    pub entry: String,
    /// Options for the compiler.
    pub options: Vec<String>,
}

impl HandWritten {
    /// This function of this text, with no options.
    pub fn new(backend: Backend, text: &str, entry: &str) -> Self {
        Self { backend, text: text.into(), entry: entry.into(), options: Vec::new() }
    }
}

/// WGSL text, with the choices that make one kernel of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(hidden)]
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
