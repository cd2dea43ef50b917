//! Kernels, from WGSL or from C.

use crate::{error::Result, wait::interruptibly};
use devpick::{Access, Backend, CSource, Declaration, KernelBuilder};
use devpick_core::{fail, kernel::Element};
use pyo3::prelude::*;
use serde_json::json;
use std::{collections::BTreeMap, path::PathBuf};

#[pyclass(frozen, module = "devpick._native")]
pub struct Kernel(pub devpick::Kernel);

/// The keywords of Python's constructors.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Recipe {
    /// `None` for a file, whose name tells.
    language: Option<String>,
    #[pyo3(default)]
    text: String,
    #[pyo3(default)]
    path: Option<PathBuf>,
    entry: Option<String>,
    name: Option<String>,
    needs: Vec<String>,
    #[pyo3(default)]
    overrides: BTreeMap<String, f64>,
    #[pyo3(default)]
    aliases: BTreeMap<String, String>,
    #[pyo3(default)]
    modules: BTreeMap<String, String>,
    #[pyo3(default)]
    options: Vec<String>,
    #[pyo3(default)]
    workgroup_size: Option<[u32; 3]>,
}

impl Recipe {
    fn build(&self) -> devpick::Result<devpick::Kernel> {
        match (&self.path, self.language.as_deref()) {
            (Some(path), _) if CSource::backend_of(path).is_some() => self.c(CSource::from_file(path)?),
            (Some(path), _) => self.wgsl(KernelBuilder::from_file(path)?),
            (None, Some("opencl")) => self.c(CSource::opencl(&self.text, "")),
            (None, Some("cuda")) => self.c(CSource::cuda(&self.text, "")),
            (None, _) => self.wgsl(devpick::Kernel::builder(&self.text)),
        }
    }

    fn wgsl(&self, mut builder: KernelBuilder) -> devpick::Result<devpick::Kernel> {
        if !self.options.is_empty() || self.workgroup_size.is_some() {
            fail!(Input, "`options` and `workgroup_size` are for C; for WGSL, use `overrides`");
        }
        builder = self.entry.iter().fold(builder, |builder, entry| builder.entry(entry));
        builder = self.name.iter().fold(builder, |builder, name| builder.name(name));
        builder = self.needs.iter().fold(builder, |builder, need| builder.need(need.as_str()));
        builder = self.overrides.iter().fold(builder, |builder, (name, &value)| builder.set(name, value));
        builder = self.modules.iter().fold(builder, |builder, (path, text)| builder.module(path, text));
        self.aliases
            .iter()
            .try_fold(builder, |builder, (name, it)| it.parse().map(|it| builder.alias(name, it)))?
            .build()
    }

    fn c(&self, source: CSource) -> devpick::Result<devpick::Kernel> {
        if !self.overrides.is_empty() || !self.aliases.is_empty() {
            fail!(Input, "`overrides` and `aliases` are for WGSL; for C, use `options`");
        }
        let source = self.entry.iter().fold(source, |source, entry| source.entry(entry));
        let source = self.options.iter().fold(source, |source, option| source.option(option));
        let mut declaration = self.workgroup_size.into_iter().fold(source.declaration()?, Declaration::workgroup_size);
        declaration = self.name.iter().fold(declaration, |declaration, name| declaration.name(name));
        declaration = self.needs.iter().fold(declaration, |declaration, need| declaration.need(need.as_str()));
        // SAFETY: `Context.compile` runs C in a worker process, unless its caller has taken that on themselves.
        unsafe { declaration.build([source]) }
    }
}

#[pymethods]
impl Kernel {
    #[new]
    fn new(py: Python, recipe: Recipe) -> Result<Self> {
        Ok(Self(interruptibly(py, move || recipe.build())??))
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn signature(&self) -> String {
        json!(self.0.signature()).to_string()
    }

    /// The one backend that runs it, if it is in C.
    #[getter]
    fn backend(&self) -> Option<&'static str> {
        self.0.spec().parts().hand_written.first().map(|code| Backend::as_str(code.backend))
    }

    /// Whether a parameter takes a buffer whose elements are each so many numbers.
    fn check_numbers(&self, place: usize, scalar: &str, count: usize) -> Result<()> {
        let element = Element::Numbers(scalar.parse()?, count);
        Ok(self.0.signature().parameters[place].check_type(Access::ReadWrite, element)?)
    }
}
