//! A kernel as a backend receives it.
//!
//! A launch is safe because its arguments were checked against the signature, and the code trusts that signature. So
//! the two are sealed together: [`KernelParts`] is plain data that anyone may edit, and only `unsafe` turns it into a
//! [`KernelSpec`], which nobody can.

use super::{Cost, Needs, Scalar, Signature, needs::written_for};
use crate::{Backend, Result, fail};
use serde::{Deserialize, Serialize};
use std::{any::Any, collections::BTreeMap, fmt, panic::RefUnwindSafe, sync::Arc};

type Lowered = Arc<dyn Any + Send + Sync + RefUnwindSafe>;

/// A checked kernel, ready for any backend to compile, and cheap to clone. Its signature is true of its code.
///
/// Safe code cannot change that, in place or by way of a file:
///
/// ```compile_fail,E0596
/// fn widen(kernel: &mut devpick_core::kernel::KernelSpec) {
///     kernel.signature().parameters[0].layout.runtime_stride = Some(1);
/// }
/// ```
///
/// ```compile_fail,E0277
/// serde_json::from_str::<devpick_core::kernel::KernelSpec>("{}");
/// ```
#[derive(Clone)]
pub struct KernelSpec {
    parts: Arc<KernelParts>,
    lowered: Option<Lowered>,
}

impl KernelSpec {
    /// Seals `parts`. `devpick::Kernel` does this safely, having checked the source.
    ///
    /// # Safety
    ///
    /// The signature is the one that checking `parts.source` gives, unless there is no WGSL. Each hand-written function
    /// takes those parameters, and has no undefined behaviour in any launch that is made of it.
    pub unsafe fn new_unchecked(parts: KernelParts) -> Self {
        Self { parts: Arc::new(parts), lowered: None }
    }

    /// Keeps what checking made of the source, in a type that this crate does not know, so that compiling need not
    /// make it again.
    ///
    /// # Safety
    ///
    /// It was made from this kernel's source.
    #[must_use]
    pub unsafe fn with_lowered(self, lowered: impl Any + Send + Sync + RefUnwindSafe) -> Self {
        Self { lowered: Some(Arc::new(lowered)), ..self }
    }

    /// The same under another name.
    #[must_use]
    pub fn renamed(mut self, name: &str) -> Self {
        Arc::make_mut(&mut self.parts).name = name.into();
        self
    }

    /// The same, with these needs beside its own.
    #[must_use]
    pub fn needing(mut self, more: &Needs) -> Self {
        let needs = &mut Arc::make_mut(&mut self.parts).needs;
        *needs = std::mem::take(needs).and(more);
        self
    }

    /// The same, to be compiled afresh every time, as a test of the compiler has to be.
    #[must_use]
    pub fn uncached(mut self) -> Self {
        Arc::make_mut(&mut self.parts).bypasses_cache = true;
        self
    }

    /// The name that settings and messages use.
    pub fn name(&self) -> &str {
        &self.parts.name
    }

    /// Its parameters and workgroup size.
    #[inline]
    pub fn signature(&self) -> &Signature {
        &self.parts.signature
    }

    /// What a device must offer to run it.
    pub fn needs(&self) -> &Needs {
        &self.parts.needs
    }

    /// The WGSL. A kernel that is written only in C has none, which is an error for a backend that needs it.
    pub fn wgsl(&self) -> Result<&Source> {
        let KernelParts { name, source, hand_written, .. } = &*self.parts;
        if source.text.is_empty() && !hand_written.is_empty() {
            let backends: Vec<_> = hand_written.iter().map(|code| code.backend).collect();
            fail!(Kernel, "kernel `{name}` has no WGSL, and {}", written_for(&backends));
        }
        Ok(source)
    }

    /// All that it consists of.
    pub fn parts(&self) -> &KernelParts {
        &self.parts
    }

    /// What [`KernelSpec::with_lowered`] kept, if that is a `T`. A worker process is not sent it.
    pub fn lowered<T: Any>(&self) -> Option<&T> {
        (self.lowered.as_deref()? as &dyn Any).downcast_ref()
    }
}

impl fmt::Debug for KernelSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.fmt(f)
    }
}

/// The contents of a [`KernelSpec`], with no promise that they agree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelParts {
    /// The name that settings and messages use.
    pub name: String,
    /// The WGSL. Its text is empty if the kernel is written only in C.
    pub source: Source,
    /// C that a backend compiles in place of the WGSL, at most one for each backend.
    pub hand_written: Vec<HandWritten>,
    /// Its parameters and workgroup size.
    pub signature: Signature,
    /// What a device must offer to run it.
    pub needs: Needs,
    /// What one invocation costs.
    pub cost: Cost,
    /// Whether it must not be taken from a cache of compiled kernels.
    pub bypasses_cache: bool,
}

impl KernelParts {
    /// A kernel named after its entry point, of no known cost.
    pub fn new(source: Source, signature: Signature, needs: Needs) -> Self {
        let name = source.entry.clone().unwrap_or_default();
        Self { name, source, hand_written: Vec::new(), signature, needs, cost: Cost::default(), bypasses_cache: false }
    }
}

/// OpenCL C or CUDA C. Its function takes the signature's parameters in order: buffers as pointers, uniforms by value.
/// Among them may be [`lengths`](HandWritten::lengths). In CUDA C, [local memory](super::Parameter::local_stride) is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HandWritten {
    /// The backend whose language it is in.
    pub backend: Backend,
    /// The source text.
    pub text: String,
    /// The name of the kernel function.
    pub entry: String,
    /// Options for the compiler.
    pub options: Vec<String>,
    /// The function's parameters that are the length of a buffer, as a `u32`: by position, that buffer's in the signature.
    #[serde(default)]
    pub lengths: BTreeMap<usize, usize>,
}

impl HandWritten {
    /// This function of this text, with no options.
    pub fn new(backend: Backend, text: &str, entry: &str) -> Self {
        Self { backend, text: text.into(), entry: entry.into(), options: Vec::new(), lengths: BTreeMap::new() }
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
    /// The types that replace those of `alias` declarations, by the alias's name.
    #[serde(default)]
    pub aliases: BTreeMap<String, Scalar>,
    /// What it may import, by path, such as `package::helpers`.
    #[serde(default)]
    pub modules: BTreeMap<String, Module>,
    /// Its own path among those, from which `super` starts. Without one it lies directly in `package`.
    #[serde(default)]
    pub module_path: Option<String>,
}

impl Source {
    /// This text, with no choices made.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// All that decides what it computes, as one text to take a digest of.
    pub fn contents(&self) -> String {
        let Self { text, entry, overrides, aliases, modules, module_path, .. } = self;
        let aliases = aliases.iter().map(|(name, scalar)| format!(" {name}={scalar}"));
        let modules = modules.iter().map(|(path, module)| format!(" {module_path:?} {path} {}", module.text));
        [format!("{entry:?} {overrides:?} {text}")].into_iter().chain(aliases).chain(modules).collect()
    }
}

/// WGSL that a [`Source`] imports from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Module {
    /// The file that error messages name.
    pub path: String,
    /// Its text.
    pub text: String,
}

impl Module {
    /// A module with these parts.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into() }
    }
}
